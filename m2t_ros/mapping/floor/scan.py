"""One depth view projected onto the floor grid, in a form that does not depend on the floor height."""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from m2t_ros.config import FloorConfig
from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.floor.raster import CELL_M, close_mask
from m2t_ros.mapping.keyframes.depth_view import DepthView

PIXEL_STRIDE = 2
BEARING_COUNT = 360
MIN_HORIZONTAL_NORMAL_Z = 0.9
MAX_VERTICAL_NORMAL_Z = 0.4
FLOOR_TOLERANCE_M = 0.18  # for horizontal surfaces; small pose errors raise and lower the distant floor
MIN_LINTEL_HEIGHT_M = 1.95
MAX_LINTEL_HEIGHT_M = 2.3
MIN_WALL_HEIGHT_M = 1.0  # above most furniture
MIN_HIT_EXTENT_M = 0.25  # the vertical extent of the farthest points that makes them a vertical surface


class SurfaceType(IntEnum):
    HORIZONTAL = 0  # facing upwards
    VERTICAL = 1
    OTHER = 2


class Layer(IntEnum):
    """What a view can say about a cell."""

    TRAVERSED = 0  # a ray passed over it
    HIT = 1  # the farthest ray of a bearing ended on a vertical surface in it
    WALL_HIT = 2  # a hit that reaches above MIN_WALL_HEIGHT_M
    FLOOR = 3
    OBSTACLE = 4
    LINTEL = 5  # a vertical surface at the height of the wall above a door


@dataclass(frozen=True, eq=False)
class FloorScan:
    """The scan covers a window of the map's grid. Cell coordinates are (column, row)."""

    camera_position: Array
    origin_cell: Array  # of the window, in the map's grid
    shape: tuple[int, int]  # of the window: (row count, column count)
    cell_indices: Array  # for each point, its flat index in the window
    relative_heights: Array  # for each point, metres above the camera
    surface_types: Array  # for each point, a SurfaceType
    visibility_polygon: Array  # (n, 2) cells in the window
    hit_segments: Array  # (n, 2, 2) cells in the window, where rays ended on a vertical surface
    hit_top_heights: Array  # for each segment, metres above the camera

    @classmethod
    def from_view(cls, view: DepthView) -> "FloorScan":
        """Return the points of `view`, binned into the cells of the floor grid."""
        offsets, surface_types = _compute_surface_points(view)
        camera_position = view.pose[:3, 3]
        visibility_polygon, hit_segments, hit_top_heights = _compute_visibility(offsets)
        camera_cell = camera_position[:2] / CELL_M

        def offsets_to_cells(points: Array) -> Array:
            return np.floor(points / CELL_M + camera_cell).astype(np.int32)

        # The window also contains the camera, which is appended as the last point.
        columns, rows = offsets_to_cells(np.vstack([offsets[:, :2], [0, 0]])).T
        origin_cell = np.array([columns.min(), rows.min()], np.int32) - 1
        shape = int(rows.max() - origin_cell[1] + 2), int(columns.max() - origin_cell[0] + 2)
        return cls(
            camera_position=camera_position,
            origin_cell=origin_cell,
            shape=shape,
            cell_indices=((rows - origin_cell[1]) * shape[1] + columns - origin_cell[0])[:-1],
            relative_heights=offsets[:, 2].astype(np.float16),
            surface_types=surface_types,
            visibility_polygon=offsets_to_cells(visibility_polygon) - origin_cell,
            hit_segments=offsets_to_cells(hit_segments) - origin_cell,
            hit_top_heights=hit_top_heights,
        )

    @property
    def end_cell(self) -> Array:
        """The exclusive upper corner of the window, in the map's grid."""
        return np.asarray(self.origin_cell + self.shape[::-1])

    def rasterize_layers(self, floor_height_m: float, config: FloorConfig) -> Array:
        """Return a uint8 mask of the window for each Layer."""
        layers = np.zeros((len(Layer), *self.shape), np.uint8)
        camera_height_m = self.camera_position[2] - floor_height_m
        wall_segments = self.hit_segments[self.hit_top_heights + camera_height_m > MIN_WALL_HEIGHT_M]
        cv2.fillPoly(layers[Layer.TRAVERSED], [self.visibility_polygon], 1)
        cv2.polylines(layers[Layer.HIT], list(self.hit_segments), False, 1)
        cv2.polylines(layers[Layer.WALL_HIT], list(wall_segments), False, 1)

        heights = self.relative_heights.astype(np.float32) + camera_height_m
        is_vertical = self.surface_types == SurfaceType.VERTICAL
        is_floor = (self.surface_types == SurfaceType.HORIZONTAL) & (np.abs(heights) < FLOOR_TOLERANCE_M)
        is_obstacle = ~is_floor & (heights > config.min_obstacle_height_m) & (heights < config.max_obstacle_height_m)
        is_lintel = is_vertical & (heights > MIN_LINTEL_HEIGHT_M) & (heights < MAX_LINTEL_HEIGHT_M)
        layers[Layer.FLOOR].ravel()[self.cell_indices[is_floor]] = 1
        layers[Layer.OBSTACLE].ravel()[self.cell_indices[is_obstacle]] = 1
        layers[Layer.LINTEL].ravel()[self.cell_indices[is_lintel]] = 1
        layers[Layer.FLOOR] = close_mask(layers[Layer.FLOOR].view(bool), 2)  # distant pixels are several cells apart
        return layers


