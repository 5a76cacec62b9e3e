"""Parses sensor_msgs/CameraInfo and undistorts images."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from m2t_ros.errors import InputError
from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array
from m2t_ros.sensors.messages import Message, get_frame_id

FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt")
PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "brown_conrady", "radtan", "")
FISHEYE_COEFFICIENT_COUNT = 4
PINHOLE_COEFFICIENT_COUNT = 14


@dataclass(frozen=True)
class CameraCalibration:
    camera: PinholeCamera
    distortion: tuple[float, ...] = ()  # OpenCV's coefficients; empty if there is no distortion
    is_fisheye: bool = False

    @classmethod
    def from_camera_info(cls, info: Message, width: int, height: int, *, rectified: bool) -> "CameraCalibration":
        """Return the calibration of a `width` x `height` image, which may be a scaled or cropped calibrated image.

        Raises InputError if `info` has no focal length, another aspect ratio or an unsupported distortion model.
        """
        fx, fy, cx, cy = _select_intrinsics(info, rectified=rectified).tolist()
        roi = info.roi
        calibrated_width = roi.width or info.width or width
        calibrated_height = roi.height or info.height or height
        camera = PinholeCamera(calibrated_width, calibrated_height, fx, fy, cx - roi.x_offset, cy - roi.y_offset)
        if (width, height) != (camera.width, camera.height):
            _check_aspect_ratio(camera, width, height)
            camera = camera.scale_to_size(width, height)

        coefficients = _get_array_field(info, "d")
        model = info.distortion_model.lower()
        is_fisheye = model in FISHEYE_MODELS
        if rectified or not (is_fisheye or coefficients.any()):
            return cls(camera)
        if not (is_fisheye or model in PINHOLE_MODELS) or not np.isfinite(coefficients).all():
            raise InputError(
                f"The distortion '{info.distortion_model}' {coefficients.tolist()} of '{get_frame_id(info)}' "
                "is not supported. Use the camera's rectified topics."
            )
        count = FISHEYE_COEFFICIENT_COUNT if is_fisheye else PINHOLE_COEFFICIENT_COUNT
        return cls(camera, tuple(np.pad(coefficients, (0, count))[:count].tolist()), is_fisheye)

    def undistort_image(self, image: Array) -> Array:
        """Return `image` in the geometry of `camera`. Raises InputError if its aspect ratio differs.

        A single-channel image is taken as depth, and is not interpolated across edges.
        """
        size = self.camera.width, self.camera.height
        height, width = image.shape[:2]
        is_depth = image.ndim == 2
        if (width, height) != size:
            _check_aspect_ratio(self.camera, width, height)
            image = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT if is_depth else cv2.INTER_AREA)
        if not self.distortion:
            return image
        return cv2.remap(image, *_build_undistortion_maps(self), cv2.INTER_NEAREST if is_depth else cv2.INTER_LINEAR)


def is_calibrated(info: Message) -> bool:
    """Return whether `info` has a focal length. An uncalibrated driver publishes zeros."""
    return any(_get_array_field(info, name)[0] > 1 for name in ("k", "p"))


def _get_array_field(info: Message, name: str) -> Array:
    """Return the field `name`, which ROS 1 writes in upper case."""
    return np.array(getattr(info, name if hasattr(info, name) else name.upper()), float)


def _select_intrinsics(info: Message, *, rectified: bool) -> Array:
    """Return (fx, fy, cx, cy) from P for a rectified image and from K otherwise, or from the other if it is unset."""
    from_k = _get_array_field(info, "k")[[0, 4, 2, 5]]
    from_p = _get_array_field(info, "p")[[0, 5, 2, 6]]
    for intrinsics in (from_p, from_k) if rectified else (from_k, from_p):
        if np.isfinite(intrinsics).all() and min(intrinsics[:2]) > 1:
            return intrinsics
    raise InputError(
        f"The camera_info of '{get_frame_id(info)}' is uncalibrated: it has no focal length. "
        "Calibrate with `ros2 run camera_calibration cameracalibrator`, and give the driver the result."
    )


def _check_aspect_ratio(camera: PinholeCamera, width: int, height: int) -> None:
    if not math.isclose(width / height, camera.width / camera.height, rel_tol=0.02):
        raise InputError(
            f"An image is {width} x {height}, but its camera_info is for {camera.width} x {camera.height}, "
            "which has another aspect ratio. Publish the calibration of the resolution in use."
        )


@lru_cache(maxsize=4)
def _build_undistortion_maps(calibration: CameraCalibration) -> tuple[Array, Array]:
    """Return the source column and the source row of each undistorted pixel."""
    camera = calibration.camera
    build_maps = cv2.fisheye.initUndistortRectifyMap if calibration.is_fisheye else cv2.initUndistortRectifyMap
    size = camera.width, camera.height
    distortion = np.array(calibration.distortion)
    columns, rows = build_maps(camera.matrix, distortion, np.eye(3), camera.matrix, size, cv2.CV_32FC1)
    return columns, rows
