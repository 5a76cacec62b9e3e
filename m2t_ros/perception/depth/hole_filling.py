"""Fill the holes of a depth image that lie within a plane."""

import numpy as np

from m2t_ros.geometry.pose import Array

MAX_RELATIVE_DIFFERENCE = 0.04


def fill_planar_holes(depth: Array, unfiltered_depth: Array) -> Array:
    """Return depth with a hole filled where two of these agree: row interpolation, column interpolation and
    unfiltered_depth. Inverse depth is linear across a plane, so interpolating it is exact there.
    """
    inverse_depth = np.divide(1, depth, out=np.zeros_like(depth), where=depth > 0)
    along_rows = _interpolate_rows(inverse_depth)
    along_columns = _interpolate_rows(inverse_depth.T).T
    unfiltered = 1 / unfiltered_depth
    for first, second in ((along_rows, along_columns), (along_rows, unfiltered), (along_columns, unfiltered)):
        is_planar = (depth == 0) & (np.abs(first - second) < MAX_RELATIVE_DIFFERENCE * first)
        depth = np.where(is_planar, 2 / np.maximum(first + second, 1e-3), depth)
    return depth.astype(np.float32)


def _interpolate_rows(values: Array) -> Array:
    """Interpolate linearly over the zeros in each row. Gaps that touch the border stay 0."""
    width = values.shape[1]
    columns = np.arange(width)
    left = np.maximum.accumulate(np.where(values > 0, columns, 0), axis=1)
    right = np.minimum.accumulate(np.where(values > 0, columns, width - 1)[:, ::-1], axis=1)[:, ::-1]
    start = np.take_along_axis(values, left, 1)
    end = np.take_along_axis(values, right, 1)
    interpolated: Array = (start + (end - start) * (columns - left) / np.maximum(right - left, 1)) * (start * end > 0)
    return interpolated
