"""Caches the hypotheses of all tracks, and owns the object ids."""

from collections.abc import Iterable

from m2t_ros.cogmap.model import MapObject
from m2t_ros.config import Config
from m2t_ros.mapping.objects.estimator import ObjectEstimator, ObjectHypothesis
from m2t_ros.mapping.objects.suppression import MergedHypothesis, cluster_by_overlap, suppress_duplicates
from m2t_ros.mapping.objects.tracker import Track, TrackHistory


class ObjectRegistry:
    """Only this class creates object ids or moves them between objects. Track histories store them."""

    def __init__(self, estimator: ObjectEstimator, config: Config) -> None:
        self.next_object_id = 1
        self._estimator = estimator
        self._config = config
        # A search also reports low-confidence results.
        self._min_confidence = 0.0 if estimator.label_prior else config.confidence.min_object_confidence
        self._hypothesis_by_track: dict[Track, ObjectHypothesis] = {}
        self._survivors_by_cluster: dict[tuple[ObjectHypothesis, ...], list[MergedHypothesis]] = {}

    def update_hypotheses(self, dirty_tracks: Iterable[Track]) -> list[MergedHypothesis]:
        """Re-estimate `dirty_tracks`, repeat suppression in the clusters that changed, and return all objects."""
        for track in dirty_tracks:
            self._hypothesis_by_track.pop(track, None)
            hypothesis = None if track.is_removed else self._estimator.estimate_object(track)
            if hypothesis:
                self._hypothesis_by_track[track] = hypothesis
        cached = self._survivors_by_cluster
        self._survivors_by_cluster = {
            cluster: cached[cluster] if cluster in cached else self._select_survivors(cluster)
            for cluster in cluster_by_overlap(list(self._hypothesis_by_track.values()))
        }
        return [survivor for survivors in self._survivors_by_cluster.values() for survivor in survivors]

    def estimate_in_isolation(self, tracks: Iterable[Track]) -> list[MergedHypothesis]:
        """Return the objects that `tracks` would form without the rest of the map. The cache is not changed."""
        hypotheses = [self._estimator.estimate_object(track) for track in tracks]
        return self._select_survivors(hypothesis for hypothesis in hypotheses if hypothesis)

    def assign_object_ids(self, hypotheses: Iterable[MergedHypothesis]) -> list[MapObject]:
        """Return one object per hypothesis, sorted by id.

        In order of confidence, each takes the lowest unused id of its tracks, or a new one. Its other ids are aliases.
        """
        used_ids: set[int] = set()
        objects = []
        for merged in sorted(hypotheses, key=lambda merged: -merged.hypothesis.confidence):
            merged.primary_track.history.record_stamps(*merged.hypothesis.stamps)
            history = TrackHistory()
            for track in merged.tracks:
                history.merge_history(track.history)
                track.history.object_ids = []
            history.object_ids = [object_id for object_id in history.object_ids if object_id not in used_ids]
            if not history.object_ids:
                history.object_ids = [self.next_object_id]
                self.next_object_id += 1
            merged.primary_track.history.merge_history(history)
            used_ids.update(history.object_ids)
            objects.append(_create_map_object(merged.hypothesis, history))
        return sorted(objects, key=lambda map_object: map_object.id)

    def transfer_identity(self, removed_object: MapObject, match: MergedHypothesis) -> None:
        """Give the ids and `first_seen` of `removed_object` to `match`, which is that object at a new position."""
        history = match.primary_track.history
        history.object_ids = sorted({removed_object.id, *removed_object.aliases, *history.object_ids})
        history.record_stamps(removed_object.first_seen or history.first_seen)

    def _select_survivors(self, hypotheses: Iterable[ObjectHypothesis]) -> list[MergedHypothesis]:
        survivors = suppress_duplicates(hypotheses, self._estimator.estimate_object, self._config)
        return [survivor for survivor in survivors if survivor.hypothesis.confidence >= self._min_confidence]


def _create_map_object(hypothesis: ObjectHypothesis, history: TrackHistory) -> MapObject:
    return MapObject(
        id=history.object_ids[0],
        label=hypothesis.category.name,
        box=hypothesis.box,
        observed=hypothesis.observed_box,
        confidence=round(hypothesis.confidence, 3),
        label_scores=hypothesis.classification.label_scores,
        color=hypothesis.color,
        first_seen=history.first_seen,
        last_seen=history.last_seen,
        aliases=tuple(history.object_ids[1:]),
    )
