"""Keyframes and the observations that belong to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array, Pose, transform_points
from m2t_ros.mapping.keyframes.depth_view import DepthView, PointVisibility, check_visibility_in_views
from m2t_ros.perception.detector import Proposals

SAMPLE_STEP = 2  # pixels between surface samples
MAX_IMAGE_SIDE_PX = 960  # no network takes a larger input
JPEG_QUALITY = 90
BORDER_MARGIN = 0.01  # a box within this fraction of the image border is truncated


@dataclass(eq=False)
class Observation:
    """One detection, back-projected to 3D. Its points are in the camera frame, so they follow a pose correction."""

    keyframe: "Keyframe"
    index: int  # of its mask in the keyframe
    box: Array  # left, top, right and bottom, as fractions of the image size
    scores: Array  # the detector's score for each category
    color: Array
    local_points: Array
    is_estimated: bool  # too few of the mask's pixels had a measured depth
    appearance: Array | None = None  # the classifier's embedding of the crop, once computed

    @cached_property
    def score(self) -> float:
        return float(self.scores.max())

    @cached_property
    def crop_quality(self) -> float:
        """A ranking of crops for classification, which prefers a high score, a large box and no truncation."""
        left, top, right, bottom = self.box.tolist()
        is_truncated = min(left, top) < BORDER_MARGIN or max(right, bottom) > 1 - BORDER_MARGIN
        return float(self.score * ((right - left) * (bottom - top)) ** 0.25 / (1 + is_truncated))

    @property
    def points(self) -> Array:
        """The observation's points in the map frame."""
        return transform_points(self.keyframe.view.pose, self.local_points)

    @property
    def mask(self) -> Array:
        mask: Array = self.keyframe.membership[:, self.index].take(self.keyframe.patches)
        return mask


@dataclass(frozen=True, eq=False)
class SurfaceSamples:
    """A regular subsample of a keyframe's surface."""

    points: Array  # in the map frame
    depth: Array
    patches: Array  # the patch index of each point


@dataclass(eq=False)
class Keyframe:
    """A view that the networks have processed.

    Masks overlap, so they are stored as patches: the regions of the image whose pixels belong to the same masks.
    """

    id: int
    stamp: float
    view: DepthView
    odom_pose: Pose | None
    jpeg: bytes
    proposals: Proposals  # rescored by the open-vocabulary search
    patches: Array  # (height, width): the patch index of each pixel
    membership: Array  # (patches, masks): whether each patch belongs to each mask
    surface: Array  # the view's depth, completed by estimates under masks without measured depth
    observations: list[Observation] = field(default_factory=list)
    _samples: SurfaceSamples | None = field(default=None, init=False, repr=False)

    @property
    def samples(self) -> SurfaceSamples:
        """The surface samples at the current pose."""
        if self._samples is None:
            subsample = np.s_[::SAMPLE_STEP, ::SAMPLE_STEP]
            points = self.view.camera.unproject_valid_pixels(self.surface, SAMPLE_STEP)
            patches = self.patches[subsample][self.surface[subsample] > 0]
            self._samples = SurfaceSamples(transform_points(self.view.pose, points), points[:, 2].copy(), patches)
        return self._samples

    @cached_property
    def mask_areas(self) -> Array:
        """The pixel count of each mask, at least 1."""
        return np.maximum(np.bincount(self.patches.ravel()) @ self.membership, 1).astype(np.float32)

    def decode_image(self) -> Array:
        """Return the colour image as RGB bytes."""
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR))[..., ::-1]

    def set_pose(self, pose: Pose) -> None:
        """Move the keyframe and its observations to `pose`."""
        self.view = self.view.replace_pose(pose)
        self._samples = None


def check_mask_coverage(observations: Sequence[Observation], points: Array) -> tuple[PointVisibility, Array]:
    """Return the visibility of `points` in each observation's keyframe, and whether they project onto its mask."""
    visibility = check_visibility_in_views([observation.keyframe.view for observation in observations], points)
    on_mask = []
    for observation, pixel_indices in zip(observations, visibility.pixel_indices, strict=True):
        keyframe = observation.keyframe
        on_mask.append(keyframe.membership[:, observation.index].take(keyframe.patches.take(pixel_indices)))
    return visibility, np.array(on_mask) & visibility.in_image


def encode_jpeg(image: Array) -> bytes:
    """Return the RGB `image` as a JPEG whose longer side is at most MAX_IMAGE_SIDE_PX."""
    scale = min(1.0, MAX_IMAGE_SIDE_PX / max(image.shape))
    bgr_image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    resized = cv2.resize(bgr_image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", resized, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
