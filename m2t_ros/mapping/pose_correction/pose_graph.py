"""An SE(2) pose graph with odometry edges and point-to-plane ICP edges, solved by Gauss-Newton."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.linalg import spsolve

from m2t_ros.geometry.pose import Array, Pose, rotation_from_yaw, transform_points
from m2t_ros.mapping.keyframes.depth_view import DepthView

KERNEL_SCALES_M = (0.2, 0.2, 0.15, 0.1, 0.06, 0.04, 0.03)  # of the Geman-McClure kernel, for each iteration
MAX_RESIDUAL_RATIO = 4  # correspondences beyond this multiple of the kernel scale are dropped
POINT_WEIGHT = 1 / 0.15**2  # low, because the errors of one image's points are correlated
ODOMETRY_SIGMA = np.array([0.03, 0.03, 0.01])  # between two keyframes: x and y in metres, yaw in radians


class _Edge(NamedTuple):
    """The normal equations of one constraint, over the x, y and yaw of its two views."""

    view_indices: tuple[int, int]
    hessian: Array  # (6, 6)
    gradient: Array  # (6,)


def optimize_pose_graph(
    views: Sequence[DepthView], pairs: Sequence[tuple[int, int]], is_free: Array, odometry_weights: Array
) -> list[Pose]:
    """Return the pose of each of `views` that best satisfies the depth and odometry constraints.

    `views` starts with the trajectory, whose consecutive views are joined by edges with `odometry_weights`.
    `pairs` holds the indices of the views that get an ICP edge. Only the views marked in `is_free` move.
    """
    poses = [view.pose.copy() for view in views]
    offsets = np.zeros((len(views), 3))
    free_variables = np.flatnonzero(is_free.repeat(3))
    for kernel_scale_m in KERNEL_SCALES_M:
        moved_views = [view.replace_pose(pose) for view, pose in zip(views, poses, strict=True)]
        edges = [_linearize_icp_edge(moved_views, pair, kernel_scale_m) for pair in pairs]
        edges += [_linearize_odometry_edge(views, offsets, *step) for step in enumerate(odometry_weights)]
        offsets.ravel()[free_variables] -= _solve_normal_equations(edges, offsets.size, free_variables)
        poses = [_apply_offset(view.pose, offset) for view, offset in zip(views, offsets, strict=True)]
    return poses


def _solve_normal_equations(edges: Sequence[_Edge], variable_count: int, free_variables: Array) -> Array:
    variables = np.array([np.add.outer(np.multiply(edge.view_indices, 3), (0, 1, 2)).ravel() for edge in edges])
    entries = np.ravel([edge.hessian for edge in edges])
    coordinates = variables.repeat(6), np.tile(variables, 6).ravel()
    hessian = coo_array((entries, coordinates), shape=(variable_count, variable_count)).tocsr()
    gradient = np.bincount(variables.ravel(), np.ravel([edge.gradient for edge in edges]), variable_count)
    return np.asarray(spsolve(hessian[free_variables][:, free_variables], gradient[free_variables]))


def _linearize_icp_edge(views: Sequence[DepthView], pair: tuple[int, int], kernel_scale_m: float) -> _Edge:
    """Return the edge for the distances from the first view's vertical surfaces to the second view's points."""
    source, target = views[pair[0]], views[pair[1]]
    points = transform_points(source.pose, source.landmarks.points)
    normals = source.landmarks.normals @ source.pose[:2, :3].T
    visibility = target.check_visibility(points)
    measured_depth, point_depth = visibility.measured_depth[0], visibility.point_depth[0]
    is_close = np.abs(measured_depth - point_depth) < MAX_RESIDUAL_RATIO * kernel_scale_m
    matches = np.flatnonzero((measured_depth > 0) & is_close)

    rays = points[matches] - target.pose[:3, 3]
    displacements = rays[:, :2] * (measured_depth[matches] / point_depth[matches] - 1)[:, None]
    points, normals = points[matches, :2], normals[matches]
    residuals = (displacements * normals).sum(axis=1)
    source_lever = ((points - source.pose[:2, 3]) * normals[:, ::-1]) @ (1, -1)
    target_lever = ((points - target.pose[:2, 3]) * normals[:, ::-1]) @ (1, -1)
    jacobian = np.column_stack([-normals, -source_lever, normals, target_lever])
    weighted_jacobian = jacobian.T * POINT_WEIGHT / (1 + (residuals / kernel_scale_m) ** 2) ** 2
    return _Edge(pair, weighted_jacobian @ jacobian, weighted_jacobian @ residuals)


def _linearize_odometry_edge(views: Sequence[DepthView], offsets: Array, index: int, weight: float) -> _Edge:
    """Return the edge that preserves the relative pose of the views at `index` and `index + 1`."""
    x, y = views[index + 1].pose[:2, 3] - views[index].pose[:2, 3]
    jacobian = np.hstack([[[-1, 0, y], [0, -1, -x], [0, 0, -1]], np.eye(3)]) * (weight / ODOMETRY_SIGMA)[:, None]
    hessian = jacobian.T @ jacobian
    return _Edge((index, index + 1), hessian, hessian @ offsets[index : index + 2].ravel())


def _apply_offset(pose: Pose, offset: Array) -> Pose:
    """Return `pose`, shifted by the x and y of `offset` and rotated in place by its yaw."""
    moved_pose = pose.copy()
    moved_pose[:3, :3] = rotation_from_yaw(offset[2]) @ pose[:3, :3]
    moved_pose[:2, 3] += offset[:2]
    return moved_pose
