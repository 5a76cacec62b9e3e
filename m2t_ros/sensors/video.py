"""Reads a video file as frames."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2

from m2t_ros.errors import InputError
from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.sensors.frame import NO_POSE, Frame

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".3gp")
MAX_IMAGE_SIDE = 800  # pixels; larger than the networks' inputs
MAX_RATE_HZ = 16
MAX_SOURCE_RATE_HZ = 240  # a higher rate in the metadata is clamped


class VideoReader:
    """Yields frames at up to MAX_RATE_HZ, rotated as the metadata specifies. Stamps are seconds from the start.

    Raises InputError if the file cannot be opened.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        capture = self._open_capture()
        source_rate_hz = min(capture.get(cv2.CAP_PROP_FPS), MAX_SOURCE_RATE_HZ)
        self._stride = max(1, math.ceil(source_rate_hz / MAX_RATE_HZ))
        self._frame_count = max(0, math.ceil(capture.get(cv2.CAP_PROP_FRAME_COUNT) / self._stride))

    def __len__(self) -> int:
        return self._frame_count

    def __iter__(self) -> Iterator[Frame]:
        capture = self._open_capture()
        while True:
            _, image = capture.read()
            if image is None:
                return
            size = limit_image_size(image.shape[1], image.shape[0])
            color = cv2.cvtColor(cv2.resize(image, size, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB)
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield Frame(stamp, PinholeCamera.from_image_size(*size), NO_POSE, color.view, None, is_calibrated=False)
            for _ in range(self._stride - 1):
                capture.grab()

    def _open_capture(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(str(self._path.resolve()), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise InputError(f"Cannot read {self._path}: it is truncated, damaged or not a video.")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # the default differs between versions of OpenCV
        return capture


def limit_image_size(width: int, height: int) -> tuple[int, int]:
    """Return the size scaled down so that its longer side is at most MAX_IMAGE_SIDE."""
    scale = min(1.0, MAX_IMAGE_SIDE / max(width, height))
    return round(width * scale), round(height * scale)
