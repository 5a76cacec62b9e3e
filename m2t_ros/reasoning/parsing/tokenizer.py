"""Converts text to tagged tokens: expands contractions, corrects spelling, and tags numbers and nouns.

The tags:

    ANY, TYPED       any word: normalized, and as it was typed
    NUMBER, ORDINAL  a non-negative number; NEGATIVE is a negative one
    NOUN             one or more words that can name a category
    NAME             the given name of an object or a place
    WORD             an unknown word that is no noun
    OPEN             a word that is not reserved by the grammar, as it was typed
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from m2t_ros.reasoning.lexicon.mentions import MAX_NAME_WORDS
from m2t_ros.reasoning.lexicon.nouns import KNOWN_KEYS, KNOWN_WORDS, make_lookup_key, singularize_word, split_words
from m2t_ros.reasoning.parsing.chart_parser import Chart, Grammar, Spans, Token

# Parse costs of unlisted nouns. For comparison, skipping one word of a description costs 2.
_COMPOUND_COST = 0.4
_UNKNOWN_MODIFIER_COST = 0.6
_UNKNOWN_NOUN_COST = 1.0
_UNKNOWN_HEAD_COST = 2.5
_MIN_CORRECTED_LENGTH = 4
_MAX_NUMBER_LENGTH = 9

_RAW_TOKEN = re.compile(
    r"(?<![^\s(\[=,])-\d*\.?\d+(?![^\W\d])|\d*\.\d+|\d+(?:st|nd|rd|th)\b|\d+"  # numbers
    r"|[^\W\d_]+(?:'[a-z]+)?|[^\s\w'\"`-]|(?<=\s)-",  # words and symbols
    re.IGNORECASE,
)
_PUNCTUATION = frozenset(",.;:!?()[]{}-/\u2013\u2014")
# Contractions, spelling variants and abbreviations.
_EXPANSIONS = {
    "what's": "what is", "whats": "what is", "where's": "where is", "wheres": "where is", "it's": "it is",
    "that's": "that is", "thats": "that is", "there's": "there is", "theres": "there is", "which's": "which is",
    "how's": "how is", "i'm": "i am", "im": "i am", "i'd": "i would", "i've": "i have", "i'll": "i will",
    "you're": "you are", "youre": "you are", "you've": "you have", "you'll": "you will", "we're": "we are",
    "they're": "they are", "can't": "can not", "cannot": "can not", "won't": "will not", "isnt": "is not",
    "doesnt": "does not", "dont": "do not", "arent": "are not", "o'clock": "oclock", "infront": "in front",
    "ontop": "on top", "inbetween": "in between", "lefthand": "left hand", "righthand": "right hand", "&": "and",
    "colour": "color", "colours": "colors", "coloured": "colored", "centre": "center", "centres": "centers",
    "gray": "grey", "towards": "toward", "furthest": "farthest", "further": "farther", "furtherest": "farthest",
    "u": "you", "r": "are", "pls": "please", "plz": "please", "teh": "the", "hte": "the", "hwo": "how", "wat": "what",
    "#": "number", "°": "degrees",
    "backwards": "backward", "forwards": "forward", "sqm": "square m", "sqft": "square ft", "sq": "square",
}  # fmt: skip
_CARDINALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen twenty"""
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_NUMBER_WORDS = {word: ("NUMBER", value) for value, word in enumerate(_CARDINALS.split())} | {
    word: ("ORDINAL", value) for value, word in enumerate(_ORDINALS.split(), 1)
}


class _Word(NamedTuple):
    text: str  # case-folded, with contractions expanded
    follows_punctuation: bool
    typed_text: str  # the input from this word up to the next


@dataclass(frozen=True)
class Noun:
    text: str
    is_plural: bool


@dataclass(frozen=True)
class Sentence:
    tokens: list[Token]
    chart: Chart
    corrections: dict[str, str]  # the corrected spelling, by the word as typed