def _remove_speckles(depth: Array) -> Array:
    """Zero the pixels that are farther than their neighbours. One such outlier would trace a ray through a wall."""
    return np.where(depth < 1.05 * cv2.medianBlur(depth, 3), depth, np.float32(0))


def _compute_surface_points(view: DepthView) -> tuple[Array, Array]:
    """Return the points (n, 3) as offsets from the camera along the map's axes, and the SurfaceType of each."""
    depth = _remove_speckles(view.depth)[::PIXEL_STRIDE, ::PIXEL_STRIDE]
    is_valid = depth > 0
    height, width = view.depth.shape
    columns = np.arange(0, width, PIXEL_STRIDE, dtype=np.float32)
    rows = np.arange(0, height, PIXEL_STRIDE, dtype=np.float32)[:, None]
    points = view.camera.compute_rays(columns, rows) * np.where(is_valid, depth, np.float32("nan"))[..., None]
    offsets = points @ view.pose[:3, :3].T.astype(np.float32)

    normals = np.cross(offsets[2:, 1:-1] - offsets[:-2, 1:-1], offsets[1:-1, 2:] - offsets[1:-1, :-2])
    normal_z = normals[..., 2] / (np.sqrt(np.einsum("...i,...i", normals, normals)) + 1e-12)
    surface_types = np.full(depth.shape, SurfaceType.OTHER, np.int8)
    interior_types = surface_types[1:-1, 1:-1]
    interior_types[normal_z > MIN_HORIZONTAL_NORMAL_Z] = SurfaceType.HORIZONTAL
    interior_types[np.abs(normal_z) < MAX_VERTICAL_NORMAL_Z] = SurfaceType.VERTICAL
    return offsets[is_valid], surface_types[is_valid]


def _compute_visibility(offsets: Array) -> tuple[Array, Array, Array]:
    """Return the visibility polygon, the hit segments and their top heights, in metres from the camera.

    Each bearing uses its farthest points, so that rays pass over and under furniture.
    """
    if not len(offsets):
        return np.zeros((1, 2)), np.empty((0, 2, 2)), np.empty(0)
    x, y, _ = offsets.T
    bearings = np.floor(np.arctan2(y, x) * (BEARING_COUNT / (2 * np.pi))).astype(np.int16) % BEARING_COUNT
    order = np.argsort(bearings, kind="stable")
    x, y, z = (coordinates[order] for coordinates in offsets.T)
    used_bearings, starts, counts = np.unique(bearings[order], return_index=True, return_counts=True)
    ranges = np.hypot(x, y)
    max_ranges = np.maximum.reduceat(ranges, starts)

    # Averaging the farthest points keeps depth noise, which grows with the squared range, from biasing walls outwards.
    is_farthest = ranges >= np.repeat(max_ranges - 0.05 - 0.012 * max_ranges**2, counts)
    sums = np.add.reduceat(np.column_stack([x, y, np.ones_like(x)]) * is_farthest[:, None], starts)
    endpoints = sums[:, :2] / sums[:, 2:]
    top_heights = np.maximum.reduceat(np.where(is_farthest, z, -np.inf), starts)
    bottom_heights = np.minimum.reduceat(np.where(is_farthest, z, np.inf), starts)
    is_hit = top_heights - bottom_heights > MIN_HIT_EXTENT_M

    # A hit is joined to a nearby hit of the next bearing. Otherwise its segment has zero length.
    next_endpoints = np.roll(endpoints, -1, axis=0)
    is_joined = np.roll(is_hit, -1) & (np.linalg.norm(next_endpoints - endpoints, axis=1) < 0.05 + 0.06 * max_ranges)
    segments = np.stack([endpoints, np.where(is_joined[:, None], next_endpoints, endpoints)], axis=1)

    # The polygon returns to the camera wherever more than 2 bearings have no points.
    precedes_gap = (np.roll(used_bearings, -1) - used_bearings - 1) % BEARING_COUNT > 2
    polygon = np.insert(endpoints, np.flatnonzero(precedes_gap) + 1, 0, axis=0)
    return polygon, segments[is_hit], top_heights[is_hit]
