"""Checks of the camera messages, and of the frames that are synchronised from them."""

import math
from collections.abc import Iterator

import numpy as np

from m2t_ros.config import Config
from m2t_ros.diagnostics.check_result import CheckResult
from m2t_ros.diagnostics.depth import check_depth
from m2t_ros.diagnostics.stream_sample import StreamSample
from m2t_ros.errors import InputError
from m2t_ros.sensors.frame import Frame
from m2t_ros.sensors.synchronizer import MESSAGE_LOSS_ADVICE, Synchronizer

MIN_RATE_HZ = 2.0
MIN_RECEIVED_FRACTION = 0.7  # of the expected messages
MIN_MESSAGE_COUNT = 10  # to estimate that fraction
MIN_BRIGHTNESS = 16  # of 255, at the 99th percentile
MIN_FIELD_OF_VIEW_DEG = 20
MAX_FIELD_OF_VIEW_DEG = 150


def check_messages(synchronizer: Synchronizer, sample: StreamSample) -> Iterator[CheckResult]:
    """Yield the results for the topics, message loss, dropped images and the TF chain."""
    topics = synchronizer.topics
    message_counts = synchronizer.message_counts
    yield CheckResult("ok", "topics", str(topics))

    info_count = message_counts[topics.color_info]
    for topic in filter(None, (topics.color, topics.depth)):
        if info_count >= MIN_MESSAGE_COUNT and message_counts[topic] < MIN_RECEIVED_FRACTION * info_count:
            summary = f"{topic} delivered {message_counts[topic]} images for {info_count} camera_info messages."
            yield CheckResult("warn", "loss", f"{summary} Is it throttled? If not: {MESSAGE_LOSS_ADVICE}")
    if not sample.frames:
        return

    image_count = message_counts[topics.color]
    if synchronizer.drop_reason and len(sample.stamps) < MIN_RECEIVED_FRACTION * image_count:
        summary = f"Only {len(sample.stamps)} of {image_count} images produced a frame."
        yield CheckResult("warn", "frames", f"{summary} {synchronizer.drop_reason}")
    if synchronizer.map_frame:
        frame_ids = synchronizer.tf.get_path_to_root(synchronizer.camera_frame)
        yield CheckResult("ok", "TF", " -> ".join(reversed(frame_ids)))


def check_frames(sample: StreamSample, config: Config) -> Iterator[CheckResult]:
    """Yield the results for the frame rate, colour, depth and poses. `sample` must hold at least one frame."""
    yield _check_rate(sample.stamps)
    try:
        yield _check_intrinsics(sample.frames[-1])
        if all(map(_is_dark, sample.frames)):
            message = "The images are nearly black. Check the light, the exposure and the lens cap."
            yield CheckResult("warn", "colour", message)
        depth_frames = [frame for frame in sample.frames if frame.has_depth]
        yield from check_depth(depth_frames, config.max_range_m, sample.survey.monitor)
    except InputError as error:  # images are decoded lazily, by these checks
        yield CheckResult("FAIL", "images", str(error))
    if not sample.frames[-1].has_pose:
        message = "There are no poses. They will be estimated, in a frame that Nav2 does not know."
        yield CheckResult("warn", "TF", message)


def _check_rate(stamps: list[float]) -> CheckResult:
    intervals_s = np.diff(stamps)
    intervals_s = intervals_s[intervals_s > 0]  # stamps jump back when a bag loops
    rate_hz = 1 / intervals_s.mean() if intervals_s.size else 0.0
    summary = f"{rate_hz:.1f} frames a second"
    if rate_hz < MIN_RATE_HZ:
        return CheckResult("warn", "rate", f"{summary}. Raise it to {MIN_RATE_HZ:g}, or move slowly.")
    return CheckResult("ok", "rate", summary)


def _check_intrinsics(frame: Frame) -> CheckResult:
    camera = frame.camera
    image_size = f"{camera.width} x {camera.height}"
    if not frame.is_calibrated:
        return CheckResult("warn", "colour", f"{image_size}, uncalibrated. The intrinsics will be estimated.")
    field_of_view_deg = 2 * math.degrees(math.atan(camera.width / 2 / camera.fx))
    summary = f"{image_size}, {field_of_view_deg:.0f} degrees wide"
    if not MIN_FIELD_OF_VIEW_DEG < field_of_view_deg < MAX_FIELD_OF_VIEW_DEG:
        return CheckResult("warn", "colour", f"{summary}. Is the focal length in camera_info correct, and in pixels?")
    return CheckResult("ok", "colour", summary)


def _is_dark(frame: Frame) -> bool:
    return bool(np.percentile(frame.color[::8, ::8], 99) < MIN_BRIGHTNESS)
