"""A failure of `m2t map` prints one message, exits with status 1 and writes no empty map."""

from unittest import mock

import pytest

from m2t_ros.cli.main import main
from m2t_ros.cogmap.store import lock_map_file
from m2t_ros.mapping.mapper import MappingInterrupted
from m2t_ros.simulation.bag import write_bag
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import Rig, film
from m2t_ros.simulation.scene import make_planar_pose


@pytest.fixture
def bag(tmp_path):
    write_bag(
        tmp_path / "bag", film(generate_room(0), [make_planar_pose(2, 2, 0, yaw) for yaw in range(4)], Rig(64, 48))
    )
    return tmp_path / "bag"


@pytest.fixture
def get_map_error(tmp_path, capsys):
    def run_map(*arguments):
        assert main(["map", *map(str, arguments), "-o", str(tmp_path / "room.m2t")]) == 1
        return capsys.readouterr().err.splitlines()[-1]

    return run_map


def test_model_load_failure_writes_no_map(bag, tmp_path, get_map_error, monkeypatch):
    monkeypatch.setenv("M2T_CACHE", str(tmp_path / "cache"))
    (tmp_path / "empty").mkdir()
    (tmp_path / "m2t.yaml").write_text(f"models.detector: {tmp_path / 'empty'}")
    assert "Cannot load the model" in get_map_error(bag, "--config", tmp_path / "m2t.yaml")
    assert not (tmp_path / "room.m2t").exists()


def test_missing_input_writes_no_map(tmp_path, get_map_error):
    assert "nothing" in get_map_error(tmp_path / "nothing")
    assert not (tmp_path / "room.m2t").exists()


def test_existing_map_is_replaced_only_with_force_and_when_unlocked(bag, tmp_path, get_map_error):
    (tmp_path / "room.m2t").write_text("yesterday's")
    assert "--force" in get_map_error(bag)
    with lock_map_file(tmp_path / "room.m2t"):
        assert "Another mapper" in get_map_error(bag, "--force")
    assert (tmp_path / "room.m2t").read_text() == "yesterday's"


def test_force_replaces_neither_the_recording_nor_another_file(bag, tmp_path, capsys):
    (recording,) = [path for path in bag.iterdir() if path.suffix != ".yaml"]
    (tmp_path / "link.m2t").symlink_to(recording)
    content = recording.read_bytes()
    for input_path, output_path, message in [
        (recording, recording, "the recording itself"),
        (recording, tmp_path / "link.m2t", "the recording itself"),
        (bag, recording, "not a map file"),
    ]:
        assert main(["map", str(input_path), "-o", str(output_path), "--force"]) == 1
        assert message in capsys.readouterr().err
    assert recording.read_bytes() == content


def test_interrupt_reports_what_was_saved(bag, tmp_path, capsys):
    with mock.patch("m2t_ros.cli.map.build_map", side_effect=MappingInterrupted("room.m2t holds 3 objects.")):
        assert main(["map", str(bag), "-o", str(tmp_path / "room.m2t")]) == 130
    assert capsys.readouterr().err.endswith("m2t: room.m2t holds 3 objects.\n")
