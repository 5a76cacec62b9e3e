"""Batched structure from motion. Each batch is reconstructed with anchor views from the map, which align it."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from m2t_ros.config import Config
from m2t_ros.geometry.pose import compute_pose_difference, make_pose
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.perception.odometry.colmap import MIN_VIEW_COUNT, Reconstruction, RegisteredImage, reconstruct_images
from m2t_ros.perception.odometry.estimator import PoseEstimator
from m2t_ros.perception.odometry.features import ImageFeatures, MotionSubsampler
from m2t_ros.perception.odometry.scale import SimilarityTransform, SparseDepthFrame, estimate_gravity_and_scale
from m2t_ros.sensors.frame import Frame

MIN_IMAGE_MOTION = 0.045  # between views, as a fraction of the longer image side
LIVE_BATCH_SIZE = 40
OFFLINE_BATCH_SIZE = 300
IDLE_TIMEOUT_S = 3.0  # without motion, after which an incomplete batch is reconstructed
RECENT_ANCHOR_COUNT = 10
RETRIEVAL_STRIDE = 5  # every so many new views retrieve similar anchors
MIN_ANCHOR_COUNT = 3
MAX_ANCHOR_ERROR = 0.04  # in radians, and as a fraction of the anchor's depth
INSUFFICIENT_MOTION = "Poses from colour alone need the camera to travel sideways or forwards, with texture in view."

log = logging.getLogger(__name__)


class _PendingView(NamedTuple):
    frame: Frame
    features: ImageFeatures


class _MappedView(NamedTuple):
    features: ImageFeatures
    image: RegisteredImage


class StructureFromMotion(PoseEstimator):
    name = "structure from motion"

    def __init__(self, config: Config, segmenter: InstanceSegmenter, batch_size: int) -> None:
        self._config = config
        self._segmenter = segmenter
        self._batch_size = batch_size
        self._subsampler = MotionSubsampler(MIN_IMAGE_MOTION)
        self._pending_views: list[_PendingView] = []
        self._new_view_count = 0  # pending views that have not been in a batch yet
        self._mapped_views: list[_MappedView] = []
        self.blocked_reason = INSUFFICIENT_MOTION

    @property
    def coverage(self) -> float:
        """The tracked fraction of the duration. Views that failed count as lost while they wait for a retry."""
        failed_count = len(self._pending_views) - self._new_view_count
        if not failed_count or self._previous_stamp is None:
            return super().coverage
        failed_duration_s = max(0.0, self._pending_views[failed_count - 1].frame.stamp - self._previous_stamp)
        total_duration_s = self._total_duration_s + failed_duration_s
        return self._tracked_duration_s / total_duration_s if total_duration_s else 1.0

    def process_frame(self, frame: Frame) -> Iterable[Frame]:
        if self._subsampler.accept_image(frame.color, frame.stamp):
            self._pending_views.append(_PendingView(frame, ImageFeatures.from_image(frame.color)))
            self._new_view_count += 1
        if self._is_idle(frame.stamp) or self._new_view_count >= self._batch_size:
            return self.flush_frames()
        return ()

    def flush_frames(self) -> Iterable[Frame]:
        batch = self._pending_views
        if not self._new_view_count or len(batch) + len(self._mapped_views) < MIN_VIEW_COUNT:
            return ()
        log.info("Estimating the camera trajectory from %d views", len(batch))
        registered = self._register_pending_views()
        # The views after the last registered one are retried with the next batch.
        self._pending_views = batch[max(registered, default=-1) + 1 :][-self._batch_size // 2 :]
        self._new_view_count = 0
        for index, view in enumerate(batch[: len(batch) - len(self._pending_views)]):
            self._record_coverage(view.frame.stamp, is_tracked=index in registered)
        self._mapped_views += [_MappedView(batch[index].features, registered[index]) for index in sorted(registered)]
        if self._mapped_views:
            for index, view in enumerate(batch):
                self._update_tracking_state(view.frame.stamp, is_tracked=index in registered)
        return [_attach_pose(batch[index].frame, registered[index]) for index in sorted(registered)]

    def _is_idle(self, stamp: float) -> bool:
        if not self._mapped_views or not self._pending_views:
            return False
        return abs(stamp - self._pending_views[-1].frame.stamp) > IDLE_TIMEOUT_S

    def _register_pending_views(self) -> Reconstruction:
        """Return the pending views that could be aligned with the map, in the map frame, by their index."""
        anchors = self._select_anchors()
        first_frame = self._pending_views[0].frame
        camera = self._mapped_views[0].image.camera if anchors else first_frame.camera
        images = [anchor.features for anchor in anchors] + [view.features for view in self._pending_views]
        reconstructions = reconstruct_images(images, camera, is_calibrated=first_frame.is_calibrated or bool(anchors))
        if not anchors:
            return self._initialize_map(reconstructions[0]) if reconstructions else {}
        registered: Reconstruction = {}
        for reconstruction in reconstructions:
            anchor_pairs = [
                (reconstruction[index], anchor.image) for index, anchor in enumerate(anchors) if index in reconstruction
            ]
            map_from_batch = _align_anchors(anchor_pairs)
            if map_from_batch is None:
                continue
            for index, image in reconstruction.items():
                if index >= len(anchors):
                    registered.setdefault(index - len(anchors), _transform_image(image, map_from_batch))
        return registered

    def _select_anchors(self) -> list[_MappedView]:
        """Return the latest mapped views, and those most similar to the pending views."""
        mapped_features = [view.features for view in self._mapped_views]
        indices = set(range(len(mapped_features))[-RECENT_ANCHOR_COUNT:])
        for view in self._pending_views[::RETRIEVAL_STRIDE]:
            indices.update(view.features.find_similar_images(mapped_features, MIN_ANCHOR_COUNT))
        return [self._mapped_views[index] for index in sorted(indices)]

    def _initialize_map(self, reconstruction: Reconstruction) -> Reconstruction:
        """Return the first reconstruction in a metric frame with z up, and set self.scale."""
        sparse_frames = []
        for index, image in sorted(reconstruction.items()):
            frame, features = self._pending_views[index]
            has_depth = image.depths > 0
            posed_frame = _attach_pose(frame, image)
            sparse_frames.append(SparseDepthFrame(posed_frame, features.pixels[has_depth], image.depths[has_depth]))
        map_from_batch, self.scale = estimate_gravity_and_scale(sparse_frames, self._config, self._segmenter)
        return {index: _transform_image(image, map_from_batch) for index, image in reconstruction.items()}


def _align_anchors(pairs: Sequence[tuple[RegisteredImage, RegisteredImage]]) -> SimilarityTransform | None:
    """Return the map-from-batch transform for (batch, map) pairs of the same image, or None if most pairs disagree."""
    pairs = [(new, mapped) for new, mapped in pairs if (mapped.depths / new.depths > 0).any()]
    if len(pairs) < MIN_ANCHOR_COUNT:
        return None
    scale = float(np.nanmedian(np.concatenate([mapped.depths / new.depths for new, mapped in pairs])))
    rotations = Rotation.from_matrix([mapped.pose[:3, :3] @ new.pose[:3, :3].T for new, mapped in pairs])
    medoid = min(rotations, key=lambda candidate: (rotations * candidate.inv()).magnitude().sum()).as_matrix()
    translation = np.median([mapped.pose[:3, 3] - scale * medoid @ new.pose[:3, 3] for new, mapped in pairs], axis=0)
    map_from_batch = SimilarityTransform(make_pose(medoid, translation), scale)
    errors = []
    for new, mapped in pairs:
        distance, angle_rad = compute_pose_difference(map_from_batch.transform_pose(new.pose), mapped.pose)
        errors.append((distance / np.nanmedian(mapped.depths), angle_rad))
    return map_from_batch if np.median(errors, axis=0).max() < MAX_ANCHOR_ERROR else None


def _transform_image(image: RegisteredImage, transform: SimilarityTransform) -> RegisteredImage:
    return replace(image, pose=transform.transform_pose(image.pose), depths=image.depths * transform.scale)


def _attach_pose(frame: Frame, image: RegisteredImage) -> Frame:
    return replace(frame, pose=image.pose, camera=image.camera, is_calibrated=True)
