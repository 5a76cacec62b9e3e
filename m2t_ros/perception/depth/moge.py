"""MoGe-2. It predicts a point map up to a shift along z, which is recovered by minimizing the reprojection error."""

import math
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array
from m2t_ros.inference.cache import ensure_exported
from m2t_ros.inference.session import InferenceSession
from m2t_ros.perception.depth.network import DepthNetwork, DepthPrediction
from m2t_ros.perception.export import MOGE_EXPORTER
from m2t_ros.perception.images import load_sample_image, resize_to_input

TOKEN_COUNT = 1200  # the minimum that the model was trained with
PATCH_SIZE = 14
FIT_STRIDE_PX = 7
MIN_FIT_POINTS = 10


class MoGe(DepthNetwork):
    """Engines need fixed shapes, so one graph is exported for each aspect ratio."""

    def __init__(self, name: str, model_directory: Path, runtime: str) -> None:
        self.name = name
        self._get_session = cache(lambda size: InferenceSession(_ensure_graph(model_directory, size), runtime))
        _ensure_graph(model_directory, _compute_input_size(load_sample_image()))  # rejects an invalid model early

    def predict_depth(self, color: Array, camera: PinholeCamera | None = None) -> DepthPrediction:
        input_size = _compute_input_size(color)
        outputs = self._get_session(input_size)(resize_to_input(color, *input_size))
        points, mask, metric_scale = (output[0] for output in outputs)
        is_valid = (mask > 0.5) & np.isfinite(points).all(axis=2)
        shift, camera = _fit_shift_and_camera(points, is_valid, camera and camera.scale_to_size(*input_size))
        depth = (points[..., 2] + shift) * metric_scale
        return DepthPrediction(np.where(is_valid & (depth > 0), depth, 0).astype(np.float32), camera)


def _compute_input_size(color: Array) -> tuple[int, int]:
    height, width = color.shape[:2]
    scale = PATCH_SIZE * math.sqrt(TOKEN_COUNT / (width * height))
    return round(width * scale), round(height * scale)


def _ensure_graph(model_directory: Path, input_size: tuple[int, int]) -> Path:
    options = map(str, (*input_size, TOKEN_COUNT))
    return ensure_exported(str(model_directory), MOGE_EXPORTER, *options) / "depth.onnx"


def _fit_shift_and_camera(
    points: Array, is_valid: Array, known_camera: PinholeCamera | None
) -> tuple[float, PinholeCamera]:
    """Fit the shift, and the focal length if known_camera is None. MoGe assumes a centered principal point."""
    centered = PinholeCamera.from_image_size(is_valid.shape[1], is_valid.shape[0])
    rows, columns = (FIT_STRIDE_PX * indices for indices in np.nonzero(is_valid[::FIT_STRIDE_PX, ::FIT_STRIDE_PX]))
    if len(rows) < MIN_FIT_POINTS:
        return 0.0, known_camera or centered
    x, y, z = points[rows, columns].T.astype(float)
    pixels = np.concatenate([columns - centered.cx, rows - centered.cy])

    def project_points(shift: float) -> tuple[Array, float]:
        """Return the projections and the focal length that they use."""
        normalized = np.concatenate([x / (z + shift), y / (z + shift)])
        focal_length = known_camera.fx if known_camera else float(normalized @ pixels / (normalized @ normalized))
        return focal_length * normalized, focal_length

    solution = least_squares(lambda parameters: project_points(parameters[0])[0] - pixels, 0.0, method="lm")
    shift = float(solution.x[0])
    focal_length = project_points(shift)[1]
    fitted_camera = PinholeCamera(centered.width, centered.height, focal_length, focal_length, centered.cx, centered.cy)
    return shift, known_camera or fitted_camera
