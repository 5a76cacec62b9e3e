"""Chooses the furniture of a room and positions it without collisions."""

import math
from collections.abc import Callable, Sequence
from itertools import product

import cv2
import numpy as np
from numpy.random import Generator

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array, Pose
from m2t_ros.simulation.scene import SimulatedRoom, Thing, make_planar_pose

AISLE_M = 0.75
MAX_PLACEMENT_ATTEMPTS = 80
MAX_LAYOUT_ATTEMPTS = 25
REQUIRED_GROUP_COUNT = 3  # a layout is retried until this existing_bounds of the room's first groups fit
MOUNTING_HEIGHTS_M = {"window": 0.95, "picture": 1.25}
SUPPORT_LABELS = ("table", "coffee table", "desk", "counter", "nightstand")
SMALL_OBJECT_LABELS = ("cup", "bottle", "book", "bowl", "vase", "laptop")
CONTENTS = {
    "living room": "seating media dining door window bookshelf plant lamp backpack picture picture armchair",
    "kitchen": "cooking refrigerator dining window door trash_can plant picture cabinet",
    "bedroom": "sleeping wardrobe window door working lamp picture plant backpack picture",
    "office": "working working dining bookshelf window door plant trash_can picture backpack lamp",
}


def _make_seating_group(rng: Generator) -> list[Thing]:
    rug = Thing.make("rug", rng).at(0, 1.05)
    return [Thing.make("sofa", rng), rug, Thing.make("coffee table", rng).at(0, 1.15, rug.box.size[2])]


def _make_dining_group(rng: Generator) -> list[Thing]:
    table = Thing.make("table", rng)
    chair = Thing.make("chair", rng)
    length, width, _ = table.box.size
    count = int(length / 0.58)
    positions = product((np.arange(count) - (count - 1) / 2) * length / count, (-1, 1))
    return [
        table,
        *(
            chair.at(x, side * (width / 2 + rng.uniform(0, 0.15)), 0, (side + 1) * math.pi / 2 + rng.normal(0, 0.06))
            for x, side in positions
        ),
    ]


def _make_stacked_pair(rng: Generator, support_label: str, top_label: str, x: float, y: float) -> list[Thing]:
    support = Thing.make(support_label, rng)
    return [support, Thing.make(top_label, rng).at(x, y, support.box.size[2])]


def _make_sleeping_group(rng: Generator) -> list[Thing]:
    bed = Thing.make("bed", rng)
    stand = Thing.make("nightstand", rng)
    return [bed, *(stand.at(side * (bed.box.size[0] / 2 + 0.3), -0.8) for side in (-1, 1))]


GROUPS: dict[str, Callable[[Generator], list[Thing]]] = {
    "seating": _make_seating_group,
    "dining": _make_dining_group,
    "sleeping": _make_sleeping_group,
    "media": lambda rng: _make_stacked_pair(rng, "cabinet", "tv", 0, 0),
    "cooking": lambda rng: _make_stacked_pair(rng, "counter", "microwave", rng.uniform(-0.6, 0.6), -0.05),
    "working": lambda rng: [
        *_make_stacked_pair(rng, "desk", "monitor", 0, -0.18),
        Thing.make("chair", rng).at(0, 0.5, 0, math.pi + rng.normal(0, 0.2)),
    ],
}


def furnish_room(rng: Generator, room: SimulatedRoom, doorways: Sequence[Array], min_objects: int) -> list[Thing]:
    """Return the objects of the axis-aligned `room`. Groups that do not fit are omitted, and small objects fill up."""
    names = CONTENTS[room.room_type].split()
    groups = [GROUPS[name](rng) if name in GROUPS else [Thing.make(name.replace("_", " "), rng)] for name in names]
    for _ in range(MAX_LAYOUT_ATTEMPTS):
        layout = _Layout(rng, room, doorways)
        if all(layout.place_group(group) for group in groups[:REQUIRED_GROUP_COUNT]):
            break
    for group in groups[REQUIRED_GROUP_COUNT:]:
        layout.place_group(group)
    surfaces = [scene_object for scene_object in layout.objects if scene_object.label in SUPPORT_LABELS]
    for surface in surfaces * 2:
        layout.place_small_object(surface)
    for attempt in range(10 * min_objects):
        if len(layout.objects) >= min_objects:
            break
        if surfaces and attempt % 3:
            layout.place_small_object(surfaces[rng.integers(len(surfaces))])
        else:
            layout.place_group(
                [Thing.make(str(rng.choice(("picture", "plant", "chair", "trash can", "backpack"))), rng)]
            )
    return layout.objects


