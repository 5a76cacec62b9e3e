"""Referring expressions. A modifier attaches to the nearest noun, unless punctuation, "and" or "that is" intervenes."""

from dataclasses import replace
from functools import partial
from typing import Any

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_noun_phrase
from m2t_ros.reasoning.parsing.rules.core import (
    ONE,
    OTHER_MARKER,
    Constraints,
    add_constants,
    add_lossy_rule,
    add_question_constants,
    add_question_rule,
    add_rule,
    concatenate_constraints,
    register_action,
    register_question_action,
)
from m2t_ros.reasoning.parsing.tokenizer import Noun
from m2t_ros.reasoning.query import (
    IT,
    ME,
    ROOM,
    WHOLE_MAP,
    Bearing,
    Constraint,
    Group,
    Part,
    Rank,
    Ref,
    Relation,
    Unchecked,
)

# Marks a `Rank` that is only the complement of an earlier one, as "from the left" in "the second chair from the left".
COMPLEMENT_POSITION = 0

add_constants("determiner", {
    "the": "[the] the/this/that/these/those/$my/its/their | the/$my only",
    "any": "a/an/any/some",
    "every": "every/each | all/each [of] [the/$my]",
})  # fmt: skip
add_rule("head", "<value=NOUN>")
add_rule("head", "<noun=NOUN> 's", lambda noun: Noun(noun.text, True), cost=0.3)
add_constants("head", {Noun(ONE, False): "one/option", Noun(ONE, True): "ones/options"}, cost=0.01)
add_constants("head", {Noun("", False): "$thing", Noun("", True): "$things"}, cost=-0.01)
add_lossy_rule("determiner", "both [of] [the]", lambda: "the")
add_lossy_rule("determiner", "another", lambda: "any")
add_rule("vacuous_adjective", "correct/actual/target/whole/entire/main")
add_lossy_rule("vacuous_adjective", "other/same/only")
add_question_constants("attribute", {OTHER_MARKER: "other"})
add_rule("collection", "piece/pieces/roll/rolls of")
add_lossy_rule("collection", "group/set/sets/row/stack/pair/pairs/cluster/pile/line/bunch/section/portion/part/bank of")
add_constants(
    "attribute", {Relation("on", Ref("wall", number="any")): "wall mounted/hung | hanging/mounted"}, cost=-0.1
)


@register_action(
    "nominal", "[<number=determiner>] [<vacuous_adjective>] [<count=NUMBER>] (<where+=attribute> [and])* <head=head>"
)
def _build_nominal(head: Noun, number: Any = "the", count: float | None = None, where: Constraints = ()) -> Ref:
    if head.is_plural and number == "the":
        number = "all"
    return Ref(head.text, where, number, None if count is None else int(count))


@register_action("nominal", "[the/a/this/that] <where+=attribute>* <collection> <group=nominal>")
@register_action("nominal", "[the] <where+=rank> [one] [out] of/among/off <group=nominal>", cost=-0.03)
@register_action("nominal", "[the] <where+=attribute>+ [one] [out] of/among <group=nominal>", cost=0.1)
def _select_group_member(group: Ref, where: Constraints = ()) -> Ref:
    if not where:
        return group
    group_constraints = (Group(group.count),) if group.count else ()
    return replace(group, number="the", count=None).with_constraints(*group_constraints, *where)


@register_question_action("nominal", "another <where+=attribute>* <head=head>")
def _build_other_nominal(head: Noun, where: Constraints = ()) -> Ref:
    return Ref(head.text, (OTHER_MARKER, *where), "any")


@register_question_action("nominal", "<count=integer> <where+=attribute>* <head=head>", cost=-0.005)
def _build_indefinite_count(count: int, head: Noun, where: Constraints = ()) -> Ref:
    """Parse "two chairs" as any two, unlike "the two chairs"."""
    return Ref(head.text, where, "any", count)


