"""Export SAM 2.1 as an image encoder and a mask decoder."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import Sam2Config, Sam2Model
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from m2t_ros.model_hub import get_revision
from m2t_ros.perception.export.graph import normalize_images, run_exporter, save_graph
from m2t_ros.perception.export.hiera import optimize_backbone
from m2t_ros.perception.export.mask_decoder import decode_masks, rearrange_features
from m2t_ros.perception.images import load_sample_image, resize_to_input

INPUT_SIZE = 512  # half the published size: a quarter of the computation, and masks still finer than the map
# Objects in the sample image. Their count is the decoder's batch size, small enough for the CPU cache. Each has a
# stable mask: for an unstable one, rounding could select another of SAM's masks and reject a correct engine.
SAMPLE_BOXES = np.array(
    [(0.61, 0.22, 0.75, 0.53), (0.6, 0.2, 0.76, 0.55), (0.89, 0.38, 1, 0.64), (0.94, 0.24, 1, 0.4)], np.float32
)


def load_sam_config(model_name: str) -> Any:
    """Return the configuration of model_name, changed to INPUT_SIZE."""
    config: Any = Sam2Config.from_pretrained(model_name, revision=get_revision(model_name))
    config.prompt_encoder_config.image_size = INPUT_SIZE
    config.vision_config.backbone_config.image_size = [INPUT_SIZE, INPUT_SIZE]
    config.vision_config.backbone_feature_sizes = [[INPUT_SIZE // stride] * 2 for stride in (4, 8, 16)]
    return config


def export_segmenter(model_name: str, output_directory: Path) -> dict[str, Any]:
    """Write the graphs, and return the settings. Raises ValueError for another architecture."""
    config = load_sam_config(model_name)
    model, loading_info = Sam2Model.from_pretrained(
        model_name, revision=get_revision(model_name), config=config, output_loading_info=True
    )
    if loading_info["missing_keys"]:
        raise ValueError("it is not a SAM 2 model")
    optimize_backbone(model.vision_encoder.backbone, INPUT_SIZE)
    position_embeddings = model.eval().get_image_wide_positional_embeddings()[0].flatten(1).T.detach()

    def encode_image(image: Tensor) -> tuple[Tensor, ...]:
        pixels = normalize_images(image, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        return rearrange_features(model, *model.get_image_embeddings(pixels))

    def decode_boxes(boxes: Tensor, *features: Tensor) -> Tensor:
        """Return mask logits for normalized boxes."""
        return decode_masks(model, position_embeddings, boxes * INPUT_SIZE, *features)

    sample_image = resize_to_input(load_sample_image(), INPUT_SIZE, INPUT_SIZE)
    sample_features = [tensor.detach().contiguous().numpy() for tensor in encode_image(torch.from_numpy(sample_image))]
    save_graph(output_directory / "encoder.onnx", model, encode_image, sample_image)
    save_graph(output_directory / "decoder.onnx", model, decode_boxes, SAMPLE_BOXES, *sample_features)
    return {"size": INPUT_SIZE, "batch": len(SAMPLE_BOXES)}


if __name__ == "__main__":
    run_exporter(export_segmenter)
