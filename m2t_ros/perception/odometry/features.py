"""SIFT features, descriptor matching, image retrieval and motion-based frame subsampling."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array

MAX_IMAGE_SIDE = 640
MAX_FEATURES = 1200
CONTRAST_THRESHOLD = 0.008  # far below SIFT's default, because indoor surfaces have little texture
MAX_DISTANCE_RATIO = 0.85  # Lowe's ratio test
HASH_BITS = 6
HASH_PLANES = np.random.default_rng(0).standard_normal((128, HASH_BITS)).astype(np.float32)
FLOW_IMAGE_SIDE = 160


@dataclass(frozen=True, eq=False)
class ImageFeatures:
    pixels: Array  # (n, 2): column and row
    descriptors: Array  # (n, 128): uint8 SIFT

    @classmethod
    def from_image(cls, color: Array) -> "ImageFeatures":
        """Return the SIFT features of the RGB image `color`."""
        gray, downscale = downscale_to_gray(color, MAX_IMAGE_SIDE)
        sift = cv2.SIFT.create(MAX_FEATURES, 3, CONTRAST_THRESHOLD, 10, 1.6, cv2.CV_8U, True)
        keypoints, descriptors = sift.detectAndCompute(gray, None)
        pixels = (np.reshape([keypoint.pt for keypoint in keypoints], (-1, 2)) + 0.5) * downscale - 0.5
        return cls(pixels, descriptors if keypoints else np.empty((0, 128), np.uint8))

    @cached_property
    def global_descriptor(self) -> Array:
        """A VLAD vector whose cells are defined by random hyperplanes."""
        residuals = self._compute_root_sift()
        residuals -= residuals.sum(axis=0) / max(len(residuals), 1)
        cell_indices = (residuals @ HASH_PLANES > 0) @ (1 << np.arange(HASH_BITS))
        cell_sums = (cell_indices == np.arange(1 << HASH_BITS)[:, None]) @ residuals
        descriptor: Array = (cell_sums / (np.linalg.norm(cell_sums, axis=1, keepdims=True) + 1e-6)).ravel()
        return descriptor

    def match_descriptors(self, other: "ImageFeatures") -> Array:
        """Return the index pairs (n, 2) of the mutual nearest neighbors that pass the ratio test."""
        if min(len(self.pixels), len(other.pixels)) < 2:
            return np.empty((0, 2), int)
        similarities = self._compute_root_sift() @ other._compute_root_sift().T
        rows = np.arange(len(similarities))
        columns = similarities.argmax(axis=1)
        best_similarities = similarities[rows, columns]
        is_mutual = best_similarities >= similarities.max(axis=0)[columns]
        similarities[rows, columns] = 0
        is_distinctive = 1 - best_similarities < MAX_DISTANCE_RATIO**2 * (1 - similarities.max(axis=1))
        return np.column_stack([rows, columns]).compress(is_mutual & is_distinctive, axis=0)

    def find_similar_images(self, candidates: Sequence["ImageFeatures"], count: int) -> list[int]:
        """Return the indices of the count most similar candidates, the most similar first."""
        if not candidates:
            return []
        descriptors = np.array([candidate.global_descriptor for candidate in candidates])
        mean = (descriptors.sum(axis=0) + self.global_descriptor) / (len(candidates) + 1)
        centered = descriptors - mean
        similarities = centered @ (self.global_descriptor - mean) / (np.linalg.norm(centered, axis=1) + 1e-6)
        return [int(index) for index in np.argsort(-similarities)[:count]]

    def _compute_root_sift(self) -> Array:
        descriptors = self.descriptors.astype(np.float32)
        root_descriptors: Array = np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1e-6))
        return root_descriptors


def downscale_to_gray(color: Array, max_side: int) -> tuple[Array, float]:
    """Return the grayscale image with no side longer than max_side, and the downscale factor (1 or more)."""
    downscale = max(1.0, max(color.shape) / max_side)
    gray = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
    return cv2.resize(gray, None, fx=1 / downscale, fy=1 / downscale, interpolation=cv2.INTER_AREA), downscale


class MotionSubsampler:
    """Subsamples a stream by the optical flow since the last accepted image."""

    def __init__(self, min_motion: float) -> None:
        """min_motion is a fraction of the longer image side."""
        self._min_motion_px = min_motion * FLOW_IMAGE_SIDE
        self._optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._last_gray: Array | None = None
        self._last_stamp = 0.0

    def accept_image(self, color: Array, stamp: float) -> bool:
        """Return whether the image has moved by min_motion, or by a quarter of it after 0.5 s."""
        gray, _ = downscale_to_gray(color, FLOW_IMAGE_SIDE)
        if self._last_gray is not None and self._last_gray.shape == gray.shape:
            flow = self._optical_flow.calc(self._last_gray, gray, np.empty(0))
            motion_px = np.percentile(np.linalg.norm(flow, axis=2), 80)  # textureless walls have no flow
            if motion_px < self._min_motion_px / (4 if abs(stamp - self._last_stamp) > 0.5 else 1):
                return False
        self._last_gray = gray
        self._last_stamp = stamp
        return True
