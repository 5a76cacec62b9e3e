"""Training, on a tiny model with SmolVLM's architecture. test/nodes/test_tuned_vlm.py trains the real model."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from m2t_ros.cli.main import main
from m2t_ros.config import read_section
from m2t_ros.training.checkpoint import CHECKPOINT_FILENAME
from m2t_ros.training.config import TrainingConfig
from m2t_ros.training.samples import load_split, sample_from_row
from m2t_ros.training.trainer import compute_reply_losses
from m2t_ros.vlm.network import VisionLanguageModel

from tiny_vlm import save_tiny_encoder, save_tiny_vlm

CPU = torch.device("cpu")
RECIPE_DIRECTORY = Path(__file__).parents[2] / "config/training"


@pytest.fixture(scope="module")
def recipe_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recipe")
    settings = {
        "model": save_tiny_vlm(directory / "vlm"),
        "processor": read_section(TrainingConfig, RECIPE_DIRECTORY / "smolvlm.yaml", {}).processor,
        "fusion": {"encoder": save_tiny_encoder(directory / "encoder"), "width": 16},
        "batch_size": 15,
        "learning_rate": 0.01,
        "max_tokens": 500,
    }
    (directory / "recipe.yaml").write_text(json.dumps(settings))
    return directory / "recipe.yaml"


def run_training(dataset_directory, recipe_path, directory, *flags):
    return main(["train", str(dataset_directory), "--recipe", str(recipe_path), "-o", str(directory), *flags])


@pytest.fixture(scope="module")
def adapter_directory(dataset_directory, recipe_path, tmp_path_factory):
    directory = tmp_path_factory.mktemp("tuned")
    assert run_training(dataset_directory, recipe_path, directory) == 0
    return directory


def compute_losses(vlm, *samples):
    texts = [vlm.apply_chat_template(sample.prompt, sample.reply) for sample in samples]
    with torch.no_grad():
        return compute_reply_losses(vlm, [sample.prompt for sample in samples], texts)


@pytest.mark.parametrize("path", sorted(RECIPE_DIRECTORY.iterdir()), ids=lambda path: path.stem)
def test_shipped_recipes_are_valid(path):
    assert read_section(TrainingConfig, path, {}).model.count("/") == 1


def test_loss_covers_only_the_reply_tokens(dataset_directory, recipe_path):
    vlm = VisionLanguageModel.from_pretrained(json.loads(recipe_path.read_text())["model"], None, CPU)
    samples = [sample_from_row(row) for row in load_split(dataset_directory, "train") if row["category"] == "query"][:2]
    for sample, loss in zip(samples, compute_losses(vlm, *samples), strict=True):
        with vlm.prepare_inputs([sample.prompt], [vlm.apply_chat_template(sample.prompt, sample.reply)]) as inputs:
            labels = inputs["input_ids"].clone()
            labels[:, : vlm.count_tokens(vlm.apply_chat_template(sample.prompt))] = -100
            assert vlm.processor.decode(labels[labels >= 0], skip_special_tokens=True).strip() == sample.reply
            assert float(loss) == pytest.approx(vlm.model(**inputs, labels=labels).loss.item(), abs=2e-3)


def test_resumed_run_is_bitwise_identical(dataset_directory, recipe_path, adapter_directory, tmp_path, capsys):
    assert run_training(dataset_directory, recipe_path, tmp_path, "--until", "2") == 0
    assert run_training(dataset_directory, recipe_path, tmp_path, "--fraction", "0.5") == 1
    assert "another recipe" in capsys.readouterr().err
    assert run_training(dataset_directory, recipe_path, tmp_path) == 0
    uninterrupted, resumed = (
        load_file(adapter_directory / CHECKPOINT_FILENAME),
        load_file(tmp_path / CHECKPOINT_FILENAME),
    )
    assert all(torch.equal(uninterrupted[name], resumed[name]) for name in uninterrupted)


def test_two_processes_accumulate_the_same_gradients_as_one(
    dataset_directory, recipe_path, adapter_directory, tmp_path, capfd
):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    rendezvous_flags = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [
        Path(sys.executable).with_name("m2t"),
        "train",
        dataset_directory,
        "--recipe",
        recipe_path,
        "-o",
        tmp_path,
    ]
    subprocess.run([*launch, *rendezvous_flags, *command], env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True)
    assert "in 2 processes" in capfd.readouterr().out
    single_process, two_processes = (
        torch.cat(
            [
                value.flatten()
                for name, value in sorted(load_file(directory / CHECKPOINT_FILENAME).items())
                if name.endswith("exp_avg")
            ]
        )
        for directory in (adapter_directory, tmp_path)
    )
    assert (single_process - two_processes).norm() < 0.1 * single_process.norm()


def test_fusion_weights_are_trained_and_loaded_with_the_adapter(dataset_directory, recipe_path, adapter_directory):
    vlm = VisionLanguageModel.from_pretrained(json.loads(recipe_path.read_text())["model"], adapter_directory, CPU)
    sample = next(sample_from_row(row) for row in load_split(dataset_directory, "train") if row["views"])
    without_snapshots = replace(sample, prompt=replace(sample.prompt, snapshots=()))
    assert vlm.fusion.output.weight.abs().max() > 0
    assert compute_losses(vlm, sample) != compute_losses(vlm, without_snapshots)
