"""A low-resolution depth image with a pose, and the projective visibility test of map points against it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose, invert_pose, transform_points
from m2t_ros.sensors.frame import Frame

VIEW_PIXEL_COUNT = 160 * 120  # one pixel covers about 2 cm at a range of 3 m
LANDMARK_STRIDE_PX = 5
SAMPLE_STRIDE_PX = 6
MIN_DEPTH_M = 0.01
MIN_VERTICAL_COSINE = 0.7  # between gravity and the image column's direction on a surface that counts as vertical
EROSION_KERNEL_PX = 5
ESTIMATED_EROSION_KERNEL_PX = 15
ESTIMATED_FREE_FRACTION = 0.85  # the fraction of an estimated depth that is reliably free space


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Sparse points on vertical surfaces, in the camera frame. Floor points would not constrain a planar shift."""

    points: Array
    normals: Array  # zero at depth discontinuities


@dataclass(frozen=True, eq=False)
class PointVisibility:
    """The result of projecting map points into depth views. Every field has the shape (views, points)."""

    pixel_indices: Array  # flat indices into the depth image; 0 outside the image
    point_depth: Array
    measured_depth: Array  # the view's depth at `pixel_indices`; 0 outside the image or where it is unknown
    in_image: Array
    depth_consistent: Array  # the view measured a surface at the point
    visible: Array  # depth-consistent, or on a pixel without depth
    in_free_space: Array  # the view measured a surface behind the point


@dataclass(frozen=True, eq=False)
class DepthView:
    """A low-resolution depth image with its camera and its pose in the map frame."""

    camera: PinholeCamera
    pose: Pose
    depth: Array  # float32 metres, 0 where unknown
    is_estimated: bool = False  # the depth was estimated from colour
    precomputed_landmarks: Landmarks | None = None  # shared between copies of a view at different poses

    @classmethod
    def from_frame(cls, frame: Frame, max_range_m: float) -> "DepthView":
        """Return the downsampled depth of `frame`, with values beyond `max_range_m` set to unknown."""
        camera = frame.camera.limit_pixel_count(VIEW_PIXEL_COUNT)
        depth = cv2.resize(frame.depth, (camera.width, camera.height), interpolation=cv2.INTER_NEAREST_EXACT)
        depth = np.where(depth <= max_range_m, depth, np.float32(0))
        return cls(camera, frame.pose, depth, frame.is_depth_estimated)

    @property
    def rays(self) -> Array:
        """The point at depth 1 behind each pixel, in the camera frame."""
        return _compute_rays(self.camera)

    @cached_property
    def projection(self) -> Array:
        """The 3 x 4 matrix from map points to pixel coordinates whose integer parts are the column and the row."""
        matrix = self.camera.matrix
        matrix[:2, 2] += 0.5
        return np.asarray(matrix @ invert_pose(self.pose)[:3], np.float32)

    @cached_property
    def landmarks(self) -> Landmarks:
        return self.precomputed_landmarks or _extract_landmarks(self)

    def sample_points(self) -> Array:
        """Return a few hundred measured points, in the map frame."""
        return transform_points(self.pose, self.camera.unproject_valid_pixels(self.depth, SAMPLE_STRIDE_PX))

    def replace_pose(self, pose: Pose) -> "DepthView":
        """Return a copy of this view at `pose`."""
        return DepthView(self.camera, pose, self.depth, self.is_estimated, self.landmarks)

    def erode_depth(self) -> "DepthView":
        """Return a copy whose depth is a conservative bound on free space.

        Erosion is needed because a small pose error moves rays past thin objects, and stereo misses such objects.
        """
        kernel_px = ESTIMATED_EROSION_KERNEL_PX if self.is_estimated else EROSION_KERNEL_PX
        free_fraction = ESTIMATED_FREE_FRACTION if self.is_estimated else 1
        depth = cv2.erode(self.depth, np.ones((kernel_px, kernel_px), np.uint8)) * np.float32(free_fraction)
        return DepthView(self.camera, self.pose, depth)

    def check_visibility(self, points: Array) -> PointVisibility:
        """Return the visibility in this view of `points`, which are in the map frame."""
        return check_visibility_in_views([self], points)

    def check_landmark_visibility(self, other: "DepthView") -> PointVisibility:
        """Return the visibility in this view of the landmarks of `other`."""
        return self.check_visibility(transform_points(other.pose, other.landmarks.points))


