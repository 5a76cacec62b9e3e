"""Top-down binary masks: their position in the map, and morphology on them."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array, rotation_from_yaw

CELL_M = 0.05
MIN_RESAMPLED_PERCENT = 38  # below 50, so that a line of one cell stays connected after rotation


def metres_to_cells(metres: float) -> int:
    """Return the nearest whole number of cells."""
    return round(metres / CELL_M)


@dataclass(frozen=True, eq=False)
class Raster:
    """A grid of CELL_M cells in the map's xy plane. Cell coordinates are (column, row)."""

    origin: Array  # the centre of cell (0, 0)
    shape: tuple[int, int]  # (row count, column count)
    heading: float = 0.0  # the yaw of the direction of increasing column

    @classmethod
    def from_points(cls, points: Array, heading: float, margin_cells: int) -> "Raster":
        """Return the raster that contains `points`. Its cell boundaries depend only on `heading`."""
        lattice = cls(np.full(2, CELL_M / 2), (0, 0), heading)
        cells = lattice.points_to_cells(points)
        lower = cells.min(axis=0) - margin_cells
        upper = cells.max(axis=0) + margin_cells + 1
        return cls(lattice.cells_to_points(lower), (upper[1] - lower[1], upper[0] - lower[0]), heading)

    @property
    def _rotation(self) -> Array:
        return rotation_from_yaw(self.heading)[:2, :2]

    def points_to_cells(self, points: Array) -> Array:
        """Return the column and row of each of the 2D `points`."""
        return np.asarray(((points - self.origin) @ self._rotation / CELL_M).round(), np.int32)

    def cells_to_points(self, cells: Array) -> Array:
        """Return the 2D map position of each column and row in `cells`."""
        return np.asarray(cells @ self._rotation.T * CELL_M + self.origin)

    def resample_mask(self, mask: Array, source: "Raster") -> Array:
        """Return `mask` resampled from `source`, whose heading must be 0, into this raster."""
        affine = np.column_stack([self._rotation, (self.origin - source.origin) / CELL_M])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        percentages = cv2.warpAffine(mask * np.uint8(100), affine, self.shape[::-1], flags=flags)
        return np.asarray(percentages > MIN_RESAMPLED_PERCENT)

    def draw_points(self, points: Array) -> Array:
        """Return a mask of the cells that contain `points` (n, 2)."""
        mask = np.zeros(self.shape, bool)
        columns, rows = self.points_to_cells(points).T
        mask[rows, columns] = True
        return mask

    def draw_footprints(self, boxes: Iterable[OrientedBox]) -> Array:
        """Return a mask of the cells below `boxes`."""
        mask = np.zeros(self.shape, np.uint8)
        box_corners = np.reshape([box.corners for box in boxes], (-1, 8, 3))
        for corner_cells in self.points_to_cells(box_corners[..., :2]):
            cv2.fillConvexPoly(mask, cv2.convexHull(corner_cells), 1)
        return mask.view(bool)


def dilate_mask(mask: Array, row_radius: int, column_radius: int | None = None) -> Array:
    """Return the morphological dilation of `mask`. The radii are in cells."""
    return _apply_morphology(cv2.MORPH_DILATE, mask, row_radius, column_radius)


def close_mask(mask: Array, row_radius: int, column_radius: int | None = None) -> Array:
    """Return the morphological closing of `mask`. The radii are in cells."""
    return _apply_morphology(cv2.MORPH_CLOSE, mask, row_radius, column_radius)


def open_mask(mask: Array, row_radius: int, column_radius: int | None = None) -> Array:
    """Return the morphological opening of `mask`. The radii are in cells."""
    return _apply_morphology(cv2.MORPH_OPEN, mask, row_radius, column_radius)


def label_components(mask: Array) -> tuple[Array, Array]:
    """Return each cell's 4-connected component label (0 outside `mask`) and each label's area in square metres."""
    label_count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    return labels, np.bincount(labels[mask], minlength=label_count) * CELL_M**2


def select_marked_components(mask: Array, markers: Array) -> Array:
    """Return the connected components of `mask` that contain a cell of `markers`."""
    labels, _ = label_components(mask)
    selected = np.zeros_like(mask)
    selected[mask] = np.isin(labels[mask], labels[markers])
    return selected


def _apply_morphology(operation: int, mask: Array, row_radius: int, column_radius: int | None) -> Array:
    """Apply `operation` with a rectangular kernel, which is square if `column_radius` is None."""
    if column_radius is None:
        column_radius = row_radius
    kernel = np.ones((2 * row_radius + 1, 2 * column_radius + 1), np.uint8)
    image = cv2.morphologyEx(mask.view(np.uint8), operation, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return image.view(bool)
