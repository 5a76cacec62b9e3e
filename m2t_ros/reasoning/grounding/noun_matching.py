"""Selects the initial candidates of a reference by its noun."""

from dataclasses import replace

import numpy as np

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_list
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.context import GroundingContext
from m2t_ros.reasoning.lexicon.nouns import PART_CONCEPTS, LexicalRelation, canonicalize_noun, get_lexical_relation
from m2t_ros.reasoning.lexicon.word_lists import APPEARANCE_MODIFIERS
from m2t_ros.reasoning.query import IT, OTHER, Ref
from m2t_ros.reasoning.spatial.relations import MATCH_DEGREE

DESCRIPTION_LABEL_EXPONENT = 3  # a description keeps all related labels as candidates, so it favors the exact one more
MAX_PENALIZED_WORDS = 4


def match_noun(context: GroundingContext, ref: Ref) -> Candidates:
    """Return the objects that `ref.noun` denotes, or substitutes if no label matches. The result may be empty.

    Raises RefusalError for an unknown id or pronoun, for a part of an object, and for words that cannot be checked.
    """
    if ref.noun in (IT.noun, OTHER.noun):
        return _match_pronoun(context, ref)
    if ref.id is not None:
        return _match_id(context, ref, ref.id)
    config = context.config
    candidates, unmatched_words, substitute_confidence = context.label_index.find_objects(ref.noun)
    if unmatched_words:
        skip_unchecked_words(context, unmatched_words, ref)

    confidence = context.scene.confidence[candidates.rows] + 1e-6
    if context.strict:
        candidates = replace(candidates, weight=candidates.weight * confidence**2)
    else:
        candidates = replace(candidates, weight=candidates.weight**DESCRIPTION_LABEL_EXPONENT * confidence)

    is_match = candidates.is_match
    if is_match.any():
        min_confidence = min(config.min_counted_confidence, config.min_relative_confidence * confidence[is_match].max())
        return candidates[is_match & (confidence >= min_confidence)] if context.strict else candidates

    if canonicalize_noun(ref.noun) in PART_CONCEPTS and (context.strict or not len(candidates)):
        raise RefusalError(Status.NOT_UNDERSTOOD, f"The map holds whole objects, not their {ref.noun}.")
    if context.strict and not context.is_relaxed:
        candidates = candidates[(substitute_confidence > 0) & (ref.number == "the")]
    if len(candidates):
        labels = format_list(sorted({context.scene.labels[row] for row in candidates.rows}))
        step = f'Nothing is labelled "{ref.noun}"; what is labelled {labels} may be meant.'
        context.trace.add_uncertain_step(step, float(substitute_confidence.max()) or config.related_label_factor)
    return replace(candidates, degree=np.full(len(candidates), MATCH_DEGREE))


def skip_unchecked_words(context: GroundingContext, words: str, ref: Ref) -> None:
    """Record in the trace that `words` were not checked.

    Raises RefusalError if `context.strict`, except for the appearance of a definite object: the question is solved
    for each of its alternatives, so the words cannot change the answer.
    """
    is_appearance_of_definite = ref.number == "the" and ref.noun and APPEARANCE_MODIFIERS.issuperset(words.split())
    if context.strict and not is_appearance_of_definite:
        raise RefusalError(Status.NOT_UNDERSTOOD, f'I cannot check "{words}" on a map of boxes.')
    confidence_factor = context.config.unchecked_word_factor ** min(len(words.split()), MAX_PENALIZED_WORDS)
    context.trace.add_uncertain_step(f'Not checked: "{words}".', confidence_factor)


def _match_pronoun(context: GroundingContext, ref: Ref) -> Candidates:
    """Return the previous answer's objects for "it", or their alternatives for "the red one" and "the other one"."""
    dialogue = context.dialogue
    if not dialogue.focus_ids:
        word = "it" if ref.noun == IT.noun else "the other one"
        raise RefusalError(Status.NOT_UNDERSTOOD, f'I do not know what "{word}" is. Name the object.')
    rows = context.scene.find_rows(
        dialogue.alternative_ids if ref.where or ref.noun == OTHER.noun else dialogue.focus_ids
    )
    if ref.noun == OTHER.noun and dialogue.focus_ids != dialogue.alternative_ids:
        rows = rows[~np.isin(rows, context.scene.find_rows(dialogue.focus_ids))]
    return Candidates.from_boxes(context.scene.boxes[rows], rows)


def _match_id(context: GroundingContext, ref: Ref, object_id: int) -> Candidates:
    rows = context.scene.find_rows([object_id])
    if not len(rows):
        raise RefusalError(Status.NOT_FOUND, f"The map has no object #{object_id}.")
    label = context.scene.labels[rows[0]]
    if ref.noun and get_lexical_relation(ref.noun, label) < LexicalRelation.HYPERNYM:
        raise RefusalError(Status.NOT_FOUND, f'Object #{object_id} is labelled "{label}", not "{ref.noun}".')
    return Candidates.from_boxes(context.scene.boxes[rows], rows)
