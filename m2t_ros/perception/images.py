"""Image resizing and padding for the networks, and the sample image."""

from importlib.resources import files

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array


def load_sample_image() -> Array:
    """Return a 640 x 480 RGB image of a simulated room, for validating and timing the networks."""
    jpeg = files("m2t_ros.perception").joinpath("sample.jpg").read_bytes()
    bgr_image = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
    return cv2.cvtColor(bgr_image, cv2.COLOR_BGR2RGB)


def resize_to_input(image: Array, width: int, height: int) -> Array:
    """Return image as a batch (1, height, width, 3), without preserving its aspect ratio."""
    is_downscaled = image.shape[0] > height and image.shape[1] > width
    interpolation = cv2.INTER_AREA if is_downscaled else cv2.INTER_CUBIC
    return cv2.resize(image, (width, height), interpolation=interpolation)[None]


def pad_to_aspect_ratio(image: Array, aspect_ratio: float) -> tuple[Array, Array]:
    """Pad image with zeros at the bottom or right, until its width / height equals aspect_ratio.

    Returns the padded image, and the 4 factors that convert its normalized boxes to normalized boxes of image.
    """
    height, width = image.shape[:2]
    padded_height = max(height, round(width / aspect_ratio))
    padded_width = max(width, round(height * aspect_ratio))
    padded_image = np.pad(image, ((0, padded_height - height), (0, padded_width - width), (0, 0)))
    return padded_image, np.tile([padded_width / width, padded_height / height], 2)
