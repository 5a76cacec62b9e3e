"""Detects the format of a recorded input and opens it."""

from collections.abc import Iterable
from pathlib import Path

from m2t_ros.config import Config
from m2t_ros.sensors.bag import Recording
from m2t_ros.sensors.datasets import list_images, read_image_directory, read_scannet_scan, read_tum_sequence
from m2t_ros.sensors.frame import Frame
from m2t_ros.sensors.video import VIDEO_SUFFIXES, VideoReader


def open_input(path: Path, config: Config) -> tuple[Iterable[Frame], str]:
    """Return the frames of a video, data set, image directory or bag, and the frame id for the map.

    Raises InputError, here or during iteration, if the input cannot be read.
    """
    options = {"use_depth": config.use_depth, "use_poses": config.use_poses}
    if path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        return VideoReader(path), config.map_frame
    if (path / "rgb.txt").is_file():
        return read_tum_sequence(path, **options), config.map_frame
    if (path / "color").is_dir() and (path / "intrinsic").is_dir():
        return read_scannet_scan(path, **options), config.map_frame
    if list_images(path) and not any(path.glob("*.mcap")) and not any(path.glob("*.db3")):
        return read_image_directory(path), config.map_frame
    recording = Recording(
        path, config.color_topic, config.depth_topic, config.map_frame, odometry_topic=config.odometry_topic, **options
    )
    return recording, recording.map_frame or config.map_frame
