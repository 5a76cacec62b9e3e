"""A disk cache of the expensive stages of mapping, so that a change to fusion is scored without repeating them.

Each stage has a subdirectory, whose entries are keyed by the stage's inputs. Delete it after changing that stage.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from unittest import mock

import numpy as np

from m2t_ros.files import write_atomically
from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.frontend.frame_preprocessor import FramePreprocessor
from m2t_ros.perception.classifier import Classifier
from m2t_ros.perception.depth.estimator import DepthEstimator
from m2t_ros.perception.detector import Proposals
from m2t_ros.perception.instance_segmentation import Detections, InstanceSegmenter
from m2t_ros.perception.odometry.estimator import PoseEstimator, ScaleProvenance
from m2t_ros.sensors.frame import Frame
from m2t_ros.taxonomy.vocabulary import Vocabulary


class StoredPoseEstimator(PoseEstimator):
    """Replays the poses that `store_poses` wrote."""

    def __init__(self, path: Path) -> None:
        record = json.loads(path.read_text())
        self.name = record["name"]
        self.scale = ScaleProvenance(*record["scale"])
        self._views_by_stamp = {view["stamp"]: view for view in record["views"]}
        self._coverage: float = record["coverage"]

    @property
    def coverage(self) -> float:
        return self._coverage

    def process_frame(self, frame: Frame) -> Iterator[Frame]:
        if view := self._views_by_stamp.get(frame.stamp):
            yield replace(
                frame, pose=np.array(view["pose"]), camera=PinholeCamera(**view["camera"]), is_calibrated=True
            )


def store_poses(estimator: PoseEstimator, frames: Iterable[Frame], path: Path) -> None:
    """Run `estimator` on all of `frames`, and write its poses, cameras, scale and coverage to `path`."""

    def estimate_poses() -> Iterator[Frame]:
        for frame in frames:
            yield from estimator.process_frame(frame)
        yield from estimator.flush_frames()

    views = [
        {"stamp": frame.stamp, "pose": frame.pose.tolist(), "camera": asdict(frame.camera)}
        for frame in estimate_poses()
    ]
    record = {"name": estimator.name, "scale": estimator.scale, "coverage": estimator.coverage, "views": views}
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(record))


@contextmanager
def cache_stages(directory: Path, recording_name: str, open_frames: Callable[[], Iterable[Frame]]) -> Iterator[None]:
    """Inside the block, mapping the recording reads its poses, depth, detections and crop features from `directory`."""
    create_pose_estimator = FramePreprocessor._create_pose_estimator
    estimate_depth = DepthEstimator._estimate_depth
    detect_instances = InstanceSegmenter.detect_instances
    embed_crop = Classifier.embed_crop

    def get_pose_estimator(preprocessor: FramePreprocessor, frame: Frame) -> PoseEstimator:
        path = directory / "poses" / f"{recording_name}.json"
        if not path.exists():
            store_poses(create_pose_estimator(preprocessor, frame), open_frames(), path)
        return StoredPoseEstimator(path)

    def get_depth(estimator: DepthEstimator, frame: Frame) -> Array:
        inputs = [frame.color, frame.pose]
        return get_arrays(directory / "depth", inputs, lambda: [estimate_depth(estimator, frame)])[0]

    def get_detections(
        segmenter: InstanceSegmenter, image: Array, vocabulary: Vocabulary, mask_shape: tuple[int, ...]
    ) -> Detections:
        def compute_arrays() -> list[Array]:
            result = detect_instances(segmenter, image, vocabulary, mask_shape)
            return [result.boxes, result.scores, result.masks, result.proposals.boxes, result.proposals.features]

        inputs = [image, np.array(vocabulary.prompts), np.array(mask_shape)]
        boxes, scores, masks, *proposals = get_arrays(directory / "detections", inputs, compute_arrays)
        return Detections(boxes, scores, masks, Proposals(*proposals))

    def get_crop_features(classifier: Classifier, image: Array, box: Array) -> Array:
        return get_arrays(directory / "crops", [image, box], lambda: [embed_crop(classifier, image, box)])[0]

    with (
        mock.patch.object(FramePreprocessor, "_create_pose_estimator", get_pose_estimator),
        mock.patch.object(DepthEstimator, "_estimate_depth", get_depth),
        mock.patch.object(InstanceSegmenter, "detect_instances", get_detections),
        mock.patch.object(Classifier, "embed_crop", get_crop_features),
    ):
        yield


def get_arrays(directory: Path, inputs: list[Array], compute_arrays: Callable[[], list[Array]]) -> list[Array]:
    """Return the outputs that `directory` holds for `inputs`, calling `compute_arrays` if it has none."""
    digest = hashlib.sha1()
    for array in inputs:
        digest.update(np.ascontiguousarray(array).data)
    path = directory / f"{digest.hexdigest()}.npz"
    if not path.exists():
        outputs = compute_arrays()
        directory.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            np.savez_compressed(file, *outputs)
    with np.load(path) as archive:
        return list(archive.values())
