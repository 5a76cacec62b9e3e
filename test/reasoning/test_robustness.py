"""Any request on any map returns an `Answer` that can be serialized as JSON."""

import json
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from m2t_ros.cogmap.model import Change, CogMap, FloorPlan, Region
from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.reasoner import MAX_TEXT_LENGTH, Reasoner

pytestmark = pytest.mark.filterwarnings("error")

LINES = Path(__file__).with_name("everyday.txt").read_text().splitlines()
TEXTS = [line.split(" => ")[0].removeprefix("find: ") for line in LINES if " => " in line]
NOUNS = ["sofa", "chair", "chairs", "desk", "wall", "floor", "room", "kitchen", "thing", "one", "me", "it", "piano"]


@pytest.fixture(scope="module")
def reasoners(studio, make_object):
    outlines = [np.array([[-3, y], [3.5, y], [3.5, y + 3], [-3, y + 3]], float) for y in (-3, 0)]
    rooms = tuple(Region(index, name, outlines[index], 19.5, 0.5) for index, name in enumerate(["kitchen", "office"]))
    walls = np.stack([outlines[0], np.roll(outlines[0], 1, axis=0)], axis=1)
    removal = Change("removed", 99, "book", np.zeros(3), None, 1.0, 2.0)
    zero_size_objects = [
        make_object(index, label, (0, 0, 0), (0, 0, 0), confidence=0.0) for index, label in enumerate(NOUNS[:6] * 2)
    ]
    maps = [
        studio,
        replace(studio, floor=FloorPlan(0.0, 39.0, 0.5, rooms, walls), changes=(removal,), stamp=3.0),
        CogMap(),
        CogMap(studio.objects[:1]),
        CogMap(tuple(zero_size_objects)),
    ]
    return list(map(Reasoner, maps))


def assert_valid_answers(reasoner, text, pose):
    for answer in reasoner.ask(text, pose=pose), reasoner.find(text, pose):
        json.dumps(answer.to_json(), allow_nan=False)
        assert answer.answer
        assert answer.status is not Status.FAILED, answer.answer
        assert 0 <= answer.confidence <= 1 + 1e-9
        assert len(answer.objects) == len(answer.confidences)


def mutate_text(rng, text):
    words = text.split()
    other_words = rng.choice(TEXTS).split()
    noun_indices = [index + 1 for index, word in enumerate(words[:-1]) if word == "the"]
    if noun_indices and rng.random() < 0.6:
        words[rng.choice(noun_indices)] = rng.choice(NOUNS)
    else:
        words[rng.randrange(len(words)) + 1 :] = other_words[rng.randrange(len(other_words)) :]
    return " ".join(words)


@pytest.mark.parametrize("seed", range(3))
def test_mutated_requests_get_valid_answers_on_degenerate_maps(reasoners, seed):
    rng = Random(seed)
    for text in TEXTS:
        for reasoner in reasoners:
            assert_valid_answers(
                reasoner, mutate_text(rng, text) if seed else text, rng.choice([None, (0, 0, 0), (3, 0.2, 2)])
            )


@settings(max_examples=300)
@given(st.text(max_size=60), st.lists(st.text(max_size=8), max_size=3))
def test_arbitrary_text_gets_a_valid_answer(reasoners, text, options):
    assert_valid_answers(reasoners[0], text, None)
    assert reasoners[0].ask("how far is the tv from the sofa", options).answer


def test_an_overlong_question_is_refused(reasoners):
    answer = reasoners[0].ask("how many chairs" + " " * MAX_TEXT_LENGTH)
    assert answer.status is Status.NOT_UNDERSTOOD
    assert "2000 characters" in answer.answer


@pytest.mark.parametrize("phrase", ["left of the chair ", "not ", "big ", "the one by ", "of ", "that is ", "2 "])
def test_text_of_maximum_length_gets_a_valid_answer(reasoners, phrase):
    for repeat_count in 38, (MAX_TEXT_LENGTH - 30) // len(phrase):
        assert_valid_answers(reasoners[0], f"is the chair {phrase * repeat_count} near the sofa", (0, 0, 0))


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 10**400])
def test_a_non_finite_pose_is_refused(reasoners, value):
    assert reasoners[0].ask("how far is the sofa", pose=(value, 0, 0)).status is Status.NO_POSE
