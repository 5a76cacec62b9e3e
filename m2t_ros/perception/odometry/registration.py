"""RGB-D registration that jointly minimizes point-to-plane distances and feature reprojection errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose, invert_pose, make_pose, normalize_vectors, transform_points
from m2t_ros.perception.odometry.features import ImageFeatures
from m2t_ros.sensors.frame import Frame

MAX_IMAGE_SIDE = 160
SAMPLE_STRIDE_PX = 3
MIN_PNP_INLIERS = 15
FEATURE_SIGMA_RAD = 0.003
SURFACE_WEIGHT = 0.1  # the errors of neighboring pixels are correlated
KERNEL_SCALES = (8, 8, 4, 4, 2, 1, 1, 1)  # of the robust kernel in each iteration, in standard deviations
MIN_INLIER_FRACTION = 0.6  # of the overlapping surface
MAX_POSE_SIGMA = 0.02  # meters or radians, in the least constrained direction


@dataclass(frozen=True, eq=False)
class RgbdScan:
    """An RGB-D frame in camera coordinates. Points and normals are 0 without depth; normals also at depth edges."""

    camera: PinholeCamera  # at the resolution of points
    points: Array
    normals: Array
    features: ImageFeatures
    feature_rays: Array
    feature_depths: Array

    @classmethod
    def from_frame(cls, frame: Frame) -> "RgbdScan":
        """Return the downsampled points and normals of `frame`, in its camera frame."""
        downscale = max(1.0, max(frame.depth.shape) / MAX_IMAGE_SIDE)
        size = round(frame.camera.width / downscale), round(frame.camera.height / downscale)
        camera = frame.camera.scale_to_size(*size)
        depth = cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        smoothed_points = camera.unproject_depth(cv2.blur(depth, (3, 3)))
        normals = normalize_vectors(
            np.cross(np.gradient(smoothed_points, axis=0), np.gradient(smoothed_points, axis=1))
        )
        is_continuous = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((5, 5))) < 0.15 * depth
        features = ImageFeatures.from_image(frame.color)
        columns, rows = features.pixels.T
        return cls(
            camera=camera,
            points=camera.unproject_depth(depth),
            normals=normals * is_continuous[..., None],
            features=features,
            feature_rays=frame.camera.compute_rays(columns, rows),
            feature_depths=frame.depth[rows.round().astype(int), columns.round().astype(int)],
        )

    def sample_surface(self) -> tuple[Array, Array]:
        """Return the points and normals on a pixel grid, where the normal is valid."""
        points = self.points[::SAMPLE_STRIDE_PX, ::SAMPLE_STRIDE_PX]
        normals = self.normals[::SAMPLE_STRIDE_PX, ::SAMPLE_STRIDE_PX]
        is_valid = normals.any(axis=2)
        return points[is_valid], normals[is_valid]

    def associate_points(self, points: Array) -> tuple[Array, Array]:
        """Return this scan's point and normal at the projection of each of points; a normal of 0 if outside."""
        columns, rows = (np.round(values).astype(int) for values in self.camera.project_points(points))
        is_inside = self.camera.contains_pixels(columns, rows)
        pixels = rows * is_inside, columns * is_inside
        return self.points[pixels], self.normals[pixels] * is_inside[:, None]


class PosedScan(NamedTuple):
    scan: RgbdScan
    pose: Pose


def register_scan(scan: RgbdScan, references: Sequence[PosedScan], initial_pose: Pose | None) -> Pose | None:
    """Return the pose of scan, or None if the surfaces disagree or a degree of freedom is unconstrained."""
    landmarks, rays = _match_landmarks(scan, references)
    pnp_pose, inliers = _solve_pnp(landmarks, rays)
    pose = initial_pose if pnp_pose is None else pnp_pose
    if pose is None:
        return None
    points, normals = scan.sample_surface()
    for kernel_scale in KERNEL_SCALES:
        surface_rows = np.concatenate(
            [
                _linearize_surface_errors(points, normals, reference.scan, invert_pose(reference.pose) @ pose)
                for reference in references
            ]
        )
        feature_rows = _linearize_feature_errors(transform_points(invert_pose(pose), landmarks[inliers]), rays[inliers])
        surface = _apply_robust_weights(surface_rows, kernel_scale) * (SURFACE_WEIGHT / len(references)) ** 0.5
        features = _apply_robust_weights(feature_rows, kernel_scale)
        normal_equations = surface[:, :7].T @ surface[:, :7] + features.T @ features
        step = -np.linalg.solve(normal_equations[:6, :6] + np.eye(6), normal_equations[:6, 6])
        pose = pose @ make_pose(cv2.Rodrigues(step[:3])[0], step[3:])
    inlier_count = np.count_nonzero(np.abs(surface_rows[:, 6]) < 4)
    if inlier_count <= MIN_INLIER_FRACTION * len(surface_rows):
        return None
    # Noise in one scan's normals would look like a constraint, so the Jacobians of the two scans are correlated.
    surface_information = surface[:, :6].T @ surface[:, 7:]
    information = (surface_information + surface_information.T) / 2 + features[:, :6].T @ features[:, :6]
    return pose if np.linalg.eigvalsh(information)[0] > MAX_POSE_SIGMA**-2 else None


