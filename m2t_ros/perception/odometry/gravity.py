"""Estimate the gravity direction from surface normals or from vertical image edges."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose, make_pose, normalize_vectors
from m2t_ros.perception.odometry.features import MAX_IMAGE_SIDE, downscale_to_gray

MAX_TILT_DEG = 50  # from the prior, which the camera orientations give
MIN_EDGE_LENGTH = 0.05  # fraction of the longer image side
MAX_NORMALS = 3000
SEARCH_LEVELS_DEG = ((MAX_TILT_DEG, 2.5), (4, 1.2), (0.6, 0.8))  # search radius and inlier tolerance, coarse to fine
GOLDEN_ANGLE_RAD = 2.39996


def compute_edge_normals(color: Array, camera: PinholeCamera) -> Array:
    """Return the normal of each line segment's plane through the camera. It is horizontal for a vertical edge."""
    gray, downscale = downscale_to_gray(color, MAX_IMAGE_SIDE)
    segments = cv2.createLineSegmentDetector().detect(gray)[0]
    endpoints = (np.reshape(() if segments is None else segments, (-1, 2, 2)) + 0.5) * downscale - 0.5
    lengths_px = np.linalg.norm(endpoints[:, 0] - endpoints[:, 1], axis=1)
    endpoints = endpoints[lengths_px > MIN_EDGE_LENGTH * max(color.shape)]
    rays = camera.compute_rays(endpoints[..., 0], endpoints[..., 1])
    return normalize_vectors(np.cross(rays[:, 0], rays[:, 1]))


def estimate_gravity_alignment(poses: Sequence[Pose], normals: Sequence[Array], *, are_surface_normals: bool) -> Pose:
    """Return the transform to a frame with z up, the origin at the first camera, and x along its heading.

    normals holds the surface or edge normals of each view, in its camera frame.
    """
    rotations = np.array(poses)[:, :3, :3]
    world_normals = np.concatenate([local @ rotation.T for local, rotation in zip(normals, rotations, strict=True)])
    world_normals = world_normals[:: len(world_normals) // MAX_NORMALS + 1]
    # Cameras are often pitched but rarely rolled, so the prior is perpendicular to their x axes.
    x_axis_scatter = rotations[:, :, 0].T @ rotations[:, :, 0] / len(poses)
    prior_up = normalize_vectors(np.linalg.solve(x_axis_scatter + 0.02 * np.eye(3), -rotations[:, :, 1].mean(axis=0)))
    if not are_surface_normals:
        world_normals = _remove_horizontal_edges(world_normals, prior_up)
    up = prior_up
    for radius_deg, tolerance_deg in SEARCH_LEVELS_DEG:
        candidates = _sample_spherical_cap(up, radius_deg)
        errors = (candidates @ world_normals.T).astype(np.float32) ** 2
        if are_surface_normals:  # a surface may also be horizontal
            errors = np.minimum(errors, (1 - errors) / 4)
        support = np.exp(-errors / math.radians(tolerance_deg) ** 2).sum(axis=1) + 1
        squared_roll = np.einsum("ni,ij,nj->n", candidates, x_axis_scatter, candidates)
        up = candidates[np.argmax(support * (candidates @ prior_up) * (1 - squared_roll) ** 2)]
    left = normalize_vectors(np.cross(up, np.cross(up, rotations[0, :, 0])))
    rotation = np.array([np.cross(left, up), left, up])
    return make_pose(rotation, -rotation @ poses[0][:3, 3])


def _remove_horizontal_edges(normals: Array, prior_up: Array) -> Array:
    """Remove the edges of up to 2 dominant non-vertical vanishing points, which floorboards and shelves produce."""
    directions = _sample_spherical_cap(prior_up, 90, 5000).astype(np.float32)
    is_parallel = np.abs(directions @ normals.T.astype(np.float32)) < math.radians(2.5)
    is_kept = np.ones(len(normals), bool)
    for _ in range(2):
        dominant_index = is_parallel[:, is_kept].sum(axis=1).argmax()
        if directions[dominant_index] @ prior_up < math.cos(math.radians(MAX_TILT_DEG)):
            is_kept &= ~is_parallel[dominant_index]
    return np.asarray(normals[is_kept])


def _sample_spherical_cap(axis: Array, radius_deg: float, count: int = 1500) -> Array:
    """Return count unit vectors within radius_deg of axis, on a Fibonacci spiral."""
    polar_angles = math.radians(radius_deg) * np.sqrt(np.arange(count) / count)
    azimuths = np.arange(count) * GOLDEN_ANGLE_RAD
    tangent_basis = np.linalg.svd(axis[None])[2][1:]
    tangents = np.column_stack([np.cos(azimuths), np.sin(azimuths)]) @ tangent_basis
    return np.asarray(np.outer(np.cos(polar_angles), axis) + np.sin(polar_angles)[:, None] * tangents)
