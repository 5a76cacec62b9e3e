"""Splits the masks of built-in furniture at the corners of a room, because no box fits an L shape."""

from dataclasses import replace

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.perception.instance_segmentation import Detections
from m2t_ros.taxonomy.vocabulary import Vocabulary

SECTOR_COUNT = 24
MIN_POINTS_PER_SECTOR = 10
MIN_LEG_LENGTH_M = 0.5
MIN_CORNER_DEPTH_M = 0.3  # behind the chord between the two ends
MAX_LEG_COSINE = 0.5
MAX_SPLITS = 8


def split_masks_at_corners(detections: Detections, view: DepthView, vocabulary: Vocabulary) -> Detections:
    """Return `detections`, with each built-in category's mask that spans a concave corner split in two."""
    categories = [vocabulary.categories[index] for index in detections.scores.argmax(axis=1)]
    built_in_indices = [index for index, category in enumerate(categories) if category.is_built_in]
    if not built_in_indices:
        return detections
    forward = view.pose[:2, 2] / (np.linalg.norm(view.pose[:2, 2]) + 1e-9)
    axes = np.array([forward, [-forward[1], forward[0]]]) @ view.pose[:2, :3]
    rays = view.rays @ axes.T.astype(np.float32)  # forward and left, in the horizontal plane
    bearings = np.arctan2(rays[..., 1], rays[..., 0])

    source_indices = list(range(len(detections.masks)))
    masks = list(detections.masks)
    boxes = list(detections.boxes)
    for index in built_in_indices[:MAX_SPLITS]:
        measured = masks[index] & (view.depth > 0)
        corner_bearing = _find_corner_bearing(rays[measured] * view.depth[measured, None], bearings[measured])
        if corner_bearing is None:
            continue
        left_mask = masks[index] & (bearings > corner_bearing)
        right_mask = masks[index] & (bearings <= corner_bearing)
        masks[index] = left_mask
        boxes[index] = _compute_mask_box(left_mask)
        source_indices.append(index)
        masks.append(right_mask)
        boxes.append(_compute_mask_box(right_mask))
    return replace(detections, boxes=np.array(boxes), scores=detections.scores[source_indices], masks=np.array(masks))


def _find_corner_bearing(points: Array, bearings: Array) -> float | None:
    """Return the bearing at which the front of the 2D `points` has a concave corner of about 90°, or None."""
    if len(points) < MIN_POINTS_PER_SECTOR * SECTOR_COUNT:
        return None
    order = np.argsort(bearings)[: len(points) // SECTOR_COUNT * SECTOR_COUNT]
    sectors = points[order].reshape(SECTOR_COUNT, -1, 2)
    near_indices = np.argsort(np.square(sectors).sum(axis=2), axis=1)[:, sectors.shape[1] // 5]
    front = sectors[np.arange(SECTOR_COUNT), near_indices]
    chord = (front[-1] - front[0]) / np.linalg.norm(front[-1] - front[0])
    chord_distances = (front - front[0]) @ (chord[1], -chord[0])
    corner = front[chord_distances.argmax()]
    legs = front[[0, -1]] - corner
    lengths = np.linalg.norm(legs, axis=1)
    if chord_distances.max() < MIN_CORNER_DEPTH_M or lengths.min() < MIN_LEG_LENGTH_M:
        return None
    if abs(legs[0] @ legs[1]) > MAX_LEG_COSINE * lengths.prod():
        return None
    return float(np.arctan2(corner[1], corner[0]))


def _compute_mask_box(mask: Array) -> Array:
    """Return the left, top, right and bottom of `mask`, as fractions of the image size."""
    rows, columns = np.nonzero(mask)
    bounds = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return np.asarray(bounds / np.tile(mask.shape[::-1], 2), np.float32)
