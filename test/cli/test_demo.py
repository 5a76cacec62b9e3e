"""`m2t demo` with the ground truth in place of the mapper, whose networks are tested elsewhere."""

import sys

import pytest
from PIL import Image

from m2t_ros.cli import demo
from m2t_ros.cli.main import main
from m2t_ros.simulation.truth import true_map


@pytest.mark.parametrize("seed", range(3))
def test_every_question_is_answered_on_the_ground_truth_map(seed, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(demo, "build_map", lambda frames, *_, **__: true_map(next(iter(frames)).scene))
    assert main(["demo", "-o", str(tmp_path / "out"), "--seed", str(seed)]) == 0
    output = capsys.readouterr().out
    assert "The room is simulated" in output
    assert "<think>" in output
    assert not [status for status in ("not_understood", "not_found", "ambiguous", "no_pose") if status in output]
    with Image.open(tmp_path / "out" / "simulated_room.png") as image:
        assert min(image.size) > 500


def test_missing_open3d_error_names_the_install_command(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "m2t_ros.simulation.film", None)
    assert main(["demo"]) == 1
    assert "make demo" in capsys.readouterr().err


def test_invalid_output_directory_prints_one_error(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["demo", "-o", str(tmp_path / "file")]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "Cannot create the directory" in message
