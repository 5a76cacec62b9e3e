"""Grounding DINO. It fuses text and image features, so each caption needs a full forward pass."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from m2t_ros.geometry.pose import Array
from m2t_ros.inference.session import InferenceSession
from m2t_ros.perception.detector import Proposals, convert_to_corner_boxes
from m2t_ros.perception.images import pad_to_aspect_ratio, resize_to_input


class GroundingDinoDetector:
    def __init__(self, directory: Path, runtime: str, width: int, height: int, caption_length: int) -> None:
        self._width = width
        self._height = height
        self._caption_length = caption_length
        self._session = InferenceSession(directory / "image.onnx", runtime)
        self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))

    def detect_boxes(self, image: Array, prompts: tuple[str, ...]) -> tuple[Proposals, Array]:
        padded_image, box_factors = pad_to_aspect_ratio(image, self._width / self._height)
        batch = resize_to_input(padded_image, self._width, self._height)
        center_boxes = []
        scores = []
        for token_ids, token_weights in self._pack_captions(prompts):
            caption_boxes, token_probabilities = self._session(batch, token_ids)
            center_boxes.append(caption_boxes)
            scores.append(token_probabilities @ token_weights)
        boxes = convert_to_corner_boxes(np.vstack(center_boxes) * box_factors)
        # Squaring maps the published box threshold of 0.35 to about the 0.1 of the other detectors.
        return Proposals(boxes, np.empty((len(boxes), 0))), np.vstack(scores) ** 2

    def rescore_proposals(
        self, proposals: Proposals, read_image: Callable[[], Array], prompts: tuple[str, ...]
    ) -> tuple[Proposals, Array]:
        return self.detect_boxes(read_image(), prompts)

    def _pack_captions(self, prompts: tuple[str, ...]) -> Iterator[tuple[Array, Array]]:
        """Pack prompts into captions such as "chair . table .".

        Yields each caption's token ids (1, length), and the weight (length, prompts) of each token in each prompt.
        """
        length = self._caption_length
        start_id, separator_id, end_id = self._tokenizer.encode(".").ids
        encodings = self._tokenizer.encode_batch(list(prompts), False, False)
        prompt_ids = [encoding.ids[: length - 3] for encoding in encodings]
        index = 0
        while index < len(prompts):
            token_ids = [start_id]
            token_weights = np.zeros((length, len(prompts)), np.float32)
            while index < len(prompts) and len(token_ids) + len(prompt_ids[index]) + 2 <= length:
                token_count = len(prompt_ids[index])
                token_weights[len(token_ids) : len(token_ids) + token_count, index] = 1 / max(token_count, 1)
                token_ids += [*prompt_ids[index], separator_id]
                index += 1
            token_ids.append(end_id)
            yield np.pad([token_ids], ((0, 0), (0, length - len(token_ids)))), token_weights