def _match_landmarks(scan: RgbdScan, references: Sequence[PosedScan]) -> tuple[Array, Array]:
    """Return the world points of the matched features of references, and their rays in scan."""
    landmarks = []
    rays = []
    for reference, pose in references:
        matches = scan.features.match_descriptors(reference.features)
        scan_indices, reference_indices = matches[reference.feature_depths[matches[:, 1]] > 0].T
        points = reference.feature_rays[reference_indices] * reference.feature_depths[reference_indices, None]
        landmarks.append(transform_points(pose, points))
        rays.append(scan.feature_rays[scan_indices])
    return np.concatenate(landmarks), np.concatenate(rays)


def _solve_pnp(landmarks: Array, rays: Array) -> tuple[Pose | None, Array]:
    """Return the camera pose and the inlier indices, or None and no indices."""
    if len(landmarks) >= MIN_PNP_INLIERS:
        is_solved, rotation_vector, translation, inliers = cv2.solvePnPRansac(
            landmarks,
            rays[:, :2].copy(),
            np.eye(3),
            np.zeros(4),
            iterationsCount=300,
            reprojectionError=3 * FEATURE_SIGMA_RAD,
            flags=cv2.SOLVEPNP_SQPNP,
        )
        # A feature that matches in several references counts once.
        if is_solved and len(np.unique(rays[:, 0].take(inliers.astype(int)))) >= MIN_PNP_INLIERS:
            return invert_pose(make_pose(cv2.Rodrigues(rotation_vector)[0], translation.ravel())), inliers.ravel()
    return None, np.empty(0, int)


def _linearize_surface_errors(points: Array, normals: Array, reference: RgbdScan, reference_from_scan: Pose) -> Array:
    """Return one row of 13 values per associated point, in standard deviations.

    Columns 0-5 are the Jacobian (rotation, translation), 6 is the point-to-plane residual, and 7-12 are the Jacobian
    with the scan's normals in place of the reference's.
    """
    transformed_points = transform_points(reference_from_scan, points)
    target_points, target_normals = reference.associate_points(transformed_points)
    rotated_normals = target_normals @ reference_from_scan[:3, :3].astype(np.float32)
    residuals = np.einsum("ni,ni->n", transformed_points - target_points, target_normals)
    rows = np.column_stack(
        [np.cross(points, rotated_normals), rotated_normals, residuals, np.cross(points, normals), normals]
    )
    sigmas_m = 0.004 + 0.002 * points[:, 2:] ** 2
    has_similar_normal = np.einsum("ni,ni->n", rotated_normals, normals) > 0.7
    return np.asarray((rows / sigmas_m)[has_similar_normal])


def _linearize_feature_errors(points: Array, rays: Array) -> Array:
    """Return rows of a Jacobian and a residual: each point must lie in two planes that contain its ray."""
    plane_normals = np.concatenate([np.cross(rays, axis) for axis in np.eye(3)[:2]])
    points = np.tile(points, (2, 1))
    residuals = np.einsum("ni,ni->n", plane_normals, points)
    rows = np.column_stack([np.cross(plane_normals, points), -plane_normals, residuals])
    return np.asarray(rows / (FEATURE_SIGMA_RAD * np.linalg.norm(points, axis=1, keepdims=True)))


def _apply_robust_weights(rows: Array, kernel_scale: float) -> Array:
    return np.asarray(rows / (1 + (rows[:, 6:7] / (2 * kernel_scale)) ** 2), float)
