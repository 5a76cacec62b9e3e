"""Finds free positions for a rectangular footprint on a surface, and the free width between two boxes."""

import math
from collections.abc import Sequence

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.spatial.box_array import BoxArray, compute_floor_gap
from m2t_ros.reasoning.spatial.scene_index import SceneIndex

SAMPLE_SPACING_M = 0.02
MAX_SAMPLES_PER_AXIS = 41
MAX_OBSTACLE_COUNT = 100  # the largest ones
CONTACT_TOLERANCE_M = 0.02  # a box whose top is within this of a surface lies in it, such as a tablecloth
MAX_CLEARANCE_M = 1.0


def find_free_positions(
    scene: SceneIndex, surface: BoxArray, surface_z: float, size_m: Sequence[float], ignored_rows: Sequence[int]
) -> tuple[Array, Array]:
    """Return the centers at which an upright box of `size_m` fits on the footprint of the one box `surface`.

    The box is aligned with the surface, in either orientation, and touches no row except `ignored_rows`. The second
    array is the clearance in metres from the other rows and from the edge of the surface.
    """
    length_m, width_m, height_m = size_m
    obstacles = _select_obstacles(scene, surface, surface_z, surface_z + height_m, ignored_rows)
    centers = [np.zeros(0, complex)]
    clearances = [np.zeros(0)]
    for half_along, half_across in ((length_m / 2, width_m / 2), (width_m / 2, length_m / 2)):
        slack_along = float(surface.half_length) - half_along
        slack_across = float(surface.half_width) - half_across
        if min(slack_along, slack_across) < 0:
            continue
        local = (_sample_interval(slack_along)[:, None] + 1j * _sample_interval(slack_across)).ravel()
        xy = surface.xy + local * surface.axis
        footprints = BoxArray(*np.broadcast_arrays(xy, surface.axis, half_along, half_across, surface_z, surface_z))
        gaps = compute_floor_gap(footprints[:, None], obstacles[None]).min(axis=1, initial=MAX_CLEARANCE_M)
        edge_gaps = np.minimum(slack_along - np.abs(local.real), slack_across - np.abs(local.imag))
        centers.append(xy[gaps > 0])
        clearances.append(np.minimum(gaps, edge_gaps)[gaps > 0])
    return np.concatenate(centers), np.concatenate(clearances)


def measure_free_width(
    scene: SceneIndex, first: BoxArray, second: BoxArray, height_m: float, ignored_rows: Sequence[int]
) -> float:
    """Return the longest interval of the shortest line between two footprints that is free up to `height_m`."""
    start = first.find_nearest_point(second.xy)
    for _ in range(8):  # alternating projections converge to the closest points of convex sets
        end = second.find_nearest_point(start)
        start = first.find_nearest_point(end)
    segment = BoxArray.from_segments(start[None], end[None], 0, 0)[0]
    obstacles = _select_obstacles(scene, segment, scene.floor_z, scene.floor_z + height_m, ignored_rows)
    entries, exits = obstacles.intersect_line(start, end)
    longest_fraction = 0.0
    free_from = 0.0
    for entry, exit_ in sorted(zip(entries.clip(0, 1), exits.clip(0, 1), strict=True)):
        if entry < exit_:
            longest_fraction = max(longest_fraction, entry - free_from)
            free_from = max(free_from, exit_)
    return float(max(longest_fraction, 1 - free_from) * compute_floor_gap(first, second))


def _select_obstacles(
    scene: SceneIndex, area: BoxArray, bottom_z: float, top_z: float, ignored_rows: Sequence[int]
) -> BoxArray:
    boxes = scene.boxes
    is_obstacle = (boxes.top > bottom_z + CONTACT_TOLERANCE_M) & (boxes.bottom < top_z) & scene.is_mapped
    is_obstacle &= ~scene.get_category_mask("floor", "rug", "mat") & ~np.isin(np.arange(len(boxes)), ignored_rows)
    obstacles = boxes[is_obstacle]
    obstacles = obstacles[compute_floor_gap(obstacles, area[None]) == 0]
    return obstacles[np.argsort(-obstacles.half_length)[:MAX_OBSTACLE_COUNT]]


def _sample_interval(radius_m: float) -> Array:
    """Return samples from -`radius_m` to `radius_m`, which include both ends and 0."""
    count = min(2 * math.ceil(radius_m / SAMPLE_SPACING_M) + 1, MAX_SAMPLES_PER_AXIS)
    return np.linspace(-radius_m, radius_m, count)
