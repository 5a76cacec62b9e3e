"""Adapters, checkpoints and data sets that release 0.1.0 wrote. The files in formats/ must never be regenerated."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet
import torch

from m2t_ros.training.checkpoint import CHECKPOINT_FILENAME, Checkpoint
from m2t_ros.training.config import TrainingConfig
from m2t_ros.training.samples import load_split, sample_from_row, write_samples
from m2t_ros.training.trainer import format_run_identity
from m2t_ros.vlm.fusion import FusionSettings, GeometryCrossAttention
from m2t_ros.vlm.network import AdapterMetadata
from m2t_ros.vlm.settings import SHIPPED_ADAPTER

FORMATS_DIRECTORY = Path(__file__).with_name("formats")


def create_fusion_module():
    model = torch.nn.ModuleDict({"connector": torch.nn.Identity()})
    model.config = SimpleNamespace(vision_config=SimpleNamespace(hidden_size=4))
    return GeometryCrossAttention(model, FusionSettings(projector="connector", width=8), SimpleNamespace(width=2))


def test_adapter_metadata_round_trips_with_the_stored_keys():
    for path in (SHIPPED_ADAPTER / "m2t.json", FORMATS_DIRECTORY / "m2t.json"):
        stored_text = path.read_text()
        assert AdapterMetadata.model_validate_json(stored_text).to_json() == stored_text


def test_stored_checkpoint_restores_fusion_weights_and_optimizer_state():
    weights = dict(create_fusion_module().named_parameters())
    optimizer = torch.optim.AdamW(weights.values())
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda _: 1.0)
    identity = format_run_identity(TrainingConfig(fusion=FusionSettings()), load_split(FORMATS_DIRECTORY, "train"))

    losses = Checkpoint(FORMATS_DIRECTORY, identity, weights, optimizer, scheduler).restore_state()

    assert CHECKPOINT_FILENAME == "checkpoint.safetensors"
    assert losses == [1.5]
    assert scheduler.last_epoch == 1
    for weight in weights.values():
        assert (weight == 0.25).all()
        assert optimizer.state[weight]["step"] == 1


def test_stored_dataset_loads_and_is_written_with_the_same_columns(tmp_path):
    [row] = load_split(FORMATS_DIRECTORY, "train")
    sample = sample_from_row(row)
    assert (sample.category, sample.prompt.text, sample.reply) == ("attribute", "Which colour?", "<answer>red</answer>")
    assert [image.size for image in sample.prompt.images] == [(8, 8)]
    [snapshot] = sample.prompt.snapshots
    assert snapshot.image.shape == (224, 224, 3)
    assert np.array_equal(snapshot.points, np.tile([1.0, 2.0, 3.0], (16, 16, 1)))

    write_samples(tmp_path / "room.parquet", "kitchen", [sample])
    stored = pyarrow.parquet.read_table(FORMATS_DIRECTORY / "train/room.parquet")
    written = pyarrow.parquet.read_table(tmp_path / "room.parquet")
    assert written.schema == stored.schema
    assert written.drop_columns(["images", "views"]) == stored.drop_columns(["images", "views"])
