"""Pairs each candidate with each anchor, and reduces the pair scores to one for each candidate."""

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.grounding.candidates import MIN_CONSTRAINT_WEIGHT, Candidates, ConstraintScores
from m2t_ros.reasoning.spatial.box_array import select_neighbor_indices
from m2t_ros.reasoning.spatial.relations import BoxPairs
from m2t_ros.reasoning.spatial.scene_index import NO_ROW

DISTANCE_OFFSET_M = 0.3  # added to distances, so that much smaller differences hardly change the weights


class AnchorPairs(BoxPairs):
    """Pairs of candidates (`a`) and anchors (`b`). Arrays have a row per candidate and a column per anchor."""

    def __init__(self, candidates: Candidates, anchors: Candidates) -> None:
        self.anchor_indices = select_neighbor_indices(candidates.boxes, anchors.boxes)
        super().__init__(candidates.boxes[:, None], anchors.boxes[self.anchor_indices])
        self.anchor_rows = anchors.rows[self.anchor_indices]
        self.anchor_weight = anchors.relative_weight[self.anchor_indices]
        self.is_distinct = candidates.rows[:, None] != self.anchor_rows
        if anchors.rows[:1].tolist() == [NO_ROW]:  # the viewer, rooms and points differ only in their boxes
            self.is_distinct |= (self.a.xy != self.b.xy) | (self.a.half_length != self.b.half_length)

    def reduce_scores(
        self, degree: Array, proximity_exponent: float, values: Array, unit: str = "m", anchor_count: int | None = None
    ) -> ConstraintScores:
        """Return the scores of each candidate with its best anchor, or with its best `anchor_count` anchors.

        With a negative `proximity_exponent` ("far from"), the relation must hold for every anchor.
        """
        if not degree.size:
            return ConstraintScores(np.zeros(len(degree)))
        weight = (degree + MIN_CONSTRAINT_WEIGHT) * (self.perceived_distance + DISTANCE_OFFSET_M) ** -proximity_exponent
        if proximity_exponent < 0:
            return self._reduce_over_all_anchors(degree, weight, values, unit)
        degree = degree * self.is_distinct
        best_weight = (weight * self.anchor_weight * (self.is_distinct + 1e-9)).max(axis=1)
        best_values = _take_columns(values, degree.argmax(axis=1))
        if not anchor_count:
            return ConstraintScores(degree.max(axis=1), best_weight, best_values, unit)
        descending = np.pad(-np.sort(-degree, axis=1), ((0, 0), (0, 1)))
        last_required = descending[:, min(anchor_count - 1, degree.shape[1])]
        first_surplus = descending[:, min(anchor_count, degree.shape[1])]
        exact_count_weight = (last_required + 0.1) * (1.2 - first_surplus)
        return ConstraintScores(last_required, best_weight * exact_count_weight, best_values, unit)

    def reduce_to_minimum(self, distances: Array) -> Array:
        """Return each candidate's least distance to an anchor other than itself, or infinity if there is none."""
        return np.asarray(np.where(self.is_distinct, distances, np.inf).min(axis=1, initial=np.inf))

    def _reduce_over_all_anchors(self, degree: Array, weight: Array, values: Array, unit: str) -> ConstraintScores:
        degree = np.where(self.is_distinct, degree, 1)
        weight = np.where(self.is_distinct, weight / self.anchor_weight, 1e9)
        has_anchor = self.is_distinct.any(axis=1)
        worst_weight = np.where(has_anchor, weight.min(axis=1), 1e-9)
        worst_values = _take_columns(values, weight.argmin(axis=1))
        return ConstraintScores(degree.min(axis=1) * has_anchor, worst_weight, worst_values, unit)


def find_nearest_pair(a: Candidates, b: Candidates) -> tuple[Candidates, Candidates]:
    """Return one of `a` and one of `b` with the smallest gap, preferring two different objects."""
    if len(a) == len(b) == 1:
        return a, b
    pairs = AnchorPairs(a, b)
    gaps = pairs.gap + 1e6 * ~pairs.is_distinct
    row, column = np.unravel_index(gaps.argmin(), gaps.shape)
    return a[[row]], b[[np.broadcast_to(pairs.anchor_indices, gaps.shape)[row, column]]]


def _take_columns(values: Array, columns: Array) -> Array:
    return np.asarray(values[np.arange(len(columns)), columns])
