"""3D non-maximum suppression: resolves overlapping hypotheses into duplicates, alternative labels and parts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from m2t_ros.config import Config, SuppressionConfig
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.voxels import subsample_rows
from m2t_ros.mapping.keyframes.keyframe import check_mask_coverage
from m2t_ros.mapping.objects.estimator import ObjectHypothesis
from m2t_ros.mapping.objects.tracker import Track

BOX_MARGIN_M = 0.04
SAMPLE_POINT_COUNT = 60
MIN_CONFUSION_PROBABILITY = 0.02  # of the enclosing object's label, for a confident hypothesis to be its part

EstimateObject = Callable[..., ObjectHypothesis | None]  # `ObjectEstimator.estimate_object`


@dataclass(eq=False)
class MergedHypothesis:
    """A hypothesis that survived suppression."""

    hypothesis: ObjectHypothesis
    tracks: list[Track]  # its own, followed by those of the duplicates that it suppressed

    @property
    def primary_track(self) -> Track:
        """The track that stores the object's ids."""
        return self.tracks[0]


def cluster_by_overlap(hypotheses: Sequence[ObjectHypothesis]) -> list[tuple[ObjectHypothesis, ...]]:
    """Return the connected components of overlapping boxes. Suppression is independent between them."""
    if not hypotheses:
        return []
    lower, upper = np.array([hypothesis.box.bounds for hypothesis in hypotheses]).swapaxes(0, 1)
    centers = (lower + upper) / 2
    radii = (upper - lower).max(axis=1) + 2 * BOX_MARGIN_M
    neighbor_lists = KDTree(centers).query_ball_point(centers, radii, p=np.inf)
    first = np.repeat(np.arange(len(hypotheses)), [len(neighbors) for neighbors in neighbor_lists])
    second = np.concatenate(neighbor_lists)
    intersection_lower = np.maximum(lower[first], lower[second])
    intersection_upper = np.minimum(upper[first], upper[second])
    overlaps = (intersection_lower < intersection_upper + 2 * BOX_MARGIN_M).all(axis=1)
    edges = (first[overlaps], second[overlaps])
    graph = coo_array((np.ones(overlaps.sum()), edges), shape=(len(hypotheses), len(hypotheses)))
    _, cluster_ids = connected_components(graph, directed=False)
    clusters: dict[int, list[ObjectHypothesis]] = {}
    for cluster_id, hypothesis in zip(cluster_ids.tolist(), hypotheses, strict=True):
        clusters.setdefault(cluster_id, []).append(hypothesis)
    return [tuple(cluster) for cluster in clusters.values()]


def suppress_duplicates(
    hypotheses: Iterable[ObjectHypothesis], estimate_object: EstimateObject, config: Config
) -> list[MergedHypothesis]:
    """Return the hypotheses that are neither a duplicate nor a part of a more confident one, most confident first."""
    survivors: list[MergedHypothesis] = []
    for hypothesis in sorted(hypotheses, key=lambda hypothesis: -hypothesis.confidence):
        for survivor in survivors:
            stronger = survivor.hypothesis
            ratios = compute_containment_ratios(hypothesis.box, stronger.box)
            is_same_family = hypothesis.category.family == stronger.category.family
            if is_same_family and max(ratios) > config.suppression.min_duplicate_containment:
                survivor.hypothesis = _merge_hypotheses(stronger, hypothesis, estimate_object, config)
                survivor.tracks += hypothesis.tracks
                break
            if min(ratios) > config.suppression.min_mutual_containment:  # the same object under another label
                survivor.tracks += hypothesis.tracks
                break
            if ratios[0] > 0 and _is_part(hypothesis, stronger, ratios[0], config.suppression):
                break
        else:
            survivors.append(MergedHypothesis(hypothesis, list(hypothesis.tracks)))
    return survivors


def compute_containment_ratios(first: OrientedBox, second: OrientedBox) -> tuple[float, float]:
    """Return the fraction of `first` inside `second`, and that of `second` inside `first`, with BOX_MARGIN_M."""
    intersection_lower = np.maximum(first.bounds[0], second.bounds[0])
    intersection_upper = np.minimum(first.bounds[1], second.bounds[1])
    if (intersection_lower > intersection_upper + BOX_MARGIN_M).any():
        return 0.0, 0.0
    return first.compute_fraction_inside(second, BOX_MARGIN_M), second.compute_fraction_inside(first, BOX_MARGIN_M)


def _is_part(
    part: ObjectHypothesis, whole: ObjectHypothesis, box_containment: float, config: SuppressionConfig
) -> bool:
    observed_containment, _ = compute_containment_ratios(part.observed_box, whole.box)
    containment = max(box_containment, observed_containment)
    if containment > config.min_known_part_containment and part.category.name in whole.category.part_labels:
        return True
    if containment < config.min_part_containment:
        return False
    is_on_floor = part.category.support == "floor"
    if is_on_floor and whole.category.support == "floor" and whole.category.family != "table":
        return True  # only a table has space for another object below it
    # Furniture masks include the objects on top, so mask coverage does not make a clearly different object a part.
    is_confusable = part.classification.label_scores.get(whole.category.name, 0) > MIN_CONFUSION_PROBABILITY
    if not is_on_floor and not is_confusable and part.confidence >= config.min_independent_confidence:
        return False
    visibility, on_mask = check_mask_coverage(whole.observations, subsample_rows(part.points, SAMPLE_POINT_COUNT))
    return bool((visibility.visible & on_mask).sum() > config.min_part_mask_coverage * visibility.visible.sum())


def _merge_hypotheses(
    stronger: ObjectHypothesis, duplicate: ObjectHypothesis, estimate_object: EstimateObject, config: Config
) -> ObjectHypothesis:
    """Return the joint estimate of both if it keeps the family and a plausible size, and otherwise `stronger`."""
    if duplicate.confidence <= config.confidence.min_merge_confidence:
        return stronger
    joint = estimate_object(*stronger.tracks, *duplicate.tracks)
    if joint is None or joint.category.family != stronger.category.family:
        return stronger
    max_size_cost = stronger.classification.size_cost + config.suppression.max_merge_size_cost_increase
    if joint.classification.size_cost > max_size_cost:
        return stronger
    return replace(joint, confidence=max(joint.confidence, stronger.confidence))
