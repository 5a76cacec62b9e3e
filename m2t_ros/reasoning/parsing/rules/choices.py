"""Questions that select among candidates (`Choose`) or ask for an object's label (`Identify`)."""

from dataclasses import replace
from typing import Any

from m2t_ros.reasoning.parsing.rules.core import (
    OTHER_MARKER,
    SURFACES,
    Constraints,
    add_constants,
    add_rule,
    concatenate_constraints,
    register_action,
)
from m2t_ros.reasoning.parsing.rules.counts import make_plural_ref
from m2t_ros.reasoning.parsing.tokenizer import Noun
from m2t_ros.reasoning.query import (
    ME,
    Choose,
    Constraint,
    Identify,
    Lane,
    Rank,
    Ref,
    Relation,
    Scale,
    Side,
)

# Choose

add_rule("which", "which/what/who [one/$thing]")
add_rule("of_these", "[out] of/among/between [these/those | the following]")
add_rule(
    "of_these",
    "[out] of/among/between [these/those/the | the following] [<NUMBER>] ($things/categories | <NUMBER>)",
    cost=-0.1,
)
add_rule("or_pair", "<value+=subject> or <value+=subject>")
add_rule("question", """<which> [$be] <where=predicates> [in size] [<of_these>] <candidates=ref_list>
    | <which> <of_these> <candidates=ref_list> $be <where=predicates>
    | <which> <of_these> $be <where=predicates> <candidates=ref_list>
    | [<of_these>] <candidates=ref_list> <which> $be <where=predicates>
    | <where=predicates> ,<candidates=or_pair>
    | $be [there] <candidates=or_pair> <where=predicates>""", Choose)  # fmt: skip


@register_action("question", "$be <first=subject> <polarity=comparative> or <second=np>")
def _build_comparative_choice(first: Ref, polarity: tuple[Scale, bool], second: Ref) -> Choose:
    return Choose((first, second), (Rank(*polarity),))


@register_action(
    "question", "$be <origin=subject> <polarity=comparative> to/from <first=np> or [to/from] <second=np>", cost=-0.1
)
def _build_distance_choice(origin: Ref, polarity: tuple[Scale, bool], first: Ref, second: Ref) -> Choose:
    return Choose((first, second), (Rank(*polarity, anchor=origin),))


# Identify

add_rule("wh_phrase", "what/which [kind/type/sort of] <value=nominal>")
add_rule("wh_phrase", "which of <value=nominal>", lambda value: replace(value, number="the"), cost=0.2)
add_constants(
    "wh_phrase", {Ref(): "what/which", Ref(where=(OTHER_MARKER,)): "what else", Ref(number="all"): "what all"}
)


@register_action(
    "question", "<target=wh_phrase> <where+=extra_predicate>* ($be [there] <where+=predicates> | <where+=verb_phrase>)"
)
@register_action("question", "what/which $be [the name of] <target=np> [called]", cost=0.04)
def _build_identify(target: Ref, where: tuple[Constraints, ...] = ()) -> Identify:
    target = target.with_constraints(*concatenate_constraints(where))
    asks_for_contents = not target.noun and any(map(_is_containment, target.where))
    return Identify(make_plural_ref(target) if asks_for_contents else target)


def _is_containment(constraint: Constraint) -> bool:
    """Match "on the desk", but not "on the wall": "what is on the desk?" asks for all such objects."""
    match constraint:
        case Relation("on" | "in" | "under", Ref(noun)):
            return noun not in SURFACES
    return False


@register_action("question", "[the] <rank=rank> <head=head> [(to/from <anchor=np>) | <where=predicates>]", cost=0.3)
def _identify_superlative(rank: Rank, head: Noun, anchor: Ref | None = None, where: Constraints = ()) -> Identify:
    return Identify(Ref(head.text, (replace(rank, anchor=anchor), *where)))


@register_action("question", "<target=wh_phrase> can/could/do/will/would $i see [first] [<where=predicates>]")
def _identify_visible(target: Ref, where: Constraints = ()) -> Identify:
    return Identify(
        target.with_constraints(*where) if where else make_plural_ref(target).with_constraints(Relation("visible", ME))
    )


add_rule(
    "question",
    "<target=wh_phrase> ($be $i (facing | looking at) | does <value=np> face)",
    lambda target, value=ME: Identify(target.with_constraints(Relation("faced_by", value))),
    cost=-0.05,
)
add_rule(
    "question",
    "<target=wh_phrase> <exist> | list/name [all] <target=np>",
    lambda target: Identify(make_plural_ref(target)),
    cost=0.5,
)
add_constants("stranded_preposition", {
    "supports": "on/in | on top of", "above": "under/below/beneath", "under": "above/over",
    "next_to": "next to | beside/at/near/by", "faced_by": "facing",
})  # fmt: skip


@register_action(
    "question",
    """<target=wh_phrase> ($be <subject=subject> [$locative] | does <subject=subject> $locative/sit/rest
    | did $i put/set/leave <subject=np>) <relation=stranded_preposition>""",
)
def _identify_by_inverse_relation(target: Ref, subject: Ref, relation: Any) -> Identify:
    return Identify(
        target.with_constraints(Relation("under" if subject == ME and relation == "supports" else relation, subject))
    )


add_rule("collide", "run/bump/walk into | hit/touch")
add_rule(
    "motion_clause",
    """if/when $i go/went/walk/walked/move/moved/step/stepped/drive/drove/back/backed [straight] [to $my/the]
    <value=side>""",
)


@register_action(
    "question",
    """<target=wh_phrase> $can $i <collide> [first] <side=motion_clause>
        | <side=motion_clause> <target=wh_phrase> $can $i <collide> [first]""",
)
def _identify_obstacle(target: Ref, side: Side) -> Identify:
    return Identify(target.with_constraints(Lane(side), Rank("distance", False)))


@register_action(
    "question", "what $be the first <target=nominal> [[$that] $i [$can] <collide>] <where=predicates>", cost=-0.05
)
def _identify_first_encountered(target: Ref, where: Constraints) -> Identify:
    return Identify(target.with_constraints(*where, Rank("distance", False)))


add_rule(
    "affordance_clause",
    "[$that] [$can $i | $i [can] | [$be | can be] used | will help] [use/open] [to/for] <value=affordance>",
)


@register_action(
    "question",
    "<target=wh_phrase> [$be] [the $thing] <where+=extra_predicate>* <noun=affordance_clause> [<where+=predicates>]",
    cost=0.1,
)
@register_action("question", "<target=wh_phrase> $can $i use <where+=predicates> to <noun=affordance>")
def _identify_by_affordance(target: Ref, noun: str, where: tuple[Constraints, ...] = ()) -> Identify:
    category_constraints = (Relation("is", Ref(target.noun, number="any")),) if target.noun else ()
    return Identify(Ref(noun, (*target.where, *category_constraints, *concatenate_constraints(where))))
