"""The ground-truth map of a scene."""

from collections import Counter
from collections.abc import Iterable

import cv2
import numpy as np

from m2t_ros.cogmap.model import CogMap, FloorPlan, MapObject, Region
from m2t_ros.simulation.film import SimulatedFrame
from m2t_ros.simulation.furniture import MODELS
from m2t_ros.simulation.render import Rendering
from m2t_ros.simulation.scene import Scene
from m2t_ros.simulation.tour import compute_true_occupancy

RENDER_WIDTH_PX = 160
MIN_VISIBLE_PIXELS = 12  # an object counts as seen if it covers this many pixels at that width


def true_map(scene: Scene, frames: Iterable[SimulatedFrame] = ()) -> CogMap:
    """Return the true map. `frames` give the trajectory, and `first_seen` and `last_seen` of the visible objects."""
    first_seen: dict[int, float] = {}
    last_seen: dict[int, float] = {}
    trajectory = []
    for frame in frames:
        camera = frame.camera.scale_to_size(
            RENDER_WIDTH_PX, RENDER_WIDTH_PX * frame.camera.height // frame.camera.width
        )
        pixels = np.bincount(Rendering(frame.scene, camera, frame.true_pose).render_instances().ravel() + 1)[1:]
        for id_ in np.flatnonzero(pixels >= MIN_VISIBLE_PIXELS).tolist():
            first_seen.setdefault(id_, frame.stamp)
            last_seen[id_] = frame.stamp
        trajectory.append([frame.stamp, *frame.true_pose[:3, 3]])
    objects = tuple(
        MapObject(
            id=scene_object.id,
            label=scene_object.label,
            box=scene_object.box,
            color=scene_object.color,
            first_seen=first_seen.get(scene_object.id),
            last_seen=last_seen.get(scene_object.id),
        )
        for scene_object in scene.objects
    )
    return CogMap(
        objects=objects,
        floor=_build_true_floor_plan(scene),
        trajectory=np.reshape(trajectory, (-1, 4)),
        vocabulary=tuple(MODELS),
        stamp=trajectory[-1][0] if trajectory else None,
    )


def _build_true_floor_plan(scene: Scene) -> FloorPlan:
    regions = []
    counts: Counter[str] = Counter()
    for id_, room in enumerate(scene.rooms):
        counts[room.room_type] += 1
        name = room.room_type if counts[room.room_type] == 1 else f"{room.room_type} {counts[room.room_type]}"
        regions.append(Region(id_, name, room.outline, cv2.contourArea(room.outline.astype(np.float32))))
    area_m2 = sum(region.area_m2 for region in regions)
    return FloorPlan(scene.floor_height_m, area_m2, 1.0, tuple(regions), scene.walls, compute_true_occupancy(scene))
