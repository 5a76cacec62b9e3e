"""Fuse a depth estimate with earlier estimates, by confidence-weighted voting at each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose, invert_pose, transform_points

MAX_NEIGHBORS = 8
MIN_NEIGHBOR_SCORE = 0.05
NEIGHBOR_WEIGHT = 0.6  # relative to the reference estimate
MAX_RELATIVE_DIFFERENCE = 0.05  # between depths that agree
CONFLICT_WEIGHT = 0.8  # of a vote for another depth


@dataclass(frozen=True, eq=False)
class DepthEstimate:
    stamp: float
    camera: PinholeCamera
    pose: Pose
    depth: Array
    confidence: Array  # from 0 (no estimate) to 1 (an unambiguous match with sufficient parallax)

    def reproject_depth(self, target: "DepthEstimate") -> tuple[Array, Array]:
        """Return this depth and confidence at the pixels of target, rendered with a z-buffer."""
        is_valid = self.confidence > 0
        target_from_self = invert_pose(target.pose) @ self.pose
        points = transform_points(target_from_self, self.camera.unproject_depth(self.depth)[is_valid])
        columns, rows = np.rint(target.camera.project_points(points))
        is_inside = target.camera.contains_pixels(columns, rows)
        pixel_indices = (rows * target.camera.width + columns)[is_inside].astype(int)
        point_depths = points[is_inside, 2]
        depth = np.full(target.depth.size, np.float32(1e3))
        np.minimum.at(depth, pixel_indices, point_depths)
        is_nearest = depth[pixel_indices] == point_depths
        confidence = np.zeros(target.depth.size, np.float32)
        confidence[pixel_indices[is_nearest]] = self.confidence[is_valid][is_inside][is_nearest]
        return depth.reshape(target.depth.shape), confidence.reshape(target.depth.shape)


def fuse_depth_maps(reference: DepthEstimate, earlier_estimates: Sequence[DepthEstimate]) -> tuple[Array, Array]:
    """Return the best-supported depth at each pixel of reference, and its support minus the conflicting votes."""
    neighbors = [estimate.reproject_depth(reference) for estimate in _select_neighbors(reference, earlier_estimates)]
    depths = np.array([reference.depth, *(depth for depth, _ in neighbors)])
    weights = np.array([reference.confidence, *(NEIGHBOR_WEIGHT * confidence for _, confidence in neighbors)])

    def compute_votes(hypothesis: Array) -> Array:
        return np.asarray(weights * (np.abs(depths - hypothesis) < MAX_RELATIVE_DIFFERENCE * hypothesis))

    hypothesis_supports = np.array([compute_votes(hypothesis).sum(axis=0) for hypothesis in depths])
    votes = compute_votes(np.take_along_axis(depths, hypothesis_supports.argmax(axis=0)[None], 0)[0])
    support = votes.sum(axis=0)
    fused_depth = np.where(support > 0, (votes * depths).sum(axis=0) / np.maximum(support, 1e-9), reference.depth)
    fused_confidence = support - CONFLICT_WEIGHT * (weights.sum(axis=0) - support)
    return cv2.medianBlur(fused_depth, 3), cv2.medianBlur(fused_confidence, 3)


def _select_neighbors(reference: DepthEstimate, estimates: Sequence[DepthEstimate]) -> list[DepthEstimate]:
    """Return the estimates with the largest view overlap with reference, preferring nearby ones."""
    camera = reference.camera
    points = transform_points(reference.pose, camera.unproject_valid_pixels(reference.depth, 16))
    poses = np.reshape([estimate.pose for estimate in estimates], (-1, 4, 4))
    positions = poses[:, :3, 3]
    is_visible = camera.contains_pixels(*camera.project_points((points - positions[:, None]) @ poses[:, :3, :3]))
    scores = is_visible.mean(axis=1) / (1 + np.linalg.norm(positions - reference.pose[:3, 3], axis=1))
    return [estimates[index] for index in np.argsort(-scores)[:MAX_NEIGHBORS] if scores[index] > MIN_NEIGHBOR_SCORE]
