"""Runs the commands and questions of requests.txt on the studio map."""

from dataclasses import replace
from pathlib import Path

import pytest

from m2t_ros.cogmap.model import Place
from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.reasoning.reasoner import Reasoner

LINES = Path(__file__).with_name("requests.txt").read_text().splitlines()
CASES = [line.split(" => ") for line in LINES if " => " in line and not line.startswith("#")]
POSE = (0, 0, 0)


@pytest.fixture(scope="module")
def reasoner(studio):
    return Reasoner(studio)


def is_expected_answer(answer, expected):
    """Return whether `answer` matches `expected`, in the notation of requests.txt."""
    if expected.startswith("!"):
        return answer.status is not Status.OK and answer.status.value.startswith(expected[1:])
    if answer.status is not Status.OK:
        return False
    keyword, *arguments = expected.split()
    if keyword in ("goal", "legs"):
        object_ids = [str(map_object.id) for map_object in answer.objects[: len(arguments)]]
        return answer.goal is not None and object_ids == arguments and (keyword == "goal" or len(answer.legs) == 2)
    if keyword == "edit":
        return list(answer.edit[: len(arguments)]) == arguments and bool(answer.edit)
    if keyword == "point":
        return answer.point is not None
    if keyword.startswith("~"):
        return expected[1:] in answer.answer
    return answer.answer == expected


@pytest.mark.parametrize(("text", "expected"), CASES)
def test_request_has_the_expected_result(reasoner, text, expected):
    answer = reasoner.ask(text, pose=POSE)
    assert is_expected_answer(answer, expected), answer.trace


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["go to the chair", "the red one"], "goal 10"),
        (["go to the chair", "#11"], "goal 11"),
        (["go to the chair", "11"], "goal 11"),
        (["go to the chair", "the nearest one"], "goal 8"),
        (["go to the chair", "chair #11"], "goal 11"),
        (["go to the chair", "the one by the desk"], "goal 8"),
        (["how tall is the chair", "I mean the black one"], "1.10 m"),
        (["where is the sofa", "how far is it"], "2.55 m"),
        (["where is the sofa", "go there"], "goal 0"),
        (["where is the book", "take it to the desk"], "legs 2 5"),
        (["how many chairs are there", "go to the white one"], "goal 11"),
        (["how many chairs are there", "is the blue one near the desk"], "yes"),
        (["the red one"], "!not_understood"),
    ],
)
def test_a_follow_up_is_resolved_by_the_previous_answer(reasoner, texts, expected):
    context = ""
    for text in texts:
        answer = reasoner.ask(text, pose=POSE, settings=RequestSettings(context=context))
        context = answer.context
    assert is_expected_answer(answer, expected), answer.trace


@pytest.mark.parametrize("text", ["go past the sofa", "leave the sofa alone", "please go to the sofa tomorrow"])
def test_a_partly_understood_command_gets_no_goal_from_find(reasoner, text):
    assert reasoner.find(text, POSE).goal is None


def test_given_names_may_contain_words_of_the_grammar(studio):
    objects = (*studio.objects[:10], replace(studio.objects[10], name="Bob's chair"), *studio.objects[11:])
    reasoner = Reasoner(replace(studio, objects=objects, places=(Place("my left corner", -1.5, 1.5, None),)))
    assert is_expected_answer(reasoner.ask("go to bob's chair", pose=POSE), "goal 10")
    assert reasoner.find("Bob's chair", POSE).objects[0].id == 10
    assert reasoner.ask("go to my left corner", pose=POSE).goal[:2] == pytest.approx((-1.5, 1.5), abs=0.1)


@pytest.mark.parametrize(("preposition", "expected_action"), [("on", "place"), ("next to", "deliver")])
def test_the_preposition_decides_whether_an_object_is_placed(reasoner, preposition, expected_action):
    assert reasoner.ask(f"put the book {preposition} the desk", pose=POSE).legs[-1].action == expected_action
