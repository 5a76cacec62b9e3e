"""Open-vocabulary instance segmentation: box detection, non-maximum suppression and mask prediction."""

import logging
from dataclasses import dataclass

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from m2t_ros.config import DetectionConfig, ModelConfig
from m2t_ros.geometry.pose import Array
from m2t_ros.inference.engines import describe_active_runtimes
from m2t_ros.perception.classifier import Classifier
from m2t_ros.perception.detector import Proposals
from m2t_ros.perception.detectors.loader import load_detector
from m2t_ros.perception.segmenter import MaskPredictor
from m2t_ros.taxonomy.vocabulary import Vocabulary

DEFAULT_CONFIG = DetectionConfig()

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Detections:
    boxes: Array  # (n, 4): left, top, right and bottom, normalized by the image size
    scores: Array  # (n, categories)
    masks: Array  # (n, height, width)
    proposals: Proposals  # includes lower-scoring boxes, for a later open-vocabulary search


class InstanceSegmenter:
    """Holds the detector, the mask predictor and the crop classifier."""

    def __init__(self, models: ModelConfig, config: DetectionConfig = DEFAULT_CONFIG) -> None:
        """Raises ModelError if a model cannot be loaded."""
        # After each matrix product, OpenBLAS's threads busy-wait on the cores that the networks need.
        ThreadpoolController().select(internal_api="openblas").limit(limits=1)
        self.config = config
        self.detector = load_detector(models.detector, models.runtime)
        self.mask_predictor = MaskPredictor(models.segmenter, models.runtime)
        self.classifier = Classifier(models.classifier, models.runtime)
        log.info("The networks run on %s", describe_active_runtimes())

    def detect_instances(self, image: Array, vocabulary: Vocabulary, mask_shape: tuple[int, ...]) -> Detections:
        """Return the detections in an RGB image, the highest score first, with masks of mask_shape."""
        proposals, prompt_scores = self.detector.detect_boxes(image, vocabulary.prompts)
        scores = vocabulary.reduce_to_categories(prompt_scores)
        is_foreground = [category.role in ("object", "passing") for category in vocabulary.categories]
        best_scores = scores[:, is_foreground].max(axis=1)

        kept_indices = apply_nms(proposals.boxes, best_scores, 0.0, self.config.nms_iou_threshold)
        kept_indices = kept_indices[: self.config.max_proposals]
        kept_proposals = Proposals(proposals.boxes[kept_indices], proposals.features[kept_indices].astype(np.float16))

        detected_indices = kept_indices[best_scores[kept_indices] > self.config.min_score][: self.config.max_detections]
        boxes = proposals.boxes[detected_indices]
        masks = self.mask_predictor.predict_masks(image, boxes, mask_shape)
        return Detections(boxes, scores[detected_indices], masks, kept_proposals)


def apply_nms(
    boxes: Array, scores: Array, min_score: float, iou_threshold: float = DEFAULT_CONFIG.nms_iou_threshold
) -> Array:
    """Return the indices of the boxes above min_score that survive non-maximum suppression, the highest score first."""
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    return np.array(cv2.dnn.NMSBoxes(rectangles.tolist(), scores.tolist(), min_score, iou_threshold), int)
