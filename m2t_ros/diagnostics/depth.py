"""Checks of the depth units, and of the consistency of depth with the poses from TF."""

from collections.abc import Iterator, Sequence

import numpy as np

from m2t_ros.diagnostics.check_result import CheckResult
from m2t_ros.mapping.frontend.input_monitor import InputMonitor
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.sensors.frame import Frame

MIN_VALID_FRACTION = 0.2  # of the pixels
MIN_MEDIAN_DEPTH_M = 0.15
UNITS_ADVICE = "16UC1 must be in millimetres, and 32FC1 in metres."


def check_depth(frames: Sequence[Frame], max_range_m: float, monitor: InputMonitor) -> Iterator[CheckResult]:
    """Yield the result for the depth values of `frames` and, if they have poses, the results of `monitor`."""
    if not frames:
        yield CheckResult("warn", "depth", "There is none. It will be estimated from colour, once the camera moves.")
        return
    result = _check_depth_values(frames, max_range_m)
    yield result
    if result.level != "FAIL" and frames[0].has_pose:
        yield from _check_view_consistency(monitor)


def _check_depth_values(frames: Sequence[Frame], max_range_m: float) -> CheckResult:
    depths = np.concatenate([DepthView.from_frame(frame, np.inf).depth.ravel() for frame in frames])
    valid_depths = depths[depths > 0]
    if not valid_depths.size:
        return CheckResult("FAIL", "depth", f"Every pixel is 0 or NaN. Is the sensor covered? {UNITS_ADVICE}")
    median_m = float(np.median(valid_depths))
    valid_fraction = valid_depths.size / depths.size
    summary = f"typically {median_m:.3g} m away, known for {valid_fraction:.0%} of the pixels"
    if not MIN_MEDIAN_DEPTH_M < median_m < max_range_m:
        message = f"It is {summary}, and is used up to max_range_m, {max_range_m:g} m. {UNITS_ADVICE}"
        return CheckResult("FAIL", "depth", message)
    if valid_fraction < MIN_VALID_FRACTION:
        message = f"It is {summary}. Is the projector on, and the scene within the sensor's range?"
        return CheckResult("warn", "depth", message)
    return CheckResult("ok", "depth", summary)


def _check_view_consistency(monitor: InputMonitor) -> Iterator[CheckResult]:
    if monitor.refusal_reason:
        yield CheckResult("FAIL", "agreement", monitor.refusal_reason)
    elif monitor.warnings:
        for warning in monitor.warnings:
            yield CheckResult("warn", "agreement", warning.message)
    elif monitor.median_error is None:
        message = "Not checked. Move the camera during the check, so that its depth can be compared with TF."
        yield CheckResult("warn", "agreement", message)
    else:
        summary = f"views of one surface differ by {monitor.median_error:.1%} of its distance"
        yield CheckResult("ok", "agreement", summary)
