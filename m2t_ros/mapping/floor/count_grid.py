"""A growable 2D grid that counts, for each layer and cell, the views that marked it."""

import numpy as np

from m2t_ros.config import FloorConfig
from m2t_ros.errors import InputError
from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.floor.raster import CELL_M, Raster, metres_to_cells
from m2t_ros.mapping.floor.scan import FloorScan, Layer

MAX_EXTENT_M2 = 200 * 200
GROWTH_MARGIN_CELLS = metres_to_cells(5.0)  # makes reallocation rare


class CountGrid:
    """The layers depend on `floor_height_m`, so a new floor height needs a new grid."""

    def __init__(self, floor_height_m: float, config: FloorConfig) -> None:
        self.floor_height_m = floor_height_m
        self._config = config
        self._origin_cell = np.zeros(2, int)  # (column, row)
        self._counts = np.zeros((len(Layer), 0, 0), np.uint16)

    def add_scan(self, scan: FloorScan) -> None:
        """Raises InputError, and changes nothing, if the grid would exceed MAX_EXTENT_M2."""
        self._grow_to_cover(scan.origin_cell, scan.end_cell)
        window = self._get_window(scan.origin_cell, scan.shape)
        window += scan.rasterize_layers(self.floor_height_m, self._config)

    def remove_scan(self, scan: FloorScan) -> None:
        """Subtract the counts of `scan`, which must have been added."""
        window = self._get_window(scan.origin_cell, scan.shape)
        window -= scan.rasterize_layers(self.floor_height_m, self._config)

    def crop_to_scans(self, scans: list[FloorScan]) -> tuple[Array, Raster]:
        """Return the counts (layer, row, column) in the bounding rectangle of `scans`, and its raster."""
        lower = np.min([scan.origin_cell for scan in scans], axis=0)
        upper = np.max([scan.end_cell for scan in scans], axis=0)
        column_count, row_count = (upper - lower).tolist()
        shape = row_count, column_count
        return self._get_window(lower, shape), Raster((lower + 0.5) * CELL_M, shape)

    def _get_window(self, origin_cell: Array, shape: tuple[int, ...]) -> Array:
        column, row = origin_cell - self._origin_cell
        return self._counts[:, row : row + shape[0], column : column + shape[1]]

    def _grow_to_cover(self, lower: Array, upper: Array) -> None:
        old_counts = self._counts
        old_lower = self._origin_cell
        _, row_count, column_count = old_counts.shape
        if old_counts.size:
            old_upper = old_lower + np.array([column_count, row_count])
            if (lower >= old_lower).all() and (upper <= old_upper).all():
                return
            lower = np.where(lower < old_lower, lower - GROWTH_MARGIN_CELLS, old_lower)
            upper = np.where(upper > old_upper, upper + GROWTH_MARGIN_CELLS, old_upper)
        extent_x_m, extent_y_m = (upper - lower) * CELL_M
        if extent_x_m * extent_y_m > MAX_EXTENT_M2:
            raise InputError(
                f"The map would span {extent_x_m:.0f} m by {extent_y_m:.0f} m, and the limit is {MAX_EXTENT_M2:,} m². "
                "Check the poses for a jump, or map the site in parts."
            )
        self._origin_cell = lower
        self._counts = np.zeros((len(Layer), *(upper - lower)[::-1]), np.uint16)
        if old_counts.size:
            self._get_window(old_lower, (row_count, column_count))[...] = old_counts
