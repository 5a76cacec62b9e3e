"""The pipeline stage that adds depth to posed color frames."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import cv2

from m2t_ros.config import Config
from m2t_ros.geometry.pose import Array, Pose, compute_pose_difference
from m2t_ros.perception.depth.completion import complete_depth
from m2t_ros.perception.depth.network import DepthNetwork
from m2t_ros.perception.depth.network_loader import load_depth_network
from m2t_ros.perception.depth.stereo import MultiViewStereo
from m2t_ros.perception.depth.stereo_frame import StereoFrame
from m2t_ros.perception.frame_estimator import FrameEstimator
from m2t_ros.sensors.frame import Frame

# A frame is buffered for this distance or time, because later views improve its depth.
LOOKAHEAD_M = 0.8
LOOKAHEAD_S = 3.0
# The minimum motion between stored source views.
VIEW_SPACING_M = 0.04
VIEW_SPACING_DEG = 5.0
NO_PARALLAX = "Depth from colour needs camera translation: a stationary or only rotating camera has no parallax."


def create_depth_estimator(config: Config) -> FrameEstimator:
    """Return a DepthEstimator with the network of config.models.depth. Raises ModelError as load_depth_network does."""
    return DepthEstimator(load_depth_network(config.models))


class DepthEstimator(FrameEstimator):
    """Depth is computed lazily, when Frame.depth is first read, from the source views that are stored at that time."""

    def __init__(self, network: DepthNetwork | None = None) -> None:
        self.name = f"stereo and {network.name}" if network else "stereo"
        self._network = network
        self._stereo = MultiViewStereo()
        self._buffered_frames: deque[Frame] = deque()
        self._last_view_pose: Pose | None = None

    def process_frame(self, frame: Frame) -> Iterator[Frame]:
        if self._is_new_viewpoint(frame.pose):
            self._stereo.add_view(StereoFrame.from_frame(frame))
            self._last_view_pose = frame.pose
        self._buffered_frames.append(frame)
        while _has_enough_lookahead(self._buffered_frames[0], frame):
            yield self._pop_frame()

    def flush_frames(self) -> Iterator[Frame]:
        while self._buffered_frames:
            yield self._pop_frame()

    def _is_new_viewpoint(self, pose: Pose) -> bool:
        if self._last_view_pose is None:
            return True
        distance_m, angle_rad = compute_pose_difference(self._last_view_pose, pose)
        return distance_m >= VIEW_SPACING_M or math.degrees(angle_rad) >= VIEW_SPACING_DEG

    def _pop_frame(self) -> Frame:
        frame = self._buffered_frames.popleft()
        read_depth = partial(self._estimate_depth, frame)
        return replace(frame, read_color=lambda: frame.color, read_depth=read_depth, is_depth_estimated=True)

    def _estimate_depth(self, frame: Frame) -> Array:
        depth = self._stereo.estimate_depth(StereoFrame.from_frame(frame))
        self.blocked_reason = "" if depth.any() else NO_PARALLAX
        if self._network and depth.any():
            depth = complete_depth(depth, self._network.predict_depth(frame.color, frame.camera).depth)
        return cv2.resize(depth, (frame.camera.width, frame.camera.height), interpolation=cv2.INTER_NEAREST_EXACT)


def _has_enough_lookahead(frame: Frame, newest_frame: Frame) -> bool:
    if abs(newest_frame.stamp - frame.stamp) >= LOOKAHEAD_S:
        return True
    return compute_pose_difference(frame.pose, newest_frame.pose)[0] >= LOOKAHEAD_M
