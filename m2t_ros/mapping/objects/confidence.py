"""The confidence model: the probability that a hypothesis is a real object of its category."""

import math
from dataclasses import dataclass

from m2t_ros.config import ConfidenceConfig

MIN_LENGTH_M = 0.15
CLASSIFIER_PROBABILITY_OFFSET = 0.01  # keeps the classifier from vetoing a hypothesis by itself
TYPICAL_CLASSIFIER_PROBABILITY = 0.5
TYPICAL_CLASS_PROBABILITY = 0.9


@dataclass(frozen=True)
class ConfidenceFeatures:
    """The inputs of the model. The defaults are the best values that classification can give."""

    detection_score: float  # multi-view detector score
    length_m: float  # longest side of the observed box
    view_count: int
    estimated_depth_fraction: float  # of the observations
    classifier_probability: float = 1
    class_probability: float = 1  # fused from detector, classifier and size
    size_cost: float = 0


def compute_confidence(features: ConfidenceFeatures, config: ConfidenceConfig) -> float:
    """Return a probability. Its odds are a product of factors, each of which is about 1 for a typical object."""
    classifier_probability = features.classifier_probability + CLASSIFIER_PROBABILITY_OFFSET
    view_fraction = min(features.view_count, config.saturation_view_count) / config.saturation_view_count
    size_penalty = config.size_cost_weight * features.size_cost
    depth_penalty = config.estimated_depth_weight * features.estimated_depth_fraction
    odds = (
        (features.detection_score / config.even_odds_score) ** config.detection_exponent
        / max(features.length_m, MIN_LENGTH_M)  # the detector gives small objects lower scores
        * (classifier_probability / TYPICAL_CLASSIFIER_PROBABILITY) ** config.classifier_exponent
        * (features.class_probability / TYPICAL_CLASS_PROBABILITY) ** config.class_probability_exponent
        * view_fraction**config.view_count_exponent
        * math.exp(-size_penalty - depth_penalty)
    )
    return float(odds / (1 + odds))
