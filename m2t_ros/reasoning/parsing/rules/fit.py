"""Questions about free space: whether an object fits somewhere (`Fit`), and where to put it (`Placement`)."""

from dataclasses import replace
from functools import partial

from m2t_ros.reasoning.lexicon.nouns import is_in_category
from m2t_ros.reasoning.parsing.rules.core import add_question_constants, add_question_rule, register_question_action
from m2t_ros.reasoning.parsing.tokenizer import Noun
from m2t_ros.reasoning.query import ME, Fit, Placement, Ref

_Body = tuple[Ref, float | None]  # what has to fit, and its width in metres if the question states it
_ENCLOSING_CATEGORIES = ("container", "bag", "suitcase", "cabinet", "wardrobe", "appliance", "sink", "bathtub")


@register_question_action("body", "$i | <ref=np>")
@register_question_action("body", "<ref=nominal>", cost=-0.01)
def _build_body(ref: Ref = ME) -> _Body:
    return ME if ref.noun == "robot" and not ref.where else ref, None


@register_question_action("body", """[a/an/the/$my] <width_m=length> [wide] <head=head>
    | (a/an/the/$my <head=head> | something/anything) ([$that $be] <width_m=length> wide/across
    | with a width of <width_m=length>)""")  # fmt: skip
def _build_body_with_width(width_m: float, head: Noun | None = None) -> _Body:
    noun = head.text if head else ""
    return ME if noun == "robot" else Ref(noun, number="any"), width_m


add_question_constants("passage_preposition", {"through": "through/thru", "under": "under/underneath/beneath/below"})
add_question_constants("support_preposition", {"on": "on/onto | on top of", "in": "in/into/inside"})
add_question_rule("passage", "<kind=passage_preposition> <anchor=np>", Fit)
add_question_rule(
    "passage", "[in | (in/through the gap/space)] between <anchor=np> and <second=np>", partial(Fit, "between")
)
add_question_rule("support", "<kind=support_preposition> <anchor=np>", Fit)
add_question_rule("fit_location", "<value=passage> | <value=support>")
add_question_rule("enough_room", "[enough/any] [free] room/space")
add_question_rule("large_enough", "wide/big/large enough")
add_question_rule("opening", "the gap/space/passage between <anchor=np> and <second=np>", partial(Fit, "between"))


@register_question_action("implied_location", "<anchor=np>")
def _infer_fit_kind(anchor: Ref) -> Fit:
    """Choose the preposition that "is the door big enough?" and "does the table have room?" leave out."""
    if is_in_category(anchor.noun, "door", "window"):
        return Fit("through", anchor)
    return Fit("in" if is_in_category(anchor.noun, *_ENCLOSING_CATEGORIES) else "on", anchor)


@register_question_action("question", """$can <body=body> [be able to] fit/squeeze <fit=fit_location>
    | can/could/will/would <body=body> [be able to] go/get/pass/drive/walk <fit=passage>
    | can/could (i/we put/place/set/fit <body=body> | <body=inanimate_body> go) <fit=fit_location>
    | <there_is> <enough_room> (for <body=body> [to fit/pass/go] <fit=fit_location> | <fit=fit_location> for <body=body>
        | to put/place <body=body> <fit=fit_location>)
    | does <fit=implied_location> have <enough_room> for <body=body>
    | $be (<fit=implied_location> | <fit=opening>) <large_enough> for <body=body> [to fit/pass/get/go [through]]
    | $be <body=body> small/narrow/low/short enough to fit/go/pass <fit=fit_location>""", cost=-0.1)  # fmt: skip
def _build_fit(body: _Body, fit: Fit) -> Fit:
    target, width_m = body
    return replace(fit, target=target, width_m=width_m)


add_question_rule("inanimate_body", "<ref=nominal>", _build_body)

add_question_rule("on_surface", "on <value=np>")
add_question_rule("free_spot", "find [me] (a/some [free/empty/good] spot/place/space | somewhere | room)")
add_question_rule("question", """where [<surface=on_surface>] can/could/should/shall/do $i put/place/set/leave [down]
    <target=nominal> [down]
    | where can/could/should/shall/do $i put/place/set/leave [down] <target=nominal> [down] <surface=on_surface>
    | where ($be there <enough_room> for <target=nominal> | $can <target=nominal> fit/go) [<surface=on_surface>]
    | <free_spot> (for | to put/place) <target=nominal> [<surface=on_surface>]
    | <free_spot> <surface=on_surface> (for | to put/place) <target=nominal>""", Placement, cost=-0.1)  # fmt: skip
add_question_rule(
    "question", "where can/could/should/shall/do $i put/place/set/leave [down] <target=np> [down]", Placement
)
