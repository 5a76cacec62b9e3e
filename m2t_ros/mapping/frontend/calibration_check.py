"""Detects a wrong depth unit or wrongly scaled intrinsics, by testing whether a rescaling makes views agree."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from m2t_ros.cogmap.model import MapWarning
from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.frontend.view_comparison import compute_depth_error
from m2t_ros.mapping.keyframes.depth_view import DepthView

WINDOW_PAIR_COUNT = 60
MIN_WIN_COUNT = 5
MIN_WIN_RATIO = 3  # to the pairs that a hypothesis makes worse
MIN_SIGNIFICANT_ERROR = 0.025
MIN_ERROR_RATIO = 2.5  # between the worse and the better of two explanations


@dataclass(frozen=True)
class _Rescaling:
    """The factors that would correct the input."""

    depth_factor: float = 1.0
    intrinsics_factor: float = 1.0

    def apply_to_view(self, view: DepthView) -> DepthView:
        camera = view.camera
        factor = self.intrinsics_factor
        camera = replace(
            camera, fx=camera.fx * factor, fy=camera.fy * factor, cx=camera.cx * factor, cy=camera.cy * factor
        )
        return DepthView(camera, view.pose, view.depth * np.float32(self.depth_factor))

    def to_warning(self) -> MapWarning:
        if self.depth_factor != 1:
            return MapWarning(
                "depth_unit",
                f"Views agree with the poses only if depth is multiplied by about {self.depth_factor:g}. Check the "
                "driver's depth unit (16UC1 must be in millimetres, and 32FC1 in metres) and the odometry's scale.",
            )
        return MapWarning(
            "calibration",
            f"Views agree with the poses only if fx, fy, cx and cy are multiplied by about {self.intrinsics_factor:g}. "
            "The calibration in camera_info is for another resolution; publish that of the resolution in use.",
        )


RESCALINGS = (
    *(_Rescaling(depth_factor=factor) for factor in (0.1, 0.25, 0.5, 2, 4, 10)),
    *(_Rescaling(intrinsics_factor=factor) for factor in (1 / 3, 0.5, 2 / 3, 1.5, 2, 3)),
)


class CalibrationCheck:
    """Each pair of views votes for the rescalings that explain it much better than the input, and against the worse."""

    def __init__(self) -> None:
        self.fault: MapWarning | None = None
        self._votes: deque[Array] = deque(maxlen=WINDOW_PAIR_COUNT)

    def add_pair(self, first: DepthView, second: DepthView, error: float) -> None:
        """Update `fault` with two overlapping views, whose `compute_depth_error` is `error`."""
        errors = np.array(
            [compute_depth_error(each.apply_to_view(first), each.apply_to_view(second)) for each in RESCALINGS]
        )
        is_better = error > np.maximum(MIN_SIGNIFICANT_ERROR, MIN_ERROR_RATIO * errors)
        is_worse = errors > max(MIN_SIGNIFICANT_ERROR, MIN_ERROR_RATIO * error)
        if not (is_better.any() or is_worse.any()):
            return
        self._votes.append(np.array([is_better, is_worse]))
        win_counts, loss_counts = np.sum(self._votes, axis=0)
        win_counts[win_counts < MIN_WIN_RATIO * loss_counts] = 0
        self.fault = RESCALINGS[win_counts.argmax()].to_warning() if win_counts.max() >= MIN_WIN_COUNT else None
