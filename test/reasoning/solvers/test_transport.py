"""Fetch and carry orders, and statements that teach."""

import math

import pytest

from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.query import ME, Find, Query, Ref, Relation, Teach, Transport, View
from m2t_ros.reasoning.reasoner import Reasoner

ROBOT_RADIUS_M = 0.3


def make_book_ref(source):
    return Ref("book", (Relation("at", Ref(source)),))


def test_each_leg_starts_where_the_previous_one_ends(ask_studio, studio):
    answer = ask_studio(Transport(make_book_ref("coffee table"), Ref("desk")))
    pick, place = answer.legs
    assert [(leg.action, leg.object_id) for leg in answer.legs] == [("pick", 2), ("place", 5)]
    assert (answer.goal, answer.path) == (pick.goal, pick.path)
    assert (pick.path[0], place.path[0]) == ((0, 0), pick.goal[:2])
    assert pick.point == pytest.approx(studio.objects[2].box.center)
    assert studio.objects[5].box.contains_points(place.point, 1e-6)
    assert not any(studio.objects[index].box.contains_points(place.point, 0.07) for index in (6, 7))


@pytest.mark.parametrize("reach_m", [0.45, 0.8])
def test_goals_are_within_reach_of_their_points_and_face_them(ask_studio, reach_m):
    legs = ask_studio(Transport(Ref("book"), Ref("desk")), reach_m=reach_m).legs
    assert len(legs) == 2
    for leg in legs:
        assert math.dist(leg.goal[:2], leg.point[:2]) <= ROBOT_RADIUS_M + reach_m
        assert leg.goal[2] == pytest.approx(math.atan2(leg.point[1] - leg.goal[1], leg.point[0] - leg.goal[0]))


def test_object_beyond_the_reach_has_no_goal(ask_studio):
    answer = ask_studio(Transport(Ref("book")), reach_m=0.1)
    assert (answer.status, answer.goal, answer.no_goal_reason) == (Status.OK, None, "out_of_reach")


@pytest.mark.parametrize("standoff_m", [0.1, 0.8])
def test_standoff_sets_the_gap(ask_studio, standoff_m):
    x, _, _ = ask_studio(Find(Ref("sideboard")), standoff_m=standoff_m).goal
    assert x + 2.525 - ROBOT_RADIUS_M == pytest.approx(standoff_m, abs=0.1)


@pytest.mark.parametrize("settings", [{"reach_m": 0}, {"reach_m": math.nan}, {"standoff_m": -1}, {"standoff_m": 1e9}])
def test_invalid_distance_setting_is_named(ask_studio, settings):
    answer = ask_studio(Find(Ref("sofa")), **settings)
    assert answer.status is Status.NOT_UNDERSTOOD
    assert next(iter(settings)) in answer.answer


def test_fetch_returns_to_the_robot(ask_studio):
    legs = ask_studio(Transport(Ref("book"), ME), pose=(-1, 0.5, 2)).legs
    assert [leg.action for leg in legs] == ["pick", "deliver"]
    assert legs[1].goal == pytest.approx((-1, 0.5, 2))


def test_carried_object_is_placed_above_a_receptacle(ask_studio):
    (leg,) = ask_studio(Transport(None, Ref("trash can"))).legs
    assert (leg.action, leg.point) == ("place", pytest.approx((2.8, -2.8, 0.4)))


def test_wrong_source_is_not_found(ask_studio, studio):
    assert ask_studio(Transport(make_book_ref("desk"), ME)).status is Status.NOT_FOUND
    assert ask_studio(Transport(make_book_ref("sofa"), ME)).status is Status.NOT_FOUND  # the sofa is 0.65 m away
    assert Reasoner(studio).find(Query(Find(make_book_ref("desk")))).status is Status.NOT_FOUND


def test_large_furniture_is_not_picked_up(ask_studio):
    assert ask_studio(Transport(Ref("sofa"))).status is Status.NOT_UNDERSTOOD


def test_plural_has_no_goal(ask_studio):
    assert ask_studio(Transport(Ref("chair", number="all"), ME)).no_goal_reason == "multiple_targets"


def test_path_starts_at_the_robot_despite_a_stated_viewpoint(ask_studio):
    assert ask_studio(Query(Find(Ref("sofa")), View(at=Ref("desk")))).path[0] == (0, 0)


@pytest.mark.parametrize(
    ("statement", "expected_edit"),
    [
        (Teach("name", Ref("desk"), "my desk"), ("name", "5", "my desk")),
        (Teach("relabel", None, "dresser"), ("relabel", "13", "dresser")),
        (Teach("name", Ref("locker", (Relation("faced_by", ME),)), "my locker"), ("name", "13", "my locker")),
        (Teach("delete", Ref(id=16)), ("delete", "16")),
        (Teach("add_place", None, "dock"), ("add-place", "dock", "2.00", "-1.60", "-1.57")),
    ],
)
def test_statement_returns_its_edit(ask_studio, statement, expected_edit):
    answer = ask_studio(statement, pose=(2, -1.6, -math.pi / 2))
    assert (answer.edit, answer.goal) == (expected_edit, None)
