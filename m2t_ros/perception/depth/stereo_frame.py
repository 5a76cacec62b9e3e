"""A downsampled posed image with features for stereo matching."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose
from m2t_ros.sensors.frame import Frame

MAX_PIXEL_COUNT = 160 * 120  # the depth resolution that the map uses
NOISE_FLOOR = 3.0  # gray levels; limits the gain of the contrast normalization
GRADIENT_WEIGHT = 40.0
BRIGHTNESS_WEIGHT = 0.2


@dataclass(frozen=True, eq=False)
class StereoFrame:
    stamp: float
    camera: PinholeCamera
    pose: Pose  # in the odometry frame if there is one, because that frame is continuous
    color: Array
    gray: Array  # at twice the resolution of camera

    @classmethod
    def from_frame(cls, frame: Frame) -> "StereoFrame":
        """Return `frame`, downsampled for stereo matching."""
        camera = frame.camera.limit_pixel_count(MAX_PIXEL_COUNT)
        large_color = cv2.resize(frame.color, (2 * camera.width, 2 * camera.height), interpolation=cv2.INTER_AREA)
        color = cv2.resize(large_color, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
        pose = frame.pose if frame.odom_pose is None else frame.odom_pose
        return cls(frame.stamp, camera, pose, color, cv2.cvtColor(large_color, cv2.COLOR_RGB2GRAY))

    @cached_property
    def features(self) -> Array:
        """uint8 channels: contrast-normalized x and y gradients, brightness, and 255 as a validity mask for warps."""
        gray = cv2.transform(self.color.astype(np.float32), np.full((1, 3), 1 / 3))
        gradient_x = cv2.Sobel(gray, cv2.CV_32F, 1, 0, ksize=1)
        gradient_y = cv2.Sobel(gray, cv2.CV_32F, 0, 1, ksize=1)
        gain = GRADIENT_WEIGHT / np.sqrt(cv2.GaussianBlur(gradient_x**2 + gradient_y**2, (0, 0), 1) + NOISE_FLOOR**2)
        channels = [128 + gain * gradient_x, 128 + gain * gradient_y, BRIGHTNESS_WEIGHT * gray, np.full_like(gray, 255)]
        return np.asarray(np.clip(np.dstack(channels) + 0.5, 0, 255), np.uint8)
