"""Metrics for visual grounding: finding the objects that a description refers to."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from scipy.optimize import linear_sum_assignment

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array

IOU_THRESHOLDS = (0.25, 0.5)


def compute_iou_matrix(predicted_boxes: Sequence[OrientedBox], true_boxes: Sequence[OrientedBox]) -> Array:
    """Return the IoU of each predicted box (rows) with each true box (columns).

    As in the benchmarks, the predicted box is replaced by its bounding box along the axes of the true box.
    """
    ious = [_compute_aligned_iou(predicted, true) for predicted in predicted_boxes for true in true_boxes]
    return np.reshape(ious, (len(predicted_boxes), len(true_boxes)))


def compute_grounding_scores(iou_matrices: Sequence[Array], multi_target: bool) -> dict[str, float]:
    """Return the mean F1 at each IoU threshold. With one predicted and one true box, F1 equals accuracy."""
    name = "F1" if multi_target else "accuracy"
    return {
        f"{name}@{min_iou}": fmean(_compute_f1(ious, min_iou) for ious in iou_matrices) for min_iou in IOU_THRESHOLDS
    }


def _compute_f1(ious: Array, min_iou: float) -> float:
    box_count = sum(ious.shape)
    if not box_count:
        return 1.0
    match_count = np.count_nonzero(ious[linear_sum_assignment(ious, maximize=True)] >= min_iou)
    return 2 * int(match_count) / box_count


def _compute_aligned_iou(predicted: OrientedBox, true: OrientedBox) -> float:
    corners = (predicted.corners - true.center) @ true.rotation
    lower = corners.min(axis=0)
    upper = corners.max(axis=0)
    intersection = np.maximum(np.minimum(upper, true.size / 2) - np.maximum(lower, -true.size / 2), 0).prod()
    union = (upper - lower).prod() + true.size.prod() - intersection
    return float(intersection / max(union, 1e-12))
