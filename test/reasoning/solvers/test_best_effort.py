"""Best effort replaces refusals with guesses of low confidence, and changes no other answer."""

import pytest

from m2t_ros.cogmap.model import CogMap
from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.reasoning.reasoner import Reasoner

BEST_EFFORT = RequestSettings(best_effort=True)
REFUSED_QUESTIONS = [
    "how far is the chair from the door",
    "how far is the piano from the door",
    "how tall is the piano",
    "how far is the sofa",
    "how many didgeridoos are there",
    "which is closer to the door, the piano or the guitar",
    "If I am standing by the piano and facing the tv, is the door to my left, right, or back?",
    "in what order did you first see the sofa, the tv and the door",
    "is the piano next to the door",
]


@pytest.mark.parametrize("question", REFUSED_QUESTIONS)
def test_refusal_becomes_a_guess(studio, question):
    for cogmap in studio, CogMap():
        assert Reasoner(cogmap).ask(question).status is not Status.OK
        answer = Reasoner(cogmap).ask(question, settings=BEST_EFFORT)
        assert answer.status is Status.OK, answer.trace
        assert answer.confidence <= 0.6
        assert "Best effort" in answer.trace


def test_ordinary_answer_is_unchanged(ask_studio):
    assert ask_studio("how far is the sofa", best_effort=True) == ask_studio("how far is the sofa")


def test_guess_has_no_goal(ask_studio):
    answer = ask_studio("go to the chair", best_effort=True)
    assert (answer.status, answer.no_goal_reason) == (Status.OK, "low_confidence")


def test_unparsed_question_is_still_refused(ask_studio):
    assert ask_studio("how much did the sofa cost", best_effort=True).status is Status.NOT_UNDERSTOOD


def test_ambiguity_is_decided_by_the_total_probability(make_object):
    heights_m = (1.2, 0.9, 0.9)
    chairs = tuple(make_object(index, "chair", (index, 0, 0.5), (0.5, 0.5, z)) for index, z in enumerate(heights_m))
    answer = Reasoner(CogMap(chairs)).ask("how tall is the chair", settings=BEST_EFFORT)
    assert (answer.value, answer.confidence) == pytest.approx((0.9, 0.6 * 2 / 3))


def test_similar_label_is_preferred_to_a_prior(make_object):
    cogmap = CogMap((make_object(0, "monitor", (0, 0, 1), (0.66, 0.1, 0.4)),))
    assert Reasoner(cogmap).ask("how long is the tv", settings=BEST_EFFORT).value == pytest.approx(0.66)


def test_an_option_is_always_selected(studio):
    answer = Reasoner(studio).ask("how many chairs", ["A. 1", "B. 2"], settings=BEST_EFFORT)
    assert answer.answer in ("A", "B")
    assert answer.confidence < 0.2
