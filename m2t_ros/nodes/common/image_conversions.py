"""Conversions of point clouds, images and snapshots to and from ROS messages."""

from array import array

import cv2
import numpy as np
from m2t_msgs import msg
from sensor_msgs.msg import CompressedImage, Image, PointCloud2, PointField

from m2t_ros.cogmap.imagery import PointCloud, Snapshot
from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.keyframes.keyframe import encode_jpeg
from m2t_ros.sensors.messages import Message

POINT_DTYPE = np.dtype([("xyz", "<f4", 3), ("bgr", "u1", 3), ("alpha", "u1")])  # PCL's layout
FIELD_NAMES = ("x", "y", "z", "rgb")


def cloud_to_message(cloud: PointCloud) -> Message:
    """Return `cloud` as a sensor_msgs/PointCloud2 without a header."""
    points = np.empty(len(cloud.points), POINT_DTYPE)
    points["xyz"] = cloud.points
    points["bgr"] = cloud.colors[:, ::-1]
    points["alpha"] = 0
    return PointCloud2(
        height=1,
        width=len(points),
        fields=[
            PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
            for index, name in enumerate(FIELD_NAMES)
        ],
        point_step=POINT_DTYPE.itemsize,
        row_step=points.nbytes,
        data=array("B", points.tobytes()),
        is_dense=True,
    )


def cloud_from_message(message: Message) -> PointCloud:
    """Return the cloud in a PointCloud2 that has the layout of `cloud_to_message`."""
    points = np.frombuffer(message.data, POINT_DTYPE)
    return PointCloud(points["xyz"].copy(), points["bgr"][:, ::-1].copy())


def image_to_message(rgb: Array) -> Message:
    """Return an rgb8 sensor_msgs/Image without a header."""
    height, width = rgb.shape[:2]
    return Image(height=height, width=width, encoding="rgb8", step=3 * width, data=array("B", rgb.tobytes()))


def snapshot_to_message(snapshot: Snapshot) -> Message:
    """Return `snapshot` as an m2t_msgs/Snapshot with a JPEG image."""
    return msg.Snapshot(
        image=CompressedImage(format="jpeg", data=array("B", encode_jpeg(snapshot.image))),
        object_ids=array("q", snapshot.boxes),
        boxes=array("d", np.ravel(list(snapshot.boxes.values()))),
        columns=snapshot.points.shape[1],
        points=array("f", snapshot.points.astype(np.float32).tobytes()),
    )


def snapshot_from_message(message: Message) -> Snapshot:
    """Return the snapshot that an m2t_msgs/Snapshot holds."""
    image = np.asarray(cv2.imdecode(np.frombuffer(message.image.data, np.uint8), cv2.IMREAD_COLOR))
    boxes = np.reshape(message.boxes, (-1, 4)).tolist()
    return Snapshot(
        cv2.cvtColor(image, cv2.COLOR_BGR2RGB),
        {object_id: tuple(box) for object_id, box in zip(message.object_ids, boxes, strict=True)},
        np.array(message.points, np.float32).reshape(-1, message.columns, 3),
    )
