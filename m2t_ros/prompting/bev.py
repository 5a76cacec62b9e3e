"""Struct2D's bird's-eye view: the coloured scene without its ceiling, rotated so that the viewer's heading is up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from m2t_ros.cogmap.imagery import PointCloud
from m2t_ros.cogmap.model import CogMap, MapObject
from m2t_ros.geometry.pose import Array
from m2t_ros.prompting.marks import draw_mark
from m2t_ros.reasoning.answer import Pose2D

CUTOFF_HEIGHT_M = 2.0  # above the floor; lower than any ceiling
POINT_SIZE_M = 0.06
IMAGE_FILL_FRACTION = 0.92
BACKGROUND_COLOR = (255, 255, 255)
FLOOR_COLOR = (232, 228, 220)
WALL_COLOR = (40, 40, 40)
DEFAULT_OBJECT_COLOR = (160, 160, 170)
VIEWPOINT_COLOR = (0, 90, 255)


def transform_to_viewpoint_frame(viewpoint: Pose2D | None, points: Array) -> Array:
    """Return `points` with x and y replaced by the offsets to the right of and ahead of `viewpoint`.

    Without a viewpoint, the map frame is kept.
    """
    x, y, yaw = viewpoint or (0.0, 0.0, math.pi / 2)
    cos, sin = math.cos(yaw), math.sin(yaw)
    horizontal = (points[..., :2] - (x, y)) @ [[sin, cos], [-cos, sin]]
    return np.concatenate([horizontal, points[..., 2:]], axis=-1)


@dataclass(frozen=True)
class _Projection:
    """An orthographic projection from the map frame to a square image."""

    reference_pose: Pose2D | None
    center: Array  # in the frame of `reference_pose`
    pixels_per_m: float
    size_px: int

    @classmethod
    def fit_to_points(cls, points: Array, reference_pose: Pose2D | None, size_px: int) -> "_Projection":
        points = transform_to_viewpoint_frame(reference_pose, points)
        low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else np.zeros((2, 2))
        pixels_per_m = IMAGE_FILL_FRACTION * size_px / max(1.0, *(high - low))
        return cls(reference_pose, (low + high) / 2, pixels_per_m, size_px)

    def to_pixels(self, points: Array) -> Array:
        offsets = transform_to_viewpoint_frame(self.reference_pose, points[..., :2]) - self.center
        return np.asarray(offsets * (self.pixels_per_m, -self.pixels_per_m) + self.size_px / 2, np.int32)


def draw_bev(
    cogmap: CogMap,
    cloud: PointCloud | None = None,
    marked_objects: Sequence[MapObject] = (),
    viewpoint: Pose2D | None = None,
    size_px: int = 512,
    *,
    rotate: bool = True,
) -> Image.Image:
    """Return the bird's-eye view. Boxes and the floor plan are visible wherever `cloud` has no points."""
    corners = np.reshape([map_object.box.corners for map_object in cogmap.objects], (-1, 8, 3))
    outlines = [region.outline for region in cogmap.floor.regions if len(region.outline) > 2]
    viewpoint_xy = np.reshape(viewpoint[:2] if viewpoint else (), (-1, 2))
    plan_points = np.concatenate([corners[..., :2].reshape(-1, 2), *cogmap.floor.walls, *outlines, viewpoint_xy])
    projection = _Projection.fit_to_points(plan_points, viewpoint if rotate else None, size_px)
    floor_z = cogmap.floor.height_m
    if floor_z is None:
        floor_z = corners[..., 2].min(initial=np.inf)
    cutoff_z = CUTOFF_HEIGHT_M + floor_z

    canvas = np.full((size_px, size_px, 3), BACKGROUND_COLOR, np.uint8)
    for outline in outlines:
        cv2.fillPoly(canvas, [projection.to_pixels(outline)], FLOOR_COLOR)
    _draw_boxes(canvas, projection, cogmap.objects, corners, cutoff_z)
    if cloud:
        _splat_cloud(canvas, projection, cloud, cutoff_z)
    walls = list(projection.to_pixels(cogmap.floor.walls))
    cv2.polylines(canvas, walls, False, WALL_COLOR, max(1, size_px // 200), cv2.LINE_AA)
    if viewpoint:
        _draw_viewpoint(canvas, projection, viewpoint)

    image = Image.fromarray(canvas)
    for map_object in marked_objects:
        x, y = projection.to_pixels(map_object.box.center).tolist()
        draw_mark(image, x, y, map_object.id)
    return image


def _draw_boxes(
    canvas: Array, projection: _Projection, objects: Sequence[MapObject], corners: Array, cutoff_z: float
) -> None:
    """Draw the footprints of the boxes that start below `cutoff_z`, the highest last."""
    for index in np.argsort(corners[..., 2].max(axis=1)):
        if corners[index, :, 2].min() < cutoff_z:
            hull = cv2.convexHull(projection.to_pixels(corners[index]))
            cv2.fillConvexPoly(canvas, hull, objects[index].color or DEFAULT_OBJECT_COLOR)
            cv2.polylines(canvas, [hull], True, WALL_COLOR, 1, cv2.LINE_AA)


def _splat_cloud(canvas: Array, projection: _Projection, cloud: PointCloud, cutoff_z: float) -> None:
    """Give each pixel the colour of the highest nearby point below `cutoff_z`."""
    pixels = projection.to_pixels(cloud.points)
    is_in_image = ((pixels >= 0) & (pixels < len(canvas))).all(axis=1)
    indices = np.flatnonzero((cloud.points[:, 2] < cutoff_z) & is_in_image)
    indices = indices[np.argsort(cloud.points[indices, 2])]
    height_ranks = np.full(canvas.shape[:2], -1.0)
    height_ranks[pixels[indices, 1], pixels[indices, 0]] = np.arange(len(indices))
    point_size_px = max(1, round(POINT_SIZE_M * projection.pixels_per_m))
    highest_ranks = cv2.dilate(height_ranks, np.ones((point_size_px, point_size_px), np.uint8)).astype(int)
    is_covered = highest_ranks >= 0
    canvas[is_covered] = cloud.colors[indices[highest_ranks[is_covered]]]


def _draw_viewpoint(canvas: Array, projection: _Projection, viewpoint: Pose2D) -> None:
    """Draw an arrow along the heading, with a length of one eighth of the image."""
    x, y, yaw = viewpoint
    position = np.array([x, y])
    offset = np.array([math.cos(yaw), math.sin(yaw)]) * projection.size_px / projection.pixels_per_m / 8
    tail = projection.to_pixels(position).tolist()
    head = projection.to_pixels(position + offset).tolist()
    thickness_px = max(2, projection.size_px // 100)
    cv2.arrowedLine(canvas, tail, head, VIEWPOINT_COLOR, thickness_px, cv2.LINE_AA, tipLength=0.3)
