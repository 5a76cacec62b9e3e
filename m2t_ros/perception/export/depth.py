"""Export a metric depth model from transformers, with one graph for landscape and one for portrait images."""

from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor
from transformers import AutoImageProcessor, AutoModelForDepthEstimation

from m2t_ros.perception.export.graph import normalize_images, run_exporter, save_graph
from m2t_ros.perception.images import load_sample_image, resize_to_input

IMAGE_SHAPES = {"landscape": (480, 640, 3), "portrait": (640, 480, 3)}


def export_depth_model(model_name: str, output_directory: Path) -> dict[str, Any]:
    """Write the graphs, and return the input size of each. Raises ValueError if the model's depth is not metric."""
    model = AutoModelForDepthEstimation.from_pretrained(model_name).eval()
    if model.config.model_type != "zoedepth" and getattr(model.config, "depth_estimation_type", "") != "metric":
        raise ValueError("it is neither a metric Depth Anything model nor ZoeDepth")
    processor = AutoImageProcessor.from_pretrained(model_name, do_pad=False)

    def predict_depth(image: Tensor) -> Any:
        return model(normalize_images(image, processor.image_mean, processor.image_std)).predicted_depth

    input_sizes = {}
    for orientation, shape in IMAGE_SHAPES.items():
        height, width = processor(np.zeros(shape, np.uint8), return_tensors="pt").pixel_values.shape[2:]
        sample_image = resize_to_input(load_sample_image(), width, height)
        save_graph(output_directory / f"{orientation}.onnx", model, predict_depth, sample_image)
        input_sizes[orientation] = (width, height)
    return input_sizes


if __name__ == "__main__":
    run_exporter(export_depth_model)
