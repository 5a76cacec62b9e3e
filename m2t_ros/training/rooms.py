"""The rooms that training questions are about, and a noise model of the mapper's errors."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from m2t_ros.cogmap.imagery import ImageryProvider
from m2t_ros.cogmap.model import CogMap, FloorPlan, MapObject
from m2t_ros.cogmap.store import is_map_file
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import rotation_from_yaw
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.mapping.keyframes.imagery import KeyframeImagery, open_map_imagery
from m2t_ros.mapping.keyframes.keyframe import Keyframe, encode_jpeg
from m2t_ros.perception.detector import Proposals
from m2t_ros.training.importers.scenes import load_scene
from m2t_ros.training.rewrite_generation import NOUNS

if TYPE_CHECKING:
    from m2t_ros.simulation.film import SimulatedFrame

# The noise is comparable to the mapper's errors in docs/results.md, or somewhat larger.
MISS_PROBABILITY = 0.1
DUPLICATE_PROBABILITY = 0.03
MISLABEL_PROBABILITY = 0.15
CENTER_STD_M = 0.05  # horizontal; the vertical one is a third of it
LOG_SIZE_STD = 0.12
YAW_STD_DEG = 4.0

L_SHAPE_PROBABILITY = 0.3
MAX_RANGE_M = 10.0


@dataclass(frozen=True)
class TrainingRoom:
    cogmap: CogMap
    imagery: ImageryProvider | None


def load_room(path: Path) -> TrainingRoom:
    """Return the room in a map file, map JSON or scene annotation. Raises M2TError if `path` is unreadable."""
    return TrainingRoom(load_scene(path), open_map_imagery(path) if is_map_file(path) else None)


def simulate_room(seed: int) -> TrainingRoom:
    """Return a generated room with its ground-truth map and rendered keyframes."""
    from m2t_ros.simulation.building import ROOM_TYPES, generate_room  # needs Open3D, unlike stored rooms
    from m2t_ros.simulation.film import Rig, film
    from m2t_ros.simulation.tour import tour
    from m2t_ros.simulation.truth import true_map

    rng = Random(seed)
    scene = generate_room(seed, ROOM_TYPES[seed % len(ROOM_TYPES)], l_shaped=rng.random() < L_SHAPE_PROBABILITY)
    x = rng.uniform(-7, 0)
    y = rng.uniform(-7, 0)
    yaw = rng.choice((0, rng.uniform(-0.8, 0.8)))
    scene = scene.placed(x, y, 0, yaw)
    path = tour(scene, stops_per_room=2, step_m=1.0, turn_deg=45)
    frames = list(film(scene, path, Rig(256, 192, pitch_deg=18)))
    keyframes = [_create_keyframe(keyframe_id, frame) for keyframe_id, frame in enumerate(frames)]
    return TrainingRoom(true_map(scene, frames), KeyframeImagery(lambda: keyframes))


def add_mapping_noise(rng: Random, room: TrainingRoom) -> TrainingRoom:
    """Return `room` with missed, duplicated, mislabelled and displaced objects."""
    true_objects = room.cogmap.objects
    objects = [_perturb_object(rng, original) for original in true_objects if rng.random() > MISS_PROBABILITY]
    duplicates = [_perturb_object(rng, original) for original in objects if rng.random() < DUPLICATE_PROBABILITY]
    next_id = max((map_object.id for map_object in true_objects), default=0) + 1
    objects += [replace(duplicate, id=object_id) for object_id, duplicate in enumerate(duplicates, next_id)]
    return TrainingRoom(replace(room.cogmap, objects=tuple(objects)), room.imagery)


def strip_to_boxes(room: TrainingRoom) -> TrainingRoom:
    """Return `room` with only its uncoloured boxes and its floor area, like a map JSON from another tool."""
    objects = tuple(replace(map_object, color=None) for map_object in room.cogmap.objects)
    return TrainingRoom(CogMap(objects, FloorPlan(area_m2=room.cogmap.floor.area_m2)), None)


def _create_keyframe(keyframe_id: int, frame: "SimulatedFrame") -> Keyframe:
    """Return a keyframe with the image and depth of `frame`, and without detections."""
    view = DepthView.from_frame(frame, MAX_RANGE_M)
    empty = np.zeros((0, 0))
    jpeg = encode_jpeg(frame.color)
    return Keyframe(keyframe_id, frame.stamp, view, None, jpeg, Proposals(empty, empty), empty, empty, view.depth)


def _perturb_object(rng: Random, map_object: MapObject) -> MapObject:
    center_noise, size_noise = np.reshape([rng.gauss(0, 1) for _ in range(6)], (2, 3))
    rotation_noise = rotation_from_yaw(math.radians(rng.gauss(0, YAW_STD_DEG)))
    box = OrientedBox(
        map_object.box.center + center_noise * (CENTER_STD_M, CENTER_STD_M, CENTER_STD_M / 3),
        map_object.box.size * np.exp(LOG_SIZE_STD * size_noise),
        rotation_noise @ map_object.box.rotation,
    )
    label = rng.choice(NOUNS) if rng.random() < MISLABEL_PROBABILITY else map_object.label
    return replace(map_object, box=box, label=label)
