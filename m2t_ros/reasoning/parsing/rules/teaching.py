"""Statements that correct the map or give a name (`Teach`)."""

from functools import partial

from m2t_ros.reasoning.lexicon.nouns import ROOM_CONCEPTS, canonicalize_noun
from m2t_ros.reasoning.parsing.rules.core import add_question_constants, add_question_rule, register_question_action
from m2t_ros.reasoning.parsing.tokenizer import Noun
from m2t_ros.reasoning.query import ME, Ref, Relation, Teach

# A word of a name costs more than a courtesy phrase, so "please" is not part of the name.
add_question_rule("name_word", "<value=TYPED>", cost=0.35)
add_question_constants("possessive", {"my": "my", "our": "our", "your": "your"})
add_question_rule("possessive", "<value=OPEN> 's", lambda value: value.strip())


@register_question_action("name_text", "[the] <words+=name_word>+")
@register_question_action(
    "unmarked_name_text", "([the] <words+=OPEN> | <owner=possessive> <words+=TYPED>) <words+=name_word>*", cost=0.35
)
def _join_name(words: tuple[str, ...], owner: str = "") -> str:
    return f"{owner} {''.join(words)}".strip(" \t\n\"'`")


add_question_rule("current_place", "this/here | this/the/$my [current] place/spot/location/position/point")
add_question_rule("question", """remember/save/mark/store <current_place> as <text=name_text>
    | (call/name (this place/spot/location/position | here)
    | this place/spot/location $be [called]) <text=unmarked_name_text>
    | call/name this place/spot/location/position as
    <text=name_text>""", partial(Teach, "add_place"), cost=-0.1)  # fmt: skip
add_question_rule("question", """call/name/rename (this | <target=np>) <text=unmarked_name_text>
    | (name/rename/remember (this | <target=np>) as | rename (this | <target=np>) to | (this
    | <target=np>) $be called/named)
      <text=name_text>""", partial(Teach, "name"))  # fmt: skip


@register_question_action("question", "this/that $be <owner=possessive> <noun=NOUN>", cost=-0.1)
def _name_faced_object(owner: str, noun: Noun) -> Teach:
    if canonicalize_noun(noun.text) in ROOM_CONCEPTS:
        return Teach("add_place", None, f"{owner} {noun.text}")
    return Teach("name", Ref(noun.text, (Relation("faced_by", ME),)), f"{owner} {noun.text}")


@register_question_action("question", """(this/that | <target=np>) $be [actually/really] a/an <label=NOUN>
    | <target=np> $be not a/an <NOUN> [but | it $be] a/an <label=NOUN>
    | relabel/label (this | <target=np>) as/to [a/an] <label=NOUN>""", cost=-0.1)  # fmt: skip
def _relabel_object(label: Noun, target: Ref | None = None) -> Teach:
    return Teach("relabel", target, label.text)


@register_question_action(
    "question", "this/that $be not a/an <old_label=NOUN> [but | it $be] a/an <label=NOUN>", cost=-0.2
)
def _relabel_faced_object(old_label: Noun, label: Noun) -> Teach:
    return Teach("relabel", Ref(old_label.text, (Relation("faced_by", ME),)), label.text)


add_question_rule("question", """(forget [about] | delete) <target=np>
    | delete/remove/erase <target=np> from the/your map
    | <target=np> does not exist""", partial(Teach, "delete"), cost=-0.3)  # fmt: skip


@register_question_action("question", "<target=np> $be <owner=possessive> <noun=NOUN>")
def _name_object(target: Ref, owner: str, noun: Noun) -> Teach:
    return Teach("name", target, f"{owner} {noun.text}")
