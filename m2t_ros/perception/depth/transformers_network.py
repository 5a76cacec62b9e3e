"""Metric depth models from transformers. They predict a depth image, and neither use nor estimate intrinsics."""

from functools import cache, partial
from pathlib import Path

import numpy as np

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array
from m2t_ros.inference.session import InferenceSession
from m2t_ros.perception.depth.network import DepthNetwork, DepthPrediction
from m2t_ros.perception.export import read_export_settings
from m2t_ros.perception.images import resize_to_input


class TransformersDepthNetwork(DepthNetwork):
    def __init__(self, name: str, directory: Path, runtime: str) -> None:
        self.name = name
        self._directory = directory
        self._input_sizes = read_export_settings(directory)
        self._get_session = cache(partial(InferenceSession, runtime=runtime))

    def predict_depth(self, color: Array, camera: PinholeCamera | None = None) -> DepthPrediction:
        height, width = color.shape[:2]
        orientation = "landscape" if width >= height else "portrait"
        session = self._get_session(self._directory / f"{orientation}.onnx")
        depth = session(resize_to_input(color, *self._input_sizes[orientation]))[0][0]
        depth = np.where(np.isfinite(depth) & (depth > 0), depth, 0).astype(np.float32)
        camera = camera or PinholeCamera.from_image_size(width, height)
        return DepthPrediction(depth, camera.scale_to_size(depth.shape[1], depth.shape[0]))
