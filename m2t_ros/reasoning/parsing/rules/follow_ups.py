"""Replies to an ambiguous answer, such as "the red one" and "chair #3" (`Clarify`)."""

from dataclasses import replace

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.lexicon.nouns import is_known_noun
from m2t_ros.reasoning.parsing.rules.core import ONE, OTHER_MARKER, add_question_rule, register_question_action
from m2t_ros.reasoning.query import Clarify, Ref, Unchecked

add_question_rule("correction_cue", "no/yes | [no/yes] $i mean/meant | what/how about")
add_question_rule("question", "<correction_cue> <target=np>", Clarify, cost=0.5)


@register_question_action("question", "<target=np>", cost=1.5)
def _build_clarification(target: Ref) -> Clarify:
    """Accept a bare noun phrase only if it selects among objects. Any unknown word parses as a noun."""
    is_checkable = all(
        constraint == OTHER_MARKER or not isinstance(constraint, Unchecked) for constraint in target.where
    )
    is_selective = target.id is not None or (target.where and (target.noun == ONE or is_known_noun(target.noun)))
    if not (is_checkable and is_selective and target.number == "the"):
        raise RefusalError(Status.NOT_UNDERSTOOD, "That is neither a question nor a command.")
    return Clarify(target)


add_question_rule("question", "[the] <noun=NAME>", lambda noun: Clarify(Ref(noun)))
add_question_rule("question", "<value=object_id> | <value=integer>", lambda value: Clarify(Ref(id=value)), cost=-0.1)
add_question_rule(
    "question",
    "[the] <rank=rank> one [to/from <anchor=np>]",
    lambda rank, anchor=None: Clarify(Ref(ONE, (replace(rank, anchor=anchor),))),
    cost=0.1,
)
