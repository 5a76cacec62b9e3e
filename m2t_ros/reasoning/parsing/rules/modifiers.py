"""Postmodifiers and predicates: spatial relations, bearings, comparisons and possession."""

from dataclasses import replace
from functools import partial
from typing import Any

from m2t_ros.reasoning.parsing.rules.core import (
    ONE,
    POSTURES,
    Constraints,
    add_constants,
    add_lossy_rule,
    add_question_constants,
    add_question_rule,
    add_rule,
    concatenate_constraints,
    register_action,
)
from m2t_ros.reasoning.query import (
    IT,
    ME,
    ROOM,
    AnyOf,
    Bearing,
    Clock,
    Color,
    Compare,
    Constraint,
    Group,
    Not,
    Rank,
    Ref,
    Relation,
    Scale,
    Trait,
    Unchecked,
)

add_rule("verb_phrase", "$be <value=predicate> | $locative <value=modifier> | [does/do] <value=have_phrase>")
add_rule("verb_phrase", "does/do not <value=have_phrase>", lambda value: tuple(map(Not, value)))
add_rule("verb_phrase", "faces/face <value=np>", lambda value: (Relation("facing", value),), cost=0.02)
add_rule(
    "verb_phrase",
    "surround/surrounds/touch/touches/border/borders/meets <value=np>",
    lambda value: (Relation("next_to", value),),
)
add_rule("affirmative", "$locative* <value=modifier>")
add_rule("affirmative", "[the/a] <value=adjective> [one]", lambda value: (value,), cost=0.03)
add_rule(
    "affirmative",
    "the <rank=rank> <kind=head>",
    lambda rank, kind: (Relation("is", Ref(kind.text, (rank,))),),
    cost=0.3,
)
add_rule("affirmative", "the <value=side_rank> one", lambda value: (value,), cost=0.03)
add_rule("predicate", "<value=affirmative>")
add_rule("predicate", "not <value=affirmative>", lambda value: tuple(map(Not, value)), cost=0.01)
add_rule("predicates", "<where+=predicate> <where+=extra_predicate>*", lambda where: concatenate_constraints(where))
add_rule("extra_predicate", "[and/but] <value=predicate> | [and] $that <value=verb_phrase>", cost=0.1)
add_rule("modifier", "[<degree>] <value=constraint>", lambda value: (value,))
add_rule("modifier", "not [$locative] [<degree>] <value=constraint>", lambda value: (Not(value),))
add_question_constants("posture_marker", {Unchecked(posture): posture for posture in POSTURES})
add_question_rule(
    "modifier", "<marker=posture_marker> <value=modifier>", lambda marker, value: (marker, *value), cost=-0.001
)

# Relations

add_constants("preposition", {
    "near": "near [to] | close to/by | by/around/round/nearby/surrounding/toward | in the vicinity of",
    "next_to": "next to | beside/alongside/at | adjacent to | to/on/at the/one/either side of | surrounded by",
    "touching": "touching | [up] against | attached/connected/affixed to | along/covering | covered by/with",
    "far": "far [away] from | away/apart from | distant from",
    "on": "on/upon/atop/onto | on [the] top of",
    "in": "in/inside/within | inside of",
    "above": "above/over | over [the] top of",
    "under": "under/below/beneath/underneath",
    "supports": "supporting/holding/containing/carrying",
    "opposite": """opposite [to/of/from] | across [the room/way] from
        | on the opposite/other side/end/wall [of the room] from/of/to/as""",
    "facing": "facing/pointing [toward/to/at] | turned toward/to",
    "in_line": "(in line | aligned) with | on/along the same wall/side [of the room] as/with | in the same row as",
    "middle": "in/at/on/near/toward the [very] middle/center of",
    "corner": "in/at/on/near/by the/a corner of",
    "end": "at/on the/one [far] end/edge of",
    "between": "[in] between | among",
})  # fmt: skip
add_rule("constraint", "<kind=preposition> <anchor=np>", Relation)
add_rule(
    "constraint",
    "([in] between | in the middle/center of) <anchor=np> and <second=np>",
    partial(Relation, "between"),
    cost=-0.05,
)
add_rule(
    "modifier",
    "<kind=preposition> <first=nominal> and <second=np>",
    lambda kind, first, second: (Relation(kind, first), Relation(kind, second)),
    cost=0.2,
)
add_rule(
    "constraint",
    "<kind=preposition> <first=nominal> or/nor <second=nominal>",
    lambda kind, first, second: AnyOf((Relation(kind, first), Relation(kind, second))),
    cost=0.3,
)
add_rule("constraint", "within <metres=length> [of/from <anchor=np>]", partial(Relation, "within", anchor=ME))
add_rule("constraint", "within/in reach of <anchor=np>", partial(Relation, "within", metres=0.7))
add_rule(
    "constraint",
    "(other than | except [for] | besides/excluding | apart from | not counting) <value=np>",
    lambda value: Not(Relation("is", value)),
)
add_rule(
    "constraint",
    "(facing/turned away from | with its back to/toward) <value=np>",
    lambda value: Bearing("front", value),
    cost=0.3,
    mode="description",
)
add_rule("constraint", "[the] same color as <name=np>", Color)
add_rule("constraint", "in/of a/the group/row/set/cluster/line of <size=integer>", Group, cost=0.05)
add_constants("constraint", {
    Relation("middle"): "in/at/toward the [very] middle/center | in between",
    Relation("corner"): "in/at/on/near the/a [far] corner",
    Relation("end"): "at/on the [far] end",
    Relation("next_to", Ref(ONE, number="all")): """(next to | beside) (each other
        | one another) | side by side | together""",
    Relation("near", ME): "nearby | close [by] | around here",
    Relation("far", ME): "far away/off",
    Relation("visible", ME): "in [$my] view/sight | visible [to/from <me>] | [$that] $i [can] see",
    Relation("reachable", ME): "within/in [$my] [arm 's | arms] reach | [$that] $i can reach/touch",
    Relation("navigable", ME): "reachable/accessible [from <me>]",
    Relation("faced_by", ME): "[$that] $i $be [currently] (facing | looking at) | [$that] $i face",
    Relation("next_to", ME): """[$that] $i $be [sitting/standing/seated] (at/by/near/beside | next to | in front of)
        | [$that] $i $be using""",
    Relation("under", ME): "[$that] $i $be [sitting/standing/lying/seated] on/in",
    Trait("alone"): "[all] by itself | on its own | alone",
    Rank("elevation", True): "on/at [the] [very] top | up high | high up",
    Rank("elevation", False): "on/at the [very] bottom",
}, cost=0.02)  # fmt: skip
add_constants("constraint", {Relation("in", ROOM): "in here | here"}, cost=-0.03)

