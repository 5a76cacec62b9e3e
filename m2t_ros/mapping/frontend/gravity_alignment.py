"""Rotates images so that gravity points down in them, as detectors expect."""

import math

import numpy as np

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import make_pose, rotation_from_yaw
from m2t_ros.sensors.frame import Frame


def rotate_frame_upright(frame: Frame) -> Frame:
    """Return `frame`, rotated about its optical axis by the multiple of 90° that brings it closest to upright."""
    up_x, up_y = frame.pose[2, :2]
    quarter_turns = round(math.atan2(up_x, -up_y) / (math.pi / 2)) % 4
    if not quarter_turns:
        return frame
    camera = frame.camera
    for _ in range(quarter_turns):
        camera = _rotate_camera(camera)
    roll = make_pose(rotation_from_yaw(quarter_turns * math.pi / 2), (0, 0, 0))
    lookup_pose = frame.lookup_shifted_pose
    return Frame(
        stamp=frame.stamp,
        camera=camera,
        pose=frame.pose @ roll,
        read_color=lambda: np.ascontiguousarray(np.rot90(frame.color, quarter_turns)),
        read_depth=frame.read_depth and (lambda: np.ascontiguousarray(np.rot90(frame.depth, quarter_turns))),
        odom_pose=None if frame.odom_pose is None else frame.odom_pose @ roll,
        is_depth_estimated=frame.is_depth_estimated,
        lookup_shifted_pose=lookup_pose and (lambda offset_s: lookup_pose(offset_s) @ roll),
        tf_conflict=frame.tf_conflict,
    )


def _rotate_camera(camera: PinholeCamera) -> PinholeCamera:
    """Return the camera of an image that `np.rot90` has rotated once."""
    return PinholeCamera(camera.height, camera.width, camera.fy, camera.fx, camera.cy, camera.width - 1 - camera.cx)
