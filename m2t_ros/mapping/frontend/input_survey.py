"""Runs the input monitor on a stream without mapping it, and therefore without any network."""

from contextlib import suppress

from m2t_ros.config import Config
from m2t_ros.errors import InputError
from m2t_ros.mapping.frontend.gravity_alignment import rotate_frame_upright
from m2t_ros.mapping.frontend.input_monitor import InputMonitor
from m2t_ros.mapping.frontend.keyframe_selection import KeyframeSelector
from m2t_ros.mapping.frontend.pose_filter import PoseFilter
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.sensors.bag import Recording
from m2t_ros.sensors.frame import Frame


class InputSurvey:
    """Passes to `monitor` the views that the mapper would pass to its own. Nothing is logged."""

    def __init__(self, config: Config) -> None:
        self.monitor = InputMonitor(log_warnings=False)
        self._max_range_m = config.max_range_m
        self._pose_filter = PoseFilter(config.pose_filter)
        self._selector = KeyframeSelector(config.keyframes)

    def add_frame(self, frame: Frame) -> None:
        """Check `frame`. It is ignored if it has no pose, no depth or an image that cannot be decoded."""
        if not (frame.has_pose and frame.has_depth):
            return
        frame = self.monitor.correct_frame(rotate_frame_upright(frame))
        pose, uncorrected_pose = self._pose_filter.filter_pose(frame)
        if uncorrected_pose is not None:
            self.monitor.reset_references()
        with suppress(InputError):
            if self._selector.accept_frame(frame, pose):
                self.monitor.check_view(frame, DepthView.from_frame(frame, self._max_range_m).replace_pose(pose))


def survey_recording(recording: Recording, config: Config) -> InputMonitor:
    """Check all of `recording`, and return a monitor for mapping it that knows its time offset from the start.

    Raises InputError if the recording cannot give a trustworthy map.
    """
    survey = InputSurvey(config)
    with suppress(InputError):  # mapping reaches the same read error, and keeps what precedes it
        for frame in recording:
            survey.add_frame(frame)
    if survey.monitor.refusal_reason:
        raise InputError(f"The recording cannot give a correct map. {survey.monitor.refusal_reason}")
    monitor = InputMonitor(known_time_offsets=survey.monitor.time_offsets)
    monitor.report_dropped_images(recording.drop_summary)
    return monitor