def check_visibility_in_views(views: Sequence[DepthView], points: Array) -> PointVisibility:
    """Return the visibility in each of `views` of `points`, which are in the map frame."""
    projections = np.array([view.projection for view in views])
    heights, widths = np.array([view.depth.shape for view in views], np.int32).T[..., None]
    projected = projections[..., :3] @ points.T.astype(np.float32, copy=False) + projections[..., 3:]
    point_depth = projected[:, 2]
    columns, rows = (projected[:, :2] / np.maximum(point_depth, MIN_DEPTH_M)[:, None]).swapaxes(0, 1)
    in_image = (point_depth > MIN_DEPTH_M) & (np.minimum(columns, rows) >= 0) & (columns < widths) & (rows < heights)
    pixel_indices = (rows.astype(np.int32) * widths + columns.astype(np.int32)) * in_image
    measured_depth = np.array([view.depth.take(row) for view, row in zip(views, pixel_indices, strict=True)]) * in_image

    residual = measured_depth - point_depth
    tolerance = get_depth_tolerance(point_depth)
    has_depth = measured_depth > 0
    depth_consistent = has_depth & (np.abs(residual) <= tolerance)
    return PointVisibility(
        pixel_indices=pixel_indices,
        point_depth=point_depth,
        measured_depth=measured_depth,
        in_image=in_image,
        depth_consistent=depth_consistent,
        visible=depth_consistent | (in_image ^ has_depth),
        in_free_space=has_depth & (residual > tolerance),
    )


def count_depth_consistency(first: DepthView, second: DepthView) -> Array:
    """Return the inlier count and the conflict count of each view's landmarks in the other view."""
    return count_inliers_and_conflicts(first.check_landmark_visibility(second), second.check_landmark_visibility(first))


def count_inliers_and_conflicts(*visibilities: PointVisibility) -> Array:
    """Return the number of depth-consistent points and the number of points in free space."""
    counts = [(visibility.depth_consistent.sum(), visibility.in_free_space.sum()) for visibility in visibilities]
    return np.asarray(np.sum(counts, axis=0))


def get_depth_tolerance(depth: Array) -> Array:
    """Return the largest difference, in metres, that sensor and pose errors cause between two views of a surface."""
    return 0.05 + 0.025 * depth


def _extract_landmarks(view: DepthView) -> Landmarks:
    subsample = np.s_[2::LANDMARK_STRIDE_PX, 2::LANDMARK_STRIDE_PX]
    grid = view.rays[subsample] * view.depth[subsample][..., None]
    points = grid[:-1, :-1].reshape(-1, 3)
    lower_neighbors = grid[1:, :-1].reshape(-1, 3)
    right_neighbors = grid[:-1, 1:].reshape(-1, 3)
    up = view.pose[2, :3].astype(np.float32)
    column_steps = lower_neighbors - points
    row_steps = right_neighbors - points

    is_vertical = np.abs(column_steps @ up) > MIN_VERTICAL_COSINE * np.linalg.norm(column_steps, axis=1)
    has_depth = points[:, 2] * lower_neighbors[:, 2] * right_neighbors[:, 2] > 0
    is_landmark = is_vertical & has_depth
    normals = np.cross(row_steps[is_landmark], up)
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    is_discontinuity = lengths > 3 * LANDMARK_STRIDE_PX / view.camera.fx * points[is_landmark, 2:]
    return Landmarks(points[is_landmark], normals * ~is_discontinuity / (lengths + 1e-9))


@lru_cache(4)
def _compute_rays(camera: PinholeCamera) -> Array:
    return camera.unproject_depth(np.ones((camera.height, camera.width), np.float32))