# Sides

add_constants("side", {
    "left": "left", "right": "right", "front": "front/forward/ahead", "back": "back/rear/behind/backward",
})  # fmt: skip
add_constants("side", {
    "front-left": "front/forward [and] ~left | left ~front", "front-right": "front/forward [and] ~right | right ~front",
    "back-left": "back/rear [and] ~left | left ~back/rear", "back-right": "back/rear [and] ~right | right ~back/rear",
}, cost=-0.1)  # fmt: skip
add_rule("side_phrase", "[direct/immediate/very] <value=side> [hand] [side/direction]")
add_rule("hour", "<value=integer> (oclock | [o] clock) [direction/position]", lambda value: Clock((value - 1) % 12 + 1))
add_rule("constraint", "[off] $to $my <side=side_phrase>", partial(Bearing, anchor=ME))
add_rule("constraint", "[off] $to [the] <side=side_phrase>", Bearing, cost=0.01)
add_rule("constraint", "$to [the] <side=side_phrase> of <room>", Bearing, cost=-0.05)
add_rule("constraint", "[[off] $to] [the] <side=side_phrase> of/from/to <anchor=np>", Bearing, cost=0.015)
add_rule("constraint", "$to its/their <side=side_phrase>", partial(Bearing, anchor=IT))
add_rule("constraint", "$to <anchor=nominal> 's <side=side_phrase>", Bearing)
add_rule("constraint", "behind/beyond <anchor=np>", partial(Bearing, "back"))
add_constants(
    "constraint", {Bearing("front", ME): "[up] ahead | in front [me]", Bearing("back", ME): "behind"}, cost=0.3
)
add_rule(
    "constraint",
    "$to [$my/the] <clock=hour> [of/from <anchor=np>]",
    lambda clock, anchor=ME: replace(clock, anchor=anchor),
)
add_rule(
    "modifier",
    "$to $my/the (<first=plain_rank> | <first=side_rank>) <second=side_rank> [corner]",
    lambda first, second: (first, second),
    cost=0.05,
)
add_rule(
    "modifier",
    "$to $my/the (<value=side_rank> | <value=rank>) corner",
    lambda value: (value, Relation("corner")),
    cost=0.05,
)

# Superlatives and comparisons

add_constants("from_side", {
    Rank("rightness", False): "left", Rank("rightness", True): "right", Rank("elevation", True): "top",
    Rank("elevation", False): "bottom", Rank("depth", False): "front", Rank("depth", True): "back",
})  # fmt: skip
add_constants("nearest", {Rank("distance", False): "nearest/closest/nearer/closes", Rank("distance", True): "farthest"})
add_constants("misspelled_nearest", {Rank("distance", False): "closet/closed"})
add_rule("constraint", "$to the/$my <value=rank> [hand] [side/end]", cost=0.02)
add_rule("constraint", "[the] (farthest/farther/most/far | all the way) to/on the/$my <value=from_side>", cost=-0.01)