add_question_rule(
    "nominal",
    "<count=integer> of <group=nominal>",
    lambda count, group: replace(group, number="any", count=count),
    cost=0.01,
)
add_question_rule("nominal", "both [of] <group=nominal>", lambda group: replace(group, number="all", count=2))
add_rule("nominal", "one/any/either/some of <group=nominal>", lambda group: replace(group, number="any", count=None))
add_rule("nominal", "[the] [other] <count=integer> [others]", lambda count: Ref(ONE, (), "all", count), cost=0.6)
add_constants("nominal", {Ref(number="any"): "something/anything", Ref(number="every"): "everything"})
add_lossy_rule("nominal", "something/anything else", partial(Ref, number="any"))
add_question_constants("nominal", {Ref("", (OTHER_MARKER,), "any"): "something/anything else"})
add_constants("nominal", {Ref("person", number="any"): "someone/anyone/somebody/anybody"})
add_lossy_rule("nominal", "[the] others | the rest/other | another", partial(Ref, ONE, number="all"), cost=0.3)
add_question_constants("nominal", {
    Ref(ONE, (OTHER_MARKER,), "all"): "[the] others | the rest", Ref(ONE, (OTHER_MARKER,)): "the other",
}, cost=0.3)  # fmt: skip
add_rule(
    "nominal",
    "(something/somewhere/anything/anywhere | [a/any] place/spot) to <noun=affordance>",
    partial(Ref, number="any"),
)
add_rule("nominal", "places/spots/$things to <noun=affordance>", partial(Ref, number="all"), cost=-0.1)


def make_part_ref(part: Part, whole: Ref) -> Ref:
    """Return a reference to `part` of `whole`. Raises RefusalError if `whole` is itself a part."""
    if whole.part:
        raise RefusalError(Status.NOT_UNDERSTOOD, f"I cannot locate the {part} of {format_noun_phrase(whole)}.")
    return replace(whole, part=part)


add_constants(
    "part", {"front": "foot/front", "back": "head/back/rear", "left": "left side/end", "right": "right side/end"}
)
add_rule("nominal", "the <part=part> of <whole=nominal>", make_part_ref, cost=0.08)
add_lossy_rule("nominal", "the edge/side/end/top/bottom/base/corner/middle/surface of <value=nominal>", cost=0.3)
add_question_constants("object_part", {
    "top": "top/upper edge/surface | top/surface", "bottom": "bottom/lower edge | bottom/base/underside",
    "edge": "[nearest/closest] edge/side", "center": "middle/center", "end": "end", "corner": "corner",
    "left": "left [hand] [side/edge]", "right": "right [hand] [side/edge]",
    "front": "front side/edge", "back": "back/rear side/edge",
})  # fmt: skip
add_question_constants("top_part", {"top": "top/surface"})
_GROUP_POSITIONS: dict[Part, Constraint] = {
    "top": Rank("elevation", True), "bottom": Rank("elevation", False), "left": Rank("rightness", False),
    "right": Rank("rightness", True), "center": Relation("middle"), "end": Relation("end"),
}  # fmt: skip


@register_question_action("nominal", "the <part=object_part> of <whole=nominal>", cost=0.07)
@register_question_action("nominal", "<whole=simple_nominal> ['s] ~<part=top_part>", cost=0.07)
def _select_part(part: Part, whole: Ref) -> Ref:
    """Parse "the top of the shelf" as a part, and "the top of the three shelves" as a member of the group."""
    if whole.number == "all" and part in _GROUP_POSITIONS:
        return _select_group_member(whole, (_GROUP_POSITIONS[part],))
    return make_part_ref(part, whole)


add_question_rule("simple_nominal", "[<number=determiner>] <where+=attribute>* <head=NOUN>", _build_nominal)

# Ids, given names and coordinates

add_rule("object_id", "[with [the]] (number/id | id number) <value=integer>", reserves_words=False)


@register_action("nominal", "[[the] <where+=attribute>* <head=head>] <object_id=object_id>", cost=-0.1)
@register_action("nominal", "<head=NOUN> [no] <object_id=integer>", cost=0.3, mode="question")
@register_action("nominal", "<head=head> ~<object_id=integer>", cost=0.45)
def _build_id_reference(object_id: int, head: Noun | None = None, where: Constraints = ()) -> Ref:
    return Ref(head.text if head else "", where, id=object_id)


add_rule("nominal", "[the] <noun=NAME>", Ref, cost=-0.5)
add_rule("coordinate", "<value=NUMBER> | <value=NEGATIVE>")
add_question_rule("coordinates_cue", "[the] point/position/location/coordinate/coordinates [at]")
add_question_rule(
    "np",
    """<coordinates_cue> <x=coordinate> <y=coordinate> | <x=coordinate> (,<y=NUMBER> | <y=NEGATIVE>)
    | [<coordinates_cue>] x [=] <x=coordinate> [and] y [=] <y=coordinate>""",
    lambda x, y: Ref("point", xy=(float(x), float(y))),
    cost=0.1,
)

# Noun phrases

