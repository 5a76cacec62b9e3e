import json
import shlex

import pytest

from m2t_ros.cli.main import main
from m2t_ros.cogmap.json_format import map_from_json
from m2t_ros.cogmap.store import MapFile, load_map

ROOM = {
    "objects": [
        {"id": 1, "label": "oven", "center": [3, 0, 0.5], "size": [0.4, 0.4, 1]},
        {"id": 2, "label": "desk", "center": [0, 2, 0.4], "size": [1.2, 0.6, 0.8]},
    ]
}


@pytest.fixture(params=["room.m2t", "room.json"])
def map_path(request, tmp_path):
    MapFile(tmp_path / "room.m2t", new=True).save_map(map_from_json(ROOM), {})
    (tmp_path / "room.json").write_text(json.dumps(ROOM))
    return tmp_path / request.param


@pytest.fixture
def run_m2t(map_path, capsys):
    def run_subcommand(subcommand, *arguments):
        assert main([subcommand, str(map_path), *arguments]) == 0
        return capsys.readouterr().out

    return run_subcommand


def test_edits_change_answers_and_can_be_listed_and_undone(run_m2t, map_path):
    assert "no edits" in run_m2t("edit", "list")
    run_m2t("edit", "relabel", "1", "water dispenser")
    run_m2t("edit", "add-place", "dock", "1.5", "0.5", "-0.5")
    assert run_m2t("ask", "how many water dispensers are there").startswith("1\n")
    reply = json.loads(run_m2t("ask", "go to the dock", "--pose", "0", "0", "0", "--json"))
    assert reply["goal"] == pytest.approx([1.5, 0.5, -0.5], abs=0.06)
    run_m2t("edit", "undo")
    assert run_m2t("edit", "list") == "1. relabel #1 as 'water dispenser'\n"
    assert not load_map(map_path).places


def test_statement_prints_the_edit_that_records_it(run_m2t, map_path):
    output = run_m2t("ask", "this is my desk", "--pose", "0", "1", "1.57")
    assert not load_map(map_path).objects[1].name
    run_m2t("edit", *shlex.split(output.rpartition("m2t edit MAP")[2]))
    assert load_map(map_path).objects[1].name == "my desk"


@pytest.mark.parametrize(
    ("words", "message"), [("delete 9", "id 9"), ("delete sofa", "invalid number"), ("rename 1 x", "relabel ID LABEL")]
)
def test_invalid_edit_is_reported_and_changes_nothing(map_path, capsys, words, message):
    content = map_path.read_bytes()
    assert main(["edit", str(map_path), *words.split()]) == 1
    assert message in capsys.readouterr().err
    assert map_path.read_bytes() == content
