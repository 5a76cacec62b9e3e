"""Export OWL-ViT or OWLv2 as separate image and text graphs, so that the vocabulary can change at run time."""

from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from m2t_ros.perception.detectors.owl import PROMPT_TEMPLATES
from m2t_ros.perception.export.graph import normalize_embeddings, normalize_images, save_graph
from m2t_ros.perception.images import load_sample_image, resize_to_input
from m2t_ros.perception.text_encoder import tokenize_prompt


def export_owl(model: Any, tokenizer: Tokenizer, output_directory: Path) -> dict[str, Any]:
    """Write the graphs, and return the settings."""
    model_type = model.config.model_type
    class_head = model.class_head
    backbone = getattr(model, model_type)
    input_size = model.config.vision_config.image_size
    text_length = model.config.text_config.max_position_embeddings

    def encode_image(image: Tensor) -> tuple[Tensor, Tensor]:
        """Return boxes, and features whose dot product with (text embedding, 1) is the logit."""
        feature_map = model.image_embedder(normalize_images(image, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD))[0]
        patches = feature_map.flatten(1, 2)
        embeddings = normalize_embeddings(class_head.dense0(patches))
        features = torch.cat([embeddings, class_head.logit_shift(patches)], dim=-1)
        boxes = model.box_predictor(patches, feature_map)[0]
        logit_scales = class_head.elu(class_head.logit_scale(patches)) + 1
        return boxes, (features * logit_scales)[0]

    def encode_text(token_ids: Tensor) -> Tensor:
        return normalize_embeddings(backbone.text_projection(backbone.text_model(token_ids).pooler_output))

    tokenizer.enable_truncation(text_length)
    tokenizer.enable_padding(length=text_length, pad_id=0)
    sample_image = resize_to_input(load_sample_image(), input_size, input_size)
    sample_token_ids = tokenize_prompt("chair", PROMPT_TEMPLATES, tokenizer)
    save_graph(output_directory / "image.onnx", model, encode_image, sample_image)
    save_graph(output_directory / "text.onnx", model, encode_text, sample_token_ids)
    return {"module": "owl", "size": input_size, "pads": model_type == "owlv2"}
