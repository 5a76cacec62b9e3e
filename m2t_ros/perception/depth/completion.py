"""Align a network's depth to the triangulated depth, and use it to fill holes where the two agree."""

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array

MIN_OVERLAP_FRACTION = 0.03  # of the image, with both depths
MIN_INLIER_FRACTION = 0.6  # of the overlapping pixels, both in the whole image and around a hole
MAX_RELATIVE_ERROR = 0.1  # of an inlier
SHIFT_REGULARIZATION = 0.02  # keeps the shift at 0 if all points have the same depth
NEIGHBORHOOD_SIGMA = 0.06  # fraction of the image width


def complete_depth(triangulated: Array, predicted: Array) -> Array:
    """Return triangulated with holes filled from predicted, which may have any size. 0 means unknown in all three."""
    predicted = cv2.resize(predicted, triangulated.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    has_both = (triangulated > 0) & (predicted > 0)
    if has_both.mean() < MIN_OVERLAP_FRACTION:
        return triangulated
    scale, shift = _fit_scale_and_shift(predicted[has_both], triangulated[has_both])
    aligned = np.maximum(scale * predicted + shift, 0) * (predicted > 0)
    relative_errors = triangulated / np.maximum(aligned, 1e-3) - 1
    is_inlier = has_both & (np.abs(relative_errors) < MAX_RELATIVE_ERROR)
    if scale <= 0 or is_inlier.sum() < MIN_INLIER_FRACTION * has_both.sum():
        return triangulated
    overlap_density = _average_locally(has_both)
    inlier_density = _average_locally(is_inlier)
    correction = 1 + _average_locally(relative_errors * is_inlier) / (inlier_density + 0.05)
    is_reliable = inlier_density >= MIN_INLIER_FRACTION * overlap_density - 1e-3
    return np.where(triangulated > 0, triangulated, aligned * correction * is_reliable)


def _average_locally(image: Array) -> Array:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), NEIGHBORHOOD_SIGMA * image.shape[1])


def _fit_scale_and_shift(predicted: Array, measured: Array) -> tuple[float, float]:
    """Minimize the relative error by iteratively reweighted least squares, with a shrinking Geman-McClure kernel."""
    design = np.stack([predicted / measured, 1 / measured], axis=1).astype(float)
    parameters = np.array([1 / np.median(design[:, 0]), 0])
    for kernel_scale in np.geomspace(0.3, 0.03, 8):
        weights = 1 / (1 + ((design @ parameters - 1) / kernel_scale) ** 2) ** 2
        weighted_design = design.T * weights / weights.sum()
        normal_matrix = weighted_design @ design + np.diag([0, SHIFT_REGULARIZATION**2])
        parameters = np.linalg.solve(normal_matrix, weighted_design.sum(axis=1))
    return float(parameters[0]), float(parameters[1])
