import json
import math
import shutil
import socket
import sys
from unittest import mock

import pyarrow
import pyarrow.parquet
import pytest

from m2t_ros.cli.main import main
from m2t_ros.cogmap.json_format import map_from_json
from m2t_ros.cogmap.store import MapFile
from m2t_ros.config import Config
from m2t_ros.mapping.serialization import MapSerializer, ModelProvenance

OBJECTS = [
    {"id": 4, "label": "sofa", "center": [0, 0, 0.4], "size": [2, 1, 0.8], "color": [200, 20, 20]},
    {"id": 7, "label": "chair", "center": [2, 0, 0.4], "size": [0.5, 0.5, 0.8], "color": [20, 20, 200]},
    {"id": 9, "label": "chair", "center": [0, 4, 0.4], "size": [0.5, 0.5, 0.8], "color": [20, 160, 20]},
    {"id": 2, "label": "door", "center": [4, 4, 1], "size": [1, 0.1, 2]},
]
DIRECTION_QUESTION = "If I am standing by the sofa and facing the door, is the piano to my left or right?"
VSI = [
    {
        "scene_name": "41",
        "question_type": question_type,
        "question": question,
        "ground_truth": truth,
        "options": options,
    }
    for question_type, question, truth, options in [
        ("object_counting", "How many chair(s) are in this room?", "2", None),
        ("object_counting", "How many sofa(s) are in this room?", "1", None),
        ("object_counting", "How many door(s) are in this room?", "1", None),
        ("room_size_estimation", "What is the size of this room (in square meters)?", "25", None),
        ("object_rel_direction_easy", DIRECTION_QUESTION, "A", ["A. left", "B. right"]),
    ]
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    boxes = {box["label"]: [] for box in OBJECTS}
    for box in OBJECTS:
        axes = [1, 0, 0, 0, 1, 0, 0, 0, 1]
        boxes[box["label"]].append({"centroid": box["center"], "axesLengths": box["size"], "normalizedAxes": axes})
    moved = [box | {"center": [2.2, 0, 0.4]} if box["id"] == 7 else box for box in OBJECTS]  # an IoU of 0.43
    for name, data in {
        "meta/scannet_meta_info_val.json": {"41": {"room_size": 22.0, "object_bbox": boxes}},
        "scenes/s.json": {"objects": OBJECTS},
        "built/s.json": {"objects": moved},
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(json.dumps(data))
    (tmp_path / "vsi.jsonl").write_text("\n".join(map(json.dumps, VSI)))
    return tmp_path


@pytest.fixture
def run_evaluation(working_directory, capsys):
    def run_eval(questions, *flags):
        if not isinstance(questions, str):
            (working_directory / "set.json").write_text(json.dumps(questions))
        name = questions if isinstance(questions, str) else "set.json"
        assert main(["eval", name, "--mode", "geometry", "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)

    return run_eval


def test_vsi_bench_on_its_true_boxes(run_evaluation, working_directory):
    report = run_evaluation("vsi.jsonl", "--scenes", "meta", "--answers", "answers.jsonl")
    expected = {"object_counting": 100, "object_rel_direction": 0, "room_size_estimation": 80, "overall": 60}
    assert report["scores"] == pytest.approx(expected)
    assert report["most_frequent"]["object_counting"] == pytest.approx(70)
    assert report["outcomes"] == {"geometry": 4, "not_found": 1}
    lines = list(map(json.loads, (working_directory / "answers.jsonl").read_text().splitlines()))
    assert [(line["question"], line["reply"]["answer"]) for line in lines[:1]] == [(VSI[0]["question"], "2")]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(VSI), working_directory / "vsi.parquet")
    assert run_evaluation("vsi.parquet", "--scenes", "meta/scannet_meta_info_val.json") == report


def test_answers_file_has_fixed_keys(run_evaluation, working_directory):
    run_evaluation("vsi.jsonl", "--scenes", "meta", "--answers", "answers.jsonl")
    record = json.loads((working_directory / "answers.jsonl").read_text().splitlines()[-1])
    assert record.pop("reply")["status"] == "not_found"
    assert record == {
        "scene": "41",
        "task": "answer",
        "question": DIRECTION_QUESTION,
        "answers": ["A"],
        "options": ["A. left", "B. right"],
        "object_ids": [],
        "pose": None,
        "kind": "object_rel_direction_easy",
    }


def test_table_lists_score_and_baseline(capsys):
    assert main(["eval", "vsi.jsonl", "--scenes", "meta", "--mode", "geometry", "--task", "object_counting"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "3 of 5 questions, on true boxes, in mode geometry"
    assert lines[-1].split() == ["overall", "100.0", "70.0"]


def test_seed_determines_the_sample(run_evaluation, working_directory):
    samples = []
    for index, seed in enumerate("112"):
        run_evaluation("vsi.jsonl", "--scenes", "meta", "--sample", "2", "--seed", seed, "--answers", f"{index}.jsonl")
        samples.append(
            [json.loads(line)["question"] for line in (working_directory / f"{index}.jsonl").read_text().splitlines()]
        )
    assert len(samples[0]) == 2
    assert samples[0] == samples[1] != samples[2]


def test_existing_maps_are_reused_and_unmappable_videos_score_zero(run_evaluation, working_directory, caplog):
    (working_directory / "videos/scannet").mkdir(parents=True)
    for name in ("41", "42"):
        (working_directory / f"videos/scannet/{name}.mp4").write_bytes(b"cut off")
    MapFile(working_directory / "built/41.m2t", new=True).save_map(map_from_json({"objects": OBJECTS}), {})
    rows = [VSI[0] | {"scene_name": name} for name in ("41", "42", "43")]
    report = run_evaluation(rows, "--videos", "videos", "--maps", "built")
    assert (report["asked"], report["scores"]["overall"]) == (2, 50)
    assert report["outcomes"] == {"geometry": 1, "no_map": 1}
    assert "scenes are missing, such as 43" in caplog.text


def test_grounding_is_scored_by_overlap_with_the_true_box(run_evaluation):
    targets = {"the blue chair": 7, "the chair farthest from the sofa": 9, "the sofa": 2, "the piano": 4}
    rows = [{"scene_id": "s", "object_id": str(id_), "description": text} for text, id_ in targets.items()]
    assert run_evaluation(rows, "--scenes", "scenes")["scores"] == {"accuracy@0.25": 50, "accuracy@0.5": 50}
    assert run_evaluation(rows, "--scenes", "scenes", "--maps", "built")["scores"] == {
        "accuracy@0.25": 50,
        "accuracy@0.5": 25,
    }


def test_multi_target_grounding_is_scored_by_f1(run_evaluation):
    targets = {"the chairs": [7, 9], "the piano": [], "the blue chair": [7, 9]}
    rows = [
        {"scene_id": "s", "object_ids": ids, "description": text, "eval_type": "mt"} for text, ids in targets.items()
    ]
    assert run_evaluation(rows, "--scenes", "scenes")["scores"]["F1@0.5"] == pytest.approx(100 * (1 + 1 + 2 / 3) / 3)


def test_free_text_answers_get_exact_match_and_ngram_scores(run_evaluation):
    references = {"How many chairs are there?": "Two", "What colour is the sofa?": "dark red", "Who sat here?": "me"}
    rows = [{"scene_id": "s", "question": question, "answers": [answer]} for question, answer in references.items()]
    scores = run_evaluation(rows, "--scenes", "scenes")["scores"]
    assert (scores["exact match"], scores["refined exact match"]) == pytest.approx((100 / 3, 200 / 3))
    assert scores["BLEU-1"] == pytest.approx(100 * math.exp(1 - 4 / 2))  # two right words, where the truth has four
    assert 0 < scores["ROUGE-L"] < 100 and scores["CIDEr"] > 0
    assert (scores.get("METEOR", 0) > 0) == bool(shutil.which("java"))


def test_caption_describes_the_target_and_counts_only_above_the_iou_threshold(run_evaluation, working_directory):
    captions = {7: "a blue chair next to the sofa.", 9: "a green chair."}
    rows = [
        {"scene_id": "s", "object_id": id_, "object_name": "chair", "description": text}
        for id_, text in captions.items()
    ]
    scores = run_evaluation(rows, "--captions", "--scenes", "scenes", "--maps", "built", "--answers", "answers.jsonl")[
        "scores"
    ]
    replies = [json.loads(line)["reply"] for line in (working_directory / "answers.jsonl").read_text().splitlines()]
    assert [reply["object_ids"][0] for reply in replies] == [7, 9]
    assert scores["CIDEr@0.25"] > scores["CIDEr@0.5"] > 0


@pytest.mark.parametrize("mode", ["auto", "vlm"])
def test_unavailable_vlm_aborts_the_run(mode, working_directory, capsys):
    (working_directory / "vsi.jsonl").write_text(json.dumps(VSI[0] | {"question": "Tot up the chairs, old bean."}))
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        flags = ["--mode", mode, "--vlm-url", f"http://127.0.0.1:{closed_port.getsockname()[1]}/v1"]
        assert main(["eval", "vsi.jsonl", "--scenes", "meta", *flags]) == 1
    output = capsys.readouterr()
    assert "--mode geometry" in output.err and not output.out


def test_a_missing_library_names_the_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert main(["eval", "vsi.parquet", "--scenes", "meta"]) == 1
    assert 'pip install ".[eval]"' in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("vsi.jsonl", "Give --scenes"),
        ("vsi.jsonl --scenes meta --videos meta", "--videos needs --maps"),
        ("vsi.jsonl --scenes scenes", "None of the questions' scenes"),
        ("vsi.jsonl --scenes meta --task counting", "This set has: object_counting, object_rel_direction,"),
        ("vsi.jsonl --scenes meta --sample 0", "1 or more"),
        ("vsi.jsonl --scenes meta --answers vsi.jsonl", "exists"),
        ("foreign.json --scenes scenes", "answers in English"),
        ("vsi.jsonl --scenes nowhere", "No such file"),
        ("scenes/s.json --scenes meta", "as questions of"),
    ],
)
def test_invalid_input_is_reported(command, message, working_directory, capsys):
    (working_directory / "foreign.json").write_text(
        json.dumps([{"scene_id": "s", "question": "?", "answers": ["椅子"]}])
    )
    assert main(["eval", *command.split()]) == 1
    assert message in capsys.readouterr().err


def test_best_effort_replaces_a_refusal(run_evaluation):
    report = run_evaluation("vsi.jsonl", "--scenes", "meta", "--best-effort")
    assert report["best_effort"] and report["outcomes"] == {"geometry": 5}


@pytest.fixture
def video_flags(working_directory):
    (working_directory / "videos").mkdir()
    (working_directory / "videos/41.mp4").touch()
    return "--videos", "videos", "--maps", "built"


def test_maps_built_with_other_settings_are_not_scored_silently(
    run_evaluation, working_directory, video_flags, monkeypatch, capsys, caplog
):
    MapFile(working_directory / "built/41.m2t", new=True).save_map(map_from_json({"objects": OBJECTS}), {})
    provenance = ModelProvenance.from_config(Config(keyframes={"min_motion_m": 0.5}, map_frame="odom"))
    monkeypatch.setattr(MapSerializer, "load_provenance", lambda _: provenance)
    difference = "41.m2t was built with keyframes.min_motion_m=0.5 instead of 0.15."
    assert main(["eval", "vsi.jsonl", *video_flags]) == 1
    assert difference in capsys.readouterr().err
    (working_directory / "m2t.yaml").write_text("keyframes.min_motion_m: 0.5")
    assert run_evaluation(VSI[:1], *video_flags, "--config", "m2t.yaml")["scores"]["overall"] == 100
    assert difference not in caplog.text
    run_evaluation(VSI[:1], "--maps", "built")
    assert difference in caplog.text


def test_interrupted_mapping_leaves_no_map_to_score(working_directory, video_flags):
    def save_and_interrupt(frames, config, map_path, overwrite):
        MapFile(map_path, new=True).save_map(map_from_json({"objects": OBJECTS[:1]}), {})
        raise KeyboardInterrupt

    with (
        mock.patch("m2t_ros.sensors.inputs.open_input", return_value=([], "map")),
        mock.patch("m2t_ros.mapping.mapper.build_map", save_and_interrupt),
    ):
        assert main(["eval", "vsi.jsonl", *video_flags]) == 130
    assert not (working_directory / "built/41.m2t").exists()
