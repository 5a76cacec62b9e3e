"""Fit and placement."""

import numpy as np
import pytest

from m2t_ros.cogmap.model import CogMap
from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.query import Fit, Placement, Query, Ref
from m2t_ros.reasoning.reasoner import Reasoner

DOOR = Ref("door")
DESK = Ref("desk")
A_LAPTOP = Ref("laptop", number="any")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (Fit("through", DOOR), "yes"),
        (Fit("through", DOOR, width_m=0.85), "yes"),
        (Fit("through", DOOR, width_m=0.95), "no"),
        (Fit("through", DOOR, Ref("sofa")), "yes"),  # on its side
        (Fit("through", DOOR, Ref("pool table", number="any")), "yes"),
        (Fit("on", DESK, A_LAPTOP), "yes"),
        (Fit("on", DESK, Ref("sideboard")), "no"),
        (Fit("on", DESK, Ref("coffee table")), "no"),  # the top is large enough, but not free
        (Fit("on", Ref("sideboard"), Ref("sofa")), "no"),
        (Fit("under", DESK, Ref("trash can")), "yes"),
        (Fit("under", DESK, Ref("refrigerator")), "no"),
        (Fit("under", Ref("picture"), Ref("refrigerator")), "no"),
        (Fit("in", Ref("suitcase"), Ref("book")), "yes"),
        (Fit("in", Ref("suitcase"), Ref("tv")), "no"),
        (Fit("in", Ref("room"), Ref("bed", number="any")), "yes"),
        (Fit("between", Ref("sofa"), Ref("trash can"), Ref("coffee table")), "yes"),
        (Fit("between", Ref("sofa"), second=Ref("coffee table")), "no"),
        (Fit("between", Ref(id=10), second=Ref(id=12)), "no"),  # 1.1 m apart, with a chair between them
    ],
)
def test_fit(ask_studio, question, expected):
    answer = ask_studio(question)
    assert answer.answer == expected, answer.trace


@pytest.mark.parametrize("question", [Fit("under", Ref("sofa"), Ref("book")), Fit("through", DESK)])
def test_space_that_boxes_do_not_show_is_refused(ask_studio, question):
    assert ask_studio(question).status is Status.NOT_UNDERSTOOD


def test_placement_finds_the_only_free_area(make_object):
    table = make_object(0, "table", (0, 0, 0.35), (1.2, 0.6, 0.7))
    box = make_object(1, "box", (-0.2, 0, 0.8), (0.8, 0.6, 0.2))
    mug = make_object(2, "mug", (3, 3, 0.05), (0.1, 0.1, 0.1))
    reasoner = Reasoner(CogMap((table, box, mug, make_object(3, "plant", (-3, -3, 0.45)))))
    answer = reasoner.ask(Query(Placement(Ref("mug"))), pose=(-2, 0, 0))
    x, y, z = answer.point
    assert 0.25 < x < 0.55 and abs(y) < 0.25 and z == pytest.approx(0.7)
    assert answer.legs[0].point == answer.point
    assert np.hypot(answer.goal[0] - x, answer.goal[1] - y) <= 1.1
    assert reasoner.ask(Query(Placement(Ref("plant"), Ref("table")))).status is Status.NOT_FOUND
