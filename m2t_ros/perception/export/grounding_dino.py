"""Export Grounding DINO as one graph that takes an image and a caption."""

from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from transformers.models.grounding_dino import modeling_grounding_dino

from m2t_ros.perception.export.graph import normalize_images, save_graph
from m2t_ros.perception.images import load_sample_image, resize_to_input

INPUT_WIDTH = 1024
INPUT_HEIGHT = 768  # close to the published 800 pixels on the shorter side


def export_grounding_dino(model: Any, tokenizer: Tokenizer, output_directory: Path) -> dict[str, Any]:
    """Write the graph, and return the settings."""
    caption_length = model.config.max_text_len
    tokenizer.no_padding()

    def detect_boxes(image: Tensor, token_ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return boxes, and for each box the probability of each token."""
        pixels = normalize_images(image, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        output = model(pixel_values=pixels, input_ids=token_ids, attention_mask=(token_ids != 0).long())
        return output.pred_boxes[0], output.logits[0].sigmoid()

    caption_ids = tokenizer.encode("chair. sofa. table.").ids
    sample_token_ids = np.pad([caption_ids], ((0, 0), (0, caption_length - len(caption_ids))))
    sample_image = resize_to_input(load_sample_image(), INPUT_WIDTH, INPUT_HEIGHT)
    special_ids = torch.tensor(modeling_grounding_dino.SPECIAL_TOKENS)  # older versions do not pass them

    def generate_masks(token_ids: Tensor, **_: Any) -> tuple[Tensor, Tensor]:
        return _compute_phrase_masks(token_ids, special_ids)

    with patch.object(modeling_grounding_dino, "generate_masks_with_special_tokens_and_transfer_map", generate_masks):
        save_graph(output_directory / "image.onnx", model, detect_boxes, sample_image, sample_token_ids)
    return {"module": "grounding_dino", "width": INPUT_WIDTH, "height": INPUT_HEIGHT, "length": caption_length}


def _compute_phrase_masks(token_ids: Tensor, special_ids: Tensor) -> tuple[Tensor, Tensor]:
    """Return the attention mask of the tokens that share a phrase, and each token's position in its phrase.

    The function in transformers uses cummax, which ONNX lacks.
    """
    is_separator = (token_ids[..., None] == special_ids).any(dim=-1).long()
    phrase_indices = is_separator.cumsum(dim=1) - is_separator
    is_same_phrase = phrase_indices[:, :, None] == phrase_indices[:, None]
    is_same_phrase = is_same_phrase & (phrase_indices < is_separator.sum(dim=1, keepdim=True))[:, None]
    attention_mask = is_same_phrase | torch.eye(token_ids.shape[1], dtype=torch.bool)
    return attention_mask, is_same_phrase.long().tril(-1).sum(dim=2)
