from dataclasses import replace

import cv2
import numpy as np
import pytest

from m2t_ros.errors import InputError
from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.sensors.calibration import CameraCalibration

from camera_messages import CAMERA, make_camera_info, make_message

WIDE_ANGLE_CAMERA = PinholeCamera(320, 240, 170.0, 172.0, 158.0, 121.0)


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", (-0.28, 0.07, 0.001, -0.002, 0.0)),
        ("rational_polynomial", (0.5, -0.1, 0.001, 0.0, 0.01, 0.85, 0.0, 0.02)),
        ("equidistant", (-0.01, 0.04, -0.04, 0.007)),
        ("equidistant", (0.0, 0.0, 0.0, 0.0)),
    ],
)
def test_undistorted_point_matches_the_pinhole_projection(model, distortion):
    point = np.array([0.7, -0.45, 1.0])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    distorted_pixel = project(
        point[None, None], np.zeros(3), np.zeros(3), WIDE_ANGLE_CAMERA.matrix, np.array(distortion)
    )[0].ravel()
    raw = cv2.circle(
        np.zeros((240, 320, 3), np.uint8), distorted_pixel.round().astype(int).tolist(), 2, (255, 255, 255), -1
    )
    calibration = CameraCalibration.from_camera_info(
        make_camera_info(WIDE_ANGLE_CAMERA, model, distortion), 320, 240, rectified=False
    )
    rows, columns = np.nonzero(calibration.undistort_image(raw)[..., 0] > 127)
    expected_pixel = np.array(calibration.camera.project_points(point))
    assert (columns.mean(), rows.mean()) == pytest.approx(expected_pixel, abs=1.2)
    assert distorted_pixel != pytest.approx(expected_pixel, abs=10)


def test_depth_is_not_interpolated_across_edges():
    depth = np.where(np.indices((48, 64)).sum(axis=0) > 50, 1, 5).astype(np.float32)
    calibration = CameraCalibration.from_camera_info(
        make_camera_info(distortion=(-0.2, 0, 0, 0, 0)), 64, 48, rectified=False
    )
    assert set(np.unique(calibration.undistort_image(depth))) == {1, 5}


def test_rectified_image_uses_the_projection_matrix():
    projected = replace(CAMERA, fx=50.0, fy=50.0)
    info = replace(make_camera_info(distortion=(-0.2, 0, 0, 0, 0)), p=make_camera_info(projected).p)
    assert CameraCalibration.from_camera_info(info, 64, 48, rectified=True) == CameraCalibration(projected)


def test_intrinsics_follow_scaling_and_cropping():
    assert CameraCalibration.from_camera_info(make_camera_info(), 32, 24, rectified=False).camera == PinholeCamera(
        32, 24, 30, 30.5, 15.25, 11.75
    )
    cropped = replace(make_camera_info(), roi=make_message("sensor_msgs/RegionOfInterest", 10, 4, 20, 30, False))
    assert CameraCalibration.from_camera_info(cropped, 30, 20, rectified=False).camera == PinholeCamera(
        30, 20, 60, 61, 21, 20
    )


@pytest.mark.parametrize(
    ("info", "expected_message"),
    [
        (replace(make_camera_info(), k=np.zeros(9), p=np.zeros(12)), "uncalibrated.*cameracalibrator"),
        (make_camera_info(replace(CAMERA, width=96)), "96 x 48, which has another aspect ratio"),
        (make_camera_info(model="double_sphere", distortion=(0.1, 0.5)), "double_sphere.*rectified topics"),
    ],
)
def test_invalid_calibration_error_names_the_fix(info, expected_message):
    with pytest.raises(InputError, match=expected_message):
        CameraCalibration.from_camera_info(info, 64, 48, rectified=False)
