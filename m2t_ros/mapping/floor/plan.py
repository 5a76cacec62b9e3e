"""Derives the floor plan from the count grid: occupancy, rooms and walls."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import find_objects

from m2t_ros.cogmap.model import FREE, OCCUPIED, UNKNOWN, FloorPlan, MapObject, OccupancyGridMap, Region
from m2t_ros.config import FloorConfig
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.floor.outline import extract_room_shape
from m2t_ros.mapping.floor.raster import CELL_M, Raster, close_mask, dilate_mask, metres_to_cells, open_mask
from m2t_ros.mapping.floor.room_classification import assign_room_names
from m2t_ros.mapping.floor.room_segmentation import estimate_wall_heading, find_wall_openings, segment_rooms
from m2t_ros.mapping.floor.scan import MIN_WALL_HEIGHT_M, Layer

MARGIN_CELLS = 8  # empty cells around a mask, so that morphology is not affected by the border
MAX_FREE_TO_HIT_RATIO = 4  # a wall or obstacle is dropped if this many times more views observed its cell as free
BODY_RADIUS_CELLS = metres_to_cells(0.15)  # free around each camera position, where the robot or a person stood
MAX_FURNITURE_CLEARANCE_M = 0.3  # tall furniture starts at most this far above the floor
MIN_FURNITURE_SIZE_M = 0.25  # along every axis; a thinner object is a door or a curtain


@dataclass(frozen=True, eq=False)
class _RoomLabels:
    """A room segmentation, in a raster that is aligned with the walls."""

    raster: Raster
    room_numbers: Array  # for each cell; 0 outside all rooms
    walls: Array
    boundary: Array  # the cells where a room was observed to end

    def get_room_numbers(self, points: Array) -> Array:
        """Return the room number at each of `points` (n, 2)."""
        last_cell = np.array(self.room_numbers.shape[::-1]) - 1
        columns, rows = np.clip(self.raster.points_to_cells(points), 0, last_cell).T
        return np.asarray(self.room_numbers[rows, columns])


@dataclass(frozen=True, eq=False)
class _Room:
    outline: Array
    area_m2: float
    explored_fraction: float
    walls: Array
    object_labels: list[str]
    user_name: str | None


def build_floor_plan(
    counts: Array,
    raster: Raster,
    floor_height_m: float,
    camera_positions: Array,
    objects: Sequence[MapObject],
    room_points: Mapping[str, tuple[float, float]],
    config: FloorConfig,
) -> FloorPlan:
    """Return the floor plan, without its height.

    `camera_positions` (n, 2) are ordered oldest first. Rooms are numbered in the order in which they were entered.
    """
    walls = (counts[Layer.WALL_HIT] > 0) & _find_confirmed_hits(counts)
    obstacles = _select_boxes(
        objects,
        max_bottom_m=floor_height_m + config.max_obstacle_height_m,
        min_top_m=floor_height_m + config.min_obstacle_height_m,
    )
    occupancy = _build_occupancy(counts, raster, walls | raster.draw_footprints(obstacles), camera_positions)

    tall_boxes = _select_boxes(
        objects, max_bottom_m=floor_height_m + MAX_FURNITURE_CLEARANCE_M, min_top_m=floor_height_m + MIN_WALL_HEIGHT_M
    )
    tall_furniture = [box for box in tall_boxes if box.size.min() > MIN_FURNITURE_SIZE_M]
    labels = _label_rooms(counts, raster, walls, camera_positions, tall_furniture, config)
    user_names = _apply_user_names(labels, room_points)
    rooms = list(_extract_rooms(labels, camera_positions, objects, user_names))
    if not rooms:
        return FloorPlan(occupancy=occupancy)

    names = assign_room_names([room.object_labels for room in rooms], [room.user_name for room in rooms], room_points)
    area_m2 = sum(room.area_m2 for room in rooms)
    explored_area_m2 = sum(room.area_m2 * room.explored_fraction for room in rooms)
    return FloorPlan(
        area_m2=round(area_m2, 2),
        explored_fraction=round(explored_area_m2 / area_m2, 2),
        regions=tuple(
            Region(region_id, name, room.outline.round(3), round(room.area_m2, 2), round(room.explored_fraction, 2))
            for region_id, (name, room) in enumerate(zip(names, rooms, strict=True), 1)
        ),
        walls=np.concatenate([room.walls for room in rooms]).round(3),
        occupancy=occupancy,
    )


def _find_confirmed_hits(counts: Array) -> Array:
    """Return a mask of the cells where rays ended, unless far more rays passed through."""
    return np.asarray(counts[Layer.HIT] > counts[Layer.TRAVERSED] // MAX_FREE_TO_HIT_RATIO)


def _select_boxes(objects: Sequence[MapObject], *, max_bottom_m: float, min_top_m: float) -> list[OrientedBox]:
    boxes = [map_object.box for map_object in objects]
    return [box for box in boxes if box.bounds[0][2] < max_bottom_m and box.bounds[1][2] > min_top_m]


def _build_occupancy(
    counts: Array, raster: Raster, known_obstacles: Array, camera_positions: Array
) -> OccupancyGridMap:
    is_free = (counts[Layer.FLOOR] > 0) | dilate_mask(raster.draw_points(camera_positions), BODY_RADIUS_CELLS)
    is_occupied = known_obstacles | (counts[Layer.OBSTACLE] > counts[Layer.FLOOR] // MAX_FREE_TO_HIT_RATIO)
    cells = np.full(raster.shape, UNKNOWN, np.int8)
    cells[close_mask(is_free, 2)] = FREE
    cells[close_mask(is_occupied, 1)] = OCCUPIED
    x, y = (raster.origin - CELL_M / 2).round(6).tolist()
    return OccupancyGridMap((x, y), CELL_M, cells)


def _label_rooms(
    counts: Array,
    source_raster: Raster,
    source_walls: Array,
    camera_positions: Array,
    tall_furniture: Sequence[OrientedBox],
    config: FloorConfig,
) -> _RoomLabels:
    traversed = counts[Layer.TRAVERSED] > 0
    contours, _ = cv2.findContours(traversed.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    points = np.vstack([camera_positions, *(source_raster.cells_to_points(contour[:, 0]) for contour in contours)])
    heading = estimate_wall_heading(np.argwhere(source_walls)[:, ::-1] * CELL_M)
    raster = Raster.from_points(points, heading, 2 * MARGIN_CELLS + 2)

    def align_mask(mask: Array) -> Array:
        return raster.resample_mask(mask, source_raster)

    walls = align_mask(source_walls)
    visited = raster.draw_points(camera_positions)
    free_space = close_mask(align_mask(traversed) | dilate_mask(visited, BODY_RADIUS_CELLS), 1)
    free_space = open_mask(free_space, 3)  # removes stray rays
    openings = find_wall_openings(walls, align_mask(counts[Layer.HIT] > 0), visited, config.max_opening_width_m)
    openings |= align_mask(counts[Layer.LINTEL] > 0)
    furniture = dilate_mask(raster.draw_footprints(tall_furniture), 1) & dilate_mask(free_space, MARGIN_CELLS + 4)
    room_numbers = segment_rooms(free_space, walls, openings, furniture, visited, config)
    boundary = dilate_mask(align_mask(_find_confirmed_hits(counts)) | openings, 3)
    return _RoomLabels(raster, room_numbers, walls, boundary)


def _apply_user_names(labels: _RoomLabels, room_points: Mapping[str, tuple[float, float]]) -> dict[int, str]:
    """Return the user's names by room number. A room with several named points is split in place, by nearest point."""
    names = np.array(list(room_points), object)
    points = np.reshape(list(room_points.values()), (-1, 2))
    point_rooms = labels.get_room_numbers(points)
    user_names: dict[int, str] = {}
    for room_number in np.unique(point_rooms[point_rooms > 0]).tolist():
        is_in_room = point_rooms == room_number
        first_name, *other_names = names[is_in_room]
        user_names[room_number] = first_name
        if not other_names:
            continue
        cells = np.argwhere(labels.room_numbers == room_number)
        offsets = cells[:, None, ::-1] - labels.raster.points_to_cells(points[is_in_room])
        nearest_points = np.linalg.norm(offsets, axis=2).argmin(axis=1)
        for index, name in enumerate(other_names, 1):
            rows, columns = cells[nearest_points == index].T
            if len(rows):
                new_number = int(labels.room_numbers.max()) + 1
                labels.room_numbers[rows, columns] = new_number
                user_names[new_number] = name
    return user_names


