"""Aggregates detector scores over all keyframes that had an object in view. A missed detection counts as score 0."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.geometry.voxels import subsample_rows
from m2t_ros.mapping.keyframes.database import KeyframeDatabase
from m2t_ros.mapping.keyframes.depth_view import check_visibility_in_views
from m2t_ros.mapping.keyframes.keyframe import Keyframe, Observation

SAMPLE_POINT_COUNT = 60
TOP_SCORE_COUNT = 3
# Fractions of the object's points.
MIN_VISIBLE_FRACTION = 0.15  # for a keyframe to have the object in view
FULL_WEIGHT_FRACTION = 0.7  # unoccluded, for a keyframe to have weight 1
MIN_FREE_SPACE_FRACTION = 0.7  # for a keyframe to show that the object was not there yet
MIN_DETECTION_WEIGHT = 0.3  # of a keyframe with a detection, however little of the object it shows
PSEUDO_COUNT = 1.0  # weight of a virtual missed detection, which lowers the score of objects with few views


@dataclass(frozen=True, eq=False)
class DetectionEvidence:
    keyframes: list[Keyframe]  # that have the object in view, with or without a detection
    scores: Array  # per category: the geometric mean of the visibility-weighted mean and the mean of the top scores
    was_free_space: bool  # the object's position was observed as free space before its first detection


def collect_detection_evidence(
    points: Array, observations: Sequence[Observation], database: KeyframeDatabase, is_removed: bool
) -> DetectionEvidence:
    """Return the evidence for the object at `points`, from the keyframes of the period in which it was present."""
    scores_by_keyframe: dict[Keyframe, Array] = {}
    for observation in observations:
        previous_scores = scores_by_keyframe.get(observation.keyframe, observation.scores)
        scores_by_keyframe[observation.keyframe] = np.maximum(previous_scores, observation.scores)
    sample_points = subsample_rows(points, SAMPLE_POINT_COUNT)
    keyframes = list(dict.fromkeys([*scores_by_keyframe, *database.find_observing_keyframes(sample_points)]))
    visibility = check_visibility_in_views([keyframe.view for keyframe in keyframes], sample_points)
    keyframe_ids = np.array([keyframe.id for keyframe in keyframes])
    has_detection = np.arange(len(keyframes)) < len(scores_by_keyframe)

    shows_free_space = visibility.in_free_space.mean(axis=1) > MIN_FREE_SPACE_FRACTION
    ids_before_arrival = keyframe_ids[(keyframe_ids < keyframe_ids[has_detection].min()) & shows_free_space]
    last_present_id = keyframe_ids[has_detection].max() if is_removed else keyframe_ids.max()
    is_present = (keyframe_ids > ids_before_arrival.max(initial=-1)) & (keyframe_ids <= last_present_id)

    unoccluded_fractions = (visibility.visible | visibility.in_free_space).mean(axis=1)
    weights = np.minimum(unoccluded_fractions / FULL_WEIGHT_FRACTION, 1) ** 2 * is_present
    weights[has_detection] = np.maximum(weights[has_detection], MIN_DETECTION_WEIGHT)
    scores = np.array(list(scores_by_keyframe.values()))
    mean_scores = weights[has_detection] @ scores / (weights.sum() + PSEUDO_COUNT)
    top_scores = np.sort(scores, axis=0)[-TOP_SCORE_COUNT:].sum(axis=0) / TOP_SCORE_COUNT

    is_in_view = has_detection | (is_present & (visibility.visible.mean(axis=1) > MIN_VISIBLE_FRACTION))
    return DetectionEvidence(
        keyframes=[keyframes[index] for index in np.flatnonzero(is_in_view)],
        scores=np.sqrt(mean_scores * top_scores),
        was_free_space=len(ids_before_arrival) > 0,
    )
