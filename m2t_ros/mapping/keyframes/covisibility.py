"""Compares the masks of two keyframes, restricted to the surface that both observe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.keyframes.keyframe import SAMPLE_STEP, Keyframe

ESTIMATED_DEPTH_TOLERANCE_M = 0.4  # between two estimates of a depth that the sensor did not measure
MIN_COVISIBLE_SAMPLE_COUNT = 2


@dataclass(frozen=True, eq=False)
class MaskOverlap:
    """Both arrays have the shape (masks of the older keyframe, masks of the new keyframe)."""

    iou: Array
    weight: Array  # 0 to 1: the larger of the two masks' covisible fractions


def compute_mask_overlaps(old_keyframes: Sequence[Keyframe], new_keyframe: Keyframe) -> Iterator[MaskOverlap]:
    """Project the masks of each of `old_keyframes` into `new_keyframe`, and yield their overlaps with its masks."""
    samples = [keyframe.samples for keyframe in old_keyframes]
    visibility = new_keyframe.view.check_visibility(np.concatenate([sample.points for sample in samples]))
    pixel_indices = visibility.pixel_indices[0]
    new_depth = visibility.point_depth[0]
    surface_depth = new_keyframe.surface.take(pixel_indices)
    matches_estimate = (surface_depth == 0) | (np.abs(surface_depth - new_depth) < ESTIMATED_DEPTH_TOLERANCE_M)
    covisible = np.flatnonzero(visibility.visible[0] & (visibility.depth_consistent[0] | matches_estimate))

    old_patches = np.concatenate([sample.patches for sample in samples]).take(covisible)
    old_depth = np.concatenate([sample.depth for sample in samples]).take(covisible)
    sample_areas = np.square(SAMPLE_STEP * old_depth / new_depth.take(covisible))  # in pixels of the new view
    new_patches = new_keyframe.patches.take(pixel_indices.take(covisible))
    new_membership = new_keyframe.membership.astype(np.float32).take(new_patches, axis=0)
    offsets = np.searchsorted(covisible, np.cumsum([0, *(len(sample.depth) for sample in samples)])).tolist()

    for old_keyframe, (start, end) in zip(old_keyframes, pairwise(offsets), strict=True):
        old_masks = old_keyframe.membership.astype(np.float32).take(old_patches[start:end], axis=0)
        new_masks = new_membership[start:end]
        ones = np.ones(end - start, np.float32)  # a matrix product is faster than sum() on these shapes
        old_counts = (ones @ old_masks)[:, None]
        new_counts = ones @ new_masks
        intersections = old_masks.T @ new_masks
        iou = intersections / np.maximum(old_counts + new_counts - intersections, 1)
        old_fractions = old_counts * SAMPLE_STEP**2 / old_keyframe.mask_areas[:, None]
        new_fractions = sample_areas[start:end] @ new_masks / new_keyframe.mask_areas
        has_samples = np.minimum(old_counts, new_counts) >= MIN_COVISIBLE_SAMPLE_COUNT
        yield MaskOverlap(iou, np.minimum(np.maximum(old_fractions, new_fractions), 1) * has_samples)