def _extract_rooms(
    labels: _RoomLabels, camera_positions: Array, objects: Sequence[MapObject], user_names: Mapping[int, str]
) -> Iterator[_Room]:
    """Yield the rooms that the camera entered, in that order, and then the other rooms that the user named."""
    object_centers = np.reshape([map_object.box.center[:2] for map_object in objects], (-1, 2))
    object_rooms = labels.get_room_numbers(object_centers)
    bounding_slices = find_objects(labels.room_numbers)
    for room_number in dict.fromkeys([*labels.get_room_numbers(camera_positions), *user_names]):
        if not room_number:
            continue
        window = tuple(
            slice(max(span.start - MARGIN_CELLS, 0), span.stop + MARGIN_CELLS)
            for span in bounding_slices[room_number - 1]
        )
        window_numbers = labels.room_numbers[window]
        room_mask = window_numbers == room_number
        other_rooms = (window_numbers > 0) & ~room_mask
        shape = extract_room_shape(room_mask, labels.walls[window], other_rooms, labels.boundary[window])
        if shape is None:
            continue
        window_numbers[shape.completed_mask] = room_number  # prevents later rooms from filling the same cells
        window_origin = window[1].start, window[0].start
        yield _Room(
            outline=labels.raster.cells_to_points(shape.outline + window_origin),
            area_m2=shape.area * CELL_M**2,
            explored_fraction=shape.explored_fraction,
            walls=labels.raster.cells_to_points(shape.walls + window_origin),
            object_labels=[objects[index].label for index in np.flatnonzero(object_rooms == room_number).tolist()],
            user_name=user_names.get(room_number),
        )
