"""The interface of an open-vocabulary detector: an image and text prompts in, scored boxes out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from m2t_ros.geometry.pose import Array


@dataclass(frozen=True, eq=False)
class Proposals:
    """Class-agnostic box proposals."""

    boxes: Array  # (n, 4): left, top, right and bottom, normalized by the image size
    features: Array  # (n, any): what the detector needs to score the boxes for other prompts


class Detector(Protocol):
    def detect_boxes(self, image: Array, prompts: tuple[str, ...]) -> tuple[Proposals, Array]:
        """Return proposals and their scores (n, prompts), scaled so that 0.1 is a typical detection threshold."""

    def rescore_proposals(
        self, proposals: Proposals, read_image: Callable[[], Array], prompts: tuple[str, ...]
    ) -> tuple[Proposals, Array]:
        """Return the same as detect_boxes for an image that was processed before, reusing proposals if possible."""


def convert_to_corner_boxes(center_boxes: Array) -> Array:
    """Return normalized (center x, center y, width, height) boxes as (left, top, right, bottom), clipped to 0..1."""
    centers = center_boxes[:, :2]
    half_sizes = center_boxes[:, 2:] / 2
    return np.hstack([centers - half_sizes, centers + half_sizes]).clip(0, 1).astype(np.float32)
