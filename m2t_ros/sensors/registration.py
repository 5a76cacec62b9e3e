"""Reprojects a depth image into another camera."""

import cv2
import numpy as np

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose

IDENTITY_TOLERANCE = 5e-4  # metres and radians: less than half a pixel
MIN_DEPTH_M = 0.01
Z_BUFFER_SCALE = 0.92  # the z-buffer is this much coarser than the source, so that no holes open between points


def register_depth(depth: Array, source: PinholeCamera, target: PinholeCamera, target_from_source: Pose) -> Array:
    """Return `depth`, an image of `source`, as `target` would measure it. Pixels without a measurement are 0."""
    if np.abs(target_from_source - np.eye(4)).max() < IDENTITY_TOLERANCE:
        return depth if source == target else _resample_depth(depth, source, target)
    scale = min(1.0, Z_BUFFER_SCALE * source.fx / target.fx, Z_BUFFER_SCALE * source.fy / target.fy)
    buffer_camera = target.scale_to_size(max(1, round(target.width * scale)), max(1, round(target.height * scale)))
    z_buffer = _render_z_buffer(depth, source, buffer_camera, target_from_source)
    return _resample_depth(z_buffer, buffer_camera, target)


def _render_z_buffer(depth: Array, source: PinholeCamera, target: PinholeCamera, target_from_source: Pose) -> Array:
    # Broadcasting over rows and columns is several times faster than transforming a list of points.
    homography = (target.matrix @ target_from_source[:3, :3] @ np.linalg.inv(source.matrix)).astype(np.float32)
    translation = (target.matrix @ target_from_source[:3, 3]).astype(np.float32)
    u = np.arange(source.width, dtype=np.float32)
    v = np.arange(source.height, dtype=np.float32)[:, None]
    x, y, z = (depth * (a * u + (b * v + c)) + t for (a, b, c), t in zip(homography, translation, strict=True))

    clamped_z = np.maximum(z, MIN_DEPTH_M)
    columns = np.rint(x / clamped_z)
    rows = np.rint(y / clamped_z)
    is_visible = (depth > 0) & (z > MIN_DEPTH_M) & target.contains_pixels(columns, rows)
    z_buffer = np.full(target.height * target.width, np.inf, np.float32)
    np.minimum.at(z_buffer, (rows * target.width + columns)[is_visible].astype(int), z[is_visible])
    z_buffer[np.isinf(z_buffer)] = 0
    return z_buffer.reshape(target.height, target.width)


def _resample_depth(depth: Array, source: PinholeCamera, target: PinholeCamera) -> Array:
    """Resample between two cameras that have the same pose."""
    affine = (target.matrix @ np.linalg.inv(source.matrix))[:2]
    return cv2.warpAffine(depth, affine, (target.width, target.height), flags=cv2.INTER_NEAREST)
