"""Lemmas, canonical names and lexical relations of nouns.

A *lookup key* identifies a name regardless of case, spacing and grammatical number. A *concept* is the lookup key of a
category's main noun, so all synonyms have the same concept.
"""

import re
import unicodedata
from collections import defaultdict
from enum import IntEnum
from functools import lru_cache

from inflection import singularize

from m2t_ros.reasoning.lexicon import word_lists
from m2t_ros.taxonomy.vocabulary import load_taxonomy

_CATEGORIES = [category for category in load_taxonomy() if category.nouns]
_TAXONOMY_WORDS = frozenset(word for category in _CATEGORIES for noun in category.nouns for word in noun.split())


class LexicalRelation(IntEnum):
    """The relation of a map label to a noun, from the weakest match to the strongest."""

    UNRELATED = 0
    HOLONYM = 1  # the label "door" for the noun "door handle"
    SIMILAR = 2
    HYPERNYM = 3
    HYPONYM = 4
    SYNONYM = 5  # includes the other grammatical number
    EXACT = 6


def split_words(text: str) -> list[str]:
    """Return the case-folded alphanumeric words of `text`."""
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


@lru_cache(maxsize=8192)
def singularize_word(word: str) -> str:
    """Return the singular of `word`, or `word` itself if it is not a plural."""
    may_be_plural = word.endswith("s") or word in word_lists.IRREGULAR_PLURALS
    if not may_be_plural or word in word_lists.INVARIANT_NOUNS:
        return word
    # The inflection library's rule for "knives" also matches "stoves", so a listed singular takes precedence.
    if word[:-1] in _TAXONOMY_WORDS and word != "shelves":
        return word[:-1]
    return singularize(word)


def singularize_name(name: str) -> str:
    """Return `name` with its last word in the singular."""
    *modifiers, head = name.split() or [""]
    return " ".join([*modifiers, singularize_word(head)])


def make_lookup_key(words: list[str]) -> str:
    """Return a key that is equal for the words of "Trash cans", "trash_can" and "trashcan"."""
    return "".join(words[:-1]) + singularize_word(words[-1]) if words else ""


_MAIN_NOUN_BY_KEY = {
    make_lookup_key(noun.split()): category.nouns[0] for category in _CATEGORIES for noun in category.nouns
}


@lru_cache(maxsize=8192)
def canonicalize_noun(name: str) -> str:
    """Return the concept of `name`. The concept of an unlisted name is its own lookup key."""
    key = make_lookup_key(split_words(name))
    return make_lookup_key(_MAIN_NOUN_BY_KEY[key].split()) if key in _MAIN_NOUN_BY_KEY else key


def _index_similar_concepts() -> dict[str, set[str]]:
    similar_concepts = defaultdict(set)
    for category in _CATEGORIES:
        concept = canonicalize_noun(category.nouns[0])
        for other_concept in map(canonicalize_noun, category.similar_nouns):
            similar_concepts[concept].add(other_concept)
            similar_concepts[other_concept].add(concept)
    return dict(similar_concepts)


_SIMILAR_CONCEPTS = _index_similar_concepts()
_DIRECT_HYPERNYMS = {
    canonicalize_noun(category.nouns[0]): frozenset(map(canonicalize_noun, category.hypernyms))
    for category in _CATEGORIES
}
_EXOCENTRIC_CONCEPTS = frozenset(map(canonicalize_noun, word_lists.EXOCENTRIC_COMPOUNDS))
_UNABBREVIATED_CONCEPTS = frozenset(map(canonicalize_noun, word_lists.UNABBREVIATED_COMPOUNDS))
PART_CONCEPTS = frozenset(canonicalize_noun(category.nouns[0]) for category in _CATEGORIES if category.is_component)
ROOM_CONCEPTS = frozenset(map(canonicalize_noun, word_lists.ROOM_NAMES))
KNOWN_KEYS = ROOM_CONCEPTS.union(_MAIN_NOUN_BY_KEY)
KNOWN_WORDS = _TAXONOMY_WORDS.union(*map(str.split, word_lists.ROOM_NAMES))
# All nouns of the taxonomy except superordinate terms and components.
KNOWN_NAMES = tuple(
    noun for category in _CATEGORIES if not (category.is_abstract or category.is_component) for noun in category.nouns
)


@lru_cache(maxsize=8192)
def get_hypernyms(name: str) -> frozenset[str]:
    """Return the concept of `name` and those of all its direct and indirect hypernyms."""
    concept = canonicalize_noun(name)
    hypernyms = {concept}
    if concept not in _EXOCENTRIC_CONCEPTS:
        words = split_words(_MAIN_NOUN_BY_KEY.get(concept, name))
        head = " ".join(words[1:])
        if head and "of" not in words and canonicalize_noun(head) != concept:
            hypernyms |= get_hypernyms(head)
    unexpanded = list(hypernyms)
    while unexpanded:
        new_hypernyms = _DIRECT_HYPERNYMS.get(unexpanded.pop(), frozenset()) - hypernyms
        hypernyms |= new_hypernyms
        unexpanded.extend(new_hypernyms)
    return frozenset(hypernyms)


@lru_cache(maxsize=65536)
def get_lexical_relation(noun: str, label: str) -> LexicalRelation:
    """Return what `label` is to `noun`: HYPONYM for the noun "seat" and the label "chair"."""
    noun_concept = canonicalize_noun(noun)
    label_concept = canonicalize_noun(label)
    if noun_concept == label_concept:
        return LexicalRelation.EXACT if split_words(noun) == split_words(label) else LexicalRelation.SYNONYM
    label_hypernyms = get_hypernyms(label)
    if noun_concept in label_hypernyms:
        return LexicalRelation.HYPONYM
    if label_concept in get_hypernyms(noun):
        return LexicalRelation.HYPERNYM
    if not label_hypernyms.isdisjoint(_SIMILAR_CONCEPTS.get(noun_concept, ())):
        return LexicalRelation.SIMILAR
    return LexicalRelation.HOLONYM if _get_holonym(noun) in label_hypernyms else LexicalRelation.UNRELATED


@lru_cache(maxsize=8192)
def _get_holonym(noun: str) -> str | None:
    """Return the concept of "door" for "door handle", and None if `noun` does not name a part."""
    whole, _, part = noun.rpartition(" ")
    if whole and (canonicalize_noun(part) in PART_CONCEPTS or not is_known_noun(part)):
        return canonicalize_noun(whole)
    return None


def strip_first_modifier(noun: str) -> str:
    """Return an unlisted compound without its first word, and an empty string for any other noun."""
    return "" if is_known_noun(noun) else noun.partition(" ")[2]


def is_abbreviated_label(name: str, label: str) -> bool:
    """Return whether a map may use `label` as a short form of `name`, such as "table" for "dining table"."""
    if canonicalize_noun(name) in _UNABBREVIATED_CONCEPTS:
        return False
    return make_lookup_key(split_words(name)).endswith(canonicalize_noun(label))


def is_in_category(name: str, *categories: str) -> bool:
    """Return whether `name` is a synonym or a hyponym of one of `categories`."""
    return not get_hypernyms(name).isdisjoint(map(canonicalize_noun, categories))


def is_known_noun(name: str) -> bool:
    """Return whether `name` is a noun of the taxonomy or the name of a room."""
    return make_lookup_key(split_words(name)) in KNOWN_KEYS
