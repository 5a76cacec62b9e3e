"""Estimates the offset between the clock of the image stamps and the clock of TF, as a linear function of time.

An offset is observable only where the camera's velocity changes. Each pair of consecutive views gives a curve of depth
error over candidate offsets, and the line through these curves with the least total error is the estimate.
"""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from m2t_ros.geometry.pose import Array, Pose
from m2t_ros.mapping.frontend.view_comparison import compute_depth_errors
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.sensors.frame import MAX_TIME_OFFSET_S

OFFSETS_S = np.linspace(-MAX_TIME_OFFSET_S, MAX_TIME_OFFSET_S, 41)  # at which the curves are sampled
CANDIDATE_OFFSETS_S = np.linspace(-MAX_TIME_OFFSET_S, MAX_TIME_OFFSET_S, 161)
CANDIDATE_DRIFT_RATES = np.linspace(-0.03, 0.03, 31)  # seconds per second
WINDOW_PAIR_COUNT = 100
MAX_ERROR = 0.1  # larger errors are truncated
MIN_SIGNIFICANT_ERROR = 0.015
MIN_ERROR_RATIO = 2.0  # by which the estimate must reduce a pair's error for the pair to support it
MIN_SUPPORT_COUNT = 4
MIN_SUPPORT_RATIO = 4  # to the pairs that the estimate makes worse
OFFSET_PENALTY = 0.01  # error per second of offset; selects the smallest of equally good offsets


@dataclass(frozen=True, eq=False)
class TimedView:
    """A view with the odometry around its stamp."""

    stamp: float
    view: DepthView
    lookup_pose: Callable[[float], Pose]  # as Frame.lookup_shifted_pose

    @cached_property
    def shifted_poses(self) -> Array:
        return np.array([self.lookup_pose(offset_s) for offset_s in OFFSETS_S.tolist()])


@dataclass(frozen=True, eq=False)
class _ViewPair:
    first: TimedView
    second: TimedView

    @cached_property
    def errors(self) -> Array:
        """The depth error at each of OFFSETS_S."""
        relative_poses = np.linalg.inv(self.second.shifted_poses) @ self.first.shifted_poses
        return np.asarray(np.fmin(compute_depth_errors(self.first.view, self.second.view, relative_poses), MAX_ERROR))

    def interpolate_error(self, offsets_s: Array | float) -> Array:
        return np.asarray(np.interp(offsets_s, OFFSETS_S, self.errors))


class TimeOffsetEstimator:
    """The offset is 0 until the views give clear evidence for another value."""

    def __init__(self, known_offsets: Mapping[float, float] | None = None) -> None:
        """`known_offsets` are the `offsets_by_stamp` of an earlier pass over the stream. They replace estimation."""
        self.is_active = bool(known_offsets)
        self.offsets_by_stamp: dict[float, float] = {}  # the latest estimate for each past view; empty until active
        self.peak_offset_s = max(map(abs, (known_offsets or {}).values()), default=0.0)
        self._known_offsets = np.transpose(sorted(known_offsets.items())) if known_offsets else None
        self._pairs: deque[_ViewPair] = deque(maxlen=WINDOW_PAIR_COUNT)
        self._previous_view: TimedView | None = None
        self._bad_pair_count = 0  # since the last fit
        self._reference_stamp = 0.0
        self._offset_s = 0.0  # at the reference stamp
        self._drift_rate = 0.0

    def get_offset(self, stamp: float) -> float:
        """Return the seconds to add to the image stamp `stamp` to get the time of the exposure in TF's clock."""
        if self._known_offsets is not None:
            return float(np.interp(stamp, self._known_offsets[0], self._known_offsets[1]))
        offset_s = self._offset_s + self._drift_rate * (stamp - self._reference_stamp)
        return float(np.clip(offset_s, -MAX_TIME_OFFSET_S, MAX_TIME_OFFSET_S))

    def add_view(self, view: TimedView, error: float) -> None:
        """Add the next view. `error` is its depth error against the previous one, under the current estimate."""
        if self._known_offsets is not None:
            return
        if self.is_active:
            self.offsets_by_stamp[view.stamp] = self.get_offset(view.stamp)
        if self._previous_view and not np.isnan(error):
            self._pairs.append(_ViewPair(self._previous_view, view))
        self._previous_view = view
        if error > MIN_SIGNIFICANT_ERROR:
            self._bad_pair_count += 1
        if self._pairs and self._bad_pair_count >= (1 if self.is_active else MIN_SUPPORT_COUNT // 2):
            self._bad_pair_count = 0
            self._fit_line(view.stamp)

    def _fit_line(self, stamp: float) -> None:
        ages_s = [stamp - pair.second.stamp for pair in self._pairs]
        costs = np.zeros((len(CANDIDATE_DRIFT_RATES), len(CANDIDATE_OFFSETS_S)))
        for pair, age_s in zip(self._pairs, ages_s, strict=True):
            offsets_s = CANDIDATE_OFFSETS_S - CANDIDATE_DRIFT_RATES[:, None] * age_s
            costs += pair.interpolate_error(offsets_s) + OFFSET_PENALTY * np.abs(offsets_s) / len(self._pairs)
        rate_index, offset_index = np.unravel_index(costs.argmin(), costs.shape)
        drift_rate = float(CANDIDATE_DRIFT_RATES[rate_index])
        offset_s = float(CANDIDATE_OFFSETS_S[offset_index])
        if self.is_active or self._has_support([offset_s - drift_rate * age_s for age_s in ages_s]):
            if not self.is_active and len(self._pairs) == WINDOW_PAIR_COUNT:  # older views showed no offset
                self.offsets_by_stamp[self._pairs[0].first.stamp] = 0.0
            self.is_active = True
            self._reference_stamp = stamp
            self._offset_s = offset_s
            self._drift_rate = drift_rate
            self.peak_offset_s = max(self.peak_offset_s, abs(offset_s))
            for pair in self._pairs:
                self.offsets_by_stamp[pair.second.stamp] = self.get_offset(pair.second.stamp)

    def _has_support(self, offsets_s: list[float]) -> bool:
        """Return whether `offsets_s`, one for each pair, explain the views clearly better than no offset."""
        before = np.array([pair.interpolate_error(0.0) for pair in self._pairs])
        after = np.array([pair.interpolate_error(offset) for pair, offset in zip(self._pairs, offsets_s, strict=True)])
        better_count = np.count_nonzero(before > np.maximum(MIN_SIGNIFICANT_ERROR, MIN_ERROR_RATIO * after))
        worse_count = np.count_nonzero(after > np.maximum(MIN_SIGNIFICANT_ERROR, MIN_ERROR_RATIO * before))
        bad_count = np.count_nonzero(before > MIN_SIGNIFICANT_ERROR)
        required_count = max(MIN_SUPPORT_COUNT, MIN_SUPPORT_RATIO * int(worse_count), int(bad_count) / 3)
        return int(better_count) >= required_count
