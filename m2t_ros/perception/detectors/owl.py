"""OWL-ViT, which stretches the image to a square, and OWLv2, which pads it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.special import expit

from m2t_ros.geometry.pose import Array
from m2t_ros.inference.session import InferenceSession
from m2t_ros.perception.detector import Proposals, convert_to_corner_boxes
from m2t_ros.perception.images import pad_to_aspect_ratio, resize_to_input
from m2t_ros.perception.text_encoder import TextEncoder

PROMPT_TEMPLATES = ("a photo of a {}.", "a photo of the {}.", "a {} in a room.", "a bad photo of the {}.", "{}")


class OwlDetector:
    def __init__(self, directory: Path, runtime: str, input_size: int, pad_to_square: bool) -> None:
        self._input_size = input_size
        self._pad_to_square = pad_to_square
        self._session = InferenceSession(directory / "image.onnx", runtime)
        self._text_encoder = TextEncoder(directory, runtime, PROMPT_TEMPLATES)

    def detect_boxes(self, image: Array, prompts: tuple[str, ...]) -> tuple[Proposals, Array]:
        box_factors = np.ones(4)
        if self._pad_to_square:
            image, box_factors = pad_to_aspect_ratio(image, 1)
        center_boxes, features = self._session(resize_to_input(image, self._input_size, self._input_size))
        proposals = Proposals(convert_to_corner_boxes(center_boxes * box_factors), features)
        return proposals, self._score_proposals(proposals, prompts)

    def rescore_proposals(
        self, proposals: Proposals, read_image: Callable[[], Array], prompts: tuple[str, ...]
    ) -> tuple[Proposals, Array]:
        return proposals, self._score_proposals(proposals, prompts)

    def _score_proposals(self, proposals: Proposals, prompts: tuple[str, ...]) -> Array:
        features = proposals.features.astype(np.float32, copy=False)
        scores: Array = expit(self._text_encoder.compute_logits(features, prompts))
        return scores
