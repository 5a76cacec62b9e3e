"""Generates the samples that teach a model to rewrite a question as a `Query`, or to refuse. They need no map."""

from collections.abc import Iterator
from functools import cache
from random import Random
from typing import get_args

from inflection import pluralize

from m2t_ros.cogmap.model import CogMap
from m2t_ros.prompting.rewrite import (
    APPEARANCE_REPLY_TYPES,
    REFUSAL_REPLY,
    build_rewrite_prompt,
    format_appearance_reply,
    format_query_reply,
)
from m2t_ros.reasoning.lexicon import word_lists
from m2t_ros.reasoning.lexicon.mentions import AMBIGUOUS_NOUNS
from m2t_ros.reasoning.lexicon.nouns import KNOWN_NAMES, ROOM_CONCEPTS, canonicalize_noun
from m2t_ros.reasoning.query import ColorName, Tell
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.training.samples import TrainingSample
from m2t_ros.training.templates import add_typing_noise, expand_template, load_templates, sample_intent, sample_slots
from m2t_ros.vlm.rewrite_validation import find_rejection_reason

NOUNS = tuple(
    name for name in KNOWN_NAMES if name not in AMBIGUOUS_NOUNS and canonicalize_noun(name) not in ROOM_CONCEPTS
)
# An "unverifiable" sample is a valid question with a modifier that no map can confirm, so its reply is a refusal.
SAMPLE_TYPE_WEIGHTS = {"query": 0.69, "unverifiable": 0.06, "refusal": 0.19, "look": 0.04, "caption": 0.02}
MODIFIER_PROBABILITY = 0.12  # that the first noun gets a colour, a superlative or a spatial relation
NOUN_PLACEHOLDER = "*"


def generate_rewrite_samples(rng: Random) -> Iterator[TrainingSample]:
    """Yield an infinite sequence of samples."""
    while True:
        [sample_type] = rng.choices(list(SAMPLE_TYPE_WEIGHTS), list(SAMPLE_TYPE_WEIGHTS.values()))
        pair = _generate_question_and_reply(rng, sample_type)
        if pair:
            question, reply = pair
            category = "refusal" if reply == REFUSAL_REPLY else "query"
            yield TrainingSample(category, build_rewrite_prompt(question, has_adapter=True), reply)


def generate_unanswerable_question(rng: Random) -> str:
    """Return a question that no query can express."""
    template = rng.choice(load_templates().refusals)
    slots = sample_slots(rng, rng.sample(NOUNS, 2))
    return add_typing_noise(rng, expand_template(rng, template, slots))


def _generate_question_and_reply(rng: Random, sample_type: str) -> tuple[str, str] | None:
    """Return None if the parser or the rewrite validation would not accept the pair."""
    if sample_type == "refusal":
        return generate_unanswerable_question(rng), REFUSAL_REPLY
    intent = sample_intent(rng, [intent for intent in load_templates().intents if intent.paraphrases])
    slots = sample_slots(rng, rng.sample(NOUNS, 3), intent)
    if sample_type == "unverifiable":
        slots = _modify_first_noun(slots, _sample_unverifiable_modifier(rng))
    elif rng.random() < MODIFIER_PROBABILITY:
        slots = _modify_first_noun(slots, _sample_verifiable_modifier(rng))
    if sample_type in APPEARANCE_REPLY_TYPES:
        return _generate_appearance_pair(rng, sample_type, slots)

    template = rng.choice(intent.paraphrases)
    question = add_typing_noise(rng, expand_template(rng, template, slots))
    if sample_type == "unverifiable":
        uses_first_noun = "{a" in template
        return (question, REFUSAL_REPLY) if uses_first_noun else None
    reasoner = _get_empty_map_reasoner()
    query = reasoner.parse_question(expand_template(rng, intent.canonical[0], slots))
    if query is None or find_rejection_reason(query, question, reasoner):
        return None
    return question, format_query_reply(query)


def _generate_appearance_pair(rng: Random, reply_type: str, slots: dict[str, str]) -> tuple[str, str] | None:
    templates = load_templates().appearance_questions if reply_type == "look" else load_templates().captions
    question = add_typing_noise(rng, expand_template(rng, rng.choice(templates), slots))
    location_query = _get_empty_map_reasoner().parse_question(f"Where is the {slots['a']}?")
    if location_query is None or not isinstance(location_query.question, Tell):
        return None
    return question, format_appearance_reply(reply_type, location_query.question.target)


def _modify_first_noun(slots: dict[str, str], phrase: str) -> dict[str, str]:
    """Return `slots` with the first noun and its plural inserted at the NOUN_PLACEHOLDER of `phrase`."""
    noun = slots["a"]
    return slots | {
        "a": phrase.replace(NOUN_PLACEHOLDER, noun),
        "as": phrase.replace(NOUN_PLACEHOLDER, pluralize(noun)),
    }


def _sample_unverifiable_modifier(rng: Random) -> str:
    template = rng.choice(("<unverifiable_adjective> {a}", "{a} <unverifiable_clause>"))
    return expand_template(rng, template, {"a": NOUN_PLACEHOLDER})


def _sample_verifiable_modifier(rng: Random) -> str:
    color = rng.choice(get_args(ColorName))
    superlative = rng.choice(("nearest", "biggest", "smallest", "tallest"))
    preposition = rng.choice(("near", "by", "next to", "on", "under"))
    relation = f"{NOUN_PLACEHOLDER} {preposition} the {rng.choice(NOUNS)}"
    room = f"{NOUN_PLACEHOLDER} in the {rng.choice(word_lists.ROOM_NAMES)}"
    return rng.choice((f"{color} {NOUN_PLACEHOLDER}", f"{superlative} {NOUN_PLACEHOLDER}", relation, relation, room))


@cache
def _get_empty_map_reasoner() -> Reasoner:
    return Reasoner(CogMap())
