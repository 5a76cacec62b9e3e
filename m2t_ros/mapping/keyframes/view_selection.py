"""Scores how well keyframes show objects, and selects a small set that shows them all (Struct2D, algorithm 1)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from m2t_ros.cogmap.model import MapObject
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array, invert_pose
from m2t_ros.mapping.keyframes.depth_view import get_depth_tolerance
from m2t_ros.mapping.keyframes.keyframe import Keyframe

NEAR_PLANE_M = 0.1
MAX_CANDIDATES = 48  # only the keyframes with the largest projections of an object get an occlusion test
RAYS_PER_SIDE = 24
SATURATION_AREA = 0.15  # a projection that covers more than this fraction of the image scores no higher
MIN_UNOCCLUDED_FRACTION = 0.4  # of the rays that intersect the box
MIN_SURFACE_FRACTION = 0.08  # of those rays, that end on a surface inside the box
MIN_DETECTION_IOU = 0.3
UNDETECTED_QUALITY = 0.15  # a view in which the detector missed the object is often blurred
MIN_RELATIVE_QUALITY = 0.45  # of the object's best view


@dataclass(frozen=True, eq=False)
class ObjectView:
    """The appearance of one object in one keyframe."""

    box: Array  # left, top, right and bottom, as fractions of the image size
    quality: float
    is_detected: bool = True


def score_object_views(map_object: MapObject, keyframes: Sequence[Keyframe]) -> dict[Keyframe, ObjectView]:
    """Return the view of `map_object` in each of `keyframes` that shows it."""
    if not keyframes:
        return {}
    box = map_object.observed or map_object.box
    projections = np.array([keyframe.view.projection for keyframe in keyframes])
    image_sizes = np.array([keyframe.view.depth.shape[::-1] for keyframe in keyframes])
    projected = projections @ np.vstack([box.corners.T, np.ones(8)])
    corners = projected[:, :2] / np.maximum(projected[:, 2:], NEAR_PLANE_M) / image_sizes[..., None]
    rectangles = np.hstack([corners.min(axis=2), corners.max(axis=2)])
    clipped = rectangles.clip(0, 1)
    clipped_areas = _compute_areas(clipped)
    in_image_fractions = clipped_areas / (_compute_areas(rectangles) + 1e-9)
    scores = np.minimum(clipped_areas, SATURATION_AREA) ** 0.5 * in_image_fractions**0.75
    scores *= projected[:, 2].mean(axis=1) > NEAR_PLANE_M

    views = {}
    for index in np.argsort(-scores, kind="stable")[: min(MAX_CANDIDATES, np.count_nonzero(scores))]:
        if view := _score_view(box, keyframes[index], clipped[index], scores[index]):
            views[keyframes[index]] = view
    return views


def select_covering_views(
    views_by_object: Mapping[int, Mapping[Keyframe, ObjectView]],
) -> dict[Keyframe, dict[int, ObjectView]]:
    """Return a greedy set cover of the objects: keyframes with their views by object id, the most useful first."""
    gains: defaultdict[Keyframe, dict[int, float]] = defaultdict(dict)
    for object_id, views in views_by_object.items():
        best_quality = max((view.quality for view in views.values()), default=0.0)
        for keyframe, view in views.items():
            if view.quality >= MIN_RELATIVE_QUALITY * best_quality:
                gains[keyframe][object_id] = 1 + view.quality / best_quality
    uncovered_ids = {object_id for object_id, views in views_by_object.items() if views}

    def compute_gain(keyframe: Keyframe) -> float:
        return sum(gain for object_id, gain in gains[keyframe].items() if object_id in uncovered_ids)

    selected = {}
    while uncovered_ids:
        keyframe = max(gains, key=compute_gain)
        selected[keyframe] = {object_id: views_by_object[object_id][keyframe] for object_id in gains.pop(keyframe)}
        uncovered_ids -= selected[keyframe].keys()
    return selected


def _score_view(box: OrientedBox, keyframe: Keyframe, rectangle: Array, projection_score: float) -> ObjectView | None:
    """Return the view of `box` after an occlusion test within `rectangle`, or None if the box is not visible."""
    left, top, right, bottom = rectangle
    height, width = keyframe.view.depth.shape
    steps = (np.arange(RAYS_PER_SIDE) + 0.5) / RAYS_PER_SIDE
    rows = ((top + steps * (bottom - top)) * height).astype(int)
    columns = ((left + steps * (right - left)) * width).astype(int)
    grid = np.ix_(rows, columns)

    local_box = box.apply_transform(invert_pose(keyframe.view.pose))
    depth = keyframe.surface[grid]
    entry_depth, exit_depth = _intersect_rays(local_box, keyframe.view.rays[grid])
    intersects = (entry_depth <= exit_depth + 0.01) & (depth > 0)
    is_occluded = intersects & (depth < entry_depth - get_depth_tolerance(depth))
    is_on_surface = intersects & ~is_occluded & (depth <= exit_depth + get_depth_tolerance(depth))
    unoccluded_fraction = 1 - is_occluded.sum() / max(intersects.sum(), 1)

    if detection := _find_detection(local_box, keyframe, rectangle):
        quality = projection_score * max(unoccluded_fraction, MIN_UNOCCLUDED_FRACTION) * detection.quality
        return ObjectView(detection.box, quality)
    if unoccluded_fraction < MIN_UNOCCLUDED_FRACTION or is_on_surface.sum() <= MIN_SURFACE_FRACTION * intersects.sum():
        return None
    quality = projection_score * unoccluded_fraction**2 * UNDETECTED_QUALITY * is_on_surface.sum() / intersects.sum()
    return ObjectView(rectangle, quality, is_detected=False)


def _find_detection(local_box: OrientedBox, keyframe: Keyframe, rectangle: Array) -> ObjectView | None:
    """Return the detection of the object in `keyframe`, whose 2D box is tighter than the projected 3D box."""
    if not keyframe.observations:
        return None
    boxes = np.array([observation.box for observation in keyframe.observations]).clip(0, 1)
    intersections = np.hstack([np.maximum(boxes[:, :2], rectangle[:2]), np.minimum(boxes[:, 2:], rectangle[2:])])
    intersection_areas = _compute_areas(intersections)
    iou = intersection_areas / (_compute_areas(boxes) + _compute_areas(rectangle) - intersection_areas)
    margin_m = float(get_depth_tolerance(local_box.center[2]))
    for index in np.argsort(-iou)[: np.count_nonzero(iou > MIN_DETECTION_IOU)]:
        observation = keyframe.observations[index]
        if local_box.contains_points(observation.local_points, margin_m).mean() > 0.5:
            return ObjectView(boxes[index], float(UNDETECTED_QUALITY + (observation.score * iou[index]) ** 0.5))
    return None


def _intersect_rays(box: OrientedBox, rays: Array) -> tuple[Array, Array]:
    """Return the depths at which `rays` from the origin enter and exit `box`. A ray that misses exits first."""
    directions = rays @ box.rotation + 1e-9
    center_depths = box.center @ box.rotation / directions
    half_extents = box.size / 2 / np.abs(directions)
    return (center_depths - half_extents).max(axis=-1), (center_depths + half_extents).min(axis=-1)


def _compute_areas(rectangles: Array) -> Array:
    return np.asarray((rectangles[..., 2:] - rectangles[..., :2]).clip(0).prod(axis=-1))
