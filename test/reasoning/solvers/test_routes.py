import pytest

from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.reasoner import Reasoner

MISSING_TURN = "[please fill in]"


def format_route(start, *steps):
    numbered = " ".join(f"{number}. {step}" for number, step in enumerate(steps, 1))
    return f"You are a robot beginning at {start}. You will perform the following actions: {numbered}."


@pytest.mark.parametrize(
    ("question", "expected_turns"),
    [
        (format_route("the tv and facing the tv", MISSING_TURN, "Go forward until the coffee table"), "turn back"),
        (format_route("the tv and facing the sofa", MISSING_TURN, "Go forward until the door"), "turn right"),
        (
            format_route(
                "the desk facing the desk",
                MISSING_TURN,
                "Go forward until the white chair",
                MISSING_TURN,
                "Go to the fridge",
            ),
            "turn back, turn left",
        ),
        (
            format_route(
                "the tv facing the sofa",
                "Go forward until the desk is on your left",
                MISSING_TURN,
                "Go to the white chair",
            ),
            "turn right",
        ),
        (
            format_route(
                "the tv facing the sofa",
                "Go forward 5 m",
                "Turn left",
                "Go to the wall",
                MISSING_TURN,
                "Go to the plant",
            ),
            "turn right",
        ),
    ],
)
def test_missing_turns_are_filled_in(studio, question, expected_turns):
    answer = Reasoner(studio).ask(question)
    assert answer.answer == expected_turns, answer.trace


def test_missing_landmark_is_refused_unless_the_options_decide(studio):
    question = format_route(
        "the tv facing the sofa", MISSING_TURN, "Go forward until the door", MISSING_TURN, "Go forward until the piano"
    )
    options = ["A. Turn Left, Turn Left", "B. Turn Right, Turn Left"]
    reasoner = Reasoner(studio)
    assert reasoner.ask(question).status is Status.NOT_FOUND
    assert reasoner.ask(question, options).answer == "B"
    assert reasoner.ask(question, [*options, "C. Turn Right, Turn Back"]).status is Status.NOT_FOUND
