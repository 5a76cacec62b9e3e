"""Checks continuously that depth, calibration, stamps and poses are consistent with each other.

The monitor repairs what has a single explanation, rejects views that would damage the map, and names the likely cause.
"""

import logging
import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from m2t_ros.cogmap.model import MapWarning
from m2t_ros.geometry.pose import Array, compute_pose_difference, invert_pose
from m2t_ros.mapping.frontend.calibration_check import CalibrationCheck
from m2t_ros.mapping.frontend.height_drift import HeightDriftCorrector
from m2t_ros.mapping.frontend.robot_mask import RobotMask
from m2t_ros.mapping.frontend.time_offset import TimedView, TimeOffsetEstimator
from m2t_ros.mapping.frontend.view_comparison import compute_depth_error
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.sensors.frame import Frame

logger = logging.getLogger(__name__)

MIN_PAIR_MOTION_M = 0.15
MIN_PAIR_TURN_RAD = 0.15
REFERENCE_VIEW_COUNT = 4
MAX_VIEW_ERROR = 0.08  # relative depth error above which a view is an outlier
MAX_MEDIAN_ERROR = 0.03  # of the pairs in the window
WINDOW_SIZE = 30
MIN_PAIR_COUNT = 12
MAX_OUTLIER_COUNT = 6  # in the window
MAX_REJECTED_FRACTION = 0.5  # of all views; beyond it a recording is refused


@dataclass(frozen=True, eq=False)
class CheckedView:
    """A view that may be fused."""

    view: DepthView  # without the depth of the robot's pixels
    robot_mask: Array


