"""The errors with which a node refuses to start."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from m2t_ros.cogmap.store import MapFile
from m2t_ros.nodes.common.parameters import iterate_parameters
from m2t_ros.nodes.mapper.node import MapperSettings
from m2t_ros.nodes.spatial_qa.node import SpatialQASettings

REPOSITORY_ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("module", "advice"), [("m2t_msgs", "colcon build --base-paths"), ("rclpy", "source /opt/ros")]
)
def test_missing_package_error_gives_the_command_to_run(module, advice):
    script = f"import runpy, sys; sys.modules['{module}'] = None; runpy.run_module('m2t_ros.nodes.mapper.node')"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith(f"m2t: {module} is missing.")
    assert advice in result.stderr


@pytest.mark.parametrize("name", ["mapper", "spatial_qa"])
def test_damaged_map_is_rejected_and_not_modified(graph, tmp_path, cogmap, name):
    path = tmp_path / "room.m2t"
    MapFile(path, new=True).save_map(cogmap, {})
    damaged = path.read_bytes()[:5000]
    path.write_bytes(damaged)
    assert f"Cannot read the map {path}: it is damaged" in graph.start_node(name, map_file=path).wait_for_error_exit()
    assert path.read_bytes() == damaged


def test_model_load_failure_creates_no_map_file(graph, tmp_path, monkeypatch):
    monkeypatch.setenv("M2T_CACHE", str(tmp_path / "cache"))
    model = tmp_path / "model"
    model.mkdir()
    (model / "config.json").write_text('{"model_type": "owlvit"}')
    node = graph.start_node("mapper", map_file=tmp_path / "room.m2t", **{"models.detector": model})
    assert f"Cannot load the model {model}" in node.wait_for_error_exit()
    assert not list(tmp_path.glob("room*"))


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"colour_topic": "/image"}, "no parameter 'colour_topic'. Did you mean 'color_topic'?"),
        ({"keyframes.min_motion_m": -1}, "'keyframes.min_motion_m' cannot be -1"),
        ({"map_file": "mapper-0.log/room.m2t"}, "Cannot write the map"),
    ],
)
def test_error_names_the_invalid_parameter(graph, parameters, cause):
    assert cause in graph.start_node("mapper", **parameters).wait_for_error_exit()


def test_error_names_the_unparsable_parameter_file(graph, tmp_path):
    (tmp_path / "mine.yaml").write_text("map_frame: odom\n")
    node = graph.start_node("spatial_qa", "--params-file", "mine.yaml")
    assert node.wait() == 1
    assert re.search("m2t: .*mine.yaml.*ros__parameters", node.log)
    assert "Traceback" not in node.log


@pytest.mark.parametrize(("name", "model"), [("mapper", MapperSettings), ("spatial_qa", SpatialQASettings)])
def test_parameter_file_lists_every_default(name, model):
    uncommented = re.sub(r"# ([a-z0-9_.]+: )", r"\1", (REPOSITORY_ROOT / "config/m2t.yaml").read_text())
    listed_defaults = yaml.safe_load(uncommented)[f"/**/{name}"]["ros__parameters"]
    assert listed_defaults == {name: default for name, _, default in iterate_parameters(model())}
