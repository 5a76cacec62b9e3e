"""Generates rooms and buildings from a seed. The same arguments give the same scene."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from m2t_ros.geometry.pose import Array
from m2t_ros.simulation.furnishing import CONTENTS, furnish_room
from m2t_ros.simulation.furniture import WHITE, choose_color
from m2t_ros.simulation.scene import Scene, SimulatedRoom, Thing, make_planar_pose
from m2t_ros.simulation.shapes import MeshPart, make_cuboid

ROOM_TYPES = tuple(CONTENTS)
SIDE_RANGE_M = (5.2, 7.2)
CEILING_HEIGHT_M = 2.6
WALL_THICKNESS_M = 0.14
DOORWAY_WIDTH_M = 0.95
DOORWAY_HEIGHT_M = 2.05
WALL_COLORS = ((226, 220, 205), (205, 215, 222), (212, 220, 202), (228, 212, 196), (218, 218, 218))
FLOORS = (
    ("planks", (178, 140, 98)),
    ("planks", (140, 108, 80)),
    ("tiles", (190, 186, 178)),
    ("carpet", (150, 146, 140)),
)


def generate_room(seed: int, kind: str = "living room", *, l_shaped: bool = False, things: int = 0) -> Scene:
    """Return a closed room whose `kind` is one of ROOM_TYPES, with at least `things` objects if they fit."""
    return _generate_scene(np.random.default_rng(seed), [kind], float(l_shaped), things)


def generate_building(seed: int, rooms: int, *, things_per_room: int = 0) -> Scene:
    """Return `rooms` connected rooms that cycle through ROOM_TYPES. About a third of them are L-shaped."""
    room_types = [ROOM_TYPES[index % len(ROOM_TYPES)] for index in range(rooms)]
    return _generate_scene(np.random.default_rng(seed), room_types, 0.35, things_per_room)


def _generate_scene(rng: Generator, room_types: Sequence[str], l_shaped_probability: float, min_objects: int) -> Scene:
    cells = _generate_cells(rng, len(room_types))
    doorways = [_choose_doorway(rng, first, second) for first, second in pairwise(cells)]
    shell: list[MeshPart] = []
    rooms = []
    walls = []
    objects = []
    for index, (room_type, cell) in enumerate(zip(room_types, cells, strict=True)):
        own_doorways = doorways[max(index - 1, 0) : index + 1]
        room = SimulatedRoom(
            room_type, _generate_outline(rng, cell, own_doorways, rng.uniform() < l_shaped_probability)
        )
        own_walls = [wall for edge in room.edges for wall in _split_edge_at_doorway(edge, own_doorways)]
        rooms.append(room)
        walls += own_walls
        shell += _build_shell(rng, cell, room, own_walls)
        objects += furnish_room(rng, room, own_doorways, min_objects)
    numbered = tuple(replace(scene_object, id=index) for index, scene_object in enumerate(objects))
    return Scene(tuple(rooms), np.array(walls), Thing("shell", tuple(shell), np.eye(4)), numbered)


def _generate_cells(rng: Generator, count: int) -> list[Array]:
    """Return the minimum and maximum corners of `count` grid cells, in serpentine order."""
    columns = math.ceil(math.sqrt(count))
    xs, ys = np.cumsum(np.insert(rng.uniform(*SIDE_RANGE_M, (2, columns)), 0, 0, axis=1), axis=1)
    cells = []
    for index in range(count):
        row, column = divmod(index, columns)
        column = columns - 1 - column if row % 2 else column
        cells.append(np.column_stack([xs[column : column + 2], ys[row : row + 2]]))
    return cells


def _choose_doorway(rng: Generator, first: Array, second: Array) -> Array:
    start, end = np.maximum(first[0], second[0]), np.minimum(first[1], second[1])
    return np.asarray(start + rng.uniform(0.2, 0.8) * (end - start))


def _generate_outline(rng: Generator, cell: Array, doorways: Sequence[Array], l_shaped: bool) -> Array:
    (left, bottom), (right, top) = cell + np.array([[WALL_THICKNESS_M], [-WALL_THICKNESS_M]]) / 2
    corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
    for index in rng.permutation(4) if l_shaped else ():
        before, corner, after = corners[index - 1], corners[index], corners[(index + 1) % 4]
        back = (before - corner) * rng.uniform(0.28, 0.42)
        ahead = (after - corner) * rng.uniform(0.28, 0.42)
        if not any((np.abs(doorway - corner) < np.abs(back + ahead) + 1).all() for doorway in doorways):
            notch = [corner + back, corner + back + ahead, corner + ahead]
            return np.array([*corners[:index], *notch, *corners[index + 1 :]])
    return corners


def _split_edge_at_doorway(edge: Array, doorways: Sequence[Array]) -> list[Array]:
    start, end = edge
    direction = (end - start) / math.dist(start, end)
    for doorway in doorways:
        middle = start + direction * np.clip((doorway - start) @ direction, 0, math.dist(start, end))
        if math.dist(middle, doorway) < WALL_THICKNESS_M:
            half_width = direction * DOORWAY_WIDTH_M / 2
            return [np.array([start, middle - half_width]), np.array([middle + half_width, end])]
    return [edge]


def _build_shell(rng: Generator, cell: Array, room: SimulatedRoom, walls: Sequence[Array]) -> Iterator[MeshPart]:
    """Yield the floor, the ceiling and the room's own half of each wall's thickness."""
    wall_color = choose_color(rng, WALL_COLORS)
    texture, color = FLOORS[rng.integers(len(FLOORS))]
    x, y = cell.mean(axis=0)
    width, depth = cell[1] - cell[0]
    yield make_cuboid((x, y, -0.1), (width, depth, 0.1), color, texture)
    yield make_cuboid((x, y, CEILING_HEIGHT_M), (width, depth, 0.1), (255, 255, 255))
    wall_bands = (
        (walls, 0.0, 0.09, WHITE),
        (walls, 0.09, DOORWAY_HEIGHT_M, wall_color),
        (list(room.edges), DOORWAY_HEIGHT_M, CEILING_HEIGHT_M, wall_color),
    )
    for segments, bottom, top, band_color in wall_bands:
        for start, end in segments:
            length = math.dist(start, end)
            heading = math.atan2(end[1] - start[1], end[0] - start[0])
            slab = make_cuboid(
                (length / 2, -WALL_THICKNESS_M / 4, bottom),
                (length + 0.001, WALL_THICKNESS_M / 2, top - bottom),
                band_color,
            )
            yield slab.apply_transform(make_planar_pose(start[0], start[1], 0, heading))
