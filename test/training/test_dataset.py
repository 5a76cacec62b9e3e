import json
from itertools import islice
from random import Random

import datasets
import pytest

from m2t_ros.cli.main import main
from m2t_ros.cogmap.model import CogMap
from m2t_ros.reasoning.query_json import query_from_json
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.training.rewrite_generation import generate_rewrite_samples
from m2t_ros.training.samples import load_split
from m2t_ros.training.templates import expand_template, load_templates, sample_slots

from scripted_server import run_scripted_server

CATEGORIES = {
    "localization", "counting", "relationship", "attribute", "verification", "navigation", "measurement", "comparison",
}  # fmt: skip
LABELS = ["sofa", "tv", "lamp (a|b) {c}", "door", "desk", "bed"]


@pytest.fixture
def map_path(tmp_path):
    objects = [
        {"id": index, "label": label, "center": [2 * index, index * index % 5, 0.5], "size": [1, 0.5, 1 + index / 9]}
        for index, label in enumerate(LABELS)
    ]
    (tmp_path / "flat.json").write_text(json.dumps({"objects": objects}))
    return tmp_path / "flat.json"


def build_train_split(tmp_path, *arguments):
    assert (
        main(["dataset", *map(str, arguments), "--validation", "0", "--rewrites", "0", "-o", str(tmp_path / "set")])
        == 0
    )
    return load_split(tmp_path / "set", "train")


def test_dataset_has_every_category_and_disjoint_rooms_in_its_splits(dataset_directory, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    splits = datasets.load_dataset(str(dataset_directory), cache_dir=tmp_path)
    assert set(splits["train"]["room"]).isdisjoint(splits["validation"]["room"])
    assert {name for split in splits.values() for name in split["category"]} == CATEGORIES | {"query", "refusal"}
    assert splits["train"][0]["images"][0].size == (512, 512)


def test_replies_have_steps_only_without_evidence_and_never_for_counts(dataset_directory):
    rows = load_split(dataset_directory, "train").select_columns(["category", "prompt", "reply"])
    rows_with_steps = [row for row in rows if "<think>" in row["reply"]]
    assert any("Cross(f, t) =" in row["reply"] for row in rows_with_steps)
    assert not any("Evidence:" in row["prompt"] or row["category"] == "counting" for row in rows_with_steps)


def test_parser_accepts_every_canonical_template():
    rng, reasoner = Random(0), Reasoner(CogMap())
    for intent in load_templates().intents:
        for template in intent.canonical * len(intent.slots):
            question = expand_template(
                rng, template, sample_slots(rng, ["chair", "table", "sofa", "door", "lamp"], intent)
            )
            assert reasoner.parse_question(question), question


def test_rewrite_replies_are_valid_queries_or_refusals():
    replies = [json.loads(sample.reply) for sample in islice(generate_rewrite_samples(Random(0)), 200)]
    assert {reply and next(iter(reply)) for reply in replies} == {None, "question", "look", "caption"}
    assert all(query_from_json(reply) for reply in replies if reply and "question" in reply)


def test_dataset_from_a_map_includes_imported_questions_and_valid_paraphrases(map_path, tmp_path):
    rows = [
        {"scene_id": name, "question": "What is on the wall?", "answers": ["a poster"]} for name in ("flat", "other")
    ]
    (tmp_path / "scanqa.json").write_text(json.dumps(rows))

    def paraphrase_question(prompt):
        question = prompt.partition("\n")[2]
        return ("Is the piano blue?" if "tv" in question else f"Pray tell: {question}"), 0.9

    with run_scripted_server(paraphrase_question) as (url, _):
        rows = build_train_split(tmp_path, map_path, "--import", tmp_path / "scanqa.json", "--reword", url, "any")
    assert list(rows["reply"]).count("<answer>a poster</answer>") == 1
    assert any("Question: Pray tell" in prompt for prompt in rows["prompt"])
    assert not any("piano blue" in prompt for prompt in rows["prompt"])


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ([], "--simulated ROOMS"),
        (["--simulated", "1", "--validation", "2"], "fraction"),
        (["--simulated", "1"], "not an empty"),
    ],
)
def test_invalid_arguments_are_reported(map_path, capsys, arguments, expected_message):
    assert main(["dataset", *arguments, "-o", str(map_path.parent)]) == 1
    assert expected_message in capsys.readouterr().err