add_rule("where_i_am", "where $i $be [currently] [standing/sitting/seated/sat] [now] | where $i stand/sit")
add_constants(
    "me", {ME: "me/you/us/myself/yourself/here | the robot | $my [current] position/location/spot | <where_i_am>"}
)
add_constants("room", {
    ROOM: "[the/this/$my] [current] room [[that] $i $be in] | this/the area/space",
    WHOLE_MAP: """[the/this/$my] [whole/entire] map/house/flat/apartment/building/home/scene/video/place
        | all [the] rooms | the whole/entire/combined/total space/area""",
}, cost=-0.01)  # fmt: skip
add_rule("np", "<value=me> | <value=room>", cost=-0.01)
add_constants("np", {IT: "it/them/this"}, cost=0.05)


@register_action("np", "<base=nominal> [~<first=adjacent_modifier>] <rest+=detached_modifier>*")
def _attach_modifiers(base: Ref, first: Constraints = (), rest: tuple[Constraints, ...] = ()) -> Ref:
    where = list(base.where)
    for constraint in concatenate_constraints((first, *rest)):
        if isinstance(constraint, Rank) and constraint.position == COMPLEMENT_POSITION:
            _attach_rank_complement(where, constraint)
        else:
            where.append(constraint)
    return replace(base, where=tuple(where)) if first or rest else base


def _attach_rank_complement(where: list[Constraint], complement: Rank) -> None:
    """Merge `complement` into the first unanchored distance rank of `where`, as in "the closest chair to the door".

    Without such a rank, "from" gives a source ("the mug from the table"), and "to" an unchecked proximity.
    """
    for index, rank in enumerate(where):
        if isinstance(rank, Rank) and rank.scale == "distance" and not rank.anchor:
            if complement.scale == "distance":
                where[index] = replace(rank, anchor=complement.anchor)
            else:
                where[index] = replace(complement, position=rank.position)
            return
    if complement.anchor and complement.most:
        where.append(Relation("at", complement.anchor))
    elif complement.anchor:
        where += [Relation("near", complement.anchor), Unchecked("to")]
    else:
        where.append(replace(complement, position=1))


add_rule("adjacent_modifier", "[$locative] <value=modifier>", cost=0.01)
add_rule("adjacent_modifier", "$that <value=verb_phrase>", cost=0.02)
add_rule("adjacent_modifier", "<value=rank_complement>")
add_rule("detached_modifier", "[and/but] [$locative] <value=modifier> | [and/but] $that <value=verb_phrase>", cost=0.1)
add_rule("detached_modifier", "and/but <value=verb_phrase>", cost=0.1)
add_rule("detached_modifier", "<value=rank_complement>", cost=0.1)
add_rule(
    "rank_complement",
    "to/into <anchor=np> | away to/from <anchor=np>",
    lambda anchor: (Rank("distance", False, COMPLEMENT_POSITION, anchor),),
    cost=0.25,
)
add_rule(
    "rank_complement",
    "from <anchor=np>",
    lambda anchor: (Rank("distance", True, COMPLEMENT_POSITION, anchor),),
    cost=0.25,
)
add_rule(
    "rank_complement",
    "from [the] <value=from_side>",
    lambda value: (replace(value, position=COMPLEMENT_POSITION),),
    cost=0.05,
)

# The subject of "is X near Y" is the shortest possible phrase, but it includes bearings relative to the speaker.
add_rule("subject", "<value=nominal> | <value=room> | <value=me>")
add_rule("subject", "<value=np>", cost=0.06)
add_constants("subject", {ME: "$i"})
add_rule("ego_bearing", "[<degree>] $to $my <side=side_phrase>", lambda side: (Bearing(side, ME),))
add_rule("ego_bearing", "$to $my <value=hour>", lambda value: (value,))
add_constants("ego_bearing", {
    (Bearing("front", ME),): "[<degree>] (in front | ahead) of <me>",
    (Bearing("back", ME),): "[<degree>] behind <me>",
})  # fmt: skip


@register_action("subject", "<base=nominal> [$that $be] ~<first=ego_bearing> [[and] <second=ego_bearing>]", cost=-0.02)
def _attach_ego_bearings(base: Ref, first: Constraints, second: Constraints = ()) -> Ref:
    return base.with_constraints(*first, *second)


add_rule(
    "ref_list",
    """<value+=list_element> (,<value+=list_element> | or <value+=list_element>)* or/and <value+=list_element>
    | <value+=list_element> (,<value+=list_element>)+""",
)
add_rule("list_element", "<value=np>")
add_rule("list_element", "<noun=NOUN>", lambda noun: Ref(noun.text, number="any"), cost=-0.01)
