"""Compares a map's objects with the ground truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from m2t_ros.cogmap.model import MapObject
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.taxonomy.vocabulary import Vocabulary

MARGIN_M = 0.05  # added on every side, so that thin objects can match
MIN_IOU = 0.25


@dataclass(frozen=True)
class ObjectComparison:
    matches: list[tuple[MapObject, MapObject]]  # mapped, true
    false_positives: list[MapObject]
    false_negatives: list[MapObject]

    @property
    def f1(self) -> float:
        error_count = len(self.false_positives) + len(self.false_negatives)
        return 2 * len(self.matches) / max(2 * len(self.matches) + error_count, 1)

    @property
    def center_errors_m(self) -> list[float]:
        return [float(np.linalg.norm(mapped.box.center - true.box.center)) for mapped, true in self.matches]


def compare_objects(mapped: Sequence[MapObject], true: Sequence[MapObject]) -> ObjectComparison:
    """Match objects one to one by IoU. Categories of one family, such as table and desk, count as equal."""
    families = {
        name: category.family
        for category in Vocabulary().categories
        for name in (category.name, *category.extra_prompts)
    }
    ious = np.zeros((len(mapped), len(true)))
    for row, map_object in enumerate(mapped):
        for column, true_object in enumerate(true):
            if families.get(map_object.label, map_object.label) == families.get(true_object.label, true_object.label):
                ious[row, column] = _compute_padded_iou(map_object.box, true_object.box)
    ious[ious < MIN_IOU] = 0
    assignment = zip(*linear_sum_assignment(ious, maximize=True), strict=True)
    matches = [(mapped[row], true[column]) for row, column in assignment if ious[row, column]]
    matched_objects = {map_object for match in matches for map_object in match}
    false_positives = [map_object for map_object in mapped if map_object not in matched_objects]
    false_negatives = [true_object for true_object in true if true_object not in matched_objects]
    return ObjectComparison(matches, false_positives, false_negatives)


def _compute_padded_iou(*boxes: OrientedBox) -> float:
    padded_boxes = [OrientedBox(box.center, box.size + 2 * MARGIN_M, box.rotation) for box in boxes]
    small, large = sorted(padded_boxes, key=lambda box: box.size.prod())
    intersection = small.compute_fraction_inside(large) * small.size.prod()
    return float(intersection / (small.size.prod() + large.size.prod() - intersection))
