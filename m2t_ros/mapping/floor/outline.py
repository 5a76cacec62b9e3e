"""Extracts one room's outline and walls from masks that are aligned with the walls. Lengths are in cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.floor.raster import close_mask, dilate_mask, metres_to_cells, open_mask

MAX_OCCLUSION_DEPTH = metres_to_cells(1.5)
MIN_ROOM_AREA = metres_to_cells(1.0) ** 2
MIN_HOLE_AREA = metres_to_cells(1.4) ** 2  # a smaller hole is furniture or a pillar, and counts as floor
MIN_WALL_LENGTH = metres_to_cells(0.3)
SPUR_RADIUS = metres_to_cells(0.3)
POLYGON_TOLERANCE = 1.5
LINE_SNAP_DISTANCE = 2


@dataclass(frozen=True, eq=False)
class RoomShape:
    completed_mask: Array  # includes the floor that furniture occludes
    outline: Array  # (n, 2) polygon of (column, row)
    area: float
    explored_fraction: float
    walls: Array  # (n, 2, 2) endpoints


def extract_room_shape(room: Array, walls: Array, other_rooms: Array, boundary: Array) -> RoomShape | None:
    """Return the shape of the mask `room`, or None if it is smaller than MIN_ROOM_AREA.

    `boundary` marks the cells where a room was observed to end.
    """
    return _extract_packed_room_shape(np.packbits([room, walls, other_rooms, boundary]).tobytes(), room.shape)


@lru_cache(maxsize=512)  # most rooms of a building do not change from one plan to the next
def _extract_packed_room_shape(packed_masks: bytes, shape: tuple[int, int]) -> RoomShape | None:
    masks = np.unpackbits(np.frombuffer(packed_masks, np.uint8), count=4 * shape[0] * shape[1])
    room, walls, other_rooms, boundary = masks.view(bool).reshape(4, *shape)
    completed_mask = _fill_occluded_floor(room, walls, other_rooms)

    contours, hierarchy = cv2.findContours(completed_mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    areas = np.array([cv2.contourArea(contour) for contour in contours])
    if areas.max(initial=0) < MIN_ROOM_AREA:
        return None
    outer_index = int(areas.argmax())
    parent_indices = hierarchy[0, :, 3]
    hole_areas = areas[(parent_indices == outer_index) & (areas > MIN_HOLE_AREA)]
    outline = _fit_rectilinear_polygon(contours[outer_index][::-1, 0])

    perimeter = completed_mask & dilate_mask(~completed_mask, 1)
    enclosed_fraction = (boundary | dilate_mask(other_rooms, 3))[perimeter].mean()
    return RoomShape(
        completed_mask=completed_mask,
        outline=outline,
        area=float(areas[outer_index] - hole_areas.sum()),
        explored_fraction=float(room[completed_mask].mean() * enclosed_fraction),
        walls=np.reshape(list(_find_segments_in_mask(outline, dilate_mask(walls, 2))), (-1, 2, 2)),
    )


def _fill_occluded_floor(room: Array, walls: Array, other_rooms: Array) -> Array:
    """Return `room` with the cells added whose votes from the four axis directions sum to at least 2."""
    room_without_spurs = open_mask(room & ~walls, SPUR_RADIUS)
    blocked = walls | other_rooms
    votes = np.zeros(room.shape, int)
    for turn_count in range(4):
        rotated_votes = _compute_column_votes(np.rot90(room_without_spurs, turn_count), np.rot90(blocked, turn_count))
        votes += np.rot90(rotated_votes, -turn_count)
    return open_mask(close_mask(room | (votes >= 2), 3) & ~other_rooms, 2)


def _compute_column_votes(room: Array, blocked: Array) -> Array:
    """Return 1 where a nearby earlier row holds `room`, -1 where a `blocked` cell lies in between, and else 0."""
    rows = np.arange(len(room), dtype=np.int32)[:, None]
    last_room_row = np.maximum.accumulate(np.where(room, rows, -MAX_OCCLUSION_DEPTH))
    last_blocked_row = np.maximum.accumulate(np.where(blocked, rows, -MAX_OCCLUSION_DEPTH))
    return np.where(rows - last_room_row < MAX_OCCLUSION_DEPTH, np.sign(last_room_row - last_blocked_row), 0)


def _fit_rectilinear_polygon(contour: Array) -> Array:
    """Return a simplified polygon in which nearly axis-parallel edges are exactly axis-parallel."""
    corners = cv2.approxPolyDP(contour, POLYGON_TOLERANCE, True)[:, 0]
    edges = np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)  # (edge, endpoint, axis)
    extents = np.abs(edges[:, 1] - edges[:, 0])
    is_constant = (extents <= 2 * POLYGON_TOLERANCE) & (extents[:, ::-1] > 2 * extents)  # (edge, axis)
    _snap_edges_to_axes(edges, is_constant, contour)

    # Short diagonal edges are chamfered corners.
    is_kept = is_constant.any(axis=1) | (extents.max(axis=1) > MIN_WALL_LENGTH)
    edges = edges[is_kept]
    is_constant = is_constant[is_kept]
    # Extend each edge to the line of its axis-parallel neighbour.
    for endpoint, shift in ((0, 1), (1, -1)):
        is_moved = np.roll(is_constant, shift, axis=0) & ~is_constant
        edges[:, endpoint][is_moved] = np.roll(edges[:, 1 - endpoint], shift, axis=0)[is_moved]
    points = edges.reshape(-1, 2)
    return cv2.approxPolyDP(points, 0.5, True)[:, 0] if len(points) > 4 else corners


def _snap_edges_to_axes(edges: Array, is_constant: Array, contour: Array) -> None:
    """Set each constant coordinate of `edges`, in place, to its median on `contour` or to that of a longer edge."""
    start_indices = (contour == edges[:, :1]).all(axis=2).argmax(axis=1)
    edge_lengths = np.abs(edges[:, 1] - edges[:, 0]).max(axis=1)
    lines_by_axis: tuple[list[float], list[float]] = [], []
    for index, axis in sorted(np.argwhere(is_constant).tolist(), key=lambda pair: -edge_lengths[pair[0]]):
        point_count = (start_indices[(index + 1) % len(edges)] - start_indices[index]) % len(contour)
        median = float(np.median(np.roll(contour[:, axis], -start_indices[index])[:point_count]))
        coordinate = next((line for line in lines_by_axis[axis] if abs(line - median) <= LINE_SNAP_DISTANCE), median)
        lines_by_axis[axis].append(coordinate)
        edges[index, :, axis] = coordinate


def _find_segments_in_mask(outline: Array, mask: Array) -> Iterator[Array]:
    """Yield the endpoints of each straight part of `outline` that lies in `mask`."""
    for start, end in pairwise([*outline, outline[0]]):
        points = np.linspace(start, end, np.abs(end - start).max() + 1)
        columns, rows = points.round().astype(int).T
        transitions = np.diff(mask[rows, columns], prepend=False, append=False)
        for run_start, run_stop in np.flatnonzero(transitions).reshape(-1, 2):
            if run_stop - run_start >= min(MIN_WALL_LENGTH, len(points)):
                yield points[[run_start, run_stop - 1]]
