"""From a training set to an answer on /spatial_qa, with SmolVLM's real weights."""

import json
from pathlib import Path

from m2t_msgs.srv import SpatialQA

from m2t_ros.cli.main import main
from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.config import read_section
from m2t_ros.training.config import TrainingConfig
from m2t_ros.training.samples import load_split
from m2t_ros.training.trainer import Trainer

from ros_graph import RosGraph

TRAINING_CONFIG_FILE = Path(__file__).parents[3] / "config/training/smolvlm.yaml"


def test_fine_tuning_lowers_the_loss_and_the_service_uses_the_adapter(cogmap, tmp_path, monkeypatch):
    map_file = tmp_path / "room.json"
    dataset_directory = tmp_path / "set"
    adapter = tmp_path / "adapter"
    map_file.write_text(json.dumps(map_to_json(cogmap)))
    size_arguments = ["--questions", "24", "--rewrites", "0", "--validation", "0", "--short-answers"]
    assert main(["dataset", str(map_file), *size_arguments, "-o", str(dataset_directory)]) == 0
    adapter.mkdir()
    config = read_section(
        TrainingConfig, TRAINING_CONFIG_FILE, {"batch_size": 2, "max_tokens": 260, "learning_rate": 1e-3}
    )
    trainer = Trainer(config, load_split(dataset_directory, "train"), adapter)
    samples = load_split(dataset_directory, "train").select(range(6))
    initial_loss = trainer.compute_validation_loss(samples)
    assert len(list(trainer.run_steps())) >= 4
    assert trainer.compute_validation_loss(samples) < 0.7 * initial_loss

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # the graph has no network
    with RosGraph(tmp_path) as graph:
        graph.start_node("spatial_qa", map_file=map_file, **{"vlm.adapter": adapter}).wait_for_log("Ready")
        response = graph.ask_question("How many chairs are there?", mode="vlm", timeout_s=280.0)
    assert (response.status, response.source, response.value) == (SpatialQA.Response.OK, "vlm", 2), response.trace
