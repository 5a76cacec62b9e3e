"""Keyframe-based RGB-D odometry. Frames are registered against stored views, so a revisit adds no drift."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from m2t_ros.geometry.pose import Pose, compute_pose_difference
from m2t_ros.perception.odometry.estimator import PoseEstimator
from m2t_ros.perception.odometry.features import MotionSubsampler
from m2t_ros.perception.odometry.gravity import estimate_gravity_alignment
from m2t_ros.perception.odometry.registration import PosedScan, RgbdScan, register_scan
from m2t_ros.sensors.frame import Frame

MIN_IMAGE_MOTION = 0.02  # between tracked frames, as a fraction of the longer image side
MAX_TRACKING_PERIOD_S = 1.0
VIEW_SPACING_M = 0.25
VIEW_SPACING_DEG = 12.0
REFERENCE_VIEW_COUNT = 3
MIN_INITIAL_SAMPLES = 200
# Frames are buffered until either limit is reached, and then the gravity direction is estimated.
GRAVITY_VIEW_COUNT = 8
GRAVITY_DELAY_S = 5.0
INSUFFICIENT_DEPTH = "The depth image has too few valid pixels to initialize tracking."


class DepthOdometry(PoseEstimator):
    name = "depth odometry"

    def __init__(self) -> None:
        self._subsampler = MotionSubsampler(MIN_IMAGE_MOTION)
        self._views: list[PosedScan] = []
        self._last_pose: Pose | None = None  # None while tracking is lost
        self._last_stamp = -math.inf
        self._buffered_frames: list[Frame] = []
        self._gravity_alignment: Pose | None = None

    def process_frame(self, frame: Frame) -> Iterable[Frame]:
        has_moved = self._subsampler.accept_image(frame.color, frame.stamp)
        if not has_moved and abs(frame.stamp - self._last_stamp) < MAX_TRACKING_PERIOD_S:
            return ()
        scan = RgbdScan.from_frame(frame)
        self._last_stamp = frame.stamp
        if not self._views and len(scan.sample_surface()[0]) < MIN_INITIAL_SAMPLES:
            self.blocked_reason = INSUFFICIENT_DEPTH
            self._record_coverage(frame.stamp, is_tracked=False)
            return ()
        pose = self._track_scan(scan)
        self._last_pose = pose
        self._update_tracking_state(frame.stamp, is_tracked=pose is not None)
        self._record_coverage(frame.stamp, is_tracked=pose is not None)
        if pose is None:
            return ()
        if all(_compute_view_distance(pose, view.pose) > 1 for view in self._views):
            self._views.append(PosedScan(scan, pose))
        self._buffered_frames.append(replace(frame, pose=pose))
        return () if self._is_waiting_for_gravity(frame.stamp) else self.flush_frames()

    def flush_frames(self) -> Iterable[Frame]:
        if not self._buffered_frames:
            return ()
        if self._gravity_alignment is None:
            poses = [view.pose for view in self._views]
            normals = [view.scan.sample_surface()[1] for view in self._views]
            self._gravity_alignment = estimate_gravity_alignment(poses, normals, are_surface_normals=True)
        frames = [replace(frame, pose=self._gravity_alignment @ frame.pose) for frame in self._buffered_frames]
        self._buffered_frames = []
        return frames

    def _is_waiting_for_gravity(self, stamp: float) -> bool:
        return (
            self._gravity_alignment is None
            and len(self._views) < GRAVITY_VIEW_COUNT
            and abs(stamp - self._buffered_frames[0].stamp) < GRAVITY_DELAY_S
        )

    def _track_scan(self, scan: RgbdScan) -> Pose | None:
        if not self._views:
            return np.eye(4)
        if self._last_pose is not None:
            pose = register_scan(scan, self._find_nearest_views(self._last_pose), self._last_pose)
            if pose is not None:
                return pose
        return self._relocalize_scan(scan)

    def _relocalize_scan(self, scan: RgbdScan) -> Pose | None:
        stored_features = [view.scan.features for view in self._views]
        for index in scan.features.find_similar_images(stored_features, REFERENCE_VIEW_COUNT):
            pose = register_scan(scan, [self._views[index]], None)
            if pose is not None:
                return register_scan(scan, self._find_nearest_views(pose), pose)
        return None

    def _find_nearest_views(self, pose: Pose) -> list[PosedScan]:
        return sorted(self._views, key=lambda view: _compute_view_distance(pose, view.pose))[:REFERENCE_VIEW_COUNT]


def _compute_view_distance(first: Pose, second: Pose) -> float:
    """Return the distance between two poses in units of the view spacing."""
    distance_m, angle_rad = compute_pose_difference(first, second)
    return math.hypot(distance_m / VIEW_SPACING_M, math.degrees(angle_rad) / VIEW_SPACING_DEG)
