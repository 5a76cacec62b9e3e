"""Measures how well two depth views agree under a given relative pose."""

import numpy as np

from m2t_ros.geometry.pose import Array, invert_pose
from m2t_ros.mapping.keyframes.depth_view import MIN_DEPTH_M, SAMPLE_STRIDE_PX, DepthView

MIN_OVERLAP_FRACTION = 0.2  # of the source view's points
MIN_OVERLAP_COUNT = 30
ERROR_QUANTILE = 0.75  # above the median, because floor pixels are consistent with many wrong poses


def compute_depth_error(source: DepthView, target: DepthView) -> float:
    """Return the relative depth error of `source` reprojected into `target`, or NaN if they overlap too little."""
    return float(compute_depth_errors(source, target, (invert_pose(target.pose) @ source.pose)[None])[0])


def compute_depth_errors(source: DepthView, target: DepthView, target_from_source: Array) -> Array:
    """Return `compute_depth_error` for each of the relative poses `target_from_source` (n, 4, 4)."""
    points = source.camera.unproject_valid_pixels(source.depth, SAMPLE_STRIDE_PX)
    if len(points) < MIN_OVERLAP_COUNT:
        return np.full(len(target_from_source), np.nan)
    points = points @ target_from_source[:, :3, :3].swapaxes(1, 2) + target_from_source[:, None, :3, 3]
    columns, rows = np.rint(target.camera.project_points(points)).astype(int)
    in_image = target.camera.contains_pixels(columns, rows)
    measured_depth = target.depth[rows * in_image, columns * in_image]
    is_compared = in_image & (measured_depth > 0)
    errors = np.where(is_compared, np.abs(points[..., 2] / np.maximum(measured_depth, MIN_DEPTH_M) - 1), np.inf)
    counts = is_compared.sum(axis=1)
    quantiles = np.sort(errors, axis=1)[np.arange(len(errors)), (ERROR_QUANTILE * counts).astype(int)]
    has_overlap = counts >= max(MIN_OVERLAP_COUNT, MIN_OVERLAP_FRACTION * points.shape[1])
    return np.where(has_overlap, quantiles, np.nan)
