"""The base class of the pose estimators."""

import logging
from typing import NamedTuple

from m2t_ros.perception.frame_estimator import FrameEstimator

TRACKING_LOST = "Tracking is lost. Return to an area that is already mapped, and move the camera more slowly."

log = logging.getLogger(__name__)


class ScaleProvenance(NamedTuple):
    source: str  # stored in the map as sources.scale
    uncertainty: float  # relative standard deviation of any length


class PoseEstimator(FrameEstimator):
    """Estimates poses in one frame with z up, and drops the frames that it cannot localize."""

    scale = ScaleProvenance("input", 0.0)
    provides_depth = False
    _previous_stamp: float | None = None
    _total_duration_s = 0.0
    _tracked_duration_s = 0.0

    @property
    def coverage(self) -> float:
        """The fraction of the input's duration in which the camera was tracked."""
        return self._tracked_duration_s / self._total_duration_s if self._total_duration_s else 1.0

    def _record_coverage(self, stamp: float, *, is_tracked: bool) -> None:
        """Add the time since the previous call to the input's duration, and to the tracked one if is_tracked."""
        elapsed_s = 0.0 if self._previous_stamp is None else max(0.0, stamp - self._previous_stamp)
        self._previous_stamp = stamp
        self._total_duration_s += elapsed_s
        if is_tracked:
            self._tracked_duration_s += elapsed_s

    def _update_tracking_state(self, stamp: float, *, is_tracked: bool) -> None:
        was_lost = self.blocked_reason == TRACKING_LOST
        if is_tracked and was_lost:
            log.warning("Tracking was recovered at %.1f s", stamp)
        elif not is_tracked and not was_lost:
            log.warning("Tracking was lost at %.1f s. Mapping is paused until the camera is relocalized.", stamp)
        self.blocked_reason = "" if is_tracked else TRACKING_LOST
