"""Select the source views that a reference view is matched against."""

from collections.abc import Sequence

import numpy as np

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, invert_pose
from m2t_ros.perception.depth.stereo_frame import StereoFrame

MAX_SOURCE_VIEWS = 8
MIN_BASELINE_M = 0.06
OPTIMAL_PARALLAX_RAD = 0.09
LOG_PARALLAX_SIGMA = 0.9
LOG_DISTANCE_RATIO_SIGMA = 0.3
AGE_HALF_WEIGHT_S = 15.0  # a view of this age has half the weight, because poses drift and objects move
REDUNDANCY_RADIUS = 0.04  # fraction of the depth; views that are closer together add little information
MIN_GAIN = 0.02


def select_source_views(
    reference: StereoFrame, candidates: Sequence[StereoFrame], typical_depth_m: float
) -> list[StereoFrame]:
    """Return a greedy selection of candidates, at distinct positions, that covers reference with good parallax."""
    if not candidates:
        return []
    poses = invert_pose(reference.pose) @ np.array([candidate.pose for candidate in candidates])
    positions = poses[:, :3, 3]
    optical_axes = poses[:, :3, 2]
    qualities = _score_triangulation_quality(reference.camera, poses, typical_depth_m)
    ages_s = np.abs([candidate.stamp - reference.stamp for candidate in candidates])
    weights = (np.linalg.norm(positions, axis=1) >= MIN_BASELINE_M) / (1 + ages_s / AGE_HALF_WEIGHT_S)
    coverage = np.ones(qualities.shape[1])
    selected_views = []
    for _ in range(MAX_SOURCE_VIEWS):
        gains = weights * (qualities / coverage).mean(axis=1)
        best_index = int(gains.argmax())
        if gains[best_index] < MIN_GAIN:
            break
        selected_views.append(candidates[best_index])
        coverage += qualities[best_index]
        distances = np.linalg.norm(positions - positions[best_index], axis=1) / (REDUNDANCY_RADIUS * typical_depth_m)
        is_parallel = optical_axes @ optical_axes[best_index] > 0.95
        weights *= 1 - np.exp(-(distances**2)) * is_parallel
    return selected_views


def _score_triangulation_quality(camera: PinholeCamera, poses: Array, typical_depth_m: float) -> Array:
    """Return scores (poses, points) from 0 to 1, for a grid of sample points in the reference frustum."""
    fractions = np.linspace(0.08, 0.92, 6)
    rays = camera.compute_rays(fractions * camera.width, fractions[:, None] * camera.height).reshape(-1, 3)
    points = typical_depth_m * np.concatenate([0.7 * rays, 1.3 * rays])
    source_offsets = points - poses[:, None, :3, 3]
    reference_distances = np.linalg.norm(points, axis=1)
    source_distances = np.linalg.norm(source_offsets, axis=2) + 1e-9
    cosines = (source_offsets * points).sum(axis=2) / (reference_distances * source_distances)
    parallax = np.arccos(np.clip(cosines, -1, 1 - 1e-9))
    parallax_cost = (np.log(parallax / OPTIMAL_PARALLAX_RAD) / LOG_PARALLAX_SIGMA) ** 2
    distance_cost = (np.log(reference_distances / source_distances) / LOG_DISTANCE_RATIO_SIGMA) ** 2
    is_visible = camera.contains_pixels(*camera.project_points(source_offsets @ poses[:, :3, :3]))
    qualities: Array = is_visible * np.exp(-(parallax_cost + distance_cost) / 2)
    return qualities
