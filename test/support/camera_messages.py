"""Camera driver messages, and the message stream of a robot that drives past a wall."""

import math
import struct
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import make_pose, quaternion_from_rotation, rotation_from_yaw, transform_points

TYPESTORE = get_typestore(Stores.ROS2_HUMBLE)
CAMERA = PinholeCamera(64, 48, 60.0, 61.0, 31.0, 24.0)
CAMERA_MOUNT_POSE = make_pose(np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]), (0.1, 0, 1))
OPTICAL_FRAME = "camera_optical_frame"
COLOR_TOPIC = "/camera/color/image_raw"
COLOR_INFO_TOPIC = "/camera/color/camera_info"
DEPTH_TOPIC = "/camera/depth/image_raw"
DEPTH_INFO_TOPIC = "/camera/depth/camera_info"
WALL_X = 4.0
START_STAMP = 100.0
STAMPS = [START_STAMP + index / 8 for index in range(8)]


def make_message(name, *fields):
    return TYPESTORE.types[name.replace("/", "/msg/")](*fields)


def make_header(stamp=START_STAMP, frame=OPTICAL_FRAME):
    return make_message(
        "std_msgs/Header", make_message("builtin_interfaces/Time", *divmod(round(stamp * 1e9), 10**9)), frame
    )


def make_image_message(pixels, encoding, stamp=START_STAMP, frame=OPTICAL_FRAME, *, padding=0, big_endian=False):
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(rows.reshape(len(rows), -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=77)
    size = pixels.shape[:2]
    return make_message(
        "sensor_msgs/Image", make_header(stamp, frame), *size, encoding, int(big_endian), rows.shape[1], rows.ravel()
    )


def make_compressed_message(data, format_, stamp=START_STAMP):
    return make_message("sensor_msgs/CompressedImage", make_header(stamp), format_, np.frombuffer(data, np.uint8))


def encode_image(pixels, suffix=".png"):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def make_bayer_mosaic(rgb, pattern):
    tiles = np.array(rgb.shape[:2]) // 2
    channels = np.tile(np.reshape(["rgb".index(letter) for letter in pattern], (2, 2)), tiles)
    return np.take_along_axis(rgb, channels[..., None], axis=2)[..., 0]


def make_yuv_message(rgb, encoding):
    """BT.601, limited range."""
    weights = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]) / 255
    y, u, v = np.moveaxis((rgb @ weights.T + (16, 128, 128)).round().astype(np.uint8), 2, 0)
    chroma = np.dstack([u[:, ::2], v[:, ::2]][:: -1 if encoding == "nv21" else 1]).reshape(y.shape)
    if encoding.startswith("nv"):
        return replace(make_image_message(np.vstack([y, chroma[::2]]), encoding), height=len(y))
    return make_image_message(np.dstack([chroma, y] if encoding in ("yuv422", "uyvy") else [y, chroma]), encoding)


def encode_rvl(pixels):
    """Return the image size and the RVL-encoded pixels, as in a compressedDepth message."""
    runs = [list(run) for _, run in groupby(pixels.ravel().tolist(), bool)]
    runs = [[]] * bool(runs[0][0]) + runs + [[]]
    numbers = []
    previous = 0
    for zeros, nonzeros in zip(runs[::2], runs[1::2], strict=False):
        numbers += [len(zeros), len(nonzeros)]
        for value in nonzeros:
            delta = value - previous
            previous = value
            numbers.append(2 * delta if delta >= 0 else -2 * delta - 1)
    digits = ""
    for number in numbers:
        while number > 7:
            digits += f"{number & 7 | 8:x}"
            number = number >> 3
        digits += str(number)
    words = [int(digits[start : start + 8].ljust(8, "0"), 16) for start in range(0, len(digits), 8)]
    return struct.pack(f"<{len(words) + 2}I", *pixels.shape[::-1], *words)


def make_camera_info(camera=CAMERA, model="plumb_bob", distortion=(0,) * 5, *, stamp=START_STAMP, frame=OPTICAL_FRAME):
    matrices = np.array(distortion, float), camera.matrix.ravel(), np.eye(3).ravel(), camera.matrix @ np.eye(3, 4)
    fields = camera.height, camera.width, model, *map(np.ravel, matrices), 0, 0
    full_image_roi = make_message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    return make_message("sensor_msgs/CameraInfo", make_header(stamp, frame), *fields, full_image_roi)


