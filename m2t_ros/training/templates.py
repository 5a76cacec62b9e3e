"""Samples sentences from templates.yaml, whose header describes the syntax."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from random import Random

import yaml
from inflection import pluralize

from m2t_ros.config import StrictModel

ALTERNATIVES_PATTERN = re.compile(r"\(([^()]*\|[^()]*)\)")
LIST_REFERENCE_PATTERN = re.compile(r"<(\w+)>")
SLOT_PATTERN = re.compile(r"\{(\w+)\}")
NOUN_SLOT_PATTERN = re.compile("[a-e]s?")
UNITS = ("cm", "centimeters", "centimetres", "feet", "inches", "mm")
OPENING_PROBABILITY = 0.3
CLOSING_PROBABILITY = 0.2
LOWERCASE_PROBABILITY = 0.4
DROP_APOSTROPHES_PROBABILITY = 0.3  # of the lowercase sentences


class Intent(StrictModel):
    """The templates of one meaning."""

    canonical: tuple[str, ...]  # the parser accepts these; the first one defines the query of the paraphrases
    category: str | None = None  # None if the intent is only used for rewrite samples
    paraphrases: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    slots: tuple[dict[str, str], ...] = ({},)  # alternative sets of slot values
    weight: float = 1.0


class TemplateSet(StrictModel):
    lists: dict[str, tuple[str, ...]]
    intents: tuple[Intent, ...]
    appearance_questions: tuple[str, ...]
    captions: tuple[str, ...]
    refusals: tuple[str, ...]


@cache
def load_templates() -> TemplateSet:
    """Return the sentence templates of templates.yaml."""
    return TemplateSet.model_validate(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()))


def sample_intent(rng: Random, intents: Sequence[Intent]) -> Intent:
    """Return one of `intents`, with a probability proportional to its weight."""
    return rng.choices(intents, [intent.weight for intent in intents])[0]


def sample_slots(rng: Random, nouns: Sequence[str], intent: Intent | None = None) -> dict[str, str]:
    """Return slot values: the first five `nouns` and their plurals, a unit, and one of the slot sets of `intent`."""
    slots = dict(zip("abcde", nouns, strict=False))
    slots |= {f"{slot}s": pluralize(noun) for slot, noun in slots.items()}
    slots["unit"] = rng.choice(UNITS)
    if intent:
        slots |= rng.choice(intent.slots)
    return slots


def expand_template(rng: Random, template: str, slots: Mapping[str, str]) -> str:
    """Return a random sentence of `template`. Raises KeyError if it uses a slot that `slots` lacks.

    Nouns are inserted last, so a user's label is never interpreted as template syntax.
    """
    noun_slots = {slot: noun for slot, noun in slots.items() if NOUN_SLOT_PATTERN.fullmatch(slot)}
    text = SLOT_PATTERN.sub(lambda slot: slot[0] if NOUN_SLOT_PATTERN.fullmatch(slot[1]) else slots[slot[1]], template)
    previous_text = None
    while text != previous_text:
        previous_text = text
        text = LIST_REFERENCE_PATTERN.sub(lambda match: rng.choice(load_templates().lists[match[1]]), text)
        text = ALTERNATIVES_PATTERN.sub(lambda match: rng.choice(match[1].split("|")), text)
    text = " ".join(text.format_map(noun_slots).split())
    return text.replace(" ,", ",").replace(" 's", "'s").strip(", ")


def add_typing_noise(rng: Random, text: str) -> str:
    """Return `text` with random opening and closing phrases, letter case and punctuation."""
    if rng.random() < OPENING_PROBABILITY:
        text = expand_template(rng, "<opening>", {}) + " " + text
    if rng.random() < CLOSING_PROBABILITY:
        text = text.rstrip("?.") + rng.choice((", ", " ", "? ")) + expand_template(rng, "<closing>", {})
    text = text.rstrip("?.") + rng.choice(("?", "?", "?", "", "", "."))
    if rng.random() < LOWERCASE_PROBABILITY:
        return text.lower().replace("'", "") if rng.random() < DROP_APOSTROPHES_PROBABILITY else text.lower()
    return re.sub(r"(^|[.?!] )[a-z]", lambda sentence_start: sentence_start[0].upper(), text)
