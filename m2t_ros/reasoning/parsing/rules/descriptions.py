"""Free-form descriptions. Any text parses as the cheapest sequence of phrases and skipped words."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from m2t_ros.reasoning.lexicon.nouns import is_known_noun
from m2t_ros.reasoning.parsing.rules.core import ONE, add_constants, add_rule, register_action
from m2t_ros.reasoning.query import IT, Bearing, Not, Ref, Relation


@dataclass(frozen=True)
class Fragment:
    """A partial parse. `value` is a `Ref`, a tuple of constraints, a `View` or a word, depending on `role`."""

    role: Literal["target", "mention", "context", "rejected", "prohibited", "modifier", "view", "filler", "skipped"]
    value: Any = None


add_rule("command", """find/locate/show/choose/select/pick/get/fetch/bring/grab/identify/approach [me/out]
    | look/search for
    | (go/navigate/drive/move/walk/head/point | take/bring/lead me) [over/back] to""")  # fmt: skip
add_rule("fragment", "<prohibition> <value=np>", partial(Fragment, "prohibited"), cost=0.2)
add_rule(
    "fragment", "where $can $i <noun=affordance>", lambda noun: Fragment("target", Ref(noun, number="any")), cost=0.3
)
add_rule("description", "<value+=fragment>+")
add_rule("target_cue", """[please] [then] <command> | it/this/that/they/these/answer $be | its | looking for
    | where/what $be
    | $i (want/need [to <command>] | $be looking for | would like)
    | $i should/will choose/pick/select/find""")  # fmt: skip
add_rule("fragment", "<target_cue> <value=np>", partial(Fragment, "target"), cost=0.3)
add_rule("fragment", "<value=np>", partial(Fragment, "mention"), cost=0.55)
add_rule(
    "fragment", "(there $be | $i [will/can] see | [out] of/among) <value=np>", partial(Fragment, "context"), cost=0.5
)
add_rule(
    "fragment",
    "(not | except | anything/anywhere/everything but/except | instead of | rather than | ignore/disregard) <value=np>",
    partial(Fragment, "rejected"),
    cost=0.5,
)
add_rule(
    "fragment",
    "[and/but] [it/they/this/$that] <value=verb_phrase> | <value=predicate>",
    partial(Fragment, "modifier"),
    cost=0.5,
)
add_rule(
    "fragment", "what/whatever $be <where=predicates>", lambda where: Fragment("target", Ref(where=where)), cost=0.3
)
add_rule("fragment", "<value=side_rank>", lambda value: Fragment("modifier", (value,)), cost=0.55)
add_rule("fragment", "<value=view>", partial(Fragment, "view"), cost=0.35)
add_rule("fragment", "<value=ANY>", partial(Fragment, "skipped"), cost=2.0)
add_constants("fragment", {
    Fragment("filler"): """please/and/the/a/$be/was/were/$that/it/one/$locative/thanks/then | <target_cue>
        | can/could you
        | for me
        | [that] $i (want/need [to <command>] | $be looking for) | in/of <room> | of the <NUMBER>""",
}, cost=0.7)  # fmt: skip


@register_action("fragment", "<subject=np> $be <value=np>", cost=0.4)
def _merge_copula(subject: Ref, value: Ref) -> Fragment:
    """Merge both sides of "the correct towel is the one by the door"."""
    if subject.noun in (IT.noun, ONE, "") or (is_known_noun(value.noun) and not is_known_noun(subject.noun)):
        return Fragment("target", value.with_constraints(*subject.where))
    return Fragment("target", subject.with_constraints(*value.where))


add_constants("negation", {True: "no"})
add_constants("inverse_relation", {
    partial(Relation, "supports"): "on/in | on top of",
    partial(Relation, "under"): "above/over",
    partial(Relation, "above"): "under/below/beneath/underneath",
    partial(Relation, "next_to"): "next to | beside/near/by/at",
    partial(Bearing, "back"): "in front of",
    partial(Bearing, "front"): "behind",
    partial(Bearing, "right"): "to/on the left of",
    partial(Bearing, "left"): "to/on the right of",
})  # fmt: skip


@register_action(
    "fragment",
    """[there $be] [<is_negated=negation>] <other=np> [$be] [$locative] [<degree>] <make_constraint=inverse_relation>
    this <target=np>""",
    cost=0.2,
)
def _build_demonstrative_target(other: Ref, make_constraint: Any, target: Ref, is_negated: bool = False) -> Fragment:
    """Make the table the target of "there is a lamp on this table"."""
    return Fragment(
        "target", target.with_constraints(Not(make_constraint(other)) if is_negated else make_constraint(other))
    )