def make_tf_message(parent, child, pose, stamp=START_STAMP):
    rotation = make_message("geometry_msgs/Quaternion", *quaternion_from_rotation(pose[:3, :3]))
    transform = make_message("geometry_msgs/Transform", make_message("geometry_msgs/Vector3", *pose[:3, 3]), rotation)
    return make_message(
        "tf2_msgs/TFMessage",
        [make_message("geometry_msgs/TransformStamped", make_header(stamp, parent), child, transform)],
    )


def make_xy_yaw_pose(x=0.0, y=0.0, yaw=0.0):
    return make_pose(rotation_from_yaw(yaw), (x, y, 0))


def get_base_pose(stamp):
    return make_xy_yaw_pose(0.5 * (stamp - START_STAMP), 0.2 * (stamp - START_STAMP), 0.3 * (stamp - START_STAMP))


def make_odometry_message(stamp):
    (link,) = make_tf_message("odom", "base_link", get_base_pose(stamp), stamp).transforms
    translation = link.transform.translation
    position = make_message("geometry_msgs/Point", translation.x, translation.y, translation.z)
    pose = make_message("geometry_msgs/Pose", position, link.transform.rotation)
    twist = make_message("geometry_msgs/Twist", translation, translation)
    return make_message(
        "nav_msgs/Odometry",
        link.header,
        link.child_frame_id,
        make_message("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
        make_message("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
    )


def render_wall_depth(pose, camera=CAMERA):
    rays = camera.unproject_depth(np.ones((camera.height, camera.width)))
    return ((WALL_X - pose[0, 3]) / (rays @ pose[0, :3])).astype(np.float32)


def make_gradient_image(camera=CAMERA):
    """Return a smooth RGB image whose channels all differ."""
    x, y = np.meshgrid(np.linspace(0, 1, camera.width), np.linspace(0, 1, camera.height))
    return (np.stack([140 + 100 * x, 60 + 100 * y, 60 - 40 * np.sin(math.pi * x)], axis=-1)).astype(np.uint8)


def make_drive_messages(stamps=STAMPS):
    """Return a fault-free stream of (topic, message) pairs."""
    stream = [("/tf_static", make_tf_message("base_link", OPTICAL_FRAME, CAMERA_MOUNT_POSE))]
    for stamp in stamps:
        stream += [
            ("/tf", make_tf_message("map", "odom", make_xy_yaw_pose(), stamp)),
            ("/tf", make_tf_message("odom", "base_link", get_base_pose(stamp), stamp)),
            (COLOR_INFO_TOPIC, make_camera_info(stamp=stamp)),
            (DEPTH_INFO_TOPIC, make_camera_info(stamp=stamp)),
            (COLOR_TOPIC, make_image_message(make_gradient_image(), "rgb8", stamp)),
            (
                DEPTH_TOPIC,
                make_image_message(render_wall_depth(get_base_pose(stamp) @ CAMERA_MOUNT_POSE), "32FC1", stamp),
            ),
        ]
    return stream


def write_messages_to_bag(
    path, stream=None, storage=rosbag2.StoragePlugin.MCAP, compression=rosbag2.CompressionMode.NONE
):
    writer = rosbag2.Writer(path, version=8, storage_plugin=storage)
    connections = {}
    writer.set_compression(compression, rosbag2.CompressionFormat.ZSTD)
    with writer:
        for time, (topic, message) in enumerate(stream or make_drive_messages()):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=TYPESTORE)
            writer.write(connections[topic], time, TYPESTORE.serialize_cdr(message, message.__msgtype__))
    return path


def assert_frames_match_drive(frames, stamps=STAMPS, tolerance_m=1e-4):
    frames = list(frames)
    assert [frame.stamp for frame in frames] == stamps
    for frame in frames:
        assert frame.camera == CAMERA
        assert np.allclose(frame.pose, get_base_pose(frame.stamp) @ CAMERA_MOUNT_POSE, atol=1e-6)
        assert np.array_equal(frame.color, make_gradient_image())
        points = transform_points(frame.pose, CAMERA.unproject_depth(frame.depth))[frame.depth > 0]
        assert len(points) > 0.85 * frame.depth.size
        assert np.abs(points[:, 0] - WALL_X).max() < tolerance_m
