"""Scores the stored proposals of keyframes for labels that were not in the vocabulary when they were detected."""

from dataclasses import replace

import numpy as np

from m2t_ros.config import Config
from m2t_ros.errors import MapFileError
from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.frontend.back_projection import create_keyframe
from m2t_ros.mapping.fusion import ObjectFusion
from m2t_ros.mapping.keyframes.keyframe import Keyframe, Observation
from m2t_ros.mapping.serialization import MAX_MASKS_PER_KEYFRAME
from m2t_ros.perception.instance_segmentation import Detections, InstanceSegmenter, apply_nms
from m2t_ros.sensors.frame import Frame
from m2t_ros.taxonomy.vocabulary import Vocabulary

MIN_SAME_BOX_IOU = 0.6
MAX_NEW_MASKS_PER_KEYFRAME = 12


def score_proposals(keyframe: Keyframe, vocabulary: Vocabulary, segmenter: InstanceSegmenter) -> tuple[Array, Array]:
    """Return the boxes of the keyframe's proposals and their scores per category.

    Raises MapFileError if the stored features do not fit the detector.
    """
    try:
        proposals, prompt_scores = segmenter.detector.rescore_proposals(
            keyframe.proposals, keyframe.decode_image, vocabulary.prompts
        )
    except ValueError as error:
        raise MapFileError(
            f"Keyframe {keyframe.id} has detector features of shape {keyframe.proposals.features.shape}, which the "
            "detector cannot score. Map the recording again to search it for new labels."
        ) from error
    return proposals.boxes, vocabulary.reduce_to_categories(prompt_scores)


def back_project_detections(
    keyframe: Keyframe, image: Array, detections: Detections, vocabulary: Vocabulary, floor_height_m: float | None
) -> Keyframe:
    """Return a new keyframe with the id and view of `keyframe`, whose only observations are those of `detections`."""
    view = keyframe.view
    frame = Frame(keyframe.stamp, view.camera, view.pose, lambda: image, lambda: view.depth)
    return create_keyframe(keyframe.id, frame, view, detections, vocabulary, floor_height_m)


def change_vocabulary(
    fusion: ObjectFusion, vocabulary: Vocabulary, segmenter: InstanceSegmenter, config: Config
) -> ObjectFusion:
    """Return a copy of `fusion` whose keyframes are scored, and where necessary segmented, for `vocabulary`.

    `fusion` is not modified. Raises MapFileError if the stored features do not fit the detector.
    """
    state = fusion.to_state()
    old_columns = np.array([state.vocabulary.index_by_name.get(name, -1) for name in vocabulary.index_by_name])
    added_columns = np.flatnonzero(old_columns < 0)
    copies: dict[Observation, Observation] = {}
    new_observations: dict[Keyframe, list[Observation]] = {}
    for original in state.keyframes:
        keyframe = replace(original, observations=[])
        for observation in original.observations:
            scores = np.append(observation.scores, np.float32(0))[old_columns]  # -1 selects the appended 0
            copies[observation] = replace(observation, keyframe=keyframe, scores=scores)
            keyframe.observations.append(copies[observation])
        new_observations[keyframe] = []
        if len(added_columns) and len(keyframe.proposals.boxes):
            boxes, scores = _update_scores(keyframe, added_columns, vocabulary, segmenter, config)
            if len(boxes):
                image = keyframe.decode_image()
                masks = segmenter.mask_predictor.predict_masks(image, boxes, keyframe.view.depth.shape)
                detections = Detections(boxes, scores, masks, keyframe.proposals)
                addition = back_project_detections(keyframe, image, detections, vocabulary, fusion.floor_height_m)
                new_observations[keyframe] = _append_masks(keyframe, addition)

    tracks = [
        replace(track, observations=[copies[observation] for observation in track.observations])
        for track in state.tracks
    ]
    state = replace(state, vocabulary=vocabulary, keyframes=list(new_observations), tracks=tracks)
    rescored = ObjectFusion.from_state(state, segmenter.classifier, config)
    for keyframe, observations in new_observations.items():
        if observations:
            rescored.add_observations(keyframe, observations)
    return rescored


def _update_scores(
    keyframe: Keyframe, added_columns: Array, vocabulary: Vocabulary, segmenter: InstanceSegmenter, config: Config
) -> tuple[Array, Array]:
    """Fill `added_columns` of the observations. Return boxes and scores of the new detections that have no mask."""
    boxes, scores = score_proposals(keyframe, vocabulary, segmenter)
    needs_mask = np.isin(scores.argmax(axis=1), added_columns)
    for observation in keyframe.observations:
        is_same_box = _compute_box_ious(observation.box, boxes) > MIN_SAME_BOX_IOU
        observation.scores[added_columns] = scores[is_same_box][:, added_columns].max(axis=0, initial=0)
        needs_mask &= ~is_same_box
    indices = apply_nms(boxes, scores.max(axis=1) * needs_mask, config.detection.min_score)
    free_mask_count = MAX_MASKS_PER_KEYFRAME - keyframe.membership.shape[1]
    indices = indices[: min(MAX_NEW_MASKS_PER_KEYFRAME, free_mask_count // 2)]  # a mask can be split at a corner
    return boxes[indices], scores[indices]


def _compute_box_ious(box: Array, boxes: Array) -> Array:
    intersections = (np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])).clip(0).prod(axis=1)
    unions = (box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) - intersections
    ious: Array = intersections / np.maximum(unions, 1e-9)
    return ious


def _append_masks(keyframe: Keyframe, addition: Keyframe) -> list[Observation]:
    """Add the masks of `addition` to `keyframe`, and return its observations, re-indexed for `keyframe`."""
    first_index = keyframe.membership.shape[1]
    patch_pairs = keyframe.patches.astype(np.int64) * len(addition.membership) + addition.patches
    unique_pairs = np.unique(patch_pairs)
    old_patches, new_patches = np.divmod(unique_pairs, len(addition.membership))
    keyframe.patches = np.searchsorted(unique_pairs, patch_pairs).astype(np.uint16)
    keyframe.membership = np.hstack([keyframe.membership[old_patches], addition.membership[new_patches]])
    keyframe.surface = np.where(keyframe.surface > 0, keyframe.surface, addition.surface)
    return [
        replace(observation, keyframe=keyframe, index=first_index + observation.index)
        for observation in addition.observations
    ]
