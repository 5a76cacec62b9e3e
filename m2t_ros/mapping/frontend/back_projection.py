"""Back-projects the instance masks of a frame into the 3D observations of a keyframe."""

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.geometry.voxels import subsample_rows
from m2t_ros.mapping.frontend.mask_depth_estimation import estimate_mask_depth
from m2t_ros.mapping.frontend.mask_splitting import split_masks_at_corners
from m2t_ros.mapping.keyframes.depth_view import DepthView, get_depth_tolerance
from m2t_ros.mapping.keyframes.keyframe import Keyframe, Observation, encode_jpeg
from m2t_ros.perception.instance_segmentation import Detections
from m2t_ros.sensors.frame import Frame
from m2t_ros.taxonomy.vocabulary import Vocabulary

MIN_MASK_PIXELS = 12
MIN_OBSERVATION_POINTS = 6
MAX_OBSERVATION_POINTS = 300
DUPLICATE_MASK_IOU = 0.7
MIN_MEASURED_FRACTION = 0.5  # a mask with a smaller fraction of measured pixels gets an estimated depth
MIN_CLUSTER_GAP = 1.5  # depth tolerances between an object and the background pixels in its mask
DEPTH_QUANTILE_COUNT = 60
EROSION_KERNEL = np.ones((3, 3), np.uint8)


def create_keyframe(
    keyframe_id: int,
    frame: Frame,
    view: DepthView,
    detections: Detections,
    vocabulary: Vocabulary,
    floor_height_m: float | None,
) -> Keyframe:
    """Return the keyframe of `frame`, with one observation for each distinct mask that has enough depth."""
    detections = split_masks_at_corners(detections, view, vocabulary)
    patches, membership = _encode_masks_as_patches(detections.masks)
    surface = view.depth.copy()
    keyframe = Keyframe(
        id=keyframe_id,
        stamp=frame.stamp,
        view=view,
        odom_pose=frame.odom_pose,
        jpeg=encode_jpeg(frame.color),
        proposals=detections.proposals,
        patches=patches,
        membership=membership,
        surface=surface,
    )
    colors = cv2.resize(frame.color, view.depth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT).reshape(-1, 3)
    rays = view.rays.reshape(-1, 3)
    for index, scores in _merge_duplicate_masks(detections, patches, membership):
        mask = detections.masks[index]
        pixels = _get_interior_pixels(mask)
        depths = view.depth.ravel()[pixels]
        is_estimated = bool(np.count_nonzero(depths) < MIN_MEASURED_FRACTION * len(depths))
        if is_estimated:
            pixels = np.flatnonzero(mask)
            depths = estimate_mask_depth(view, mask, vocabulary.categories[scores.argmax()], floor_height_m)
            surface[mask] = np.where(surface[mask] > 0, surface[mask], depths)
        inliers = _select_median_depth_cluster(depths)
        if len(inliers) < MIN_OBSERVATION_POINTS:
            continue
        points = rays[pixels[inliers]] * depths[inliers, None]
        median_color = np.sort(colors[pixels[inliers]], axis=0)[len(inliers) // 2]
        observation = Observation(keyframe, index, detections.boxes[index], scores, median_color, points, is_estimated)
        keyframe.observations.append(observation)
    return keyframe


def _encode_masks_as_patches(masks: Array) -> tuple[Array, Array]:
    """Return the `patches` and `membership` arrays of a Keyframe, for at most 64 masks."""
    bit_sets = np.zeros(masks.shape[1:], np.uint64)
    for index, mask in enumerate(masks):
        bit_sets[mask] |= np.uint64(1 << index)
    unique_bit_sets = np.unique(bit_sets)
    membership = (unique_bit_sets[:, None] >> np.arange(len(masks), dtype=np.uint64)) & np.uint64(1)
    return np.searchsorted(unique_bit_sets, bit_sets).astype(np.uint16), membership.astype(bool)


def _merge_duplicate_masks(detections: Detections, patches: Array, membership: Array) -> list[tuple[int, Array]]:
    """Return the index of each distinct mask, with the maximum of the scores of its duplicates."""
    intersections = (membership.T * np.bincount(patches.ravel()).astype(np.float32)) @ membership
    areas = intersections.diagonal()
    is_duplicate = intersections > DUPLICATE_MASK_IOU * (areas[:, None] + areas - intersections)
    is_available = areas >= MIN_MASK_PIXELS
    distinct_masks = []
    for index in range(len(areas)):
        if is_available[index]:
            distinct_masks.append((index, detections.scores[is_duplicate[index] & is_available].max(axis=0)))
            is_available &= ~is_duplicate[index]
    return distinct_masks


def _get_interior_pixels(mask: Array) -> Array:
    """Return the flat indices of `mask` without its boundary, or with it if the boundary is half of the mask."""
    interior = np.flatnonzero(cv2.erode(mask.view(np.uint8), EROSION_KERNEL).view(bool))
    return interior if 2 * len(interior) > np.count_nonzero(mask) else np.flatnonzero(mask)


def _select_median_depth_cluster(depths: Array) -> Array:
    """Return indices into `depths` for the cluster that contains the median, which excludes background pixels."""
    indices = np.flatnonzero(depths)
    if not len(indices):
        return indices
    indices = subsample_rows(indices, MAX_OBSERVATION_POINTS)
    depths = depths[indices]
    quantiles = np.sort(depths)[:: max(1, len(depths) // DEPTH_QUANTILE_COUNT)]
    median_index = len(quantiles) // 2
    gap_indices = np.flatnonzero(np.diff(quantiles) > MIN_CLUSTER_GAP * get_depth_tolerance(quantiles[:-1]))
    first = gap_indices[gap_indices < median_index].max(initial=-1) + 1
    last = gap_indices[gap_indices >= median_index].min(initial=len(quantiles) - 1)
    cluster: Array = indices[(depths >= quantiles[first] - 0.03) & (depths <= quantiles[last] + 0.05)]
    return cluster
