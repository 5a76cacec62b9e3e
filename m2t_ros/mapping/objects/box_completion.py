"""Amodal box completion: extends an observed box using support, free space and the category's typical size."""

from collections.abc import Sequence

import numpy as np

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.keyframes.depth_view import DepthView, check_visibility_in_views
from m2t_ros.taxonomy.vocabulary import Category

X_AXIS, Y_AXIS, Z_AXIS = range(3)
SLAB_SAMPLES = (np.indices((3, 5, 5)).reshape(3, -1).T + 0.5) / (3, 5, 5)  # in the unit cube; 3 across the slab
MIN_HEIGHT_M = 0.01
MIN_EXTENSION_M = 0.04
SHEET_NOISE_M = 0.08  # added to the typical thickness of a door or screen
TARGET_SIZE_DEVIATIONS = 0.5  # a hidden side is extended to this many size spreads below the typical size
MIN_TALL_HEIGHT_M = 0.75
MIN_TALL_WALL_OBJECT_HEIGHT_M = 2.0
MAX_FLOOR_GAP_RATIO = 1.1  # to the observed height
# The largest fraction of a slab that may have been observed as free space for the box to be extended into it.
MAX_FREE_FRACTION = 0.5
MAX_FREE_FRACTION_WITH_LEGS = 0.9
MAX_FREE_FRACTION_BELOW = 0.8
MIN_FREE_FRACTION_DIFFERENCE = 0.1  # between two opposite slabs, to prefer one


def complete_box(
    observed_box: OrientedBox,
    points: Array,
    category: Category,
    floor_height_m: float | None,
    views: Sequence[DepthView],
    has_measured_outline: bool = False,
) -> OrientedBox:
    """Return the box of the whole object, with the rotation of `observed_box`. `views` provide the free space.

    With `has_measured_outline`, the width and height are extended only where the views are occluded.
    """
    bounds = _LocalBounds(observed_box, views, has_measured_outline)
    is_on_floor = category.support == "floor"
    if floor_height_m is not None and (is_on_floor or _has_undetected_base(bounds, category, floor_height_m)):
        bounds.lower[Z_AXIS] = min(floor_height_m, bounds.upper[Z_AXIS] - MIN_HEIGHT_M)
    if category.size_m and not category.has_free_orientation:
        if category.is_vertical_sheet:
            sheet_offset_m = float(np.median(points @ observed_box.rotation[:, Y_AXIS]))
            bounds.limit_thickness(sheet_offset_m, category.size_m[Y_AXIS] + SHEET_NOISE_M)
        axes = (Y_AXIS, X_AXIS, Z_AXIS) if category.support else (Y_AXIS, X_AXIS)
        for axis in axes:
            bounds.extend_axis(axis, category.size_m[axis] / category.size_spread**TARGET_SIZE_DEVIATIONS, is_on_floor)
    return OrientedBox.from_bounds(bounds.lower, bounds.upper, observed_box.rotation)


class _LocalBounds:
    """The mutable lower and upper limits of a box along its own axes."""

    def __init__(self, box: OrientedBox, views: Sequence[DepthView], has_measured_outline: bool) -> None:
        self._has_measured_outline = has_measured_outline
        self._rotation = box.rotation
        self._views = views
        center = box.center @ box.rotation
        self.lower = center - box.size / 2
        self.upper = center + box.size / 2
        camera_offset = center - np.mean([view.pose[:3, 3] for view in views], axis=0) @ box.rotation
        self._view_direction = camera_offset / (np.linalg.norm(camera_offset) + 1e-9)

    def limit_thickness(self, center_m: float, thickness_m: float) -> None:
        """Shrink the y extent to `thickness_m` around `center_m`, if it is larger."""
        if self.upper[Y_AXIS] - self.lower[Y_AXIS] > thickness_m:
            self.lower[Y_AXIS] = center_m - thickness_m / 2
            self.upper[Y_AXIS] = center_m + thickness_m / 2

    def extend_axis(self, axis: int, length_m: float, is_on_floor: bool) -> None:
        """Extend `axis` to `length_m`, towards the side with less free space or else away from the cameras."""
        extension_m = length_m - (self.upper[axis] - self.lower[axis])
        if extension_m < MIN_EXTENSION_M:
            return
        if is_on_floor and axis == Z_AXIS:
            free_below = np.inf
        else:
            free_below = self.compute_free_fraction(axis, self.lower[axis] - extension_m, extension_m)
        free_above = self.compute_free_fraction(axis, self.upper[axis], extension_m)
        max_free_fraction = MAX_FREE_FRACTION_WITH_LEGS if is_on_floor and axis != Z_AXIS else MAX_FREE_FRACTION
        if min(free_below, free_above) > max_free_fraction:
            return
        if abs(free_below - free_above) < MIN_FREE_FRACTION_DIFFERENCE:
            upper_fraction = min(max(0.5 + self._view_direction[axis], 0), 1)
        else:
            upper_fraction = float(free_below > free_above)
        self.upper[axis] += upper_fraction * extension_m
        self.lower[axis] -= (1 - upper_fraction) * extension_m

    def compute_free_fraction(self, axis: int, start_m: float, length_m: float) -> float:
        """Return the fraction of a slab along `axis`, with the box's cross-section, that any view observes as free."""
        corner = self.lower.copy()
        corner[axis] = start_m
        size = self.upper - self.lower
        size[axis] = length_m
        points = (corner + np.roll(SLAB_SAMPLES, axis, 1) * size) @ self._rotation.T
        visibility = check_visibility_in_views(self._views, points)
        is_free = visibility.in_free_space
        if self._has_measured_outline and axis != Y_AXIS:
            # Depth cannot separate a sheet from its wall, so any unoccluded surface beside its outline counts as free.
            is_free = is_free | visibility.visible
        return float(is_free.any(axis=0).mean())


def _has_undetected_base(bounds: _LocalBounds, category: Category, floor_height_m: float) -> bool:
    """Return whether a tall object, such as a plant or a curtain, continues to the floor below its masks."""
    min_height_m = MIN_TALL_WALL_OBJECT_HEIGHT_M if category.support == "wall" else MIN_TALL_HEIGHT_M
    if category.size_m is None or category.size_m[Z_AXIS] < min_height_m:
        return False
    gap_m = bounds.lower[Z_AXIS] - floor_height_m
    height_m = bounds.upper[Z_AXIS] - bounds.lower[Z_AXIS]
    if not 0 < gap_m < MAX_FLOOR_GAP_RATIO * height_m:
        return False
    return bounds.compute_free_fraction(Z_AXIS, floor_height_m, gap_m) < MAX_FREE_FRACTION_BELOW