@register_action(
    "constraint", "[the] [<position=ORDINAL>] <rank=rank> [one] to/from <anchor=np>", cost=-0.01, mode="description"
)
@register_action(
    "constraint",
    "[the] [<position=ORDINAL>] <rank=distance_rank> [one] to/from <anchor=np>",
    cost=-0.01,
    mode="question",
)
@register_action(
    "constraint",
    "[the] [<position=ORDINAL>] <rank=rank> [one] to/from the floor/ground",
    mode="question",
    reserves_words=False,
)
@register_action("constraint", "[the] <rank=misspelled_nearest> to <anchor=np>", cost=0.1)
@register_action("constraint", "[the] [<position=ORDINAL>] <rank=nearest> ~<anchor=np>", cost=0.2)
@register_action("constraint", "[the] [<position=ORDINAL>] <rank=nearest> ~the <anchor=np>")
@register_action("constraint", "[the] <position=ORDINAL> [one] from/to/on [the] <rank=from_side>")
@register_action("constraint", "[the] [<position=ORDINAL>] <rank=rank>", cost=0.15)
def _build_rank(rank: Rank, anchor: Ref | None = None, position: int = 1) -> Constraint:
    """Drop `anchor` unless the scale is distance: "lowest to the ground" means "lowest"."""
    return replace(rank, anchor=anchor if rank.scale == "distance" else None, position=position)


@register_action("modifier", "[the] <rank=nearest> to/from <first=nominal> and [to/from] <second=np>", cost=0.2)
def _build_rank_pair(rank: Rank, first: Ref, second: Ref) -> Constraints:
    return replace(rank, anchor=first), replace(rank, anchor=second)


@register_action(
    "constraint", "<polarity=comparative> [to/from <anchor=np>] than (<than=np> [$be] | <than=length>)", cost=-0.02
)
def _build_comparison(polarity: tuple[Scale, bool], than: Ref | float, anchor: Ref | None = None) -> Compare:
    return Compare(*polarity, than, anchor)


@register_action("constraint", "[at least] as <polarity=positive> as <than=np>")
def _build_equative(polarity: tuple[Scale, bool], than: Ref) -> Not:
    return Not(Compare(polarity[0], not polarity[1], than))


add_constants("bound", {True: "more than | over | at least", False: "less than | under | at most"})
add_constants("extent", {"height": "tall/high", "length": "long", "width": "wide", "distance": "away"})
add_rule(
    "constraint",
    "<more=bound> <than=length> (<scale=extent> | [away] from <anchor=np>)",
    partial(Compare, scale="distance"),
)

# Possession. "The desk with a lamp on it" locates the lamp, so the desk gets the converse relation.

add_lossy_rule("exclusive", "only/just")
add_constants("converse_relation", {
    partial(Relation, "supports"): "on/in/inside/atop/from it/them | on top [of it/them] | on its top | inside",
    partial(Relation, "under"): "above/over it/them | above",
    partial(Relation, "above"): "under/below/beneath/underneath [it/them]",
    partial(Relation, "next_to"): """(next to | beside/at/against/touching/covering/across) it/them
        | on either/each/both/one side/sides""",
    partial(Relation, "near"): "(near/by/around | close/closest to) it/them | nearby",
    partial(Bearing, "back"): "in front [of it/them]",
    partial(Bearing, "front"): "behind [it/them]",
    partial(Bearing, "right"): "to/on (its left | the left [side] of it)",
    partial(Bearing, "left"): "to/on (its right | the right [side] of it)",
}, cost=-0.1)  # fmt: skip


@register_action("possessed", "[<exclusive>] <possessed=np> [$locative] [<degree>] <make_constraint=converse_relation>")
@register_action("possessed", "[<exclusive>] <possessed=np>", cost=0.02)
def _build_possession(possessed: Ref, make_constraint: Any = None) -> Constraint:
    return make_constraint(possessed) if make_constraint else Relation("with", possessed)


add_rule("possession", "no <value=possessed>", lambda value: Not(value))
add_rule("possession", "<value=possessed>")
add_rule("possession", "a <name=color> color/surface/top", Color)
add_constants("possession", {Trait("empty"): "nothing on/in [top] [of] [it/them]"})
add_rule("have_phrase", "has/have <value+=possession> (and <value+=possession>)*")
add_rule(
    "have_phrase",
    "contains/contain/holds/hold/supports/support <value=np>",
    lambda value: (Relation("supports", value),),
)
add_rule("modifier", "(with/having | where there $be) <value+=possession> (and <value+=possession>)*")
add_rule("modifier", "without <value=possession>", lambda value: (Not(value),))
