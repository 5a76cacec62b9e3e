"""Plane-sweep stereo with semi-global matching (SGM)."""

from collections.abc import Sequence

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array, Pose
from m2t_ros.perception.depth.bundle_adjustment import INVERSE_WARP, compute_plane_homographies
from m2t_ros.perception.depth.depth_fusion import DepthEstimate
from m2t_ros.perception.depth.stereo_frame import StereoFrame

PLANE_COUNT = 80
MIN_DEPTH_M = 0.35
MAX_DEPTH_M = 12.0
SPACING_EXPONENT = 0.3  # planes are evenly spaced in this power of the inverse depth
MAX_MATCHING_COST = 45  # truncation, which limits the effect of an occluded source view
UNOBSERVED_COST = 28  # of a point outside every source view
COST_SCALE = 4  # the int16 cost volume holds matching costs times this factor
# SGM penalties P1 and P2, in units of the cost volume.
SMALL_STEP_PENALTY = 50
LARGE_STEP_PENALTY = 1000
HALF_PENALTY_COLOR_STEP = 3.0  # the color difference that halves LARGE_STEP_PENALTY
TEXTURE_WINDOW_PX = 15
MIN_SECOND_BEST_OFFSET = 3  # planes between the best and the second-best cost
# The confidence rises linearly from 0 to 1 over each of these ranges.
COST_MARGIN_RANGE = (0, 300)
PARALLAX_RANGE_PX = (1.5, 6)
MATCHING_COST_RANGE = (45, 28)


def sweep_planes(
    reference: StereoFrame, sources: Sequence[StereoFrame], relative_poses: Sequence[Pose]
) -> DepthEstimate:
    """Return the depth and confidence of reference. relative_poses are source-from-reference transforms."""
    levels = np.linspace(MAX_DEPTH_M**-SPACING_EXPONENT, MIN_DEPTH_M**-SPACING_EXPONENT, PLANE_COUNT)
    inverse_depths = levels ** (1 / SPACING_EXPONENT)
    costs = _compute_cost_volume(reference, sources, relative_poses, inverse_depths)
    plane_indices, cost_margins = _select_best_planes(_aggregate_costs(costs, reference.color))
    depth = (1 / np.interp(plane_indices, np.arange(PLANE_COUNT), inverse_depths)).astype(np.float32)
    best_costs = np.take_along_axis(costs, np.rint(plane_indices).astype(int)[None], 0)[0]
    confidence = (
        _apply_ramp(cost_margins, *COST_MARGIN_RANGE)
        * _apply_ramp(_compute_max_parallax(reference, relative_poses, depth), *PARALLAX_RANGE_PX)
        * _apply_ramp(cv2.blur(best_costs, (5, 5)) / COST_SCALE, *MATCHING_COST_RANGE)
    )
    confidence *= _has_texture(reference)
    return DepthEstimate(reference.stamp, reference.camera, reference.pose, depth, confidence.astype(np.float32))


def _has_texture(view: StereoFrame) -> Array:
    """Return a mask that excludes uniform regions, such as saturated ones, which match at any depth."""
    window = np.ones((TEXTURE_WINDOW_PX, TEXTURE_WINDOW_PX), np.uint8)
    return np.asarray(cv2.morphologyEx(view.color, cv2.MORPH_GRADIENT, window).any(axis=2))


def _apply_ramp(values: Array, start: float, end: float) -> Array:
    return np.clip((values - start) / (end - start), 0, 1)


def _compute_cost_volume(
    reference: StereoFrame, sources: Sequence[StereoFrame], relative_poses: Sequence[Pose], inverse_depths: Array
) -> Array:
    """Return the matching costs (planes, height, width), averaged over the source views that contain each point."""
    height, width = reference.features.shape[:2]
    costs = np.empty((len(inverse_depths), height, width), np.int16)
    camera_matrix = reference.camera.matrix
    homographies = np.array(
        [compute_plane_homographies(camera_matrix, pose, inverse_depths) for pose in relative_poses]
    )
    warped = np.empty((len(sources), height, width, 4), np.uint8)
    tiled_reference = np.tile(reference.features, (len(sources), 1, 1))
    for plane_index, plane_costs in enumerate(costs):  # one plane fits in the CPU cache
        for source, homography, target in zip(sources, homographies[:, plane_index], warped, strict=True):
            cv2.warpPerspective(source.features, homography, (width, height), target, INVERSE_WARP)
        differences = cv2.absdiff(warped.reshape(tiled_reference.shape), tiled_reference)
        gradient_x_costs, gradient_y_costs, brightness_costs, mask_differences = cv2.split(differences)
        is_inside = mask_differences == 0
        pixel_costs = cv2.add(cv2.add(gradient_x_costs, gradient_y_costs), brightness_costs)
        view_costs = np.minimum(cv2.blur(pixel_costs, (3, 3)), np.uint8(MAX_MATCHING_COST)) * is_inside
        cost_sums = view_costs.reshape(-1, height, width).sum(axis=0, dtype=np.uint16)
        view_counts = is_inside.view(np.uint8).reshape(-1, height, width).sum(axis=0, dtype=np.uint8)
        # UNOBSERVED_COST enters the mean with the weight of half a view.
        plane_costs[:] = cv2.divide(
            2 * cost_sums + UNOBSERVED_COST, 2 * view_counts + 1, scale=COST_SCALE, dtype=cv2.CV_16S
        )
    return costs


