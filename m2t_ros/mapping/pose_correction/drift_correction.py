"""Distributes a loop-closure correction over the part of the trajectory that drifted.

TF reports only the corrected current pose. The start of the drift is found by testing several starts and keeping
the one with the best depth consistency between keyframes. A pose graph then removes the non-uniform remainder.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from m2t_ros.geometry.pose import Array, Pose, compute_pose_distance, interpolate_pose, invert_pose, make_pose
from m2t_ros.mapping.keyframes.database import KeyframeDatabase
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.mapping.keyframes.keyframe import Keyframe
from m2t_ros.mapping.pose_correction.pose_graph import optimize_pose_graph

MAX_LENGTH_TO_ERROR_RATIO = 300  # odometry is assumed to drift by at least 1/300 of the path length
DRIFT_LENGTH_FRACTIONS = np.linspace(0, 1, 14) ** 1.5  # the tested drift lengths, as fractions of the longest
MAX_SCORED_PAIRS = 80
CONSISTENCY_SCALE_M = 0.05
PRE_DRIFT_ODOMETRY_WEIGHT = 3.0
MIN_CORRECTION_M = 0.02  # keyframes keep their poses up to the first one whose correction exceeds this
MIN_PRE_DRIFT_CORRECTION_M = 0.1  # the same threshold before the estimated start of the drift


def distribute_correction(
    keyframes: Sequence[Keyframe], uncorrected_pose: Pose, current_view: DepthView, database: KeyframeDatabase
) -> dict[Keyframe, Pose]:
    """Return the corrected poses of those `keyframes` that drifted.

    `keyframes` are in temporal order and share one odometry frame. `current_view` has the corrected current pose,
    and `uncorrected_pose` is the pose that it had before the correction.
    """
    path = [*(keyframe.view for keyframe in keyframes), current_view.replace_pose(uncorrected_pose)]
    step_lengths = (compute_pose_distance(later.pose, earlier.pose) for later, earlier in pairwise(path[::-1]))
    distances_to_end = np.cumsum([0, *step_lengths])[::-1]
    max_drift_length = MAX_LENGTH_TO_ERROR_RATIO * compute_pose_distance(uncorrected_pose, current_view.pose)
    start_index = min(int(np.argmax(distances_to_end <= max_drift_length)), len(keyframes) - 1)
    path, distances_to_end = path[start_index:], distances_to_end[start_index:]
    views, pairs = _select_view_pairs(path, current_view, database)
    scored_pairs = pairs[:: -max(1, len(pairs) // MAX_SCORED_PAIRS)]
    poses = np.array([view.pose for view in path])

    def move_path(path_poses: Array) -> list[DepthView]:
        moved_path = [view.replace_pose(pose) for view, pose in zip(path, path_poses, strict=True)]
        return moved_path + views[len(path) :]

    def score_path(path_poses: Array) -> float:
        moved_views = move_path(path_poses)
        return sum(_score_consistency(moved_views[first], moved_views[second]) for first, second in scored_pairs)

    hypotheses = []
    for drift_length in DRIFT_LENGTH_FRACTIONS * distances_to_end[0]:
        fractions = np.clip(1 - distances_to_end / (drift_length + 1e-9), 0, 1)
        for path_poses in _deform_path(poses, current_view.pose, fractions):
            hypotheses.append((score_path(path_poses), fractions, path_poses))
    best_score, fractions, best_poses = max(hypotheses, key=lambda hypothesis: hypothesis[0])

    rigid_correction = current_view.pose @ invert_pose(uncorrected_pose)
    if score_path(rigid_correction @ poses) > best_score:  # the map frame itself moved, as after a new initial pose
        return {keyframe: rigid_correction @ keyframe.view.pose for keyframe in keyframes}
    is_drifting = fractions > 0
    corrected_step = compute_pose_distance(poses[-2], current_view.pose)
    if not is_drifting[:-1].any() and corrected_step < compute_pose_distance(poses[-2], uncorrected_pose):
        return {}  # the odometry jumped while the robot did not move

    is_free = np.isin(np.arange(len(views)), np.arange(1, len(path) - 1))
    corrected_poses = list(best_poses[:-1])
    if is_free.any():
        odometry_weights = np.where(is_drifting[1:], 1, PRE_DRIFT_ODOMETRY_WEIGHT)
        corrected_poses = optimize_pose_graph(move_path(best_poses), pairs, is_free, odometry_weights)[: len(path) - 1]
    corrections = np.array([compute_pose_distance(old, new) for old, new in zip(poses, corrected_poses, strict=False)])
    thresholds = np.where(is_drifting[:-1], MIN_CORRECTION_M, MIN_PRE_DRIFT_CORRECTION_M)
    moved_indices = np.flatnonzero(np.cumsum(corrections > thresholds)).tolist()
    return {keyframes[start_index + index]: corrected_poses[index] for index in moved_indices}


def _deform_path(poses: Array, end_pose: Pose, fractions: Array) -> Iterator[Array]:
    """Yield two deformations of `poses` that end at `end_pose`, in which each pose gets its fraction of the correction.

    In the first, the heading error also deflected the positions. In the second, it did not.
    """
    total_rotation = make_pose(end_pose[:3, :3] @ poses[-1, :3, :3].T, (0, 0, 0))
    rotations = np.array(
        [
            interpolate_pose(np.eye(4), total_rotation, fraction)[:3, :3] if fraction else np.eye(3)
            for fraction in fractions
        ]
    )
    positions = poses[:, :3, 3]
    steps = np.diff(positions, axis=0, prepend=positions[:1])
    deflected_positions = positions[0] + np.cumsum(np.einsum("nij,nj->ni", rotations, steps), axis=0)
    for path_positions in (deflected_positions, positions):
        deformed_poses = poses.copy()
        deformed_poses[:, :3, :3] = rotations @ poses[:, :3, :3]
        deformed_poses[:, :3, 3] = path_positions + fractions[:, None] * (end_pose[:3, 3] - path_positions[-1])
        yield deformed_poses


def _select_view_pairs(
    path: Sequence[DepthView], current_view: DepthView, database: KeyframeDatabase
) -> tuple[list[DepthView], list[tuple[int, int]]]:
    """Return `path` followed by the other views that overlap it, and index pairs of covisible views of varied ages."""
    view_indices = {view: index for index, view in enumerate(path)}
    pairs = []
    for index, view in [*enumerate(path), (len(path) - 1, current_view)]:
        covisible = database.find_covisible_keyframes(view)
        most_covisible = sorted(covisible[: len(covisible) // 2 + 1], key=lambda keyframe: keyframe.id)
        references = [keyframe.view for keyframe in most_covisible[:: max(1, len(most_covisible) // 4)]]
        for reference in dict.fromkeys([path[max(index - 1, 0)], *references]):
            if reference is not path[index]:
                pairs.append((index, view_indices.setdefault(reference, len(view_indices))))
    return list(view_indices), pairs


def _score_consistency(first: DepthView, second: DepthView) -> float:
    """Return a soft count of the landmarks of `first` that lie on the surface that `second` measured."""
    visibility = second.check_landmark_visibility(first)
    residuals = (visibility.measured_depth - visibility.point_depth) / CONSISTENCY_SCALE_M
    return float(np.sum((visibility.measured_depth > 0) / (1 + residuals**2)))