class InputMonitor:
    """Pass each frame to `correct_frame`, and the views of the selected frames to `check_view`.

    Attributes:
        blocked_reason: Why all views are being rejected; empty if they are not.
    """

    def __init__(
        self,
        warnings: Iterable[MapWarning] = (),
        *,
        known_time_offsets: Mapping[float, float] | None = None,
        log_warnings: bool = True,
    ) -> None:
        """`warnings` are those of a map that is continued. `known_time_offsets` come from an earlier pass."""
        self._log_warnings = log_warnings
        self.blocked_reason = ""
        self._warnings = {warning.code: warning for warning in warnings}
        self._robot_mask = RobotMask()
        self._calibration_check = CalibrationCheck()
        self._time_offset = TimeOffsetEstimator(known_time_offsets)
        self._height_drift = HeightDriftCorrector()
        self._reference_views: deque[DepthView] = deque(maxlen=REFERENCE_VIEW_COUNT)  # the latest accepted views
        self._previous_view: DepthView | None = None
        self._pair_start_view: DepthView | None = None
        self._pair_errors: deque[float] = deque(maxlen=WINDOW_SIZE)
        self._outlier_flags: deque[bool] = deque(maxlen=WINDOW_SIZE)
        self._view_count = 0
        self._rejected_count = 0

    @property
    def warnings(self) -> tuple[MapWarning, ...]:
        """One warning for each kind of fault that has occurred."""
        return tuple(self._warnings.values())

    @property
    def refusal_reason(self) -> str:
        """Why the views so far cannot give a trustworthy map; empty if they can."""
        if self._calibration_check.fault:
            return self._calibration_check.fault.message
        if self._warnings and self._rejected_count > MAX_REJECTED_FRACTION * self._view_count:
            causes = " ".join(warning.message for warning in self.warnings)
            return f"{self._rejected_count} of {self._view_count} views were rejected. {causes}"
        return ""

    @property
    def median_error(self) -> float | None:
        """The median relative depth error between recent views; None until the camera has moved."""
        return float(np.median(self._pair_errors)) if self._pair_errors else None

    @property
    def time_offsets(self) -> Mapping[float, float]:
        """The estimated time offset in seconds, by image stamp; empty if there is none."""
        return self._time_offset.offsets_by_stamp

    def report_dropped_images(self, drop_summary: str) -> None:
        """Record a warning, unless `drop_summary` is empty."""
        if drop_summary:
            self.add_warning(MapWarning("dropped_images", drop_summary))

    def add_warning(self, warning: MapWarning) -> None:
        """Record `warning`, replacing an earlier one with its code. Only the first of each code is logged."""
        if self._log_warnings and warning.code not in self._warnings:
            logger.warning("%s", warning.message)
        self._warnings[warning.code] = warning

    def correct_frame(self, frame: Frame) -> Frame:
        """Return `frame` with its poses corrected for the estimated time offset and vertical drift."""
        if self._time_offset.is_active and frame.lookup_shifted_pose:
            offset_s = self._time_offset.get_offset(frame.stamp)
            motion = invert_pose(frame.lookup_shifted_pose(0.0)) @ frame.lookup_shifted_pose(offset_s)
            odom_pose = None if frame.odom_pose is None else frame.odom_pose @ motion
            frame = replace(frame, pose=frame.pose @ motion, odom_pose=odom_pose)
        return self._height_drift.correct_frame(frame)

    def reset_references(self) -> None:
        """Forget the recent views, whose poses a pose correction has made obsolete."""
        self._reference_views.clear()
        self._previous_view = None
        self._pair_start_view = None
        self._height_drift.reset_reference()

    def check_view(self, frame: Frame, view: DepthView) -> CheckedView | None:
        """Return `view`, the view of the corrected `frame`, without the robot, or None if it must not be fused."""
        self._view_count += 1
        robot_mask = np.zeros(view.depth.shape, bool)
        is_outlier = False
        if not view.is_estimated:  # estimated depth is computed from the poses, so it cannot verify them
            robot_mask = self._robot_mask.update_mask(view)
            if robot_mask.any():
                view = DepthView(view.camera, view.pose, np.where(robot_mask, np.float32(0), view.depth))
            is_outlier = self._is_outlier(view)
            self._previous_view = view
            self._outlier_flags.append(is_outlier)
            self._update_pair_statistics(frame, view)

        fault = MapWarning("contested_tf", frame.tf_conflict) if frame.tf_conflict else self._calibration_check.fault
        self.blocked_reason = fault.message if fault else ""
        for warning in [fault] if fault else self._diagnose_stream():
            self.add_warning(warning)
        if fault or is_outlier:
            self._rejected_count += 1
            return None
        if not view.is_estimated:
            self._reference_views.append(view)
            self._height_drift.add_view(view)
        return CheckedView(view, robot_mask)

    def _is_outlier(self, view: DepthView) -> bool:
        """Return whether `view` contradicts every recent view that it overlaps.

        The previous view counts even if it was rejected, so that a lasting change of the scene is accepted.
        """
        references = dict.fromkeys(filter(None, [self._previous_view, *reversed(self._reference_views)]))
        has_overlap = False
        for reference in references:
            error = compute_depth_error(reference, view)
            if error <= MAX_VIEW_ERROR:
                return False
            has_overlap |= reference in self._reference_views and not math.isnan(error)
        return has_overlap

    def _update_pair_statistics(self, frame: Frame, view: DepthView) -> None:
        """Compare `view` with the last view at a clearly different pose."""
        start_view = self._pair_start_view
        error = math.nan
        if start_view:
            distance_m, angle_rad = compute_pose_difference(start_view.pose, view.pose)
            if distance_m < MIN_PAIR_MOTION_M and angle_rad < MIN_PAIR_TURN_RAD:
                return
            error = compute_depth_error(start_view, view)
            if not math.isnan(error):
                self._pair_errors.append(error)
                self._calibration_check.add_pair(start_view, view, error)
        self._pair_start_view = view
        if frame.lookup_shifted_pose:
            self._time_offset.add_view(TimedView(frame.stamp, view, frame.lookup_shifted_pose), error)

    def _diagnose_stream(self) -> Iterable[MapWarning]:
        if self._time_offset.is_active:
            yield MapWarning(
                "time_offset",
                f"The image stamps are offset from the clock of TF by up to {self._time_offset.peak_offset_s:.2f} s. "
                "Poses are corrected by an estimate of the offset. Synchronise the camera's clock with the robot's.",
            )
        if self._height_drift.is_active:
            yield MapWarning(
                "height_drift",
                f"The poses drift vertically, by {-self._height_drift.offset_m:+.2f} m at the latest estimate, or the "
                "floor slopes. The floor was held at a constant height. Constrain the odometry to the plane.",
            )
        median_error = self.median_error or 0.0
        outlier_count = sum(self._outlier_flags)
        if outlier_count > MAX_OUTLIER_COUNT:
            yield MapWarning(
                "inconsistent_views",
                f"{outlier_count} of {len(self._outlier_flags)} consecutive depth images contradicted their neighbours "
                "and were rejected. Check that only aligned depth is published on the depth topic, and that no "
                "pose jumps. Check the camera's position and orientation in TF, the calibration and the stamps.",
            )
        elif len(self._pair_errors) >= MIN_PAIR_COUNT and median_error > MAX_MEDIAN_ERROR:
            yield MapWarning(
                "inconsistent_views",
                f"Views of one surface differ by {median_error:.1%} of its distance. Check the camera's position and "
                "orientation in TF, the calibration, the depth unit, the stamps and the localisation.",
            )
