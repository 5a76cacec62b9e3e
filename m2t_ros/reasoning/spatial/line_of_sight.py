"""Occlusion tests against walls and tall furniture."""

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.spatial.box_array import BoxArray
from m2t_ros.reasoning.spatial.scene_index import SceneIndex

MAX_RANGE_M = 12.0
OCCLUDER_CATEGORIES = ("wall", "wardrobe", "refrigerator", "bookshelf", "cabinet", "divider")
MIN_OCCLUDER_DISTANCE_M = 0.35  # from the target, so that a wall does not occlude its own window
RAY_OFFSETS = np.array([[-0.8], [0], [0.8]])  # along the target's axis, in units of its half length


def compute_visible_fraction(scene: SceneIndex, camera_xy: complex, targets: BoxArray) -> Array:
    """Return the unoccluded fraction of three rays to the center and the ends of each target, or 0 out of range."""
    occluders = scene.boxes[scene.get_category_mask(*OCCLUDER_CATEGORIES) & scene.is_mapped]
    occluder_distances = occluders.compute_distance(camera_xy)
    occluders = occluders[(occluder_distances > 0) & (occluder_distances < MAX_RANGE_M)]

    is_in_range = targets.compute_distance(camera_xy) < MAX_RANGE_M
    near_targets = targets[is_in_range]
    ray_ends = (near_targets.xy + RAY_OFFSETS * near_targets.axis * near_targets.half_length)[..., None]
    entry, exit_ = occluders.intersect_line(camera_xy, ray_ends)
    entry_z = scene.camera_z + entry * (near_targets.top[:, None] - scene.camera_z)
    is_occluded = (entry > 0) & (entry <= exit_) & (exit_ < 1)
    is_occluded &= (1 - entry) * np.abs(ray_ends - camera_xy) > MIN_OCCLUDER_DISTANCE_M
    is_occluded &= (entry_z < occluders.top) & (entry_z > occluders.bottom)

    fractions = np.zeros(len(targets))
    fractions[is_in_range] = 1 - is_occluded.any(axis=-1).mean(axis=0)
    return fractions
