"""Yes/no questions (`Check`) and alternative questions (`Either`)."""

from dataclasses import replace
from typing import Any

from m2t_ros.reasoning.parsing.rules.core import Constraints, add_constants, add_rule, register_action
from m2t_ros.reasoning.query import (
    ME,
    Check,
    Color,
    Compare,
    Either,
    Not,
    Ref,
    Relation,
    Scale,
)

ANYTHING = Ref(number="any")


@register_action("question", "<there_is> (<target=nominal> [<where=predicates>] | <target=np>)")
@register_action(
    "question", "<there_is> <target=nominal> left/remaining <where=predicates>", cost=-0.05, reserves_words=False
)
@register_action("question", "any <target=nominal> [<where=predicates>] | anything <where=predicates>", cost=0.1)
def _build_existence_check(target: Ref = ANYTHING, where: Constraints = ()) -> Check:
    return Check(replace(target, number="any").with_constraints(*where))


add_rule(
    "question",
    "$be [not] <target=subject> <where=predicates> | does/do [not] <target=subject> <where=verb_phrase>",
    Check,
    cost=0.02,
)
add_rule("question", "$be the color of <target=np> <value=quality>", lambda target, value: Check(target, (value,)))
add_rule("question", "<target=subject> $be <where=predicates>", Check, cost=0.3)
add_rule(
    "question",
    "($be $i (facing | looking at) | do $i face) <value=np>",
    lambda value: Check(value, (Relation("faced_by", ME),)),
    cost=-0.05,
)


@register_action(
    "question",
    "$be <target=subject> <polarity=comparative> to/from <first=np> than [it/$i $be] to/from <second=np>",
    cost=-0.1,
)
def _build_distance_comparison(target: Ref, polarity: tuple[Scale, bool], first: Ref, second: Ref) -> Check:
    return Check(first, (Compare(*polarity, second, target),))


add_constants(
    "color_comparison",
    {Color: "[have] the same color", lambda other: Not(Color(other)): "[have] different color/colors"},
)
add_rule(
    "question",
    "$be/do <target=np> and <other=np> <make_constraint=color_comparison>",
    lambda target, other, make_constraint: Check(target, (make_constraint(other),)),
)


@register_action("question", "$be <target=subject> [all] the same color", cost=0.1)
def _build_uniform_color_check(target: Ref) -> Check:
    return Check(replace(target, number="every"), (Color(replace(target, number="any")),))


@register_action("question", "$be the color of <target=np> the same as [the color of | that of] <other=np>")
def _build_same_color_check(target: Ref, other: Ref) -> Check:
    return Check(target, (Color(other),))


@register_action(
    "question", "$be <target=np> and <other=np> [<degree>] <kind=preposition> (each other | one another)", cost=-0.1
)
def _build_reciprocal_check(target: Ref, other: Ref, kind: Any) -> Check:
    return Check(target, (Relation(kind, other),))


add_rule("ability", "can/could/will/would $i [be able to] | $be $i able to | $be it possible to")
add_rule("without_moving", "without (moving | having to move) [[too] much/far] | from <me>")
add_constants("perception_verb", {"visible": "see/spot/watch", "reachable": "reach/touch/grab"})


@register_action("question", "<ability> <kind=perception_verb> <target=np> [<without_moving>]")
@register_action("question", "<ability> <kind=perception_verb> <target=np> <without_moving>", cost=-0.3)
@register_action("question", "<ability> <target=purpose_target> <without_moving>", cost=0.1)
def _build_perception_check(target: Ref, kind: Any = "reachable") -> Check:
    return Check(target, (Relation(kind, ME),))


add_rule("alternative", "[$locative] <value=constraint> | [a] <value=quality>")


@register_action("question", """$be [the shape/color of] <subject=subject> <options+=alternative>
    (,<options+=alternative>)*
    or <options+=alternative> [<where=ego_bearing>]""", cost=-0.05)  # fmt: skip
def _build_either(subject: Ref, options: Constraints, where: Constraints = ()) -> Either:
    return Either(subject.with_constraints(*where), options)


@register_action("question", "$be <subject=subject> <kind=preposition> <first=np> or <second=np>")
def _build_either_anchor(subject: Ref, kind: Any, first: Ref, second: Ref) -> Either:
    return Either(subject, (Relation(kind, first), Relation(kind, second)))


@register_action("question", "$be <subject=subject> <first=preposition> or <second=preposition> <anchor=np>")
def _build_either_relation(subject: Ref, first: Any, second: Any, anchor: Ref) -> Either:
    return Either(subject, (Relation(first, anchor), Relation(second, anchor)))


@register_action(
    "question",
    "$be <subject=subject> <first=comparative> or <second=comparative> [to/from <anchor=np>] than <other=np>",
    cost=-0.1,
)
def _build_either_comparison(
    subject: Ref, first: tuple[Scale, bool], second: tuple[Scale, bool], other: Ref, anchor: Ref | None = None
) -> Either:
    return Either(subject, (Compare(*first, other, anchor), Compare(*second, other, anchor)))
