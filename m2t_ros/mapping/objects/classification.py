"""Selects an object's category from the detector's scores, the classifier's probabilities and the size priors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from m2t_ros.config import ClassificationConfig
from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.deadline import Deadline
from m2t_ros.mapping.keyframes.keyframe import Observation
from m2t_ros.perception.classifier import Classifier
from m2t_ros.taxonomy.vocabulary import Category, Vocabulary

LOG_EPSILON = 1e-4
MAX_REPORTED_LABELS = 5
MIN_REPORTED_PROBABILITY = 0.01


@dataclass(frozen=True)
class LabelPrior:
    """Makes an open-vocabulary search evaluate every track as the one label that was asked for."""

    label: str
    factor: float  # multiplies the label's probabilities
    deadline: Deadline


@dataclass(frozen=True, eq=False)
class Classification:
    """The selected category. The two probabilities and `detection_score` refer to its whole family."""

    category: Category
    label_scores: dict[str, float]  # the probabilities of the most likely labels
    probability: float
    detection_score: float
    classifier_probability: float
    size_cost: float


def classify_crops(
    observations: Sequence[Observation], classifier: Classifier, vocabulary: Vocabulary, crop_count: int
) -> Array:
    """Return each category's probability from the `crop_count` best crops. Caches embeddings in the observations."""
    embeddings = []
    for observation in sorted(observations, key=lambda observation: observation.crop_quality)[-crop_count:]:
        if observation.appearance is None:
            observation.appearance = classifier.embed_crop(observation.keyframe.decode_image(), observation.box)
        embeddings.append(observation.appearance)
    prompt_logits = classifier.compute_logits(np.mean(embeddings, axis=0), vocabulary.prompts)
    return np.asarray(softmax(vocabulary.reduce_to_categories(prompt_logits)))


def fuse_class_scores(
    detection_scores: Array,
    classifier_probabilities: Array,
    size_costs: Array,
    vocabulary: Vocabulary,
    config: ClassificationConfig,
    label_prior: LabelPrior | None = None,
) -> Classification:
    """Combine three per-category arrays log-linearly. Return the most probable category, or that of `label_prior`."""
    probabilities = softmax(
        config.detector_weight * np.log(detection_scores + LOG_EPSILON)
        + config.classifier_weight * np.log(classifier_probabilities + LOG_EPSILON)
        - size_costs
    )
    if label_prior:
        category_index = vocabulary.index_by_name[label_prior.label]
        member_indices = np.array([category_index])
        probability = min(probabilities[category_index] * label_prior.factor, 1)
        classifier_probabilities = np.minimum(classifier_probabilities * label_prior.factor, 1)
    else:
        family_index = int(np.bincount(vocabulary.family_indices, probabilities).argmax())
        member_indices = np.flatnonzero(vocabulary.family_indices == family_index)
        probability = probabilities[member_indices].sum()
        best_index = int(member_indices[probabilities[member_indices].argmax()])
        is_dominant = probabilities[best_index] >= config.min_subcategory_fraction * probability
        category_index = best_index if is_dominant else family_index
    label_scores = {
        vocabulary.categories[index].name: round(float(probabilities[index]), 3)
        for index in np.argsort(-probabilities)[:MAX_REPORTED_LABELS]
        if probabilities[index] >= MIN_REPORTED_PROBABILITY
    }
    return Classification(
        category=vocabulary.categories[category_index],
        label_scores=label_scores,
        probability=probability,
        detection_score=detection_scores[member_indices].max(),
        classifier_probability=classifier_probabilities[member_indices].sum(),
        size_cost=size_costs[category_index],
    )
