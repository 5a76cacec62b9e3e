"""Functions shared by the PyTorch exporters."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from m2t_ros.geometry.pose import Array
from m2t_ros.inference.session import save_sample_inputs
from m2t_ros.perception.export import SETTINGS_FILE

OPSET_VERSION = 20  # the newest that TensorRT 10.3 supports
MAX_ERROR_LENGTH = 400


class _FunctionModule(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.model = model
        self.function = function

    def forward(self, inputs: tuple[Tensor, ...]) -> Any:
        return self.function(*inputs)


def save_graph(path: Path, model: torch.nn.Module, function: Callable[..., Any], *inputs: Array) -> None:
    """Export function, which uses the layers of model. inputs fix its shapes, and are stored to validate engines."""
    module = _FunctionModule(model, function).eval()
    tensors = tuple(torch.from_numpy(array) for array in inputs)
    with torch.no_grad():
        torch.onnx.export(module, (tensors,), path, dynamo=True, opset_version=OPSET_VERSION, verbose=False)
    save_sample_inputs(path, *inputs)


def normalize_images(images: Tensor, mean: Sequence[float], std: Sequence[float]) -> Tensor:
    """Return uint8 RGB images (n, height, width, 3) as standardized floats (n, 3, height, width)."""
    return ((images.float() / 255 - torch.tensor(mean)) / torch.tensor(std)).permute(0, 3, 1, 2)


def normalize_embeddings(embeddings: Tensor) -> Tensor:
    """Return `embeddings` with unit length along the last axis."""
    return torch.nn.functional.normalize(embeddings, dim=-1)


def run_exporter(export_model: Callable[[str, Path], Mapping[str, Any]]) -> None:
    """Call export_model with the command-line arguments MODEL and OUTPUT_DIRECTORY, and store the returned settings.

    Exits with a one-line message on any error.
    """
    model_name = sys.argv[1]
    output_directory = Path(sys.argv[2])
    try:
        settings = export_model(model_name, output_directory)
        (output_directory / SETTINGS_FILE).write_text(json.dumps(settings))
    except Exception as error:
        sys.exit(" ".join(str(error).split())[:MAX_ERROR_LENGTH])
