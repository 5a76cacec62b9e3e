import json
import subprocess
import sys

import pytest

from m2t_ros.cli.main import main
from m2t_ros.cogmap.json_format import map_from_json
from m2t_ros.cogmap.store import MapFile
from m2t_ros.prompting.request import Request

ROOM = {
    "objects": [
        {"id": 1, "label": "sofa", "center": [3, 0, 0.4], "size": [1, 2, 0.8]},
        {"id": 2, "label": "chair", "center": [0, 2, 0.4], "size": [0.5, 0.5, 0.8]},
        {"id": 3, "label": "chair", "center": [-2, -2, 0.4], "size": [0.5, 0.5, 0.8]},
    ]
}


@pytest.fixture
def room(tmp_path):
    path = tmp_path / "room.json"
    path.write_text(json.dumps(ROOM))
    return str(path)


def run_batch(tmp_path, capsys, content):
    (tmp_path / "batch.jsonl").write_bytes(content)
    assert main(["ask", "--batch", str(tmp_path / "batch.jsonl")]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_answer_is_printed_before_its_trace(room, capsys):
    assert main(["ask", room, "how far is the sofa", "--pose", "-1", "0", "0"]) == 0
    assert capsys.readouterr().out.startswith("3.50 m\n\n<think>\n")


def test_unquoted_question_accepts_options(room, capsys):
    assert main(["ask", room, "how", "many", "chairs", "--option", "1", "--option", "2", "--json"]) == 0
    reply = json.loads(capsys.readouterr().out)
    assert (reply["status"], reply["answer"], reply["object_ids"], reply["source"]) == ("ok", "B", [2, 3], "geometry")


def test_flags_may_come_before_the_question(room, capsys):
    assert main(["ask", room, "--json", "how many chairs"]) == 0
    assert json.loads(capsys.readouterr().out)["answer"] == "2"


@pytest.mark.parametrize("command", ["ask", "find"])
def test_refusal_exits_with_status_1(room, capsys, command):
    assert main([command, room, "find the piano"]) == 1
    assert capsys.readouterr().out.startswith("not_found: The map has no piano.")


def test_find_prints_a_ranking(room, capsys):
    assert main(["find", room, "the chair nearest the sofa"]) == 0
    first, second = capsys.readouterr().out.splitlines()[:2]
    assert "chair #2 at (0.00, 2.00, 0.40)" in first
    assert float(first.split()[0]) > 0.9 > float(second.split()[0])


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["ask", "x.json"], "or --batch"),
        (["ask", "x.json", "hi"], "x.json"),
        (["ask", "--batch", "x.jsonl"], "x.jsonl"),
    ],
)
def test_invalid_arguments_are_reported(capsys, arguments, expected_message):
    assert main(arguments) == 1
    assert expected_message in capsys.readouterr().err


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_batch_prints_one_reply_per_line(room, tmp_path, capsys, encoding, newline):
    lines = [
        '{"map": "room.json", "question": "how many\u2028chairs"}',
        '{"map": "room.json", "find": "the chair on my left", "pose": [0, 0, 0]}',
        '{"map": "room.json", "question": {"question": {"type": "count", "target": {"noun": "sofa"}}}}',
        '{"map": "nowhere.json", "question": "how many chairs"}',
        '{"map": "room.json", "question": "how far is the sofa", "pose": [0, 0]}',
        '{"map": "room.json", "question": 7}',
        "[]",
        "not json",
        "",
    ]
    replies = run_batch(tmp_path, capsys, newline.join(lines).encode(encoding))
    assert [reply["status"] for reply in replies] == ["ok"] * 3 + ["no_map"] + ["not_understood"] * 4
    assert [reply["answer"] for reply in replies[:3]] == ["2", "chair", "1"]
    assert replies[1]["object_ids"][0] == 2
    assert replies[-1]["answer"].startswith("Line 8: it is not valid JSON")


def test_geometry_mode_imports_no_large_library(tmp_path):
    MapFile(tmp_path / "room.m2t", new=True).save_map(map_from_json(ROOM), {})
    script = (
        "import sys; from m2t_ros.cli.main import main; main(sys.argv[1:]);"
        "print(*(name for name in ('torch', 'open3d', 'scipy', 'cv2', 'pydantic') if name in sys.modules), end='.')"
    )
    command = [sys.executable, "-c", script, "ask", tmp_path / "room.m2t", "how many chairs"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.startswith("2\n")
    assert output.endswith("\n.")


def test_search_without_keyframes_reports_its_cause(tmp_path, capsys):
    MapFile(tmp_path / "room.m2t", new=True).save_map(map_from_json(ROOM), {})
    assert main(["ask", str(tmp_path / "room.m2t"), "how many didgeridoos"]) == 1
    assert capsys.readouterr().out.startswith('failed: Looking for "didgeridoo"')


def test_exception_in_one_line_does_not_end_the_batch(room, tmp_path, capsys, monkeypatch):
    solve_by_geometry = Request.solve_by_geometry
    monkeypatch.setattr(
        Request,
        "solve_by_geometry",
        lambda request: 1 / 0 if "sofas" in request.question else solve_by_geometry(request),
    )
    records = [
        {"map": "room.json", "question": "how many sofas"},
        {"map": "~no_such_user/room.json", "question": "how many chairs"},
        {"map": "room.json", "question": "how many chairs", "reach_m": "far"},
        {"map": "room.json", "question": "how many chairs"},
    ]
    replies = run_batch(tmp_path, capsys, "\n".join(map(json.dumps, records)).encode())
    assert [reply["status"] for reply in replies] == ["failed", "failed", "not_understood", "ok"]
    assert "ZeroDivisionError" in replies[0]["answer"]


def ask_json(capsys, *arguments):
    main(["ask", *arguments, "--mode", "geometry", "--json"])
    return json.loads(capsys.readouterr().out)


def test_best_effort_and_context_resolve_an_ambiguous_question(room, tmp_path, capsys):
    question = "how far is the chair from the sofa"
    refusal = ask_json(capsys, room, question)
    assert refusal["status"] == "ambiguous"
    guess = ask_json(capsys, room, question, "--best-effort")
    assert guess["status"] == "ok" and guess["confidence"] < 0.7
    follow_up = ask_json(capsys, room, "chair #3", "--context", refusal["context"])
    assert follow_up["answer"] == ask_json(capsys, room, "how far is chair #3 from the sofa")["answer"]
    record = {"map": "room.json", "question": "chair #3", "context": refusal["context"]}
    assert run_batch(tmp_path, capsys, json.dumps(record).encode()) == [follow_up]


def test_standoff_moves_the_goal(room, capsys):
    arguments = room, "go to the sofa", "--pose", "0", "0", "0", "--standoff"
    near_x, far_x = (ask_json(capsys, *arguments, standoff)["goal"][0] for standoff in ("0.3", "0.8"))
    assert near_x - far_x == pytest.approx(0.5, abs=0.1)
    assert main(["ask", *arguments, "-1"]) == 1
    assert "standoff_m=-1" in capsys.readouterr().err


def test_examples_of_the_schema_are_accepted_as_questions(room, capsys):
    assert main(["schema"]) == 0
    examples = json.loads(capsys.readouterr().out)["examples"]
    statuses = {ask_json(capsys, room, json.dumps(example))["status"] for example in examples}
    assert "ok" in statuses and not statuses & {"not_understood", "failed"}
