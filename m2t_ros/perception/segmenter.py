"""Box-prompted mask prediction with SAM 2.1."""

import math

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.inference.cache import ensure_exported
from m2t_ros.inference.session import InferenceSession
from m2t_ros.perception.export import SEGMENTER_EXPORTER, read_export_settings
from m2t_ros.perception.images import resize_to_input


class MaskPredictor:
    def __init__(self, model: str, runtime: str) -> None:
        directory = ensure_exported(model, SEGMENTER_EXPORTER)
        settings = read_export_settings(directory)
        self._input_size = settings["size"]
        self._batch_size = settings["batch"]
        self._encoder = InferenceSession(directory / "encoder.onnx", runtime)
        self._decoder = InferenceSession(directory / "decoder.onnx", runtime)

    def predict_masks(self, image: Array, boxes: Array, mask_shape: tuple[int, ...]) -> Array:
        """Return boolean masks (boxes, *mask_shape) for normalized boxes."""
        if not len(boxes):
            return np.zeros((0, *mask_shape), bool)
        batch_count = math.ceil(len(boxes) / self._batch_size)
        batches = np.resize(boxes, (batch_count, self._batch_size, 4))  # repeats boxes to fill the last batch
        mask_logits: list[Array] = []
        with self._encoder.run_on_device(resize_to_input(image, self._input_size, self._input_size)) as features:
            for batch in batches:
                mask_logits.extend(self._decoder(batch, *features)[0])
        return np.stack([cv2.resize(logits, mask_shape[::-1]) > 0 for logits in mask_logits[: len(boxes)]])
