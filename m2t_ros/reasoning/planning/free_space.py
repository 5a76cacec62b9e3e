"""The configuration space of a circular robot on a grid. A cell's value holds for every point in the cell.

OpenCV is imported where it is used, because it loads slowly and most answers need no plan.
"""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from m2t_ros.cogmap.model import FREE, OCCUPIED, UNKNOWN, OccupancyGridMap
from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.spatial.box_array import to_complex
from m2t_ros.reasoning.spatial.robot import DEFAULT_ROBOT_RADIUS_M, get_obstacle_mask
from m2t_ros.reasoning.spatial.scene_index import SceneIndex

# Limits of the grid that is created for a map without an occupancy grid.
DEFAULT_RESOLUTION_M = 0.05
MAX_CELL_COUNT = 4e6
MAX_CELLS_PER_SIDE = 30_000

FINE_SUBDIVISION = 4
SAFETY_MARGIN_M = 0.01  # a line is checked at sample points, between which it can cut the corner of a cell
INFLATION_M = 0.3  # the clearance beyond the robot's radius at which the proximity cost reaches 0
MAX_ROOM_GAP_M = 0.4  # gaps up to this width between room outlines count as indoors
MAX_ESCAPE_DISTANCE_M = 1.5  # from a start in collision to the nearest passable cell
MAX_ESCAPE_ATTEMPTS = 200
FRONTIER_DEPTH_M = 0.6  # from passable floor into unobserved space

Window = tuple[slice, slice]
CellIndices = tuple[Array, Array]


