"""Scored candidates of a reference, and the scores that one constraint gives them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.spatial.box_array import BoxArray
from m2t_ros.reasoning.spatial.relations import MATCH_DEGREE
from m2t_ros.reasoning.spatial.scene_index import NO_ROW

MIN_CONSTRAINT_WEIGHT = 0.01  # the weight of a candidate that violates a constraint; speakers make mistakes


class ConstraintScores(NamedTuple):
    """The result of one constraint, with one entry for each candidate."""

    degree: Array
    weight: Array | None = None  # by default, `degree + MIN_CONSTRAINT_WEIGHT`
    values: Array | None = None  # the measurements in `unit`, for the trace
    unit: str = "m"


@dataclass(frozen=True, eq=False)
class Candidates:
    """Rows of a `SceneIndex` with two scores each.

    `degree` is the fuzzy truth value of the description, and decides whether a candidate matches. `weight` is the
    unnormalized probability that the speaker means it, and ranks the candidates.
    """

    rows: Array
    boxes: BoxArray
    degree: Array
    weight: Array

    @classmethod
    def from_boxes(cls, boxes: BoxArray, rows: Array | int = NO_ROW) -> Candidates:
        """Return candidates whose degree and weight are 1."""
        return cls(np.full(len(boxes), rows), boxes, np.ones(len(boxes)), np.ones(len(boxes)))

    @classmethod
    def concatenate(cls, groups: Sequence[Candidates]) -> Candidates:
        """Return the candidates of all `groups` in order."""
        return cls(
            np.concatenate([group.rows for group in groups]),
            BoxArray.concatenate([group.boxes for group in groups]),
            np.concatenate([group.degree for group in groups]),
            np.concatenate([group.weight for group in groups]),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Candidates:
        return Candidates(self.rows[key], self.boxes[key], self.degree[key], self.weight[key])

    @property
    def is_match(self) -> Array:
        return np.asarray(self.degree >= MATCH_DEGREE)

    @property
    def relative_weight(self) -> Array:
        """The weights, scaled to a maximum of 1."""
        return np.asarray(self.weight / max(self.weight.max(initial=0), 1e-300))

    @property
    def probability(self) -> Array:
        """The weights, scaled to a sum of 1."""
        return np.asarray(self.weight / max(self.weight.sum(), 1e-300))

    def apply_scores(self, scores: ConstraintScores) -> Candidates:
        """Return the conjunction with `scores`: the minimum of the degrees and the product of the weights."""
        weight = scores.degree + MIN_CONSTRAINT_WEIGHT if scores.weight is None else scores.weight
        return replace(self, degree=np.minimum(self.degree, scores.degree), weight=self.weight * weight)

    def sort_by_weight(self) -> Candidates:
        """Return the candidates in stable order of descending weight."""
        return self[np.argsort(-self.weight, kind="stable")]
