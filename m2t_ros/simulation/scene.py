"""A simulated world as an immutable value."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array, Pose, make_pose, rotation_from_yaw, transform_points
from m2t_ros.simulation.furniture import MODELS
from m2t_ros.simulation.shapes import Color, MeshPart, compute_bounds


def make_planar_pose(x: float, y: float, z: float = 0.0, yaw: float = 0.0) -> Pose:
    """Return the pose at (`x`, `y`, `z`) that is rotated by `yaw` about the vertical."""
    return make_pose(rotation_from_yaw(yaw), (x, y, z))


@dataclass(frozen=True, eq=False)
class Thing:
    """A simulated object: a labelled mesh with a pose."""

    label: str
    parts: tuple[MeshPart, ...]
    pose: Pose  # of the centre of its underside; it faces its own +y
    id: int = -1  # assigned by the scene

    @classmethod
    def make(cls, label: str, seed: int | np.random.Generator = 0) -> "Thing":
        """Return the model `label` of furniture.MODELS, at the origin. Raises KeyError for an unknown label."""
        parts = MODELS[label](np.random.default_rng(seed))
        low, high = compute_bounds(parts)
        centering = make_planar_pose(-(low[0] + high[0]) / 2, -(low[1] + high[1]) / 2, -low[2])
        return cls(label, tuple(part.apply_transform(centering) for part in parts), np.eye(4))

    def at(self, x: float, y: float, z: float = 0.0, yaw: float = 0.0) -> "Thing":
        """Return a copy at the given position and yaw."""
        return replace(self, pose=make_planar_pose(x, y, z, yaw))

    def apply_transform(self, pose: Pose) -> "Thing":
        """Return a copy that is transformed by `pose`."""
        return replace(self, pose=pose @ self.pose)

    @cached_property
    def box(self) -> OrientedBox:
        return OrientedBox.from_bounds(*compute_bounds(self.parts), np.eye(3)).apply_transform(self.pose)

    @cached_property
    def color(self) -> Color:
        """The colour with the largest surface area."""
        areas: Counter[Color] = Counter()
        for part in self.parts:
            edges = part.triangles[:, 1:] - part.triangles[:, :1]
            areas[part.color] += np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1).sum()
        return areas.most_common(1)[0][0]


@dataclass(frozen=True, eq=False)
class SimulatedRoom:
    """The floor outline of one room."""

    room_type: str
    outline: Array  # (n, 2), anticlockwise

    @property
    def edges(self) -> Array:
        return np.array(list(pairwise([*self.outline, self.outline[0]])))


@dataclass(frozen=True, eq=False)
class Scene:
    """Rooms and their objects. Each change returns a new scene."""

    rooms: tuple[SimulatedRoom, ...]  # each has a doorway to the next
    walls: Array  # (n, 2, 2): the faces of the walls, with gaps at the doorways
    shell: Thing  # floors, walls and ceilings
    objects: tuple[Thing, ...] = ()

    @property
    def floor_height_m(self) -> float:
        return float(self.shell.pose[2, 3])

    def find_objects(self, label: str) -> list[Thing]:
        """Return the objects with `label`."""
        return [scene_object for scene_object in self.objects if scene_object.label == label]

    def without(self, id_: int) -> "Scene":
        """Return the scene without the object `id_`."""
        return replace(self, objects=tuple(scene_object for scene_object in self.objects if scene_object.id != id_))

    def with_thing(self, thing: Thing) -> "Scene":
        """Return the scene with `thing`, which replaces the object with its id or, without an id, gets the next one."""
        if thing.id < 0:
            thing = replace(thing, id=max((other.id for other in self.objects), default=-1) + 1)
        return replace(self, objects=(*self.without(thing.id).objects, thing))

    def placed(self, x: float, y: float, z: float, yaw: float) -> "Scene":
        """Return the whole scene, rotated by `yaw` and translated in the map frame."""
        pose = make_planar_pose(x, y, z, yaw)

        def transform_xy(points: Array) -> Array:
            return transform_points(pose, np.insert(points, 2, 0, axis=-1))[..., :2]

        rooms = tuple(replace(room, outline=transform_xy(room.outline)) for room in self.rooms)
        return Scene(
            rooms,
            transform_xy(self.walls),
            self.shell.apply_transform(pose),
            tuple(scene_object.apply_transform(pose) for scene_object in self.objects),
        )
