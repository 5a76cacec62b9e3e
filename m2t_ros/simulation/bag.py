"""Writes simulated frames as the ROS 2 bag that a robot with an RGB-D camera and SLAM would record."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose, invert_pose, quaternion_from_rotation
from m2t_ros.simulation.film import SimulatedFrame

COLOR_TOPIC = "/camera/color/image_raw/compressed"
DEPTH_TOPIC = "/camera/aligned_depth_to_color/image_raw"
OPTICAL_FRAME = "camera_color_optical_frame"
TYPES = get_typestore(Stores.ROS2_HUMBLE)


def write_bag(path: Path, frames: Iterable[SimulatedFrame]) -> None:
    """Write `frames` to a new bag directory at `path`. The camera mount is on /tf, so no latched topic is needed."""
    connections = {}
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        for frame in frames:
            stamp_ns = round(frame.stamp * 1e6) * 1000
            for topic, message in _create_frame_messages(frame, stamp_ns).items():
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=TYPES)
                writer.write(connections[topic], stamp_ns, TYPES.serialize_cdr(message, message.__msgtype__))


def _create_message(name: str, *fields: Any) -> Any:
    package, type_name = name.split("/")
    message_type: Any = TYPES.types[f"{package}/msg/{type_name}"]
    return message_type(*fields)


def _create_frame_messages(frame: SimulatedFrame, stamp_ns: int) -> dict[str, Any]:
    stamp = _create_message("builtin_interfaces/Time", *divmod(stamp_ns, 10**9))
    header = _create_message("std_msgs/Header", stamp, OPTICAL_FRAME)
    odom_pose = frame.pose if frame.odom_pose is None else frame.odom_pose
    links = [
        _create_transform(stamp, "map", "odom", frame.pose @ invert_pose(odom_pose)),
        _create_transform(stamp, "odom", "base_link", odom_pose @ invert_pose(frame.rig.mount)),
        _create_transform(stamp, "base_link", OPTICAL_FRAME, frame.rig.mount),
    ]
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(frame.color, cv2.COLOR_RGB2BGR))[1].ravel()
    info = _create_camera_info(header, frame.camera)
    return {
        "/tf": _create_message("tf2_msgs/TFMessage", links),
        "/camera/color/camera_info": info,
        "/camera/aligned_depth_to_color/camera_info": info,
        COLOR_TOPIC: _create_message("sensor_msgs/CompressedImage", header, "rgb8; jpeg compressed bgr8", jpeg),
        DEPTH_TOPIC: _create_depth_image(header, frame.depth),
    }


def _create_transform(stamp: Any, parent: str, child: str, pose: Pose) -> Any:
    translation = _create_message("geometry_msgs/Vector3", *pose[:3, 3])
    rotation = _create_message("geometry_msgs/Quaternion", *quaternion_from_rotation(pose[:3, :3]))
    link = _create_message("geometry_msgs/Transform", translation, rotation)
    return _create_message(
        "geometry_msgs/TransformStamped", _create_message("std_msgs/Header", stamp, parent), child, link
    )


def _create_camera_info(header: Any, camera: PinholeCamera) -> Any:
    matrices = np.zeros(5), camera.matrix.ravel(), np.eye(3).ravel(), (camera.matrix @ np.eye(3, 4)).ravel()
    full_image = _create_message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    return _create_message(
        "sensor_msgs/CameraInfo", header, camera.height, camera.width, "plumb_bob", *matrices, 0, 0, full_image
    )


def _create_depth_image(header: Any, depth: Array) -> Any:
    height, width = depth.shape
    millimetres = np.where(depth < 65.5, depth * 1000, 0).round().astype("<u2")
    return _create_message(
        "sensor_msgs/Image", header, height, width, "16UC1", 0, 2 * width, millimetres.view(np.uint8).ravel()
    )