class _Layout:
    """Placed objects, with their occupied and their reserved volumes as axis-aligned bounds of shape (n, 2, 3)."""

    def __init__(self, rng: Generator, room: SimulatedRoom, doorways: Sequence[Array]) -> None:
        self.rng = rng
        self.room = room
        self.objects: list[Thing] = []
        self.occupied = np.empty((0, 2, 3))
        self.reserved = np.array([[[*(doorway - 1.0), 0], [*(doorway + 1.0), 3]] for doorway in doorways]).reshape(
            -1, 2, 3
        )

    def place_group(self, group: list[Thing]) -> bool:
        corners = np.concatenate([scene_object.box.corners for scene_object in group])
        low, high = corners.min(axis=0), corners.max(axis=0)
        is_free_standing = group[0].label == "table"
        margin_m = AISLE_M if is_free_standing else 0.0
        body = OrientedBox.from_bounds(low, high, np.eye(3))
        access = OrientedBox.from_bounds(
            low - (margin_m, margin_m, 0), high + np.array([margin_m, AISLE_M, 0]), np.eye(3)
        )
        for _ in range(MAX_PLACEMENT_ATTEMPTS):
            pose = self._sample_free_pose() if is_free_standing else self._sample_wall_pose(-low[1], group[0].label)
            occupied = np.array(body.apply_transform(pose).bounds)
            reserved = np.array(access.apply_transform(pose).bounds)
            is_blocked = _has_overlap(self.occupied, reserved, 0.08) or _has_overlap(self.reserved, occupied, 0)
            if not is_blocked and self._is_inside(reserved):
                self.occupied = np.vstack([self.occupied, [occupied]])
                self.reserved = np.vstack([self.reserved, [reserved]])
                self.objects += [scene_object.apply_transform(pose) for scene_object in group]
                return True
        return False

    def place_small_object(self, surface: Thing) -> None:
        scene_object = Thing.make(str(self.rng.choice(SMALL_OBJECT_LABELS)), self.rng)
        max_offset = (surface.box.size[:2] - math.hypot(*scene_object.box.size[:2])) / 2
        if max_offset.min() < 0:
            return
        x, y = self.rng.uniform(-max_offset, max_offset)
        scene_object = scene_object.at(x, y, surface.box.size[2], self.rng.normal(0, 0.5)).apply_transform(surface.pose)
        others = [other.box.bounds for other in self.objects if other.pose[2, 3] > surface.box.center[2]]
        if not _has_overlap(np.reshape(others, (-1, 2, 3)), np.array(scene_object.box.bounds), 0.03):
            self.objects.append(scene_object)

    def _sample_free_pose(self) -> Pose:
        x, y = self.rng.uniform(self.room.outline.min(axis=0), self.room.outline.max(axis=0))
        return make_planar_pose(x, y, 0, self.rng.integers(2) * math.pi / 2 + self.rng.normal(0, 0.1))

    def _sample_wall_pose(self, back_m: float, label: str) -> Pose:
        start, end = self.rng.choice(self.room.edges)
        x, y = start + self.rng.uniform() * (end - start)
        gap_m = 0.002 if label in ("door", *MOUNTING_HEIGHTS_M) else 0.03
        wall_pose = make_planar_pose(
            x, y, MOUNTING_HEIGHTS_M.get(label, 0.0), math.atan2(end[1] - start[1], end[0] - start[0])
        )
        return wall_pose @ make_planar_pose(0, back_m + gap_m)

    def _is_inside(self, bounds: Array) -> bool:
        outline = self.room.outline.astype(np.float32)
        return all(cv2.pointPolygonTest(outline, corner, False) > 0 for corner in product(*bounds[:, :2].T.tolist()))


def _has_overlap(existing_bounds: Array, bounds: Array, margin_m: float) -> bool:
    return bool(
        ((existing_bounds[:, 0] < bounds[1] + margin_m) & (existing_bounds[:, 1] > bounds[0] - margin_m))
        .all(axis=1)
        .any()
    )
