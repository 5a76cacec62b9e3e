"""Data association: groups the observations of one object across keyframes into a track."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from m2t_ros.config import AssociationConfig
from m2t_ros.geometry.pose import Array, normalize_vectors
from m2t_ros.mapping.keyframes.covisibility import compute_mask_overlaps
from m2t_ros.mapping.keyframes.keyframe import Keyframe, Observation

LABEL_OBSERVATION_COUNT = 8  # highest-scoring observations that define a track's label vector
SAMPLE_OBSERVATION_COUNT = 3  # highest-scoring observations that provide its sample points
SAMPLE_POINT_COUNT = 32


@dataclass
class TrackHistory:
    """The part of a track that persists when its keyframes are culled."""

    object_ids: list[int] = field(default_factory=list)  # ascending; assigned by `ObjectRegistry`
    first_seen: float = math.inf
    last_seen: float = -math.inf

    def record_stamps(self, *stamps: float) -> None:
        """Extend the interval from `first_seen` to `last_seen` to include `stamps`."""
        self.first_seen = min((self.first_seen, *stamps))
        self.last_seen = max((self.last_seen, *stamps))

    def merge_history(self, other: "TrackHistory") -> None:
        """Add the object ids and the time interval of `other`."""
        self.object_ids = sorted({*self.object_ids, *other.object_ids})
        self.first_seen = min(self.first_seen, other.first_seen)
        self.last_seen = max(self.last_seen, other.last_seen)


@dataclass(frozen=True, eq=False)
class _TrackSummary:
    """Values derived from one fixed set of observations."""

    sorted_observations: list[Observation]
    label_vector: Array
    sample_points: Array

    @classmethod
    def from_observations(cls, observations: Iterable[Observation]) -> "_TrackSummary":
        ranked = sorted(observations, key=lambda observation: -observation.score)
        scores = [observation.scores for observation in ranked[:LABEL_OBSERVATION_COUNT]]
        points = np.concatenate([observation.points for observation in ranked[:SAMPLE_OBSERVATION_COUNT]])
        sample_indices = np.arange(SAMPLE_POINT_COUNT) * len(points) // SAMPLE_POINT_COUNT
        return cls(ranked, normalize_vectors(np.square(scores).sum(axis=0)), points[sample_indices])


class Track:
    """Observations whose masks agree across keyframes: an object, a part of one, or a repeated false positive."""

    def __init__(self, history: TrackHistory | None = None, removed_at_keyframe_id: int | None = None) -> None:
        self.history = history or TrackHistory()
        self.removed_at_keyframe_id = removed_at_keyframe_id  # the keyframe that confirmed its absence
        self.consecutive_miss_count = 0  # keyframes in a row that observed free space at its position
        self._observations: tuple[Observation, ...] = ()
        self._summary: _TrackSummary | None = None

    @property
    def observations(self) -> tuple[Observation, ...]:
        """In the order of their association."""
        return self._observations

    @observations.setter
    def observations(self, observations: Iterable[Observation]) -> None:
        self._observations = tuple(observations)
        self._summary = None

    @property
    def is_removed(self) -> bool:
        """Whether its position has since been observed as free space."""
        return self.removed_at_keyframe_id is not None

    @property
    def sorted_observations(self) -> list[Observation]:
        """By descending detector score."""
        return self._get_summary().sorted_observations

    @property
    def label_vector(self) -> Array:
        """The unit vector of its squared category scores."""
        return self._get_summary().label_vector

    @property
    def sample_points(self) -> Array:
        """SAMPLE_POINT_COUNT of its points, in the map frame."""
        return self._get_summary().sample_points

    def _get_summary(self) -> _TrackSummary:
        if self._summary is None:
            self._summary = _TrackSummary.from_observations(self._observations)
        return self._summary


class Tracker:
    """Assigns every observation to exactly one track, and records which tracks need to be estimated again."""

    def __init__(self, config: AssociationConfig) -> None:
        self._config = config
        self._track_by_observation: dict[Observation, Track] = {}
        self._dirty_tracks: dict[Track, None] = {}  # an ordered set

    def get_track(self, observation: Observation) -> Track:
        """Return the track of `observation`. Raise KeyError if it has not been associated."""
        return self._track_by_observation[observation]

    def get_tracks(self, keyframes: Iterable[Keyframe]) -> list[Track]:
        """Return the tracks that have an observation in any of `keyframes`, without duplicates."""
        tracks = self._track_by_observation
        return list(
            dict.fromkeys(tracks[observation] for keyframe in keyframes for observation in keyframe.observations)
        )

    def associate_observations(self, keyframe: Keyframe, neighbors: Sequence[Keyframe]) -> None:
        """Match the observations of `keyframe` greedily, one to one, with the tracks of its nearest `neighbors`.

        Observations that already have a track keep it. A further track that matches an observation well is merged
        into that observation's track. An unmatched observation starts a new track.
        """
        neighbors = neighbors[: self._config.neighbor_keyframe_count]
        observations = [new for new in keyframe.observations if new not in self._track_by_observation]
        occupied_tracks = {self._track_by_observation.get(observation) for observation in keyframe.observations}
        tracks = [
            track for track in self.get_tracks(neighbors) if not track.is_removed and track not in occupied_tracks
        ]
        affinities = self._compute_affinities(tracks, observations, neighbors)
        pair_count = np.count_nonzero(affinities > self._config.min_link_iou)
        matched_tracks: set[Track] = set()
        for flat_index in np.argsort(-affinities, axis=None, kind="stable")[:pair_count]:
            row, column = divmod(int(flat_index), affinities.shape[1])
            track = tracks[row]
            if track in matched_tracks:
                continue
            observation = observations[column]
            assigned_track = self._track_by_observation.get(observation)
            if assigned_track is None:
                self.attach_observation(observation, track)
                matched_tracks.add(track)
            elif affinities[row, column] > self._config.min_merge_iou and not self._are_distinct(track, assigned_track):
                self._merge_tracks(track, assigned_track)
                matched_tracks.add(track)
        for observation in observations:
            if observation not in self._track_by_observation:
                self.attach_observation(observation, Track())

    def attach_observation(self, observation: Observation, track: Track) -> None:
        """Append `observation` to `track`."""
        self._track_by_observation[observation] = track
        track.observations = (*track.observations, observation)
        track.history.record_stamps(observation.keyframe.stamp)
        self.mark_dirty([track])

    def remove_observations(self, keyframe: Keyframe) -> None:
        """Detach the observations of `keyframe` from their tracks."""
        for observation in keyframe.observations:
            track = self._track_by_observation.pop(observation)
            track.observations = tuple(other for other in track.observations if other is not observation)
            self.mark_dirty([track])

    def mark_dirty(self, tracks: Iterable[Track]) -> None:
        """Record that the evidence for `tracks` has changed."""
        self._dirty_tracks.update(dict.fromkeys(tracks))

    def pop_dirty_tracks(self) -> list[Track]:
        """Return the tracks that were marked dirty since the previous call."""
        tracks = list(self._dirty_tracks)
        self._dirty_tracks.clear()
        return tracks

    def _merge_tracks(self, source: Track, target: Track) -> None:
        for observation in source.observations:
            self.attach_observation(observation, target)
        target.history.merge_history(source.history)
        source.observations = ()
        self.mark_dirty([source])

    def _are_distinct(self, first: Track, second: Track) -> bool:
        """Return whether enough keyframes have a separate mask for each of the two tracks."""
        first_keyframes = {observation.keyframe for observation in first.observations}
        second_keyframes = {observation.keyframe for observation in second.observations}
        shorter_length = min(len(first.observations), len(second.observations))
        return len(first_keyframes & second_keyframes) > self._config.max_cooccurrence_fraction * shorter_length

    def _compute_affinities(
        self, tracks: Sequence[Track], observations: Sequence[Observation], neighbors: Sequence[Keyframe]
    ) -> Array:
        """Return (tracks, observations): the mean covisible mask IoU, reduced by label dissimilarity."""
        mask_indices = [observation.index for observation in observations]
        if not tracks or not mask_indices:
            return np.zeros((len(tracks), len(mask_indices)))
        keyframe = observations[0].keyframe
        row_by_track = {track: row for row, track in enumerate(tracks)}
        iou_sums, weight_sums = np.zeros((2, len(tracks), len(keyframe.mask_areas)))
        for neighbor, overlap in zip(neighbors, compute_mask_overlaps(neighbors, keyframe), strict=True):
            tracked = [other for other in neighbor.observations if self.get_track(other) in row_by_track]
            rows = [row_by_track[self.get_track(other)] for other in tracked]
            neighbor_masks = [other.index for other in tracked]
            iou_sums[rows] += (overlap.iou * overlap.weight)[neighbor_masks]
            weight_sums[rows] += overlap.weight[neighbor_masks]
        mean_iou = iou_sums / (weight_sums + self._config.pseudo_count)
        label_vectors = normalize_vectors(np.square([observation.scores for observation in observations]))
        label_distances = 1 - np.array([track.label_vector for track in tracks]) @ label_vectors.T
        affinities: Array = mean_iou[:, mask_indices] * (1 - self._config.label_weight * label_distances)
        return affinities
