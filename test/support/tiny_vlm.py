"""Tiny, randomly initialised models with the architectures of SmolVLM and DINOv2."""

import torch
from transformers import AutoConfig, AutoModel, AutoModelForImageTextToText, AutoProcessor, Dinov2Config

from m2t_ros.model_hub import resolve_model
from m2t_ros.vlm.settings import DEFAULT_MODEL

TINY_DIMENSIONS = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def save_tiny_vlm(output_directory, seed=0):
    torch.manual_seed(seed)
    config = AutoConfig.from_pretrained(resolve_model(DEFAULT_MODEL))
    config.text_config.update(TINY_DIMENSIONS | {"num_key_value_heads": 2, "head_dim": 16})
    config.vision_config.update(TINY_DIMENSIONS)
    AutoModelForImageTextToText.from_config(config).save_pretrained(output_directory)
    AutoProcessor.from_pretrained(resolve_model(DEFAULT_MODEL)).save_pretrained(output_directory)
    return str(output_directory)


def save_tiny_encoder(output_directory):
    config = Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2)
    AutoModel.from_config(config).save_pretrained(output_directory)
    return str(output_directory)
