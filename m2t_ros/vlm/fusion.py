"""Map2Thought's 2D-3D fusion: before the projector, visual tokens attend to geometry tokens."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import torch
from pydantic import Field
from torch import Tensor, nn
from transformers import AutoModel

from m2t_ros.cogmap.imagery import Snapshot
from m2t_ros.config import StrictModel
from m2t_ros.errors import ModelError
from m2t_ros.geometry.pose import Array
from m2t_ros.model_hub import resolve_model

POSITION_WAVELENGTHS_M = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
ENCODER_INPUT_SIZE_PX = 224
ATTENTION_HEAD_COUNT = 8
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class FusionSettings(StrictModel):
    """The field names are the keys of `fusion` in the training YAML and in an adapter's m2t.json."""

    encoder: str = Field("facebook/dinov2-small", description="A DINO model: hub name or directory")
    projector: str = Field("model.connector", description="The VLM's module that takes the vision tower's tokens")
    width: int = Field(256, gt=0, multiple_of=ATTENTION_HEAD_COUNT, description="The attention's embedding dimension")


class GeometryEncoder(Protocol):
    width: int

    def __call__(self, snapshots: Sequence[Snapshot]) -> Tensor:
        """Return the geometry tokens of all `snapshots`, with the shape (token_count, width)."""


class PatchEncoder:
    """Concatenates the frozen DINO features of each patch with a sinusoidal encoding of its metric 3D point."""

    def __init__(self, name: str, device: torch.device) -> None:
        try:
            self._model = AutoModel.from_pretrained(resolve_model(name), use_safetensors=True).to(device)
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot load the geometry encoder {name}: {error}") from error
        position_width = 2 * 3 * len(POSITION_WAVELENGTHS_M)  # a sine and a cosine for each axis and wavelength
        self.width = int(self._model.config.hidden_size) + position_width

    @torch.no_grad()
    def __call__(self, snapshots: Sequence[Snapshot]) -> Tensor:
        device = self._model.device
        grid_size = ENCODER_INPUT_SIZE_PX // self._model.config.patch_size
        images = torch.stack([_resize_array(snapshot.image, ENCODER_INPUT_SIZE_PX, "area") for snapshot in snapshots])
        pixels = ((images / 255 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)).permute(0, 3, 1, 2)
        features = self._model(pixels.to(device)).last_hidden_state[:, -grid_size * grid_size :].flatten(0, 1)
        points = torch.stack([_resize_array(snapshot.points, grid_size, "nearest-exact") for snapshot in snapshots])
        phases = (math.tau * points.reshape(-1, 3, 1) / torch.tensor(POSITION_WAVELENGTHS_M)).flatten(1).to(device)
        tokens = torch.cat([features, phases.sin(), phases.cos()], dim=1)
        return tokens.nan_to_num()  # a patch without depth gets a zero position encoding


class GeometryCrossAttention(nn.Module):
    """A residual cross-attention layer, hooked before the projector of `model` and initialised as the identity.

    It processes one prompt at a time, because models differ in how they batch visual tokens.
    """

    def __init__(self, model: Any, settings: FusionSettings, encoder: GeometryEncoder) -> None:
        super().__init__()
        self._encoder = encoder
        self._geometry_tokens: Tensor | None = None
        visual_width = model.config.vision_config.hidden_size
        # The attribute names query, attention and output are the keys of fusion.safetensors and of checkpoints.
        self.query = nn.Sequential(nn.LayerNorm(visual_width), nn.Linear(visual_width, settings.width))
        self.attention = nn.MultiheadAttention(
            settings.width, ATTENTION_HEAD_COUNT, kdim=encoder.width, vdim=encoder.width
        )
        self.output = nn.Linear(settings.width, visual_width, bias=False)
        nn.init.zeros_(self.output.weight)
        try:
            model.get_submodule(settings.projector).register_forward_pre_hook(self._fuse_tokens)
        except AttributeError as error:
            raise ModelError(f"The VLM has no module fusion.projector='{settings.projector}': {error}") from error

    def set_snapshots(self, snapshots: Sequence[Snapshot]) -> None:
        """Encode `snapshots` for the following forward passes. An empty sequence disables the layer."""
        self._geometry_tokens = self._encoder(snapshots) if snapshots else None

    def _fuse_tokens(self, _: nn.Module, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        if self._geometry_tokens is None:
            return arguments
        visual_tokens, *other_arguments = arguments
        queries = self.query(visual_tokens.flatten(0, -2).float())
        attended, _ = self.attention(queries, self._geometry_tokens, self._geometry_tokens)
        residual = self.output(attended).view_as(visual_tokens).to(visual_tokens.dtype)
        return visual_tokens + residual, *other_arguments


def _resize_array(array: Array, size: int, mode: str) -> Tensor:
    """Resize (height, width, channels) to (size, size, channels) with the interpolation `mode`."""
    channels_first = torch.tensor(array, dtype=torch.float32).permute(2, 0, 1)[None]
    return nn.functional.interpolate(channels_first, (size, size), mode=mode)[0].permute(1, 2, 0)
