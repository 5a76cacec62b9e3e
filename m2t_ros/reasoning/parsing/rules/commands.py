"""Commands: go to an object or a place (`Find`), and pick up, carry or put down an object (`Transport`)."""

from dataclasses import replace
from functools import partial

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.parsing.rules.affordances import make_function_ref
from m2t_ros.reasoning.parsing.rules.core import (
    add_question_constants,
    add_question_rule,
    add_rule,
    register_question_action,
)
from m2t_ros.reasoning.parsing.rules.noun_phrases import make_part_ref
from m2t_ros.reasoning.query import IT, ME, Constraint, Find, Not, Ref, Relation, Transport

TRASH_CAN = Ref("trash can", number="any")

add_question_rule("command_prefix", """please | can/could/would/will you [please] | would you mind | let 's | lets
    | $i (want/need | would like) you to | now/just/then | [hey/ok/okay] robot""")  # fmt: skip
add_question_rule("polite_command", "<command_prefix>* <value=imperative> [please/now/thanks | for me]")
add_question_rule("question", "<command_prefix>* <value=imperative>", cost=-0.02)
add_question_rule("imperative", "<value=navigation> | [go [and]] <value=manipulation>")

# Navigation

add_question_rule("motion_verb", """(go/going/navigate/drive/driving/move/moving/walk/head
    | come/coming/proceed/return/roll/travel
    | make your way | take/bring/lead/guide/get/walk me) [over/back/up/straight]""")  # fmt: skip
add_question_rule("waiting_verb", "[go/come [and]] (wait [for me] | stand/stay/stop | park [yourself] | meet me)")
add_question_constants("side_preposition", {
    "left": "[to/on] [the] left [hand] [side] of", "right": "[to/on] [the] right [hand] [side] of",
    "front": "in front of", "back": "[to] behind",
})  # fmt: skip
add_question_rule("proximity", "at/by/near/beside | next/close/closer to")
add_question_rule("goal", "(to/toward/into | <proximity>) <value=np>")
add_question_rule("goal", "to where <value=np> $be | <value=side_goal>")

add_question_rule("side_goal", "<part=side_preposition> <whole=np>", make_part_ref)
add_question_rule("goal", "<noun=NAME>", Ref)
add_question_constants("goal", {IT: "there"})
add_question_rule("goal", "to/into the <part=object_part> of <whole=room>", make_part_ref)
add_question_rule("destination", """<motion_verb> <value=goal> [and (wait/stay/stop [there] | wait [there] for me)]
    | <waiting_verb> (<proximity> <value=np> | in <value=np> | <value=side_goal>)
    | (get (closer/close/next to | near) | approach/visit/inspect | show me the way to
       | [go [and]] (check on | have/take a look at) | go [and] look at) <value=np>""")  # fmt: skip
add_question_rule("navigation", "<target=destination>", Find)
add_question_rule(
    "search_verb",
    "[go [and]] find/locate/show/choose/select/identify/pick [me/out] | look/search for | point [over/back] to",
)
add_question_rule(
    "question",
    "<command_prefix>* [help me] <search_verb> <target=np> | ($i need/want | take me) <target=functional_place>",
    Find,
)
add_question_rule(
    "functional_place", "(somewhere | [to] a place/spot) (to | $i can) <names=function>", make_function_ref, cost=-0.1
)
add_question_rule(
    "functional_place",
    "(to | (somewhere | [to] a place/spot) (to | $i can)) <noun=affordance>",
    partial(Ref, number="any"),
    cost=-0.1,
)

add_question_rule(
    "function_request", "(<function_cue> to | where can/could $i) <noun=affordance>", partial(Ref, number="any")
)
add_question_rule("function_request", "(<function_cue> to | where can/could $i) <names=function>", make_function_ref)
add_question_rule("question", "<target=function_request>", Find, cost=-0.02)

# A prohibition alone is refused. Next to a command, it excludes its object.
add_rule("prohibition", """(do/must/should not | never | no need to | stop) [ever]
      (<command> | pick up | touch/enter/visit
      | go/drive/move/get/come/going/driving/moving (to/toward/into/near/by | next/close to))
    | avoid | stay/keep/go/move/get/back/drive [well] (away from | out/clear of
    | off)""", reserves_words=False)  # fmt: skip


