import json
from pathlib import Path

import pytest
from PIL import Image

from m2t_ros.cli.main import main
from m2t_ros.cogmap.store import MapFile, load_map
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.truth import true_map

BOXES = {"objects": [{"id": 3, "label": "sofa", "center": [1, 2, 0.4], "size": [2, 1, 0.8]}]}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("boxes.json").write_text(json.dumps(BOXES))


def test_json_export_has_objects_and_metric_cogmap():
    truth = true_map(generate_room(0))
    MapFile(Path("room.m2t"), new=True).save_map(truth, {})
    assert main(["export", "room.m2t", "-o", "room.json"]) == 0
    document = json.loads(Path("room.json").read_text())
    assert document["floor_area_m2"] == truth.floor.area_m2
    assert sum(map(len, document["metric_cogmap"]["objects"].values())) == len(truth.objects)
    expected_labels = [map_object.label for map_object in truth.objects]
    assert [map_object.label for map_object in load_map(Path("room.json")).objects] == expected_labels


def test_map_without_floor_exports_as_png():
    assert main(["export", "boxes.json", "-o", "top.PNG"]) == 0
    with Image.open("top.PNG") as image:
        assert image.format == "PNG"


@pytest.mark.parametrize(
    ("output", "expected_message"),
    [
        ("boxes.json", "the map itself"),
        ("link/boxes.json", "the map itself"),
        ("top.jpg", ".json or .png"),
        ("missing/map.json", "No such file"),
        ("directory.json", "Is a directory"),
    ],
)
def test_invalid_output_prints_one_error_and_changes_no_file(output, expected_message, capsys):
    Path("link").symlink_to(".")
    Path("directory.json").mkdir()
    initial_paths = set(Path().iterdir())
    assert main(["export", "boxes.json", "-o", output]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert expected_message in message
    assert set(Path().iterdir()) == initial_paths
    assert json.loads(Path("boxes.json").read_text()) == BOXES


def test_corrupt_map_leaves_the_output_unchanged():
    Path("broken.m2t").write_bytes(b"SQLite format 3\0...")
    assert main(["export", "broken.m2t", "-o", "boxes.json"]) == 1
    assert json.loads(Path("boxes.json").read_text()) == BOXES
