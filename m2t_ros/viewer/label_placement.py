"""Places labels on an image without overlaps. Positions and sizes are (x, y) in pixels."""

import math

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array

DEFAULT_RING_COUNT = 9
DISTANCE_WEIGHT = 0.4
FOREGROUND_WEIGHT = 5
DIRECTIONS = np.array([(math.sin(angle), math.cos(angle)) for angle in np.arange(16) * math.tau / 16])
DIRECTIONS /= np.abs(DIRECTIONS).max(axis=1, keepdims=True)  # onto the unit square

Window = tuple[slice, slice]


class LabelPlacer:
    """Chooses label centres, and reserves their areas. Covering a pixel of `foreground_mask` is penalised."""

    def __init__(self, foreground_mask: Array) -> None:
        self._foreground_mask = foreground_mask
        self._reserved_mask = np.zeros(foreground_mask.shape, bool)

    def reserve_area(self, center: Array, size: Array) -> None:
        """Mark the rectangle of `size` around `center` as unavailable for labels."""
        self._reserved_mask[get_window_slices(center, size)] = True

    def place_inside_mask(self, mask: Array, window: Window, size: Array) -> Array | None:
        """Return the innermost centre at which a label of `size` fits in `mask`, which covers `window`, or None."""
        kernel = np.ones(np.ceil(size[::-1]).astype(int) + 2, np.uint8)
        free_mask = (mask & ~self._reserved_mask[window]).view(np.uint8)
        valid_centers = cv2.erode(free_mask, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0)
        if not valid_centers.any():
            return None
        center = find_innermost_pixel(valid_centers, window)
        self.reserve_area(center, size)
        return center

    def place_near_anchor(
        self, anchor: Array, anchor_size: Array, size: Array, ring_count: int = DEFAULT_RING_COUNT
    ) -> Array | None:
        """Return the lowest-cost free centre on the rings around `anchor`, or None if none is free."""
        line_height = size[1]
        best_center = None
        best_cost = math.inf
        for ring in range(ring_count):
            if ring >= best_cost:  # the ring's index is a lower bound of the cost
                break
            for center in anchor + DIRECTIONS * ((anchor_size + size) / 2 + (ring + 0.2) * line_height):
                if not self._is_free(center, size):
                    continue
                distance_cost = DISTANCE_WEIGHT * math.dist(center, anchor) / line_height
                foreground_cost = FOREGROUND_WEIGHT * self._foreground_mask[get_window_slices(center, size)].mean()
                cost = ring + distance_cost + foreground_cost
                if cost < best_cost:
                    best_center = center
                    best_cost = cost
        if best_center is not None:
            self.reserve_area(best_center, size)
        return best_center

    def _is_free(self, center: Array, size: Array) -> bool:
        is_in_image = (center >= size / 2).all() and (center + size / 2 < self._reserved_mask.shape[::-1]).all()
        return bool(is_in_image and not self._reserved_mask[get_window_slices(center, size)].any())


def get_window_slices(center: Array, size: Array) -> Window:
    """Return the row and column slices of a rectangle, clipped at zero."""
    (left, top), (right, bottom) = np.maximum([center - size / 2, center + size / 2 + 1], 0).astype(int)
    return slice(top, bottom), slice(left, right)


def find_innermost_pixel(mask: Array, window: Window) -> Array:
    """Return the most central of the pixels that are farthest from the border of `mask`, which covers `window`."""
    border_distances = cv2.distanceTransform(np.pad(mask.view(np.uint8), 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    candidates = np.argwhere(border_distances >= 0.9 * border_distances.max())[:, ::-1]
    pixel = candidates[np.linalg.norm(candidates - candidates.mean(axis=0), axis=1).argmin()]
    rows, columns = window
    return np.asarray(pixel + np.array([columns.start, rows.start]), float)
