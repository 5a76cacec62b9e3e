"""References by id, name and coordinates, and follow-ups through the context."""

from dataclasses import replace

import pytest

from m2t_ros.cogmap.model import Place
from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.query import (
    IT,
    ME,
    OTHER,
    Check,
    Clarify,
    Color,
    Count,
    Distance,
    Find,
    Measure,
    Query,
    Ref,
    Relation,
    Tell,
)
from m2t_ros.reasoning.reasoner import Reasoner

RED_ONE = Ref("it", (Color("red"),))


def test_id_selects_one_object(ask_studio):
    assert [map_object.id for map_object in ask_studio(Find(Ref("chair", id=11))).objects] == [11]
    assert ask_studio(Find(Ref(id=11))).goal
    assert ask_studio(Find(Ref("chair", id=99))).status is Status.NOT_FOUND
    assert 'labelled "sofa", not "chair"' in ask_studio(Find(Ref("chair", id=0))).answer


def test_merged_id_denotes_the_remaining_object(studio):
    cogmap = replace(studio, objects=(replace(studio.objects[0], aliases=(77,)), *studio.objects[1:]))
    assert Reasoner(cogmap).ask(Query(Find(Ref(id=77)))).answer == "sofa #0"


def test_given_names_denote_objects_and_places(studio):
    objects = tuple(replace(other, name="Bob's chair") if other.id == 12 else other for other in studio.objects)
    reasoner = Reasoner(replace(studio, objects=objects, places=(Place("kitchen", 1.0, -1.0, 0.5),)))

    def ask_question(question):
        return reasoner.ask(Query(question), pose=(0, 0, 0))

    assert ask_question(Find(Ref("bob's chair"))).answer == "chair #12"
    assert ask_question(Count(Ref("chair"))).value == 4
    assert ask_question(Find(Ref("kitchen"))).goal == pytest.approx((1.0, -1.0, 0.5))
    assert reasoner.find('{"question": {"type": "find", "target": {"noun": "kitchen"}}}').goal
    assert ask_question(Distance(Ref("kitchen"))).value == pytest.approx(2**0.5)
    assert ask_question(Check(ME, (Relation("within", Ref("kitchen"), metres=2),))).answer == "yes"


def test_coordinates_are_accepted_and_given(ask_studio):
    assert ask_studio(Find(Ref(xy=(-1.0, 1.0)))).goal[:2] == (-1.0, 1.0)
    assert ask_studio(Find(Ref(xy=(1.8, 0.2)))).goal[0] < 1.25  # the point is inside the coffee table
    assert ask_studio(Find(Ref(xy=(50.0, 0.0)))).no_goal_reason == "no_free_position"
    answer = ask_studio(Tell(Ref("book"), "coordinates"))
    assert answer.answer == "(1.80, 0.30, 0.42)"
    assert answer.point == pytest.approx((1.8, 0.3, 0.42))


def test_clarification_repeats_the_ambiguous_question(ask_studio):
    ambiguous = ask_studio(Distance(Ref("chair"), Ref("door")))
    assert ambiguous.status is Status.AMBIGUOUS
    for clarification in RED_ONE, Ref("chair", id=10):
        answer = ask_studio(Clarify(clarification), context=ambiguous.context)
        assert answer.value == ask_studio(Distance(Ref(id=10), Ref("door"))).value


def test_pronoun_denotes_the_previous_object(ask_studio):
    first = ask_studio(Find(Ref("refrigerator")))
    second = ask_studio(Measure(IT, "height"), context=first.context)
    misspoken = ask_studio("flurb", context=second.context)
    assert second.value == pytest.approx(1.7)
    assert ask_studio(Tell(IT, "color"), context=misspoken.context).answer == "white"
    assert ask_studio(Measure(IT, "height")).status is Status.NOT_UNDERSTOOD


def test_other_one_alternates_between_two_objects(ask_studio):
    answer = ask_studio(Find(Ref("chair", (Relation("within", Ref("door"), metres=2.6),))))
    assert [map_object.id for map_object in answer.objects] == [10, 11]
    visited_ids = []
    for clarification in RED_ONE, OTHER, OTHER:
        answer = ask_studio(Clarify(clarification), context=answer.context)
        visited_ids.append(answer.legs[0].object_id)
    assert visited_ids == [10, 11, 10]


def test_other_one_is_ambiguous_among_several(ask_studio):
    answer = ask_studio(Clarify(OTHER), context=ask_studio(Find(Ref("chair", id=8))).context)
    assert answer.status is Status.AMBIGUOUS
    assert [map_object.id for map_object in answer.objects] == [10, 11, 12]


@pytest.mark.parametrize("context", ["{", "[]", '{"focus": [null], "alternatives": []}', '{"focus": []}', "[" * 9999])
def test_invalid_context_is_refused(ask_studio, context):
    answer = ask_studio(Count(Ref("chair")), context=context)
    assert answer.status is Status.NOT_UNDERSTOOD
    assert "context" in answer.answer


def test_clarification_without_a_match_is_refused(ask_studio):
    answer = ask_studio(Clarify(Ref("it", (Color("green"),))), context=ask_studio(Find(Ref("chair"))).context)
    assert answer.answer == "There is no green one among the objects of the last answer."
    assert answer.search_pose is None
