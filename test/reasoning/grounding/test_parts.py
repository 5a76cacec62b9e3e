"""A part of an object changes the answer, or the request is refused."""

import pytest

from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.query import ME, Count, Distance, Find, Measure, Ref, Relation, Tell


@pytest.mark.parametrize(
    ("question", "expected_value"),
    [
        (Measure(Ref("tv", part="top"), "elevation"), 1.525),
        (Measure(Ref("tv", part="top"), "height"), 1.525),
        (Measure(Ref("tv", part="bottom"), "elevation"), 0.875),
        (Measure(Ref("tv", part="center"), "elevation"), 1.2),
        (Measure(Ref("tv", (Relation("above", Ref("sideboard")),)), "elevation"), 0.175),
        (Measure(Ref("tv", (Relation("above", Ref("sideboard")),), part="top"), "elevation"), 0.825),
        (Measure(Ref("desk", part="top"), "area"), 0.98),
        (Measure(Ref("sofa", part="front"), "width"), 2.0),
        (Measure(Ref("sofa", part="left"), "width"), 0.9),
        (Distance(Ref("book"), Ref("coffee table", part="edge")), 0.2),
        (Distance(Ref("book"), Ref("coffee table", part="end")), 0.325),
        (Distance(Ref("book"), Ref("coffee table", part="corner")), (0.2**2 + 0.325**2) ** 0.5),
        (Distance(Ref("desk", part="center"), ME), 2.6),
        (Distance(Ref("book"), Ref("coffee table", part="center")), 0.025),
        (Distance(Ref("sofa", part="back"), ME), 3.45),
    ],
)
def test_part_is_measured(ask_studio, question, expected_value):
    assert ask_studio(question).value == pytest.approx(expected_value)


@pytest.mark.parametrize(
    "question",
    [
        Measure(Ref("desk", part="bottom"), "elevation"),
        Measure(Ref("desk", part="top"), "depth"),
        Measure(Ref("desk", part="corner"), "area"),
        Measure(Ref("room", part="center"), "area"),
        Tell(Ref("desk", part="top"), "color"),
        Count(Ref("desk", part="corner")),
        Find(Ref("room", part="left")),
    ],
)
def test_part_without_a_meaning_is_refused(ask_studio, question):
    assert ask_studio(question).status is Status.NOT_UNDERSTOOD


@pytest.mark.parametrize("pose", [(0, 0, 0), (1, 1.4, 0), None])
def test_goal_lies_on_the_requested_side(ask_studio, pose):
    left, right = (ask_studio(Find(Ref("sofa", part=side)), pose).goal for side in ("left", "right"))
    assert left[0] > 2.4 and left[1] > 1.5
    assert right[0] > 2.4 and right[1] < -1.1


def test_blocked_side_has_no_goal(ask_studio):
    answer = ask_studio(Find(Ref("sofa", part="back")))
    assert (answer.goal, answer.no_goal_reason) == (None, "no_free_position")
