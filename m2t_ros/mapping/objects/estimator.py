"""Estimates an object's box, category and confidence from the observations of one or more tracks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from m2t_ros.config import Config
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.keyframes.database import KeyframeDatabase
from m2t_ros.mapping.keyframes.keyframe import Observation
from m2t_ros.mapping.objects.box_completion import complete_box
from m2t_ros.mapping.objects.box_fitting import crop_to_tabletop, filter_points_by_vote, fit_upright_box
from m2t_ros.mapping.objects.box_refinement import refine_box
from m2t_ros.mapping.objects.classification import Classification, LabelPrior, classify_crops, fuse_class_scores
from m2t_ros.mapping.objects.confidence import ConfidenceFeatures, compute_confidence
from m2t_ros.mapping.objects.detection_evidence import TOP_SCORE_COUNT, DetectionEvidence, collect_detection_evidence
from m2t_ros.mapping.objects.size_priors import SizePriors
from m2t_ros.mapping.objects.tracker import Track
from m2t_ros.perception.classifier import Classifier
from m2t_ros.taxonomy.vocabulary import Category, Vocabulary

MIN_OBSERVATION_COUNT = 2
MASK_EROSION_PIXELS = 0.7  # the mean width that back-projection removes from each side of a mask
MAX_EROSION_FRACTION = 1 / 8  # of a box side, that is restored for it
COMPLETION_VIEW_COUNT = 12  # approximate number of views whose free space limits box completion


@dataclass(frozen=True, eq=False)
class ObjectHypothesis:
    """A possible object, before duplicates and parts are suppressed."""

    tracks: tuple[Track, ...]
    observations: Sequence[Observation]  # the highest-scoring ones
    points: Array
    observed_box: OrientedBox
    box: OrientedBox  # with the hidden parts completed
    classification: Classification
    confidence: float
    stamps: tuple[float, ...]  # of the keyframes that had it in view, with or without a detection
    was_free_space: bool  # its position was observed as free space before its first detection

    @property
    def category(self) -> Category:
        return self.classification.category

    @cached_property
    def color(self) -> tuple[int, int, int]:
        """The median RGB colour of its observations."""
        colors = [observation.color for observation in self.observations]
        red, green, blue = np.median(colors, axis=0).astype(int).tolist()
        return red, green, blue


class ObjectEstimator:
    """Turns tracks into hypotheses. The cheap rejection tests run first, and the classifier network last."""

    def __init__(
        self,
        database: KeyframeDatabase,
        classifier: Classifier,
        vocabulary: Vocabulary,
        config: Config,
        label_prior: LabelPrior | None = None,
    ) -> None:
        self.floor_height_m: float | None = None
        self.label_prior = label_prior
        self._database = database
        self._classifier = classifier
        self._vocabulary = vocabulary
        self._config = config
        self._size_priors = SizePriors(vocabulary)
        is_object = [category.role == "object" for category in vocabulary.categories]
        self._is_candidate_category = np.isin(vocabulary.family_indices, vocabulary.family_indices[is_object])
        if label_prior:
            self._is_candidate_category[vocabulary.index_by_name[label_prior.label]] = True

    def estimate_object(self, *tracks: Track) -> ObjectHypothesis | None:
        """Return the hypothesis that `tracks` form one object, or None if the evidence is too weak for an object.

        Raises TimeoutError if the deadline of the label prior has expired.
        """
        observations = [observation for track in tracks for observation in track.observations]
        observations.sort(key=lambda observation: -observation.score)
        if not self._has_enough_detections(observations):
            return None
        if self.label_prior:
            self.label_prior.deadline.raise_if_expired()
        best_observations = observations[: self._config.estimation.max_view_count]
        points = filter_points_by_vote(best_observations)
        evidence = collect_detection_evidence(points, observations, self._database, is_removed=tracks[0].is_removed)
        if evidence.scores.max() < self._config.estimation.min_detection_score:
            return None
        points = self._remove_floor_points(points)
        observed_box = fit_upright_box(points)

        estimated_count = sum(observation.is_estimated for observation in best_observations)
        features = ConfidenceFeatures(
            detection_score=evidence.scores[self._is_candidate_category].max(),
            length_m=observed_box.size.max(),
            view_count=len(best_observations),
            estimated_depth_fraction=estimated_count / len(best_observations),
        )
        if not self._can_affect_map(features):
            return None
        classification = self._classify_object(observations, evidence, observed_box, features.estimated_depth_fraction)
        confidence = self._compute_classified_confidence(features, classification)
        category = classification.category
        is_reportable = category.role == "object" or self.label_prior is not None  # a search can ask for a pillar
        if not is_reportable or confidence < self._config.confidence.min_hypothesis_confidence:
            return None

        if category.family == "table":
            points = crop_to_tabletop(points)
            observed_box = fit_upright_box(points)
        observed_box = _compensate_mask_erosion(observed_box, best_observations)
        refined_box = None
        if category.is_vertical_sheet and best_observations[0].keyframe.view.is_estimated:
            refined_box = refine_box(observed_box, best_observations, category)
        observed_box = refined_box or observed_box
        view_step = max(1, len(evidence.keyframes) // COMPLETION_VIEW_COUNT)
        views = [keyframe.view for keyframe in evidence.keyframes[::view_step]]
        return ObjectHypothesis(
            tracks=tracks,
            observations=best_observations,
            points=points,
            observed_box=observed_box,
            box=complete_box(observed_box, points, category, self.floor_height_m, views, refined_box is not None),
            classification=classification,
            confidence=confidence,
            stamps=tuple(keyframe.stamp for keyframe in evidence.keyframes),
            was_free_space=evidence.was_free_space,
        )

    def _has_enough_detections(self, sorted_observations: Sequence[Observation]) -> bool:
        top_score_sum = sum(observation.score for observation in sorted_observations[:TOP_SCORE_COUNT])
        min_score_sum = TOP_SCORE_COUNT * self._config.estimation.min_detection_score
        return len(sorted_observations) >= MIN_OBSERVATION_COUNT and top_score_sum >= min_score_sum

    def _remove_floor_points(self, points: Array) -> Array:
        """Drop the floor that masks include between legs, unless most of the object is that low."""
        if self.floor_height_m is None:
            return points
        is_above_floor = points[:, 2] > self.floor_height_m + self._config.estimation.floor_clearance_m
        return points[is_above_floor] if is_above_floor.mean() > 0.5 else points

    def _can_affect_map(self, features: ConfidenceFeatures) -> bool:
        """Return whether the best possible classification would give a confidence that is high enough to matter."""
        config = self._config.confidence
        threshold = config.min_hypothesis_confidence if self.label_prior else config.min_merge_confidence
        return compute_confidence(features, config) >= threshold

    def _classify_object(
        self,
        observations: Sequence[Observation],
        evidence: DetectionEvidence,
        observed_box: OrientedBox,
        estimated_depth_fraction: float,
    ) -> Classification:
        config = self._config.classification
        probabilities = classify_crops(observations, self._classifier, self._vocabulary, config.crop_count)
        # A size from estimated depth is no evidence for or against a category.
        size_costs = self._size_priors.compute_costs(observed_box, self.floor_height_m) * (1 - estimated_depth_fraction)
        return fuse_class_scores(evidence.scores, probabilities, size_costs, self._vocabulary, config, self.label_prior)

    def _compute_classified_confidence(self, features: ConfidenceFeatures, classification: Classification) -> float:
        features = replace(
            features,
            detection_score=classification.detection_score,
            classifier_probability=classification.classifier_probability,
            class_probability=classification.probability,
            size_cost=classification.size_cost,
        )
        return compute_confidence(features, self._config.confidence)


def _compensate_mask_erosion(box: OrientedBox, observations: Sequence[Observation]) -> OrientedBox:
    pixel_size_m = np.median(
        [observation.local_points[0, 2] / observation.keyframe.view.camera.fx for observation in observations]
    )
    padding_m = np.minimum(2 * MASK_EROSION_PIXELS * pixel_size_m, box.size * MAX_EROSION_FRACTION)
    return OrientedBox(box.center, box.size + padding_m, box.rotation)
