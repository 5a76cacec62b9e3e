"""Counting questions (`Count`) and comparisons of counts (`CountTest`)."""

from dataclasses import replace
from functools import partial
from typing import Any

from m2t_ros.reasoning.parsing.rules.core import (
    Constraints,
    add_constants,
    add_rule,
    concatenate_constraints,
    register_action,
)
from m2t_ros.reasoning.query import ME, ROOM, AnyOf, Count, CountTest, Ref, Relation

add_rule("exist", """$be [there] [present] | there $be | exist | $can $i have/count/find/own | do/did $i see
    | have $i got/seen/found/counted
    | $i have | does <room> have/contain | has <room> [got]""")  # fmt: skip
add_rule(
    "there_is",
    """$be [not] there [still] | there $be | do $i have | got | have $i got/seen/found | do/did $i see/find
        | does <room> have/contain""",
)


@register_action("counted_phrase", "<target=nominal> <where+=extra_predicate>* [<exist> [<where+=predicates>]]")
@register_action("counted_phrase", "<target=nominal> <where+=extra_predicate>* <where+=verb_phrase>", cost=0.02)
def make_plural_ref(target: Ref, where: tuple[Constraints, ...] = ()) -> Ref:
    """Return a reference to all objects that match `target` and the constraints in `where`."""
    return replace(target, number="all").with_constraints(*concatenate_constraints(where))


@register_action(
    "counted_phrase", "<target=nominal> <where+=extra_predicate>* can/will/would $i see [<where+=predicates>]"
)
def _build_visible_ref(target: Ref, where: tuple[Constraints, ...] = ()) -> Ref:
    """Require visibility, unless an anchored constraint such as "on my left" says where to look."""
    has_anchor = any(getattr(constraint, "anchor", None) for constraint in concatenate_constraints(where))
    return make_plural_ref(target, where).with_constraints(*([] if has_anchor else [Relation("visible", ME)]))


@register_action("counted_phrase", "<target=nominal> does/do <owner=np> have [<where+=ego_bearing>]", cost=0.2)
def _build_possessed_ref(target: Ref, owner: Ref, where: tuple[Constraints, ...] = ()) -> Ref:
    return make_plural_ref(target).with_constraints(
        Relation("with", owner.with_constraints(*concatenate_constraints(where)))
    )


@register_action(
    "counted_phrase",
    "<categories+=nominal> (,<categories+=nominal>)* and/or <categories+=nominal> [<exist>] [<where+=predicates>]",
    cost=0.3,
)
def _build_category_union(categories: tuple[Ref, ...], where: tuple[Constraints, ...] = ()) -> Ref:
    return make_plural_ref(
        Ref(), ((AnyOf(tuple(Relation("is", replace(target, number="any")) for target in categories)),), *where)
    )


add_rule(
    "counted_phrase",
    "<target=nominal> $be $i facing",
    lambda target: make_plural_ref(target).with_constraints(Relation("faced_by", ME)),
)
add_rule("number_of", "[the] [total] (number/amount/count/no of | number) <value=counted_phrase>")
add_rule(
    "question", "(how many/man/may [of] | count [up]) <target=counted_phrase> | [<what_is>] <target=number_of>", Count
)
add_constants(
    "question",
    {
        Count(
            Ref(ROOM.noun, number="all")
        ): "how many rooms [<exist>] [in/on <room>] | [<what_is>] [the] number of rooms"
    },
)
add_rule(
    "question",
    "<target=nominal> count | total <target=nominal>",
    lambda target: Count(make_plural_ref(target)),
    cost=0.3,
)

add_rule("odd_or_even", "[an] (odd or even | even or odd)")
add_constants("parity", {"multiple": "even", "not_multiple": "odd"})
add_constants("count_test", {
    "more": "more/greater than | over", "fewer": "fewer/less than", "at_least": "at least", "at_most": "at most",
    "equal": "exactly/only/just | equal to | the same as",
})  # fmt: skip
add_constants("more_or_fewer", {"more": "more", "fewer": "fewer/less", "equal": "as many | the same number of"})
add_rule(
    "question",
    "$be <target=number_of> <odd_or_even> [number] | $be there <odd_or_even> number/amount of <target=counted_phrase>",
    partial(CountTest, test="parity"),
)
add_rule("question", """$be <target=number_of> [an] <test=parity> [number]
    | $be there an <test=parity> number/amount of <target=counted_phrase>
    | <there_is> <test=count_test> <than=integer> <target=counted_phrase>
    | $be <target=number_of> <test=count_test> (<than=integer> | <than=number_of>)
    | <there_is> <test=more_or_fewer> <target=counted_phrase> than/as [there $be]
    <than=counted_phrase>""", CountTest)  # fmt: skip
add_rule(
    "question",
    "can/$be <target=number_of> [be] ([evenly] divided/divisible by | a multiple of) <than=integer>",
    partial(CountTest, test="multiple"),
)
add_rule("question", "<there_is> <than=integer> <target=counted_phrase>", partial(CountTest, test="equal"), cost=-0.05)
add_rule("question", "<there_is> no <target=np>", lambda target: CountTest(make_plural_ref(target), "equal", 0))
add_rule(
    "question",
    "$be [there] nothing <value=predicates>",
    lambda value: CountTest(make_plural_ref(Ref(), (value,)), "equal", 0),
)


@register_action(
    "question",
    "<there_is> <test=more_or_fewer> <target=nominal> <first=predicates> than/as [there $be] <second=predicates>",
)
def _build_count_comparison(test: Any, target: Ref, first: Constraints, second: Constraints) -> CountTest:
    return CountTest(make_plural_ref(target, (first,)), test, make_plural_ref(target, (second,)))


@register_action(
    "question",
    "$be [there] (none of | neither [of] | no) <target=nominal> <where+=predicates>",
    cost=0.05,
    reserves_words=False,
)
def _build_none_test(target: Ref, where: tuple[Constraints, ...]) -> CountTest:
    return CountTest(make_plural_ref(target, where), "equal", 0)


add_rule(
    "question",
    "<there_is> enough <target=counted_phrase> for <than=integer> [people/persons/guests/visitors | of us]",
    partial(CountTest, test="at_least"),
    reserves_words=False,
)
