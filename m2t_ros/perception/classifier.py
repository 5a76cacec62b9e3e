"""Zero-shot classification of object crops with SigLIP."""

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.inference.cache import ensure_exported
from m2t_ros.inference.session import InferenceSession
from m2t_ros.perception.export import CLASSIFIER_EXPORTER, read_export_settings
from m2t_ros.perception.images import resize_to_input
from m2t_ros.perception.text_encoder import TextEncoder

PROMPT_TEMPLATES = ("a photo of a {}.", "a {}")
# A crop extends beyond its box, on each side, by this fraction of the box size plus this many pixels.
CROP_MARGIN_RATIO = 0.1
CROP_MARGIN_PX = 4


class Classifier:
    def __init__(self, model: str, runtime: str) -> None:
        directory = ensure_exported(model, CLASSIFIER_EXPORTER)
        self._input_size = read_export_settings(directory)["size"]
        # INT8 does not reduce map accuracy for this network.
        self._session = InferenceSession(directory / "image.onnx", runtime, min_precision="int8")
        self._text_encoder = TextEncoder(directory, runtime, PROMPT_TEMPLATES)

    def embed_crop(self, image: Array, box: Array) -> Array:
        """Return the embedding of the region of image around box (normalized left, top, right, bottom)."""
        image_size = np.array(image.shape[1::-1])
        margin = (box[2:] - box[:2]) * image_size * CROP_MARGIN_RATIO + CROP_MARGIN_PX
        left, top = np.maximum(box[:2] * image_size - margin, 0).astype(int)
        right, bottom = (box[2:] * image_size + margin).astype(int)
        crop = resize_to_input(image[top:bottom, left:right], self._input_size, self._input_size)
        return self._session(crop)[0]

    def compute_logits(self, features: Array, prompts: tuple[str, ...]) -> Array:
        """Return the logits (..., prompts) of crop embeddings."""
        return self._text_encoder.compute_logits(features, prompts)
