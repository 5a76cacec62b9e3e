"""The training configuration. Its field names are the keys of the YAML file that `m2t train --recipe` reads."""

from typing import Any

from pydantic import Field

from m2t_ros.config import StrictModel
from m2t_ros.vlm.fusion import FusionSettings
from m2t_ros.vlm.settings import DEFAULT_MODEL


class LoraSettings(StrictModel):
    rank: int = Field(16, gt=0)
    alpha: float = Field(32, gt=0)
    modules: str = Field(r".*(text|language)_model.*_proj", description="A regular expression for the tuned modules")


class TrainingConfig(StrictModel):
    model: str = Field(DEFAULT_MODEL, description="A hub name or directory")
    processor: dict[str, Any] = Field({}, description="Arguments for the model's processor, such as the image size")
    lora: LoraSettings = LoraSettings()
    fusion: FusionSettings | None = Field(None, description="Map2Thought's 2D-3D fusion")
    learning_rate: float = Field(2e-4, gt=0)
    warmup: float = Field(0.03, ge=0, lt=1, description="The fraction of the steps before the cosine decay")
    epochs: int = Field(1, gt=0)
    batch_size: int = Field(16, gt=0, description="Samples per step, over all processes")
    batch_tokens: int = Field(2048, gt=0, description="Text tokens per forward pass, which bounds the memory use")
    max_tokens: int = Field(4096, gt=0, description="Samples with more text tokens are skipped")
    fraction: float = Field(1.0, gt=0, le=1, description="The fraction of the data to use")
    gradient_checkpointing: bool = Field(False, description="Uses less memory and more time")
    checkpoint_steps: int = Field(100, gt=0)
    seed: int = 0
