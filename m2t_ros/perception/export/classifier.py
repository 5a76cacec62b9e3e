"""Export SigLIP as an image graph and a text graph."""

from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoModel
from transformers.image_utils import IMAGENET_STANDARD_MEAN, IMAGENET_STANDARD_STD
from transformers.utils import cached_file

from m2t_ros.model_hub import get_revision
from m2t_ros.perception.classifier import PROMPT_TEMPLATES
from m2t_ros.perception.export.graph import normalize_embeddings, normalize_images, run_exporter, save_graph
from m2t_ros.perception.images import load_sample_image, resize_to_input
from m2t_ros.perception.text_encoder import tokenize_prompt


def export_classifier(model_name: str, output_directory: Path) -> dict[str, Any]:
    """Write the graphs and the tokenizer, and return the settings. Raises ValueError for another architecture."""
    model = AutoModel.from_pretrained(model_name, revision=get_revision(model_name)).eval()
    if model.config.model_type != "siglip":
        raise ValueError(f"it is not a SigLIP model (model_type={model.config.model_type!r})")
    input_size = model.config.vision_config.image_size
    text_length = model.config.text_config.max_position_embeddings

    def encode_image(image: Tensor) -> Tensor:
        """Return features whose dot product with (text embedding, 1) is the logit."""
        pixels = normalize_images(image, IMAGENET_STANDARD_MEAN, IMAGENET_STANDARD_STD)
        features = normalize_embeddings(model.vision_model(pixels).pooler_output) * model.logit_scale.exp()
        return torch.cat([features[0], model.logit_bias])

    def encode_text(token_ids: Tensor) -> Tensor:
        return normalize_embeddings(model.text_model(token_ids).pooler_output)

    tokenizer = Tokenizer.from_file(cached_file(model_name, "tokenizer.json", revision=get_revision(model_name)))
    tokenizer.enable_truncation(text_length)
    tokenizer.enable_padding(length=text_length, pad_id=model.config.text_config.pad_token_id)
    tokenizer.save(str(output_directory / "tokenizer.json"))
    sample_image = resize_to_input(load_sample_image(), input_size, input_size)
    sample_token_ids = tokenize_prompt("chair", PROMPT_TEMPLATES, tokenizer)
    save_graph(output_directory / "image.onnx", model, encode_image, sample_image)
    save_graph(output_directory / "text.onnx", model, encode_text, sample_token_ids)
    return {"size": input_size}


if __name__ == "__main__":
    run_exporter(export_classifier)
