"""Map2Thought's method for a whole video: 64 frames, poses and points from π³, and then a metric scale."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from m2t_ros.config import Config
from m2t_ros.errors import ModelError
from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.perception.odometry.estimator import PoseEstimator
from m2t_ros.perception.odometry.scale import SparseDepthFrame, estimate_gravity_and_scale
from m2t_ros.sensors.frame import Frame
from m2t_ros.taxonomy.vocabulary import normalize_label

MAX_FRAME_COUNT = 64
MIN_INTERVAL_S = 0.33  # every tenth frame at 30 Hz
MIN_KEY_OBJECT_SCORE = 0.1
MAX_PIXEL_COUNT = 255_000  # π³'s limit per image
PATCH_SIZE = 14  # image sides must be multiples of this
MIN_CONFIDENCE = 0.1
MAX_RELATIVE_DEPTH_STEP = 0.03  # larger steps are depth edges, where points are unreliable
SAMPLE_STRIDE_PX = 8

# Maps images (n, height, width, 3) to the camera poses, the point maps in each camera's frame, and their confidence.
Reconstructor = Callable[[Array], tuple[Array, Array, Array]]


class Pi3PoseEstimator(PoseEstimator):
    """Buffers the whole recording, and returns all frames from the final flush_frames call."""

    name = "pi3"
    provides_depth = True

    def __init__(self, config: Config, segmenter: InstanceSegmenter, reconstructor: Reconstructor) -> None:
        self._config = config
        self._segmenter = segmenter
        self._reconstructor = reconstructor
        self._frames: list[Frame] = []

    def process_frame(self, frame: Frame) -> Iterable[Frame]:
        if not self._frames or abs(frame.stamp - self._frames[-1].stamp) >= MIN_INTERVAL_S:
            self._frames.append(frame)
        return ()

    def flush_frames(self) -> Iterable[Frame]:
        indices = select_frame_indices(self._find_key_object_frames(), len(self._frames))
        frames = [self._frames[index] for index in indices]
        self._frames = []
        poses, points, confidence = self._reconstructor(_resize_images(frames))
        camera = _fit_camera(points, confidence > MIN_CONFIDENCE)
        camera = camera.scale_to_size(frames[0].camera.width, frames[0].camera.height)
        frames = [
            replace(frame, camera=camera, pose=pose, is_depth_estimated=True)
            for frame, pose in zip(frames, poses, strict=True)
        ]
        depths = list(map(_filter_depth, points[..., 2], confidence))
        sparse_frames = list(map(_sample_depth, frames, depths))
        map_from_model, self.scale = estimate_gravity_and_scale(sparse_frames, self._config, self._segmenter)
        return [
            replace(
                frame,
                pose=map_from_model.transform_pose(frame.pose),
                read_depth=partial(_resize_depth, depth * map_from_model.scale, camera),
            )
            for frame, depth in zip(frames, depths, strict=True)
        ]

    def _find_key_object_frames(self) -> list[int]:
        """Return the index of the highest-scoring frame for each of config.extra_labels that is detected."""
        labels = tuple(map(normalize_label, self._config.extra_labels))
        if not labels:
            return []
        detector = self._segmenter.detector
        scores = np.array([detector.detect_boxes(frame.color, labels)[1].max(axis=0) for frame in self._frames])
        return [int(index) for index in scores.argmax(axis=0)[scores.max(axis=0) >= MIN_KEY_OBJECT_SCORE]]


def select_frame_indices(required_indices: Sequence[int], frame_count: int) -> list[int]:
    """Return up to MAX_FRAME_COUNT sorted indices: required_indices, and evenly spaced others."""
    required = sorted(set(required_indices))[:MAX_FRAME_COUNT]
    remaining = sorted(set(range(frame_count)).difference(required))
    sample_count = min(len(remaining), MAX_FRAME_COUNT - len(required))
    positions = np.linspace(0, len(remaining) - 1, sample_count).round().astype(int)
    return sorted(required + [remaining[position] for position in positions])


def load_pi3(name: str) -> Reconstructor:
    """Return a function that runs the π³ model name. Raises ModelError if the package or the weights are missing."""
    import torch

    try:
        from pi3.models.pi3 import Pi3

        device = "cuda" if torch.cuda.is_available() else "cpu"
        model = Pi3.from_pretrained(name).to(device).eval()
    except ImportError as error:
        raise ModelError("π³ is not installed: pip install git+https://github.com/yyfz/Pi3") from error
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot load {name}: {str(error).splitlines()[0]}") from error

    def reconstruct_images(images: Array) -> tuple[Array, Array, Array]:
        batch = torch.from_numpy(images).to(device).permute(0, 3, 1, 2).contiguous()[None] / 255
        with torch.no_grad(), torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            result = model(batch)
        outputs = result["camera_poses"], result["local_points"], result["conf"][..., 0].sigmoid()
        poses, points, confidence = (output[0].float().cpu().numpy() for output in outputs)
        return poses.astype(float), points, confidence

    return reconstruct_images


def _resize_images(frames: Sequence[Frame]) -> Array:
    camera = frames[0].camera
    source_patch_size = math.sqrt(camera.width * camera.height / MAX_PIXEL_COUNT) * PATCH_SIZE
    size = int(camera.width / source_patch_size) * PATCH_SIZE, int(camera.height / source_patch_size) * PATCH_SIZE
    return np.array([cv2.resize(frame.color, size, interpolation=cv2.INTER_AREA) for frame in frames])


def _fit_camera(points: Array, is_confident: Array) -> PinholeCamera:
    """Return the least-squares intrinsics of the point maps."""
    is_sampled = is_confident[:, ::SAMPLE_STRIDE_PX, ::SAMPLE_STRIDE_PX]
    _, rows, columns = np.nonzero(is_sampled)
    x, y, z = points[:, ::SAMPLE_STRIDE_PX, ::SAMPLE_STRIDE_PX][is_sampled].T
    fx, cx = np.polyfit(x / z, columns * SAMPLE_STRIDE_PX, 1)
    fy, cy = np.polyfit(y / z, rows * SAMPLE_STRIDE_PX, 1)
    return PinholeCamera(is_confident.shape[2], is_confident.shape[1], float(fx), float(fy), float(cx), float(cy))


def _filter_depth(depth: Array, confidence: Array) -> Array:
    is_continuous = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3))) < MAX_RELATIVE_DEPTH_STEP * depth
    return np.where(is_continuous & (confidence > MIN_CONFIDENCE), depth, np.float32(0))


def _sample_depth(frame: Frame, depth: Array) -> SparseDepthFrame:
    samples = _resize_depth(depth, frame.camera)[::SAMPLE_STRIDE_PX, ::SAMPLE_STRIDE_PX]
    return SparseDepthFrame(frame, np.argwhere(samples)[:, ::-1] * float(SAMPLE_STRIDE_PX), samples[samples > 0])


def _resize_depth(depth: Array, camera: PinholeCamera) -> Array:
    return cv2.resize(depth, (camera.width, camera.height), interpolation=cv2.INTER_NEAREST_EXACT)
