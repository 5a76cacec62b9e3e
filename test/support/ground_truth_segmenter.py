"""Ground-truth detections of simulated frames, for testing fusion without the networks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.perception.classifier import Classifier
from m2t_ros.perception.detector import Proposals
from m2t_ros.perception.instance_segmentation import DEFAULT_CONFIG, Detections, InstanceSegmenter
from m2t_ros.simulation.film import SimulatedFrame
from m2t_ros.taxonomy.vocabulary import Vocabulary

DETECTION_SCORE = 0.5


def encode_instances_as_colors(frames: Iterable[SimulatedFrame]) -> Iterator[SimulatedFrame]:
    """Yield `frames` with one flat colour for each object: red and green encode its id, and blue its category."""
    vocabulary = Vocabulary()
    category_indices = {
        name: index
        for index, category in enumerate(vocabulary.categories)
        for name in (category.name, *category.extra_prompts)
    }
    category_indices["lamp"] = category_indices["floor lamp"]  # the only lamp category that the simulator has
    for frame in frames:
        yield replace(frame, read_color=partial(_render_color_image, frame, category_indices))


def _render_color_image(frame: SimulatedFrame, category_indices: dict[str, int]) -> Array:
    palette = np.zeros((max(scene_object.id for scene_object in frame.scene.objects) + 2, 3), np.uint8)
    for scene_object in frame.scene.objects:
        palette[scene_object.id] = *divmod(scene_object.id + 1, 256), category_indices[scene_object.label]
    image: Array = palette[frame.instances]
    return image


class _UniformClassifier(Classifier):
    def __init__(self) -> None:
        pass

    def embed_crop(self, image: Array, box: Array) -> Array:
        return np.zeros(1, np.float32)

    def compute_logits(self, features: Array, phrases: tuple[str, ...]) -> Array:
        return np.zeros(len(phrases))


class _ZeroScoreDetector:
    def rescore_proposals(self, proposals, read_image, prompts):
        return proposals, np.zeros((len(proposals.boxes), len(prompts)), np.float32)


class GroundTruthSegmenter(InstanceSegmenter):
    """Decodes the images of `encode_instances_as_colors`."""

    def __init__(self) -> None:
        self.detector = _ZeroScoreDetector()
        self.classifier = _UniformClassifier()

    def detect_instances(self, image: Array, vocabulary: Vocabulary, mask_shape: tuple[int, ...]) -> Detections:
        pixel_codes = cv2.resize(image, mask_shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) @ np.array(
            [1 << 16, 256, 1]
        )
        object_codes, areas = np.unique(pixel_codes[pixel_codes > 0], return_counts=True)
        object_codes = object_codes[np.argsort(-areas)[: DEFAULT_CONFIG.max_detections]]
        masks = pixel_codes == object_codes[:, None, None]
        rectangles = np.reshape([cv2.boundingRect(mask.view(np.uint8)) for mask in masks], (-1, 2, 2))
        boxes = (rectangles.cumsum(axis=1) / mask_shape[::-1]).reshape(-1, 4).astype(np.float32)
        scores = DETECTION_SCORE * np.eye(len(vocabulary.categories), dtype=np.float32)[object_codes % 256]
        return Detections(boxes, scores, masks, Proposals(boxes, np.empty((len(boxes), 0))))
