"""Rigid transforms as 4 x 4 matrices. Quaternions are (x, y, z, w), as in ROS.

SciPy has these conversions, but every `m2t ask` needs them, and importing SciPy would nearly double its start-up time.
The tests compare them with SciPy.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Pose = NDArray[Any]


def rotation_from_quaternion(quaternion: ArrayLike) -> Array:
    """Return the 3 x 3 rotation matrix of a quaternion of any nonzero norm."""
    x, y, z, w = np.asarray(quaternion, float).tolist()
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)],
        ]
    )


def quaternion_from_rotation(rotation: Array) -> Array:
    """Return the unit quaternion, with w >= 0, of a 3 x 3 rotation matrix."""
    (a, b, c), (d, e, f), (g, h, i) = rotation.tolist()
    # This matrix is 4 q q^T. The row with the largest diagonal entry is the best-conditioned multiple of q.
    outer_product = np.array(
        [
            [1 + a - e - i, b + d, c + g, h - f],
            [b + d, 1 - a + e - i, f + h, c - g],
            [c + g, f + h, 1 - a - e + i, d - b],
            [h - f, c - g, d - b, 1 + a + e + i],
        ]
    )
    row: Array = outer_product[outer_product.diagonal().argmax()]
    return row / math.copysign(math.hypot(*row), row[3])


def rotation_from_yaw(yaw: float) -> Array:
    """Return the 3 x 3 rotation by `yaw` radians about z."""
    cos = math.cos(yaw)
    sin = math.sin(yaw)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


def get_yaw(rotation: Array) -> float:
    """Return the heading in radians of the x axis of a rotation matrix or a pose."""
    return math.atan2(rotation[1, 0], rotation[0, 0])


def compute_rotation_angle(rotation: Array) -> float:
    """Return the angle in radians, from 0 to pi, of a rotation matrix or a pose."""
    cos = (float(np.trace(rotation[:3, :3])) - 1) / 2
    return math.acos(max(-1.0, min(1.0, cos)))


def compute_pose_difference(first: Pose, second: Pose) -> tuple[float, float]:
    """Return the distance in metres and the angle in radians between two poses."""
    return math.dist(first[:3, 3], second[:3, 3]), compute_rotation_angle(first[:3, :3].T @ second[:3, :3])


def compute_pose_distance(first: Pose, second: Pose) -> float:
    """Return the sum of the distance in metres and the angle in radians between two poses."""
    return sum(compute_pose_difference(first, second))


def normalize_vectors(vectors: Array) -> Array:
    """Return `vectors` scaled to unit length along the last axis. Zero vectors stay zero."""
    unit_vectors: Array = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
    return unit_vectors


def make_pose(rotation: Array, translation: ArrayLike) -> Pose:
    """Return the 4 x 4 pose with the 3 x 3 `rotation` and `translation`."""
    pose = np.eye(4)
    pose[:3, :3] = rotation
    pose[:3, 3] = translation
    return pose


def invert_pose(pose: Pose) -> Pose:
    """Return the inverse of the rigid transform `pose`."""
    return make_pose(pose[:3, :3].T, -pose[:3, :3].T @ pose[:3, 3])


def transform_points(pose: Pose, points: Array) -> Array:
    """Return `points` (..., 3) transformed by `pose`. float32 points stay float32."""
    pose = pose.astype(np.result_type(points.dtype, np.float32), copy=False)
    transformed_points: Array = points @ pose[:3, :3].T + pose[:3, 3]
    return transformed_points


def interpolate_pose(start: Pose, end: Pose, fraction: float) -> Pose:
    """Return the pose at `fraction` of the way from `start` to `end`: linear in position, slerp in rotation."""
    first = quaternion_from_rotation(start[:3, :3])
    second = quaternion_from_rotation(end[:3, :3])
    if first @ second < 0:  # take the shorter arc
        second = -second
    # Weights written with sinc stay finite at an angle of 0. np.sinc takes multiples of pi.
    angle = math.acos(min(1.0, float(first @ second))) / math.pi
    remainder = 1 - fraction
    quaternion = first * remainder * np.sinc(remainder * angle) + second * fraction * np.sinc(fraction * angle)
    translation = start[:3, 3] + fraction * (end[:3, 3] - start[:3, 3])
    return make_pose(rotation_from_quaternion(quaternion), translation)
