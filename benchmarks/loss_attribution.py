"""Attributes a wrong answer to a stage of mapping, by comparing the map with the true one.

The comparison uses only counts and distances, so the two maps may be in different frames.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from statistics import median

from m2t_ros.cogmap.model import CogMap, MapObject
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.reasoning.reasoner import Reasoner

STAGES = ("tracking", "scale", "detection", "label", "identity", "box")
MIN_COVERAGE = 0.9
MIN_BASELINE_M = 1.0  # between two objects whose distance is used to measure the scale


class LossAttribution:
    def __init__(self, cogmap: CogMap, truth: CogMap) -> None:
        self._mapped = Reasoner(cogmap)
        self._true = Reasoner(truth)
        self.scale_ratio = self._measure_scale_ratio() if cogmap.sources.scale != "input" else None
        self._rescaled = Reasoner(scale_map(cogmap, 1 / (self.scale_ratio or 1)))

    def find_stage(self, question: str, options: Sequence[str], grade_with: Callable[[Reasoner], float]) -> str:
        """Return the first of STAGES that explains the loss on `question`, which `grade_with` grades on a map."""
        labels = {true_object.label for true_object in self._true.ask(question, options).objects}
        cogmap = self._mapped.cogmap
        surplus = {
            label: len(find_instances(self._mapped, label)) - len(find_instances(self._true, label)) for label in labels
        }
        missing_labels = [label for label, count in surplus.items() if count < 0]
        if cogmap.sources.coverage < MIN_COVERAGE and (missing_labels or not labels):
            return "tracking"
        grade = grade_with(self._mapped)
        if grade_with(self._rescaled) - grade >= (1 - grade) / 2:
            return "scale"
        for label in missing_labels:
            is_alternative = any(label in other.label_scores and other.label != label for other in cogmap.objects)
            if not is_alternative:
                return "detection"
        if missing_labels:
            return "label"
        return "identity" if any(surplus.values()) else "box"

    def _measure_scale_ratio(self) -> float | None:
        """Return the median of mapped over true distance, among objects that are unique in both maps, or None."""
        centers = []
        for label in sorted({true_object.label for true_object in self._true.cogmap.objects}):
            mapped, true = find_instances(self._mapped, label), find_instances(self._true, label)
            if len(mapped) == len(true) == 1:
                centers.append((mapped[0].box.center, true[0].box.center))
        ratios = [
            math.dist(first_mapped, second_mapped) / math.dist(first_true, second_true)
            for (first_mapped, first_true), (second_mapped, second_true) in combinations(centers, 2)
            if math.dist(first_true, second_true) >= MIN_BASELINE_M
        ]
        return median(ratios) if ratios else None


def find_instances(reasoner: Reasoner, label: str) -> tuple[MapObject, ...]:
    """Return the objects that `reasoner` counts as `label`."""
    return reasoner.ask(f"How many {label}(s) are in this room?").objects


def scale_map(cogmap: CogMap, factor: float) -> CogMap:
    """Return the objects and the floor area of `cogmap`, with every length multiplied by `factor`."""
    objects = []
    for map_object in cogmap.objects:
        box = OrientedBox(map_object.box.center * factor, map_object.box.size * factor, map_object.box.rotation)
        objects.append(replace(map_object, box=box, observed=None))
    area_m2 = cogmap.floor.area_m2 and cogmap.floor.area_m2 * factor**2
    floor = replace(CogMap().floor, area_m2=area_m2)
    return replace(cogmap, objects=tuple(objects), floor=floor)