def _aggregate_costs(costs: Array, color: Array) -> Array:
    """Return the sum of the SGM path costs in 4 directions: down, up, right and left."""
    vertical = _compute_path_costs(costs.transpose(1, 0, 2), color).transpose(1, 0, 2)
    horizontal = _compute_path_costs(costs.transpose(2, 0, 1), color.swapaxes(0, 1)).transpose(1, 2, 0)
    return np.add(vertical, horizontal, order="C")


def _compute_path_costs(costs: Array, color: Array) -> Array:
    """Run SGM in both directions along the first axis of costs (steps, planes, lines)."""
    costs = np.ascontiguousarray(costs)
    color_steps = np.abs(np.diff(color.astype(np.int16), axis=0)).max(axis=2)
    penalties = (SMALL_STEP_PENALTY + LARGE_STEP_PENALTY / (1 + color_steps / HALF_PENALTY_COLOR_STEP)).astype(np.int16)
    # The reverse direction is appended as additional lines, so that one loop computes both.
    path_costs = np.concatenate([costs, costs[::-1]], axis=2)
    penalties = np.concatenate([penalties, penalties[::-1]], axis=1)
    for previous, current, large_step_penalty in zip(path_costs[:-1], path_costs[1:], penalties, strict=True):
        transition_costs = previous - previous.min(axis=0)
        small_step_costs = transition_costs + np.int16(SMALL_STEP_PENALTY)
        np.minimum(transition_costs, large_step_penalty, out=transition_costs)
        np.minimum(transition_costs[1:], small_step_costs[:-1], out=transition_costs[1:])
        np.minimum(transition_costs[:-1], small_step_costs[1:], out=transition_costs[:-1])
        current += transition_costs
    line_count = costs.shape[2]
    total_costs: Array = path_costs[..., :line_count] + path_costs[::-1, :, line_count:]
    return total_costs


def _select_best_planes(costs: Array) -> tuple[Array, Array]:
    """Return each pixel's fractional best plane index, and its margin to the second-best cost. Overwrites costs."""
    best_indices = costs.argmin(axis=0)
    inner_indices = np.clip(best_indices, 1, len(costs) - 2)
    offsets = np.arange(1 - MIN_SECOND_BEST_OFFSET, MIN_SECOND_BEST_OFFSET)[:, None, None]
    window_indices = np.clip(inner_indices + offsets, 0, len(costs) - 1)
    adjacent_indices = window_indices[MIN_SECOND_BEST_OFFSET - 2 : MIN_SECOND_BEST_OFFSET + 1]
    before, best, after = np.take_along_axis(costs, adjacent_indices, 0).astype(np.float32)
    np.put_along_axis(costs, window_indices, np.iinfo(costs.dtype).max, 0)
    parabola_offsets = np.clip((before - after) / np.maximum(2 * (before + after - 2 * best), 1), -0.5, 0.5)
    return inner_indices + parabola_offsets, (costs.min(axis=0) - best) * (best_indices == inner_indices)


def _compute_max_parallax(reference: StereoFrame, relative_poses: Sequence[Pose], depth: Array) -> Array:
    """Return each pixel's largest disparity from a point at infinity, over the source views that contain it."""
    camera = reference.camera
    points = camera.unproject_depth(depth)
    max_parallax = np.zeros_like(depth)
    for pose in relative_poses:
        rotated_points = points @ pose[:3, :3].T.astype(np.float32)
        columns, rows = camera.project_points(rotated_points + pose[:3, 3].astype(np.float32))
        infinity_columns, infinity_rows = camera.project_points(rotated_points)
        parallax = np.hypot(columns - infinity_columns, rows - infinity_rows)
        max_parallax = np.maximum(max_parallax, parallax * camera.contains_pixels(columns, rows))
    return max_parallax
