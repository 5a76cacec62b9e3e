"""One map in array form. Each object is a row, followed by rows for the walls and the floor."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from m2t_ros.cogmap.model import CogMap, MapObject, Region
from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.lexicon.nouns import is_in_category
from m2t_ros.reasoning.spatial.box_array import BoxArray, normalize_complex, to_complex

NO_ROW = -1  # the row of the viewer, of rooms and of points
WALL_HEIGHT_M = 2.5
DEFAULT_CAMERA_HEIGHT_M = 1.4  # for a map without a trajectory
MAX_LISTED_NAMES = 8
STRUCTURAL_CATEGORIES = ("wall", "floor", "ceiling", "doorframe", "object")


class SceneIndex:
    """The `boxes`, `labels` and `confidence` of all rows, with cached masks and room assignments."""

    def __init__(self, cogmap: CogMap) -> None:
        self.cogmap = cogmap
        self.is_metric = cogmap.sources.is_metric
        object_boxes = BoxArray.from_oriented_boxes([map_object.box for map_object in cogmap.objects])
        object_labels = [map_object.label for map_object in cogmap.objects]
        has_wall_objects = any(is_in_category(label, "wall") for label in set(object_labels))
        has_floor_object = any(is_in_category(label, "floor") for label in set(object_labels))

        self.has_detected_objects = any(map_object.label_scores for map_object in cogmap.objects)
        self.floor_z = _estimate_floor_height(cogmap, object_boxes, object_labels)
        self.extent = _fit_map_extent(cogmap, object_boxes, self.floor_z)
        self.has_walls = has_wall_objects or len(cogmap.floor.walls) > 0
        wall_boxes = object_boxes[:0] if has_wall_objects else self._create_wall_boxes()
        floor_boxes = object_boxes[:0] if has_floor_object else self.extent

        self.boxes = BoxArray.concatenate([object_boxes, wall_boxes, floor_boxes])
        self.labels = object_labels + ["wall"] * len(wall_boxes) + ["floor"] * len(floor_boxes)
        self.confidence = np.ones(len(self.labels))
        self.confidence[: len(object_labels)] = [map_object.confidence for map_object in cogmap.objects]
        self.rows_by_label = _group_rows_by_label(self.labels)
        self._category_masks: dict[tuple[str, ...], Array] = {}

    def get_category_mask(self, *categories: str) -> Array:
        """Return for each row whether its label belongs to one of `categories`."""
        if categories not in self._category_masks:
            mask = np.zeros(len(self.labels), bool)
            for label, rows in self.rows_by_label.items():
                mask[rows] = is_in_category(label, *categories)
            self._category_masks[categories] = mask
        return self._category_masks[categories]

    def is_object(self, rows: Array) -> Array:
        """Return for each of `rows` whether it is a `MapObject`."""
        return np.asarray((rows >= 0) & (rows < len(self.cogmap.objects)))

    def get_object(self, row: int) -> MapObject | None:
        """Return the object in `row`, or None for `NO_ROW` and for the appended walls and floor."""
        return self.cogmap.objects[row] if 0 <= row < len(self.cogmap.objects) else None

    def get_objects(self, rows: Iterable[int]) -> tuple[MapObject, ...]:
        """Return the objects in `rows`, omitting the rows that are not objects."""
        return tuple(filter(None, map(self.get_object, rows)))

    def find_rows(self, object_ids: Iterable[int]) -> Array:
        """Return the rows of `object_ids`, following merges and omitting the ids that the map lacks."""
        rows = (self._rows_by_id[object_id] for object_id in object_ids if object_id in self._rows_by_id)
        return np.array(list(dict.fromkeys(rows)), int)

    def format_name(self, row: int) -> str:
        """Return a name such as "chair #3" or "the wall", and "me" for `NO_ROW`."""
        map_object = self.get_object(row)
        if map_object:
            return f"{map_object.label} #{map_object.id}"
        return "me" if row == NO_ROW else f"the {self.labels[row]}"

    def format_names(self, rows: Array) -> str:
        """Return the first `MAX_LISTED_NAMES` names, and the number of remaining rows."""
        suffix = f" and {len(rows) - MAX_LISTED_NAMES} more" if len(rows) > MAX_LISTED_NAMES else ""
        return ", ".join(map(self.format_name, rows[:MAX_LISTED_NAMES].tolist())) + suffix

    @cached_property
    def _rows_by_id(self) -> dict[int, int]:
        objects = list(enumerate(self.cogmap.objects))
        rows_by_alias = {alias: row for row, map_object in objects for alias in map_object.aliases}
        return rows_by_alias | {map_object.id: row for row, map_object in objects}

    @cached_property
    def walls(self) -> BoxArray:
        """The mapped walls, or the assumed ones of a map without walls."""
        return self.boxes[self.get_category_mask("wall")]

    @cached_property
    def mapped_walls(self) -> BoxArray:
        """The walls, excluding assumed ones."""
        return self.boxes[self.get_category_mask("wall") & self.is_mapped]

    @cached_property
    def is_mapped(self) -> Array:
        """For each row, False if it is an assumed wall."""
        return np.asarray(self.has_walls | ~self.get_category_mask("wall"))

    @cached_property
    def non_structural_rows(self) -> Array:
        """The rows that a reference without a noun can match."""
        return np.flatnonzero(~self.get_category_mask(*STRUCTURAL_CATEGORIES))

    @cached_property
    def camera_z(self) -> float:
        """The mean z coordinate of the camera."""
        heights = self.cogmap.trajectory[:, 3]
        return float(heights.mean()) if len(heights) else self.floor_z + DEFAULT_CAMERA_HEIGHT_M

    @cached_property
    def rooms(self) -> BoxArray:
        """The bounding rectangle of each region, or `extent` for a map without regions."""
        outlines = [to_complex(region.outline) for region in self.cogmap.floor.regions]
        rectangles = [_fit_bounding_rectangle(outline, np.diff(outline), self.floor_z) for outline in outlines]
        return BoxArray.concatenate(rectangles) if rectangles else self.extent

    @cached_property
    def room_indices(self) -> Array:
        """For each row, its index in `rooms`."""
        return self.find_room_indices(self.boxes.xy)

    def find_room_indices(self, points: Array) -> Array:
        """Return for each of `points` the index of the room that contains it, or whose outline is nearest."""
        if len(self.rooms) == 1:
            return np.zeros(len(points), int)
        rectangle_distances = self.rooms.compute_distance(points[:, None])
        is_near = rectangle_distances <= rectangle_distances.min(axis=1, keepdims=True) + 1.0
        outline_distances = np.full((len(points), len(self.rooms)), np.inf)
        for room_index in np.flatnonzero(is_near.any(axis=0)):
            region = self.cogmap.floor.regions[room_index]
            point_mask = is_near[:, room_index]
            outline_distances[point_mask, room_index] = compute_distance_to_region(region, points[point_mask])
        return np.asarray(outline_distances.argmin(axis=1))

    def _create_wall_boxes(self) -> BoxArray:
        """Return the walls of the floor plan, or the sides of `extent` if it has none."""
        if self.has_walls:
            starts, ends = to_complex(self.cogmap.floor.walls).T
        else:
            starts = self.extent.corners[:, 0]
            ends = np.roll(starts, 1)
        return BoxArray.from_segments(starts, ends, self.floor_z, self.floor_z + WALL_HEIGHT_M)


def compute_distance_to_region(region: Region, points: Array) -> Array:
    """Return the distance from each of `points` to the outline of `region`, or 0 for a point inside it."""
    starts = to_complex(region.outline)
    ends = np.roll(starts, 1)
    points = points[:, None]
    winding_angle = np.angle((starts - points) * (ends - points).conj()).sum(axis=1)
    edge_distances = BoxArray.from_segments(starts, ends, 0, 0).compute_distance(points)
    return np.where(np.abs(winding_angle) > np.pi, 0.0, edge_distances.min(axis=1))


def _group_rows_by_label(labels: list[str]) -> dict[str, Array]:
    rows_by_label = defaultdict(list)
    for row, label in enumerate(labels):
        rows_by_label[label].append(row)
    return {label: np.array(rows) for label, rows in rows_by_label.items()}


def _estimate_floor_height(cogmap: CogMap, boxes: BoxArray, labels: list[str]) -> float:
    """Return the floor plan's height, else that of a floor object, else the 5th percentile of the box bottoms."""
    if cogmap.floor.height_m is not None:
        return cogmap.floor.height_m
    if "floor" in labels:
        return float(boxes.center_z[labels.index("floor")])
    return float(np.sort(boxes.bottom)[len(boxes) // 20]) if labels else 0.0


def _fit_map_extent(cogmap: CogMap, boxes: BoxArray, floor_z: float) -> BoxArray:
    wall_endpoints = to_complex(cogmap.floor.walls)
    points = np.concatenate([boxes.corners.ravel(), wall_endpoints.ravel()])
    edges = np.concatenate([boxes.axis * boxes.half_length, np.diff(wall_endpoints).ravel()])
    return _fit_bounding_rectangle(points if len(points) else np.zeros(1, complex), edges, floor_z)


def _fit_bounding_rectangle(points: Array, edges: Array, floor_z: float) -> BoxArray:
    """Return the rectangle around `points` that is aligned with the dominant direction of `edges`, modulo 90°."""
    axis: Any = normalize_complex((np.abs(edges) ** 2 * normalize_complex(edges) ** 4).sum()) ** 0.25
    if np.ptp((points / axis).imag) > np.ptp((points / axis).real):
        axis *= 1j
    local = points / axis
    lower = complex(local.real.min(), local.imag.min())
    upper = complex(local.real.max(), local.imag.max())
    half_size = (upper - lower) / 2
    values = ((lower + half_size) * axis, axis, half_size.real, half_size.imag, floor_z, floor_z)
    return BoxArray(*(np.array([value]) for value in values))