class Tokenizer:
    """Its dictionary consists of the words of `grammar`, the taxonomy's nouns, and the names that one map uses."""

    def __init__(self, grammar: Grammar, map_names: Iterable[str], given_names: Iterable[str] = ()) -> None:
        split_names = [_split_name(name) for name in map_names]
        self._grammar_words = grammar.words
        self._reserved_words = grammar.reserved_words
        self._given_names = {tuple(words): name for name in given_names for words in [_split_name(name)] if words}
        self._noun_keys = KNOWN_KEYS | {make_lookup_key(words) for words in split_names}
        self._map_words = {word for words in (*split_names, *self._given_names) for word in words}
        self._dictionary = self._map_words | grammar.words | KNOWN_WORDS | _NUMBER_WORDS.keys()
        self._max_name_words = max([MAX_NAME_WORDS, *map(len, split_names)])
        self._correct_spelling = lru_cache(maxsize=4096)(self._correct_spelling_uncached)

    def tokenize_text(self, text: str) -> Sentence:
        """Return the tokens of `text`, with a chart that holds their tagged spans."""
        input_words = _split_text(text)
        typed_words = [word.text for word in input_words]
        follows_punctuation = [word.follows_punctuation for word in input_words]
        words = [word if word in self._dictionary else self._correct_spelling(word) for word in typed_words]
        noun_spans = self._find_noun_spans(words, follows_punctuation)
        tokens: list[Token] = []
        chart: Chart = {}
        for start, word in enumerate(words):
            spans_by_tag: dict[str, Spans] = {"ANY": {start + 1: (0.0, word)}}
            spans_by_tag["TYPED"] = {start + 1: (0.0, input_words[start].typed_text)}
            if word not in self._reserved_words or start in noun_spans:
                spans_by_tag["OPEN"] = spans_by_tag["TYPED"]
            name_spans = self._find_given_names(words, start)
            if name_spans:
                spans_by_tag["NAME"] = name_spans
            number = _parse_number(word)
            if number:
                tag, value = number
                spans_by_tag[tag] = {start + 1: (0.0, value)}
            if start in noun_spans:
                spans_by_tag["NOUN"] = noun_spans[start]
            elif word not in self._reserved_words and not number:
                spans_by_tag["WORD"] = spans_by_tag["ANY"]
            for tag, spans in spans_by_tag.items():
                chart[tag, start] = spans
            terminals = [*spans_by_tag, word] if word in self._grammar_words else [*spans_by_tag]
            tokens.append(Token(word, follows_punctuation[start], frozenset(terminals)))
        corrections = {typed: word for typed, word in zip(typed_words, words, strict=True) if typed != word}
        return Sentence(tokens, chart, corrections)

    def _find_given_names(self, words: list[str], start: int) -> Spans:
        return {
            start + len(name_words): (0.0, name)
            for name_words, name in self._given_names.items()
            if tuple(words[start : start + len(name_words)]) == name_words
        }

    def _find_noun_spans(self, words: list[str], follows_punctuation: list[bool]) -> dict[int, Spans]:
        """Return, by start index, the spans that can be a noun: listed names, unknown words, and their compounds."""
        noun_spans: dict[int, Spans] = {}
        spans_with_listed_head: set[tuple[int, int]] = set()
        for start in reversed(range(len(words))):
            costs = dict.fromkeys(self._match_listed_names(words, follows_punctuation, start), 0.0)
            spans_with_listed_head.update((start, end) for end in costs)
            word = words[start]
            is_unknown = not costs and word not in self._reserved_words and not _parse_number(word)
            # A compound is a singular modifier, words[start:middle], followed by a noun, words[middle:end].
            for middle in [start + 1] if is_unknown else list(costs):
                if middle not in noun_spans or follows_punctuation[middle] or _is_plural(words[middle - 1]):
                    continue
                for end, (cost, _) in noun_spans[middle].items():
                    if end - start > MAX_NAME_WORDS or end in costs:
                        continue
                    if (middle, end) in spans_with_listed_head:
                        spans_with_listed_head.add((start, end))
                    elif not is_unknown:
                        cost += _UNKNOWN_HEAD_COST
                    costs[end] = cost + (_UNKNOWN_MODIFIER_COST if is_unknown else _COMPOUND_COST)
            if is_unknown and not word.endswith(("ed", "ly")):
                costs[start + 1] = _UNKNOWN_NOUN_COST
            if costs:
                noun_spans[start] = {end: (cost, _make_noun(words[start:end])) for end, cost in costs.items()}
        return noun_spans

    def _match_listed_names(self, words: list[str], follows_punctuation: list[bool], start: int) -> list[int]:
        """Return the end indices of the listed names that begin at `start`."""
        end_indices = []
        key_prefix = ""
        for end in range(start + 1, min(start + self._max_name_words, len(words)) + 1):
            if key_prefix + singularize_word(words[end - 1]) in self._noun_keys:
                end_indices.append(end)
            key_prefix += words[end - 1]
            if end < len(words) and follows_punctuation[end]:
                break
        return end_indices

    def _correct_spelling_uncached(self, word: str) -> str:
        """Return the dictionary word of which `word` is a likely typo, or `word` itself if it is English."""
        if len(word) < _MIN_CORRECTED_LENGTH or not word.isalpha():
            return word
        if singularize_word(word) in self._noun_keys or singularize_word(word) in self._dictionary:
            return word
        from m2t_ros.reasoning.parsing.spelling import correct_typo  # few texts need it, and it is slow to import

        return correct_typo(word, self._dictionary, self._map_words)


def _is_plural(word: str) -> bool:
    return singularize_word(word) != word


def _make_noun(words: list[str]) -> Noun:
    return Noun(" ".join(words), _is_plural(words[-1]) or words[-1] in ("clothes", "furniture"))


def _parse_number(word: str) -> tuple[str, float] | None:
    """Return the tag and the value of a cardinal or an ordinal, or None for any other word."""
    if word[0] not in "0123456789.-":
        return _NUMBER_WORDS.get(word)
    if len(word) > _MAX_NUMBER_LENGTH or not word.isascii():
        return None
    if word[0] == "-":
        return "NEGATIVE", float(word)
    return ("ORDINAL", max(1, int(word[:-2]))) if word[-1].isalpha() else ("NUMBER", float(word))


def _split_name(name: str) -> list[str]:
    return [word.text for word in _split_text(name)]


def _split_text(text: str) -> list[_Word]:
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace("\u2212", "-")
    text = re.sub(r"s?\((s)\)|\((es)\)", r"\1\2", text, flags=re.IGNORECASE)  # "table(s)"
    matches = list(_RAW_TOKEN.finditer(text))
    words: list[_Word] = []
    follows_punctuation = False
    for index, match in enumerate(matches):
        typed_text = text[match.start() : matches[index + 1].start() if index + 1 < len(matches) else None]
        if match[0] in _PUNCTUATION:
            follows_punctuation = True
            continue
        for word in filter(None, _expand_token(match[0].casefold())):
            words.append(_Word(word, follows_punctuation, typed_text))
            follows_punctuation = False
            typed_text = ""
    return words


def _expand_token(raw_token: str) -> list[str]:
    if raw_token in _EXPANSIONS:
        return _EXPANSIONS[raw_token].split()
    if raw_token.endswith("'s"):
        return [raw_token[:-2], "'s"]
    if raw_token.endswith("n't"):
        return [raw_token[:-3], "not"]
    if raw_token.isalnum() or raw_token[-1].isdigit() or raw_token in "<>=+%$":
        return [raw_token]
    return split_words(raw_token)  # empty for emoji and invisible characters
