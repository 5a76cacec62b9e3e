"""Logs removed objects, and re-identifies them when they appear at another position."""

import math
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from m2t_ros.cogmap.model import Change, MapObject
from m2t_ros.config import ChangeDetectionConfig
from m2t_ros.mapping.objects.suppression import MergedHypothesis, compute_containment_ratios
from m2t_ros.taxonomy.vocabulary import Vocabulary

MAX_REMOVAL_COUNT = 500
MIN_SAME_POSITION_CONTAINMENT = 0.5


@dataclass(frozen=True, eq=False)
class RemovalEvent:
    map_object: MapObject  # as it was before the removal
    stamp: float  # this and `keyframe_id` are of the keyframe that confirmed the absence
    keyframe_id: int


class ChangeDetector:
    """`removals` holds the latest MAX_REMOVAL_COUNT events, oldest first."""

    def __init__(self, vocabulary: Vocabulary, config: ChangeDetectionConfig) -> None:
        self.removals: deque[RemovalEvent] = deque(maxlen=MAX_REMOVAL_COUNT)
        self._config = config
        self._family_by_label = {category.name: category.family for category in vocabulary.categories}

    def discard_removals(self, keyframe_ids: Collection[int]) -> None:
        """Delete the removals that were confirmed by any of `keyframe_ids`."""
        remaining = [removal for removal in self.removals if removal.keyframe_id not in keyframe_ids]
        self.removals = deque(remaining, maxlen=MAX_REMOVAL_COUNT)

    def reidentify_objects(self, hypotheses: Sequence[MergedHypothesis]) -> list[tuple[MapObject, MergedHypothesis]]:
        """Return one-to-one pairs of a removed object and the nearest of `hypotheses` that can be the same object."""
        if not self.removals:
            return []
        present_ids = {
            object_id for merged in hypotheses for track in merged.tracks for object_id in track.history.object_ids
        }
        removed_objects = {removal.map_object.id: removal.map_object for removal in self.removals}
        matches: dict[MergedHypothesis, MapObject] = {}
        for removed in removed_objects.values():
            if removed.id in present_ids:
                continue
            family = self._family_by_label.get(removed.label)
            family_members = [merged for merged in hypotheses if merged.hypothesis.category.family == family]
            distances = {
                merged: math.dist(merged.hypothesis.box.center, removed.box.center)
                for merged in family_members
                if merged not in matches
                and removed_objects.keys().isdisjoint(merged.primary_track.history.object_ids)
                and self._can_be_same_object(removed, merged, is_unique=len(family_members) == 1)
            }
            if distances:
                matches[min(distances, key=distances.__getitem__)] = removed
        return [(removed, merged) for merged, removed in matches.items()]

    def list_changes(self, objects: Iterable[MapObject]) -> tuple[Change, ...]:
        """Return the removals, oldest first. One whose object has reappeared elsewhere is reported as a move."""
        next_positions = {
            object_id: map_object.box.center
            for map_object in objects
            for object_id in (map_object.id, *map_object.aliases)
        }
        changes = []
        for removal in reversed(self.removals):
            removed = removal.map_object
            origin = removed.box.center
            destination = next_positions.get(removed.id)
            change = Change("removed", removed.id, removed.label, origin, None, removed.last_seen or 0.0, removal.stamp)
            if destination is None:
                changes.append(change)
            elif math.dist(origin, destination) >= self._config.min_move_distance_m:
                changes.append(replace(change, kind="moved", destination=destination))
            next_positions[removed.id] = origin
        return tuple(reversed(changes))

    def _can_be_same_object(self, removed: MapObject, merged: MergedHypothesis, is_unique: bool) -> bool:
        hypothesis = merged.hypothesis
        containment, _ = compute_containment_ratios(removed.box, hypothesis.box)
        if containment > MIN_SAME_POSITION_CONTAINMENT:
            return True
        first_seen = min([*hypothesis.stamps, *(track.history.first_seen for track in merged.tracks)])
        if first_seen <= (removed.last_seen or 0):
            return False
        if not is_unique and not hypothesis.was_free_space:
            return False  # one of several similar objects, at a position not observed before, may never have moved
        log_size_ratio = float(abs(np.log(hypothesis.box.size.max() / removed.box.size.max())))
        color_distance = math.dist(hypothesis.color, removed.color or hypothesis.color)
        return (
            log_size_ratio < math.log(self._config.max_size_ratio) and color_distance < self._config.max_color_distance
        )
