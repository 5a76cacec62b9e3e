"""Refines the box of a vertical sheet, such as a TV or a door, by reprojection.

Such objects have little texture, so their estimated depth spreads the points along their rays. Their outline, however,
is the outline of their box, which does not hold for a chair or a bed.

The box minimises three robust terms: the distance of its outline from the masks' bounding rectangles in all views,
the distance of its faces from those of the point-based box, and the deviation from the category's typical size.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import least_squares

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array, rotation_from_yaw
from m2t_ros.mapping.keyframes.keyframe import Observation
from m2t_ros.taxonomy.vocabulary import Category

MIN_CORNER_DEPTH_M = 0.2
BORDER_PIXELS = 2
MIN_EDGE_COUNT = 8
EDGE_SIGMA_M = 0.04
INDEPENDENT_VIEW_COUNT = 6  # masks share their errors, so more views than this add no weight
FACE_SIGMA_M = 0.08
YAW_SIGMA_RAD = 0.2
MIN_SIDE_M = 0.02


def refine_box(box: OrientedBox, observations: Sequence[Observation], category: Category) -> OrientedBox | None:
    """Return the upright box near `box` that best explains the masks, or None if too few mask edges are usable."""
    projections = np.array([observation.keyframe.view.projection for observation in observations], float)
    image_sizes = np.array([observation.keyframe.view.depth.shape[::-1] for observation in observations])
    masks = [observation.mask.view(np.uint8) for observation in observations]
    rectangles = np.reshape([cv2.boundingRect(mask) for mask in masks], (-1, 2, 2))
    mask_edges = rectangles.cumsum(axis=1)  # (views, lower and upper, column and row)
    is_usable = _select_edges(box, projections, mask_edges, image_sizes)
    if is_usable.sum() < MIN_EDGE_COUNT:
        return None
    focal_lengths = np.array([observation.keyframe.view.camera.fx for observation in observations])
    pixel_sizes_m = (projections[:, 2, :3] @ box.center + projections[:, 2, 3]) / focal_lengths
    edge_weight = math.sqrt(min(1, 4 * INDEPENDENT_VIEW_COUNT / is_usable.sum()))
    initial_faces = np.concatenate([-box.size / 2, box.size / 2])

    def create_box(parameters: Array) -> OrientedBox:
        rotation = box.rotation @ rotation_from_yaw(parameters[6])
        size = np.maximum(parameters[3:6] - parameters[:3], MIN_SIDE_M)
        return OrientedBox(box.center + rotation @ (parameters[:3] + parameters[3:6]) / 2, size, rotation)

    def compute_residuals(parameters: Array) -> Array:
        candidate = create_box(parameters)
        pixels, _ = _project_corners(candidate, projections)
        box_edges = np.stack([pixels.min(axis=2), pixels.max(axis=2)], axis=1)
        edge_errors = ((box_edges - mask_edges) * pixel_sizes_m[:, None, None])[is_usable] / EDGE_SIGMA_M
        return np.concatenate(
            [
                edge_weight * _apply_cauchy_loss(edge_errors),
                _apply_cauchy_loss((parameters[:6] - initial_faces) / FACE_SIGMA_M),
                [parameters[6] / YAW_SIGMA_RAD],
                _compute_oversize(candidate.size, category),
            ]
        )

    refined = create_box(least_squares(compute_residuals, np.append(initial_faces, 0), max_nfev=25, ftol=1e-3).x)
    if refined.size[1] > refined.size[0]:
        return OrientedBox(refined.center, refined.size[[1, 0, 2]], refined.rotation @ rotation_from_yaw(np.pi / 2))
    return refined


def _project_corners(box: OrientedBox, projections: Array) -> tuple[Array, Array]:
    """Return the corners' pixels (views, 2, 8) and depths (views, 8)."""
    projected = projections[..., :3] @ box.corners.T + projections[..., 3:]
    return projected[:, :2] / np.maximum(projected[:, 2:], MIN_CORNER_DEPTH_M), projected[:, 2]


def _select_edges(box: OrientedBox, projections: Array, mask_edges: Array, image_sizes: Array) -> Array:
    """Return which mask edges are outlines of the object, and are not caused by the image border."""
    pixels, depths = _project_corners(box, projections)
    is_corner_in_image = np.asarray(((pixels >= 0) & (pixels <= image_sizes[..., None])).all(axis=1))
    extreme_corners = np.stack([pixels.argmin(axis=2), pixels.argmax(axis=2)], axis=1)
    is_extreme_in_image = np.take_along_axis(is_corner_in_image[:, None], extreme_corners, axis=2)
    is_inside = (mask_edges >= BORDER_PIXELS) & (mask_edges <= image_sizes[:, None] - BORDER_PIXELS)
    is_complete = is_inside.all(axis=(1, 2), keepdims=True)
    is_in_front = (depths.min(axis=1) > MIN_CORNER_DEPTH_M)[:, None, None]
    is_usable: Array = is_in_front & is_inside & (is_complete | is_extreme_in_image)
    return is_usable


def _compute_oversize(size: Array, category: Category) -> Array:
    """Return how many size spreads each side exceeds the typical one by. A smaller side can be a partial view."""
    if not category.size_m or category.has_free_orientation:
        return np.zeros(3)
    deviations: Array = np.log(size / category.size_m) / math.log(category.size_spread)
    return deviations.clip(0)


def _apply_cauchy_loss(errors: Array) -> Array:
    residuals: Array = np.sign(errors) * np.sqrt(np.log1p(errors**2))
    return residuals
