"""Checks of a recorded input."""

from collections.abc import Iterator
from pathlib import Path

from m2t_ros.config import Config
from m2t_ros.diagnostics.check_result import CheckResult
from m2t_ros.diagnostics.stream import check_frames, check_messages
from m2t_ros.diagnostics.stream_sample import StreamSample
from m2t_ros.errors import InputError
from m2t_ros.sensors.bag import Recording
from m2t_ros.sensors.inputs import open_input


def check_recording(path: Path, config: Config, duration_s: float, sample: StreamSample) -> Iterator[CheckResult]:
    """Add the first `duration_s` of the input at `path` to `sample`, and yield the results of checking it."""
    try:
        frames, _ = open_input(path, config)
        for frame in frames:
            sample.add_frame(frame)
            if frame.stamp - sample.stamps[0] >= duration_s:
                break
    except InputError as error:
        yield CheckResult("FAIL", "input", str(error))
        return
    if isinstance(frames, Recording) and frames.synchronizer:
        yield from check_messages(frames.synchronizer, sample)
    if sample.frames:
        yield from check_frames(sample, config)
    else:
        yield CheckResult("FAIL", "input", f"{path} contains no frames.")
