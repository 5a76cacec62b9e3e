"""Estimates the floor height: the largest upward-facing surface with almost no points below it."""

from collections import Counter

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.floor.raster import CELL_M
from m2t_ros.mapping.floor.scan import FloorScan, SurfaceType

BIN_M = 0.01
SURFACE_HALF_WIDTH_BINS = 3  # noise spreads one surface over this many bins to each side
MAX_BINS_ABOVE_BOTTOM = 15  # the floor lies at most this far above the bottom height
BOTTOM_QUANTILE = 0.02  # lower points are reflections, stairs or the ground outside
MIN_FLOOR_AREA_M2 = 0.15


class HeightHistogram:
    """Histograms over z of all points, and of the grid cells with an upward-facing surface."""

    def __init__(self) -> None:
        self._point_counts: Counter[int] = Counter()
        self._horizontal_cell_counts: Counter[int] = Counter()

    def add_scan(self, scan: FloorScan) -> None:
        """Add the heights of the points of `scan`."""
        point_counts, horizontal_cell_counts = _count_scan_heights(scan)
        self._point_counts.update(point_counts)
        self._horizontal_cell_counts.update(horizontal_cell_counts)

    def remove_scan(self, scan: FloorScan) -> None:
        """Subtract the heights of `scan`, which must have been added."""
        point_counts, horizontal_cell_counts = _count_scan_heights(scan)
        self._point_counts.subtract(point_counts)
        self._horizontal_cell_counts.subtract(horizontal_cell_counts)

    def estimate_floor_height(self) -> float | None:
        """Return the floor's z in metres, or None if less than MIN_FLOOR_AREA_M2 of it has been observed."""
        used_bins = [index for index, count in self._horizontal_cell_counts.items() if count > 0]
        if not used_bins:
            return None
        half_width = SURFACE_HALF_WIDTH_BINS
        bins = np.arange(min(used_bins) - half_width, max(used_bins) + half_width + 1)
        counts = np.array([self._horizontal_cell_counts[index] for index in bins.tolist()])
        triangular_kernel = half_width + 1 - np.abs(np.arange(-half_width, half_width + 1))
        support = np.convolve(counts, triangular_kernel, "same")
        support[bins > self.estimate_bottom_height() / BIN_M + MAX_BINS_ABOVE_BOTTOM] = 0
        is_near_peak = np.abs(bins - bins[support.argmax()]) <= half_width
        if not support.any() or counts[is_near_peak].sum() * CELL_M**2 < MIN_FLOOR_AREA_M2:
            return None
        return float(np.average(bins[is_near_peak], weights=counts[is_near_peak]) * BIN_M)

    def estimate_bottom_height(self) -> float:
        """Return the BOTTOM_QUANTILE of z over all points, in metres. Requires at least one point."""
        bins = sorted(self._point_counts)
        cumulative_counts = np.cumsum([self._point_counts[index] for index in bins])
        return bins[int(np.searchsorted(cumulative_counts, BOTTOM_QUANTILE * cumulative_counts[-1]))] * BIN_M


def _count_scan_heights(scan: FloorScan) -> tuple[dict[int, int], dict[int, int]]:
    """Return, by height bin, the number of points and the number of upward-facing cells below the camera."""
    bins = np.round((scan.relative_heights.astype(float) + scan.camera_position[2]) / BIN_M).astype(int)
    is_horizontal = (scan.surface_types == SurfaceType.HORIZONTAL) & (scan.relative_heights < 0)
    _, first_in_cell = np.unique(scan.cell_indices[is_horizontal], return_index=True)
    return _count_values(bins), _count_values(bins[is_horizontal][first_in_cell])


def _count_values(values: Array) -> dict[int, int]:
    unique_values, counts = np.unique(values, return_counts=True)
    return dict(zip(unique_values.tolist(), counts.tolist(), strict=True))