class FreeSpace:
    """Where the robot can pass and stop. It may cross unobserved floor inside a room, but not stop there.

    `component_labels` numbers the connected components of `can_pass` from 1, and is 0 elsewhere.
    """

    def __init__(self, scene: SceneIndex, radius_m: float = DEFAULT_ROBOT_RADIUS_M, subdivision: int = 1) -> None:
        import cv2

        grid = scene.cogmap.floor.occupancy or _create_unknown_grid(scene)
        cells = grid.cells.repeat(subdivision, axis=0).repeat(subdivision, axis=1)
        cells = np.pad(cells, 1, constant_values=UNKNOWN)  # points outside the grid are clamped to this border
        self.scene = scene
        self.radius_m = radius_m
        self.resolution_m = grid.resolution_m / subdivision
        # Walls without an occupancy grid may lack their doorways.
        self.can_rule_out_paths = bool(scene.cogmap.floor.occupancy)
        self.shape = cells.shape
        self._origin = complex(*grid.origin) - self.resolution_m * (1 + 1j)

        is_indoors = self._rasterize_rooms()
        self.is_observed = cells == FREE if scene.cogmap.floor.occupancy else is_indoors
        self.clearance_m = np.minimum(self._compute_cell_distances(cells == OCCUPIED), self._compute_box_distances())
        self.can_pass = (self.clearance_m >= radius_m + SAFETY_MARGIN_M) & (self.is_observed | is_indoors)
        center_to_unobserved_m = self._compute_cell_distances(~self.is_observed) + self.resolution_m / 2
        self.can_stop = self.can_pass & (center_to_unobserved_m >= radius_m)

        _, labels, statistics, _ = cv2.connectedComponentsWithStats(self.can_pass.view(np.uint8), connectivity=4)
        self.component_labels = labels
        self.largest_component = int(np.append(0, statistics[1:, cv2.CC_STAT_AREA]).argmax())

    def iterate_resolutions(self) -> Iterator["FreeSpace"]:
        """Yield this space, and then a subdivided one, in which passages that fit the robot tightly are open."""
        yield self
        if math.prod(self.shape) * FINE_SUBDIVISION**2 <= MAX_CELL_COUNT:
            yield self._fine_space

    @cached_property
    def _fine_space(self) -> "FreeSpace":
        return FreeSpace(self.scene, self.radius_m, FINE_SUBDIVISION)

    def to_cell_indices(self, points: Array | complex) -> CellIndices:
        """Return the rows and columns of `points`, clamped to the grid."""
        scaled = (np.asarray(points) - self._origin) / self.resolution_m
        height, width = self.shape
        return np.clip(scaled.imag, 0, height - 1).astype(int), np.clip(scaled.real, 0, width - 1).astype(int)

    def to_points(self, cells: CellIndices) -> Array:
        """Return the centers of `cells`."""
        rows, columns = cells
        return np.asarray(self._origin + self.resolution_m * (columns + 0.5 + 1j * (rows + 0.5)))

    def get_window(self, points: Array, margin_m: float) -> Window:
        """Return the slices of the bounding rectangle of `points`, grown by `margin_m`."""
        rows, columns = self.to_cell_indices(np.ravel(points)[:, None] + margin_m * np.array([-1 - 1j, 1 + 1j]))
        return slice(rows.min(), rows.max() + 1), slice(columns.min(), columns.max() + 1)

    def get_cell_centers(self, window: Window) -> Array:
        """Return the center of each cell in `window`."""
        rows, columns = (np.arange(axis_slice.start, axis_slice.stop) for axis_slice in window)
        return self.to_points((rows[:, None], columns))

    def sample_line(self, start: complex, end: complex) -> CellIndices:
        """Return the cells under evenly spaced points from `start` to `end`."""
        return self.to_cell_indices(np.linspace(start, end, 2 + int(abs(end - start) / (2 * SAFETY_MARGIN_M))))

    def find_passable_start(self, xy: complex) -> complex | None:
        """Return `xy` if it is passable, else the nearest passable point that is reached without losing clearance.

        Returns None if there is no such point within `MAX_ESCAPE_DISTANCE_M`.
        """
        if self.can_pass[self.to_cell_indices(xy)]:
            return xy
        window = self.get_window(np.array([xy]), MAX_ESCAPE_DISTANCE_M)
        points = self.get_cell_centers(window)[self.can_pass[window]]
        points = points[np.abs(points - xy) < MAX_ESCAPE_DISTANCE_M]
        for point in sorted(points.tolist(), key=lambda point: abs(point - xy))[:MAX_ESCAPE_ATTEMPTS]:
            clearance_m = self.clearance_m[self.sample_line(xy, point)].clip(0, self.radius_m)
            if (np.maximum.accumulate(clearance_m) - clearance_m).max() < self.resolution_m:
                return complex(point)
        return None

    def find_explorable_cells(self) -> Array:
        """Return the mask of unobserved cells that are clear of obstacles, and near passable floor."""
        is_near_floor = self._compute_cell_distances(self.can_pass) < FRONTIER_DEPTH_M
        is_explorable = ~self.is_observed & (self.clearance_m > self.radius_m) & is_near_floor
        return np.pad(is_explorable[1:-1, 1:-1], 1)

    def compute_proximity_cost(self, cells: Window | CellIndices) -> Array:
        """Return a cost that falls from 1 where the robot touches an obstacle to 0 at a distance of `INFLATION_M`."""
        return np.asarray(1 - (self.clearance_m[cells] - self.radius_m) / INFLATION_M).clip(0, 1)

    def _compute_cell_distances(self, mask: Array) -> Array:
        """Return the edge-to-edge distance to the nearest cell of `mask`: the center distance to its dilation."""
        import cv2

        dilated = cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8))
        return np.asarray(cv2.distanceTransform(1 - dilated, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * self.resolution_m)

    def _compute_box_distances(self) -> Array:
        """Return a lower bound on the distance to the nearest obstacle, or infinity beyond the inflated radius."""
        distances = np.full(self.shape, np.inf, np.float32)
        obstacles = self.scene.boxes[get_obstacle_mask(self.scene)]
        half_diagonal_m = self.resolution_m * math.sqrt(0.5)
        for index, corners in enumerate(obstacles.corners.T):
            window = self.get_window(corners, self.radius_m + INFLATION_M)
            box_distances = obstacles[index].compute_distance(self.get_cell_centers(window)) - half_diagonal_m
            distances[window] = np.minimum(distances[window], box_distances)
        return distances

    def _rasterize_rooms(self) -> Array:
        """Return the mask of the rooms and the doorways between them."""
        import cv2

        floor = self.scene.cogmap.floor
        outlines = [to_complex(region.outline) for region in floor.regions if len(region.outline)]
        if not outlines and not floor.occupancy:
            outlines = [self.scene.extent.corners[:, 0]]
        mask = np.zeros(self.shape, np.uint8)
        for outline in outlines:
            rows, columns = self.to_cell_indices(outline)
            cv2.fillPoly(mask, [np.column_stack([columns, rows]).astype(np.int32)], 1)
        kernel_size = 1 + 2 * math.ceil(MAX_ROOM_GAP_M / 2 / self.resolution_m)
        closed_mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((kernel_size, kernel_size), np.uint8))
        return np.pad(closed_mask[1:-1, 1:-1] > 0, 1)


def _create_unknown_grid(scene: SceneIndex) -> OccupancyGridMap:
    corners = scene.rooms.corners.ravel()
    origin = (corners.real.min(), corners.imag.min())
    size_m = np.array([np.ptp(corners.imag), np.ptp(corners.real)])
    resolution_m = max(
        DEFAULT_RESOLUTION_M, math.sqrt(size_m.prod() / MAX_CELL_COUNT), size_m.max() / MAX_CELLS_PER_SIDE
    )
    return OccupancyGridMap(origin, resolution_m, np.full((size_m / resolution_m).astype(int) + 1, UNKNOWN, np.int8))