@register_question_action(
    "navigation", "(<prohibition> | instead of | rather than) <excluded=np> [but] <target=destination> [instead]"
)
@register_question_action(
    "navigation", "<target=destination> ([and] not [to] | instead of | rather than) <excluded=np>"
)
def _exclude_destination(target: Ref, excluded: Ref) -> Find:
    return Find(target.with_constraints(Not(Relation("is", excluded))))


# Manipulation

add_question_rule("source", "(from [off] | off [of] | out of) <anchor=np>", partial(Relation, "at"))
add_question_rule("source", "from <value=constraint>")
add_question_rule("cargo", "<value=nominal>")
add_question_rule("cargo", "<value=np>", cost=0.03)


@register_question_action("cargo", "(<target=nominal> | <target=np>) <source=source>", cost=-0.05)
def _attach_source(target: Ref, source: Constraint) -> Ref:
    return target.with_constraints(source)


add_question_rule("pick_up", "(pick up | grab/get/collect/lift/take) <value=cargo> | pick/lift <value=cargo> up")
add_question_rule("pick_up", "find <value=cargo> and (pick it/them up | grab/take it/them)")
add_question_rule("manipulation", "<target=pick_up>", Transport)
add_question_rule("to_speaker", "[back/over] (to me/us | here) | back/over")
add_question_rule("manipulation", """bring/fetch/get/hand/pass/give/grab me/us <target=cargo>
    | bring/fetch/retrieve [over/back] <target=cargo> [<to_speaker>]
    | hand/pass/give/carry/deliver/take <target=cargo> (to me/us | [over] here)
    | (<target=pick_up> | find/fetch <target=cargo>) and [then] (bring/give/hand/pass it/them <to_speaker>)""",
    partial(Transport, destination=ME), cost=-0.01)  # fmt: skip
add_question_rule(
    "question",
    "($i (need/want | would like) | can/could/may i have) <target=cargo>",
    partial(Transport, destination=ME),
    cost=0.3,
)

add_question_rule("carry_verb", "take/carry/bring/move/deliver/transfer/transport/return")
add_question_rule("put_verb", "put/place/set/drop/leave/throw/toss/lay")
add_question_rule("carry_goal", "[over/back/up] (to/onto/into <value=np> | next to <value=edge>) | <value=side_goal>")
add_question_rule("put_goal", """[down/back/off/away] (on/onto/in/into/inside/at | on top of) <value=np>
    | [down/back/off] (by/near/beside | next/close to) <value=edge> | [down] <value=side_goal>""")  # fmt: skip


@register_question_action("edge", "<anchor=np>")
def _select_edge(anchor: Ref) -> Ref:
    """Refer to the edge of `anchor`, so that an object is delivered beside it and not placed on it."""
    return anchor if anchor == ME else make_part_ref("edge", anchor)


add_question_rule("manipulation", """<carry_verb> <target=cargo> <destination=carry_goal>
    | <put_verb> [down/off] <target=cargo> <destination=put_goal>
    | (<target=pick_up> | find/fetch <target=cargo>) and [then]
      (<carry_verb> it/them <destination=carry_goal>
      | <put_verb> it/them <destination=put_goal>)""", Transport, cost=0.02)  # fmt: skip
# "This" is an object that the robot already holds.
add_question_rule(
    "manipulation",
    "<carry_verb> this/these <destination=carry_goal> | <put_verb> this/these <destination=put_goal>",
    Transport,
    cost=-0.02,
)
add_question_rule("manipulation", """(throw/toss away/out | get rid of | dispose of | discard) <target=cargo>
    | throw/toss <target=cargo> away/out""", partial(Transport, destination=TRASH_CAN))  # fmt: skip
add_question_constants("manipulation", {
    Transport(None, TRASH_CAN): """(throw/toss away/out | get rid of | dispose of | discard) this/these
    | throw/toss this/these away/out""",
}, cost=-0.02)  # fmt: skip


@register_question_action("imperative", "<motion_verb> to <source=np> and [then] <transport=manipulation>", cost=0.05)
def _attach_first_stop(source: Ref, transport: Transport) -> Transport:
    """Parse "go to the desk and bring me the laptop" as fetching the laptop from the desk."""
    if transport.target is None:
        raise RefusalError(Status.NOT_UNDERSTOOD, "That names two destinations. Give one command at a time.")
    if transport.target == IT:
        return replace(transport, target=source)
    return replace(transport, target=transport.target.with_constraints(Relation("at", source)))
