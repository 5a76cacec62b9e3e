"""Questions about observation times, the order of first observation, and changes."""

from functools import partial

from m2t_ros.reasoning.parsing.rules.core import Constraints, add_constants, add_rule, register_action
from m2t_ros.reasoning.parsing.rules.counts import make_plural_ref
from m2t_ros.reasoning.query import Changes, Order, Ref, Tell

add_constants("observation_order", {"last_seen": "last | most recently", "first_seen": "first"})
add_rule("question", """when did/have $i (<what=observation_order> see/seen/spot/notice <target=np> | see <target=np>
    <what=observation_order>)
    | when $be/was/were <target=np> (<what=observation_order> seen/spotted | seen <what=observation_order>)
    | when $be/was/were the <what=observation_order> time [that] $i saw <target=np>
    | when did <target=np> <what=observation_order> appear""", Tell)  # fmt: skip
add_rule(
    "question",
    "(when | how long ago) did $i [last] see <target=np> | how long [has it been] since $i [last] saw <target=np>",
    partial(Tell, what="last_seen"),
    cost=0.1,
)

add_constants("change_verb", {
    False: "moved/move/relocated/shifted/changed/change/different",
    True: "removed/gone/missing/disappeared/disappear/vanished | taken [away] | gone missing",
})  # fmt: skip
add_rule(
    "question",
    "has/have/did/$be/was/were <target=np> [been] <only_gone=change_verb>",
    partial(Changes, yes_no=True),
    cost=-0.05,
)
add_rule("question", "[$be there] any changes", partial(Changes, yes_no=True), cost=-0.05)


@register_action(
    "question",
    "<target=wh_phrase> [has/have/$be/was/were/did/got] [been] <only_gone=change_verb> [<where=predicates>]",
    cost=-0.05,
)
def _build_changes(target: Ref, only_gone: bool, where: Constraints = ()) -> Changes:
    return Changes(make_plural_ref(target, (where,)), only_gone)


add_rule("in_recording", "in/during the video/recording/scan")
add_rule("question", """(<what_is> [will be] | [in] what/which) [the] [first [time]]
    (appearance order | order [of [first] appearance]) [of | did/do/$be/was/were [$i [first] see]] [these | the
    following]
    [$things/categories] [<in_recording>] <targets=ref_list> [[first] appear/seen]
    [<in_recording>]""", Order)  # fmt: skip
add_constants("first_or_last", {"first": "first/earlier/earliest", "last": "last/later/latest"})
add_rule("appeared", "appeared/appears/came | $be/was/were seen | did $i see")
add_rule("question", """<which> <appeared> <only=first_or_last> [<in_recording>] <targets=ref_list>
    | <which> <of_these> <targets=ref_list> <appeared> <only=first_or_last>""", Order)  # fmt: skip
