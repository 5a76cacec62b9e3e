"""Estimates the depth of a mask by a plane fit where the sensor has none, as on black, specular or glass surfaces."""

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.geometry.voxels import subsample_rows
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.taxonomy.vocabulary import Category

DILATION_KERNEL = np.ones((7, 7), np.uint8)
MIN_FIT_POINTS = 4
MAX_FIT_POINTS = 150
FOREGROUND_QUANTILE = 0.25  # the measured pixels beyond this quantile are assumed to be background
FLOOR_MARGIN_M = 0.08
MIN_CAMERA_CLEARANCE_M = 0.15  # above a horizontal plane
MIN_INCIDENCE = 0.1  # the intersection of a ray that grazes the plane is ill-conditioned
WALL_INLIER_DISTANCE_M = 0.06
RANSAC_SAMPLES = np.random.default_rng(0).random((2, 48))


def estimate_mask_depth(view: DepthView, mask: Array, category: Category, floor_height_m: float | None) -> Array:
    """Return a depth for each pixel of `mask`, on a plane through its measured pixels, or 0 where it is unknown."""
    support = cv2.dilate(mask.view(np.uint8), DILATION_KERNEL).view(bool) if category.is_vertical_sheet else mask
    rays = view.rays.reshape(-1, 3)
    to_map_axes = view.pose[:3, :3].T.astype(np.float32)
    pixels = subsample_rows(np.flatnonzero(support & (view.depth > 0)), MAX_FIT_POINTS)
    points = rays[pixels] @ to_map_axes * view.depth.take(pixels)[:, None]  # relative to the camera's position
    if floor_height_m is not None and not category.is_vertical_sheet:
        points = points[points[:, 2] + view.pose[2, 3] > floor_height_m + FLOOR_MARGIN_M]
    directions = rays.take(np.flatnonzero(mask), axis=0) @ to_map_axes
    if len(points) < MIN_FIT_POINTS:
        return np.zeros(len(directions), np.float32)
    normal, distance_m = _fit_plane(points, directions, category)
    incidence = directions @ normal
    return np.asarray(distance_m / np.maximum(incidence, MIN_INCIDENCE) * (incidence > MIN_INCIDENCE), np.float32)


def _fit_plane(points: Array, directions: Array, category: Category) -> tuple[Array, float]:
    """Return the normal, pointing away from the camera, and the distance of the plane that suits `category`."""
    if category.is_vertical_sheet:
        return _fit_vertical_plane(points * (1, 1, 0))
    if category.is_horizontal_sheet:
        clearance_m = -float(np.median(points[:, 2]))
        if clearance_m > MIN_CAMERA_CLEARANCE_M:
            return np.array([0, 0, -1.0]), clearance_m
    normal = subsample_rows(directions, 50).sum(axis=0) * (1, 1, 0)
    normal /= np.linalg.norm(normal) + 1e-9
    return normal, np.sort(points @ normal)[int(FOREGROUND_QUANTILE * len(points))]


def _fit_vertical_plane(points: Array) -> tuple[Array, float]:
    """Return the normal and the distance of the vertical plane with the most inliers, by RANSAC."""
    first, second = points[(RANSAC_SAMPLES * len(points)).astype(int)]
    normals = (second - first)[:, [1, 0, 2]] * (1, -1, 0)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
    offsets = (normals * first).sum(axis=1)
    # Flying pixels at an edge lie on a plane through the camera, which cannot be a wall.
    faces_camera = np.abs(offsets) > 0.25 * np.linalg.norm(first, axis=1)
    inlier_counts = (np.abs(points @ normals.T - offsets) < WALL_INLIER_DISTANCE_M).sum(axis=0)
    best = (inlier_counts * faces_camera).argmax()
    return normals[best] * np.sign(offsets[best]), abs(offsets[best])
