"""Tests in one depth view whether tracks are still present or have become free space."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from m2t_ros.config import ChangeDetectionConfig
from m2t_ros.geometry.pose import transform_points
from m2t_ros.mapping.keyframes.depth_view import DepthView, count_depth_consistency
from m2t_ros.mapping.objects.box_fitting import filter_points_by_vote
from m2t_ros.mapping.objects.tracker import SAMPLE_OBSERVATION_COUNT, Track

# Fractions of a track's sample points.
MIN_IN_VIEW_FRACTION = 0.1
MIN_PRESENT_FRACTION = 0.25
MIN_VISIBLE_TO_FREE_RATIO = 2
MAX_TRIANGULATION_VIEW_COUNT = 20
OBJECT_MARGIN_M = 0.1  # around a track's points; landmarks within it belong to the object


@dataclass(frozen=True)
class PresenceResult:
    in_view: list[Track]  # neither occluded nor outside the image
    present: list[Track]
    absent: list[Track]


def check_presence(view: DepthView, tracks: Sequence[Track], config: ChangeDetectionConfig) -> PresenceResult:
    """Return which of `tracks` `view` confirms or contradicts. Removed and single-observation tracks are ignored."""
    tracks = [track for track in tracks if not track.is_removed and len(track.observations) > 1]
    if not tracks:
        return PresenceResult([], [], [])
    points = np.concatenate([track.sample_points for track in tracks])
    eroded_view = view.erode_depth()
    visibility = view.check_visibility(points)
    shape = (len(tracks), -1)
    visible_fractions = visibility.visible.reshape(shape).mean(axis=1)
    free_fractions = visibility.in_free_space.reshape(shape).mean(axis=1)
    eroded_free_fractions = eroded_view.check_visibility(points).in_free_space.reshape(shape).mean(axis=1)

    is_in_view = visible_fractions + free_fractions > MIN_IN_VIEW_FRACTION
    is_present = visible_fractions >= MIN_PRESENT_FRACTION
    is_present &= visible_fractions > MIN_VISIBLE_TO_FREE_RATIO * free_fractions
    is_free = (eroded_free_fractions >= config.min_free_fraction) & (eroded_free_fractions > visible_fractions)
    absent_tracks = [
        track
        for track in compress(tracks, is_free)
        if _is_background_consistent(track, view, config) and _is_absence_reliable(track, eroded_view, config)
    ]
    return PresenceResult(list(compress(tracks, is_in_view)), list(compress(tracks, is_present)), absent_tracks)


def _is_absence_reliable(track: Track, view: DepthView, config: ChangeDetectionConfig) -> bool:
    """Sample points from estimated depth can be misplaced, so require the triangulated points to be free as well."""
    observations = track.sorted_observations
    if not any(observation.is_estimated for observation in observations[:SAMPLE_OBSERVATION_COUNT]):
        return True
    visibility = view.check_visibility(filter_points_by_vote(observations[:MAX_TRIANGULATION_VIEW_COUNT]))
    return bool(visibility.in_free_space.sum() > config.min_free_fraction_estimated * visibility.in_image.sum())


def _is_background_consistent(track: Track, view: DepthView, config: ChangeDetectionConfig) -> bool:
    """Return whether `view` agrees with the track's best view outside the object. A wrong pose fails this test."""
    observation = track.sorted_observations[0]
    reference_view = observation.keyframe.view
    points = observation.points
    lower = points.min(axis=0) - OBJECT_MARGIN_M
    upper = points.max(axis=0) + OBJECT_MARGIN_M
    landmarks = transform_points(reference_view.pose, reference_view.landmarks.points)
    object_landmarks = landmarks[((landmarks > lower) & (landmarks < upper)).all(axis=1)]
    inlier_count, conflict_count = count_depth_consistency(reference_view, view)
    conflict_count -= view.check_visibility(object_landmarks).in_free_space.sum()
    return bool(conflict_count <= config.max_background_conflict_fraction * (inlier_count + conflict_count))
