"""Refine the poses of the source views by local bundle adjustment on corners tracked from the reference view.

Odometry is rarely accurate to one pixel, and stereo matching along a wrong epipolar line fails.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.linalg import block_diag

from m2t_ros.geometry.pose import Array, Pose, invert_pose, make_pose
from m2t_ros.perception.depth.stereo_frame import StereoFrame

MAX_CORNERS = 200
FLOW_WINDOW = (13, 13)
FLOW_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
# In pixels of StereoFrame.gray, which has twice the resolution of the depth.
TRACKING_SIGMA_PX = 0.3
MAX_ROUND_TRIP_ERROR_PX = 0.7
# The pose prior's standard deviations are these values times the median residual, measured in TRACKING_SIGMA_PX.
ROTATION_SIGMA_RAD = 0.0005
TRANSLATION_SIGMA_M = 0.00075
MIN_PRIOR_SCALE = 1e-3
MAX_PRIOR_SCALE = 20.0
INVERSE_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def refine_relative_poses(reference: StereoFrame, sources: Sequence[StereoFrame], typical_depth_m: float) -> list[Pose]:
    """Return the refined source-from-reference transform of each of sources."""
    camera = reference.camera.scale_to_size(*reference.gray.shape[::-1])
    relative_poses = np.array([invert_pose(source.pose) @ reference.pose for source in sources])
    corners = cv2.goodFeaturesToTrack(reference.gray, MAX_CORNERS, 0.002, 10)
    if corners is None:
        return list(relative_poses)
    corners = corners.reshape(-1, 2)
    inverse_depth = 1 / typical_depth_m
    tracks = []
    for source, relative_pose in zip(sources, relative_poses, strict=True):
        homography = compute_plane_homographies(camera.matrix, relative_pose, np.array(inverse_depth))
        tracks.append(_track_corners(reference.gray, source.gray, corners, homography))
    pixels = np.array([track_pixels for track_pixels, _ in tracks])
    is_tracked = np.array([track_mask for _, track_mask in tracks])
    if not is_tracked.any():
        return list(relative_poses)
    adjuster = _BundleAdjuster(
        rays=camera.compute_rays(*corners.T),
        observations=camera.compute_rays(pixels[..., 0], pixels[..., 1])[..., :2],
        is_tracked=is_tracked,
        relative_poses=relative_poses,
        initial_inverse_depth=inverse_depth,
        observation_sigma=TRACKING_SIGMA_PX / camera.fx,
    )
    return adjuster.optimize_poses()


def compute_plane_homographies(camera_matrix: Array, relative_pose: Pose, inverse_depths: Array) -> Array:
    """Return the homographies from reference pixels to source pixels that fronto-parallel planes induce."""
    translation_term = np.outer(relative_pose[:3, 3], (0, 0, 1))
    normalized_homographies = relative_pose[:3, :3] + inverse_depths[..., None, None] * translation_term
    return np.asarray(camera_matrix @ normalized_homographies @ np.linalg.inv(camera_matrix))


def _track_corners(reference: Array, source: Array, corners: Array, homography: Array) -> tuple[Array, Array]:
    """Return the pixels of corners in source, and which of them pass the forward-backward check."""
    size = reference.shape[::-1]
    warped = cv2.warpPerspective(source, homography, size, flags=INVERSE_WARP, borderMode=cv2.BORDER_REPLICATE)
    forward, status, _ = cv2.calcOpticalFlowPyrLK(
        reference, warped, corners, corners.copy(), winSize=FLOW_WINDOW, criteria=FLOW_CRITERIA
    )
    backward, _, _ = cv2.calcOpticalFlowPyrLK(
        warped, reference, forward, forward.copy(), winSize=FLOW_WINDOW, criteria=FLOW_CRITERIA
    )
    pixels = cv2.perspectiveTransform(forward[None], homography)[0]
    is_inside = ((pixels > 2) & (pixels < np.subtract(size, 3))).all(axis=1)
    is_consistent = np.linalg.norm(backward - corners, axis=1) < MAX_ROUND_TRIP_ERROR_PX
    return pixels, (status.ravel() > 0) & is_inside & is_consistent


class _BundleAdjuster:
    """Robust Gauss-Newton on the inverse depth of each corner, and a small pose increment of each source view."""

    def __init__(
        self,
        rays: Array,  # (corners, 3), in the reference view
        observations: Array,  # (sources, corners, 2), in normalized image coordinates
        is_tracked: Array,  # (sources, corners)
        relative_poses: Array,
        initial_inverse_depth: float,
        observation_sigma: float,
    ) -> None:
        self._observations = observations
        self._is_tracked = is_tracked
        self._relative_poses = relative_poses
        self._observation_sigma = observation_sigma
        self._rotated_rays = rays @ relative_poses[:, :3, :3].swapaxes(1, 2)
        self._inverse_depths = np.full(len(rays), initial_inverse_depth)
        self._pose_increments = np.zeros((len(relative_poses), 6))  # rotation vector, then translation

    def optimize_poses(self) -> list[Pose]:
        """Optimize the depths with nearly fixed poses, then both, with a pose prior as wide as the residuals."""
        for kernel_scale in (300, 100):
            self._run_iteration(kernel_scale, MIN_PRIOR_SCALE)
        residuals = np.linalg.norm(self._observations - self._project_corners()[0], axis=2)
        median_residual = float(np.median(residuals[self._is_tracked]) / self._observation_sigma)
        prior_scale = min(max(median_residual, MIN_PRIOR_SCALE), MAX_PRIOR_SCALE)
        for kernel_scale in (30, 10, 3, 2):
            self._run_iteration(kernel_scale, prior_scale)
        return [
            make_pose(cv2.Rodrigues(increment[:3])[0] @ pose[:3, :3], pose[:3, 3] + increment[3:])
            for increment, pose in zip(self._pose_increments, self._relative_poses, strict=True)
        ]

    def _project_corners(self) -> tuple[Array, Array, Array]:
        """Return the projections into each source view, the source-to-reference depth ratios and the translations."""
        translations = (self._relative_poses[:, :3, 3] + self._pose_increments[:, 3:])[:, None]
        rotated_rays = self._rotated_rays + np.cross(self._pose_increments[:, None, :3], self._rotated_rays)
        points = rotated_rays + translations * self._inverse_depths[:, None]
        depth_ratios = np.maximum(points[..., 2:], 0.1)
        return points[..., :2] / depth_ratios, depth_ratios, translations

    def _run_iteration(self, kernel_scale: float, prior_scale: float) -> None:
        source_count = len(self._relative_poses)
        projections, depth_ratios, translations = self._project_corners()
        residuals = (self._observations - projections) / self._observation_sigma
        weights = (self._is_tracked / np.sqrt(1 + np.square(residuals).sum(axis=2) / kernel_scale**2))[..., None]
        residuals *= weights

        jacobian_scales = (weights / depth_ratios / self._observation_sigma)[..., None]
        point_jacobian = (np.eye(2, 3) - projections[..., None] * (0, 0, 1)) * jacobian_scales
        depth_jacobian = (point_jacobian * translations[:, :, None]).sum(axis=3)
        rotation_jacobian = np.cross(self._rotated_rays[:, :, None], point_jacobian)
        translation_jacobian = point_jacobian * self._inverse_depths[:, None, None]
        pose_jacobian = np.concatenate([rotation_jacobian, translation_jacobian], axis=3)

        # The Schur complement eliminates the depths, which leaves 6 unknowns per source view.
        depth_hessian = np.square(depth_jacobian).sum(axis=(0, 2)) + 1
        depth_gradient = (depth_jacobian * residuals).sum(axis=(0, 2))
        coupling = (pose_jacobian * depth_jacobian[..., None]).sum(axis=2)
        coupling = coupling.swapaxes(0, 1).reshape(len(depth_gradient), -1)
        prior_sigmas = np.repeat([ROTATION_SIGMA_RAD, TRANSLATION_SIGMA_M], 3) * prior_scale
        prior_information = np.tile(prior_sigmas, source_count) ** -2
        pose_rows = pose_jacobian.reshape(source_count, -1, 6)
        pose_hessian = block_diag(*(pose_rows.swapaxes(1, 2) @ pose_rows)) + np.diag(prior_information)
        pose_gradient = (residuals.reshape(source_count, 1, -1) @ pose_rows).ravel()
        reduced_hessian = pose_hessian - (coupling.T / depth_hessian) @ coupling
        reduced_gradient = pose_gradient - (depth_gradient / depth_hessian) @ coupling

        step = np.linalg.solve(reduced_hessian, reduced_gradient - prior_information * self._pose_increments.ravel())
        self._pose_increments += step.reshape(source_count, 6)
        depth_step = (depth_gradient - coupling @ step) / depth_hessian
        self._inverse_depths = np.clip(self._inverse_depths + depth_step, 0.01, 5)
