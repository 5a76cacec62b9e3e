"""Separates real corrections of the `map` to `odom` transform from the jitter of a localizer."""

import math

from m2t_ros.config import PoseFilterConfig
from m2t_ros.geometry.pose import Pose, compute_pose_difference, interpolate_pose, invert_pose
from m2t_ros.sensors.frame import Frame

IMMEDIATE_CORRECTION_RATIO = 4.0  # a deviation of this many times the jitter limit is accepted without settling


class PoseFilter:
    """A dead band: `map` to `odom` is held constant until the localizer's value deviates for long enough."""

    def __init__(self, config: PoseFilterConfig) -> None:
        self._config = config
        self._map_from_odom: Pose | None = None
        self._deviations: list[tuple[float, Pose]] = []  # the stamps and transforms of consecutive deviating frames

    def filter_pose(self, frame: Frame) -> tuple[Pose, Pose | None]:
        """Return the filtered pose of `frame`, and its uncorrected pose if a correction takes effect, else None."""
        if frame.odom_pose is None or frame.tf_conflict:  # a contested transform is not a correction
            return frame.pose, None
        reported_map_from_odom = frame.pose @ invert_pose(frame.odom_pose)
        if self._map_from_odom is None:
            self._map_from_odom = reported_map_from_odom
        uncorrected_pose = self._map_from_odom @ frame.odom_pose
        distance_m, angle = compute_pose_difference(uncorrected_pose, frame.pose)
        deviation = max(distance_m / self._config.max_jitter_m, math.degrees(angle) / self._config.max_jitter_deg)
        if deviation <= 1:
            self._deviations.clear()
            return uncorrected_pose, None

        self._deviations.append((frame.stamp, reported_map_from_odom))
        pose = frame.pose
        if deviation < IMMEDIATE_CORRECTION_RATIO:
            if abs(frame.stamp - self._deviations[0][0]) < self._config.settle_time_s:
                return uncorrected_pose, None
            for count, (_, map_from_odom) in enumerate(self._deviations[:-1], start=2):  # a running mean
                pose = interpolate_pose(pose, map_from_odom @ frame.odom_pose, 1 / count)
        self._map_from_odom = pose @ invert_pose(frame.odom_pose)
        self._deviations.clear()
        return pose, uncorrected_pose
