"""Accessors for ROS messages. Messages from rclpy and from rosbags have the same fields, and both are accepted."""

import math
from types import SimpleNamespace
from typing import Any

from m2t_ros.geometry.pose import Pose, make_pose, rotation_from_quaternion

Message = Any

IMAGE_TYPE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE_TYPE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"
TF_MESSAGE_TYPE = "tf2_msgs/msg/TFMessage"
ODOMETRY_TYPE = "nav_msgs/msg/Odometry"


def time_to_seconds(time: Message) -> float:
    """Return a builtin_interfaces/Time in seconds."""
    return float(time.sec + time.nanosec / 1e9)


def get_stamp(message: Message) -> float:
    """Return the header stamp in seconds."""
    return time_to_seconds(message.header.stamp)


def normalize_frame_id(frame_id: str) -> str:
    """Return `frame_id` without the leading slash that ROS 1 drivers write and TF ignores."""
    return frame_id.lstrip("/")


def get_frame_id(message: Message) -> str:
    """Return the normalised frame id of the header."""
    return normalize_frame_id(message.header.frame_id)


def is_valid_pose(position: Message, orientation: Message) -> bool:
    """Return whether `position` is finite and the quaternion `orientation` has a norm near 1."""
    norm = math.hypot(orientation.x, orientation.y, orientation.z, orientation.w)
    return math.isfinite(position.x + position.y + position.z) and 0.5 < norm < 1.5


def pose_from_message(position: Message, orientation: Message) -> Pose:
    """Return the 4 x 4 pose of a position message and a quaternion message."""
    rotation = rotation_from_quaternion((orientation.x, orientation.y, orientation.z, orientation.w))
    return make_pose(rotation, (position.x, position.y, position.z))


def odometry_to_tf_message(odometry: Message) -> Message:
    """Return an object with the fields of a tf2_msgs/TFMessage that holds the pose of a nav_msgs/Odometry."""
    transform = SimpleNamespace(translation=odometry.pose.pose.position, rotation=odometry.pose.pose.orientation)
    link = SimpleNamespace(header=odometry.header, child_frame_id=odometry.child_frame_id, transform=transform)
    return SimpleNamespace(transforms=[link])
