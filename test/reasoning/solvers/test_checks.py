"""Quantifiers, and categories whose absence the map cannot show."""

from dataclasses import replace

import pytest

from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.query import AnyCategory, Check, Count, Find, Query, Ref, Relation, Transport
from m2t_ros.reasoning.reasoner import Reasoner

EVERY_CHAIR = Ref("chair", number="every")


@pytest.mark.parametrize(
    ("target", "relation", "expected"),
    [
        (Ref("desk", number="any"), Relation("next_to", Ref("chair", number="any")), "yes"),
        (Ref("desk", number="any"), Relation("next_to", EVERY_CHAIR), "no"),
        (Ref("", number="any"), Relation("next_to", EVERY_CHAIR), "yes"),  # a different object for each chair
        (Ref("door"), Relation("within", EVERY_CHAIR, metres=3), "no"),
        (Ref("door"), Relation("within", EVERY_CHAIR, metres=5), "yes"),
    ],
)
def test_universal_anchor_is_checked_for_each_object(ask_studio, target, relation, expected):
    assert ask_studio(Check(target, (relation,))).answer == expected


def test_universal_anchor_in_a_count_is_refused(ask_studio):
    assert ask_studio(Count(Ref("desk", (Relation("near", EVERY_CHAIR),)))).status is Status.NOT_UNDERSTOOD


def test_category_union_is_counted(ask_studio):
    assert ask_studio(Count(Ref("", (AnyCategory(("chair", "sofa")),)))).value == 5


@pytest.mark.parametrize("noun", ["person", "woman", "dog", "pet", "cable", "pillar"])
@pytest.mark.parametrize("search", [None, lambda noun, timeout_s: []])
def test_absence_of_an_unmapped_category_is_refused(studio, noun, search):
    reasoner = Reasoner(replace(studio, vocabulary=("sofa", "person", "dog", "cable", "pillar")), search)
    near_one = Relation("near", Ref(noun, number="any"))
    for question in Check(Ref(noun, number="any")), Count(Ref(noun)), Check(Ref("sofa"), (near_one,)):
        assert reasoner.ask(Query(question)).status is Status.NOT_FOUND


def test_detected_person_is_reported_as_a_lower_bound(studio, make_object):
    reasoner = Reasoner(studio, lambda noun, timeout_s: [make_object(50, "person", (0, 0, 0.85))])
    person = Ref("person", number="any")
    answer = reasoner.ask(Query(Check(person)))
    assert answer.answer == "yes"
    assert answer.confidence < 1
    assert reasoner.ask(Query(Check(person, (Relation("on", Ref("sofa")),)))).status is Status.NOT_FOUND


def test_stated_count_is_presupposed(ask_studio, studio):
    on_table = (Relation("on", Ref("coffee table")),)
    assert ask_studio(Check(Ref("book", number="all", count=2), on_table)).status is Status.NOT_FOUND
    assert ask_studio(Transport(Ref("book", number="any", count=2))).status is Status.NOT_FOUND
    assert ask_studio(Check(Ref("book", number="any", count=2), on_table)).answer == "no"
    assert Reasoner(studio).find(Query(Find(Ref("book", number="any", count=2)))).goal is None
