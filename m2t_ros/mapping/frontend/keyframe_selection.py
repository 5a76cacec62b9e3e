"""Selects keyframes by motion, sharpness and new coverage, in ascending order of cost."""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from m2t_ros.config import KeyframeConfig
from m2t_ros.geometry.pose import Array, Pose, compute_pose_difference
from m2t_ros.mapping.keyframes.database import KEYFRAME_REFRESH_S, KEYFRAMES_PER_BIN, ViewpointBin, quantize_viewpoint
from m2t_ros.mapping.keyframes.depth_view import DepthView, count_depth_consistency
from m2t_ros.sensors.frame import Frame

SHARPNESS_WINDOW = 7
SHARPNESS_WIDTH_PX = 320
MAX_BLURRED_NOVELTY = 2.0  # beyond this multiple of the motion threshold, a blurred frame is accepted
MIN_CHANGED_FRACTION = 0.03  # of the landmarks that two views have in common


class _SelectedView(NamedTuple):
    stamp: float
    viewpoint_bin: ViewpointBin
    view: DepthView


class KeyframeSelector:
    """Decides first from a frame's pose and image, and then from its depth, whether it becomes a keyframe."""

    def __init__(self, config: KeyframeConfig) -> None:
        self._config = config
        self._last_accepted: tuple[float, Pose] | None = None
        self._sharpness_history: deque[float] = deque(maxlen=SHARPNESS_WINDOW)
        self._recent_views: list[_SelectedView] = []

    def accept_frame(self, frame: Frame, pose: Pose) -> bool:
        """Return whether `frame` is sharp and far enough, in pose or in time, from the last accepted frame."""
        novelty = self._compute_novelty(frame.stamp, pose)
        if novelty < 1:
            return False
        sharpness = compute_sharpness(frame.color)
        self._sharpness_history.append(sharpness)
        is_blurred = sharpness < self._config.min_sharpness_ratio * median(self._sharpness_history)
        if is_blurred and novelty < MAX_BLURRED_NOVELTY:
            return False
        self._last_accepted = frame.stamp, pose
        return True

    def is_novel_view(self, view: DepthView, stamp: float) -> bool:
        """Return whether the viewpoint bin of `view` has few recent keyframes, or their depth differs from it."""
        self._recent_views = [
            recent for recent in self._recent_views if abs(stamp - recent.stamp) <= KEYFRAME_REFRESH_S
        ]
        viewpoint_bin = quantize_viewpoint(view)
        same_bin = [recent.view for recent in self._recent_views if recent.viewpoint_bin == viewpoint_bin]
        if len(same_bin) < KEYFRAMES_PER_BIN:
            return True
        inlier_count, conflict_count = count_depth_consistency(same_bin[-KEYFRAMES_PER_BIN], view)
        return bool(conflict_count > MIN_CHANGED_FRACTION * (inlier_count + conflict_count))

    def record_keyframe(self, view: DepthView, stamp: float) -> None:
        """Record that `view` became a keyframe."""
        self._recent_views.append(_SelectedView(stamp, quantize_viewpoint(view), view))

    def _compute_novelty(self, stamp: float, pose: Pose) -> float:
        """Return the motion or the time since the last accepted frame, as a multiple of its threshold."""
        if self._last_accepted is None:
            return math.inf
        last_stamp, last_pose = self._last_accepted
        distance_m, angle = compute_pose_difference(last_pose, pose)
        motion = math.hypot(distance_m / self._config.min_motion_m, math.degrees(angle) / self._config.min_turn_deg)
        return max(motion, abs(stamp - last_stamp) / self._config.idle_period_s)


def compute_sharpness(color: Array) -> float:
    """Return the ratio of the Laplacian's norm at full and at half resolution, which depends little on the scene."""
    stride = max(1, color.shape[1] // SHARPNESS_WIDTH_PX)
    green = np.ascontiguousarray(color[::stride, ::stride, 1])
    fine_norm = cv2.norm(cv2.Laplacian(green, cv2.CV_16S))
    coarse_norm = cv2.norm(cv2.Laplacian(cv2.pyrDown(green), cv2.CV_16S))
    return fine_norm / (coarse_norm + 1)
