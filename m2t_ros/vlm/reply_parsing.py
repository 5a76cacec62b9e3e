"""Extracts the answer from a reply. The same lenient rules apply to models with and without an adapter."""

import re
from collections.abc import Sequence
from functools import cache

from m2t_ros.reasoning.lexicon.nouns import split_words
from m2t_ros.reasoning.parsing.parser import QueryParser
from m2t_ros.reasoning.solvers.multiple_choice import convert_to_unit, index_options_by_letter, normalize_option

ANSWER_TAG_PATTERN = re.compile(r"<answer>(.*?)(?:</answer>|$)", re.DOTALL | re.IGNORECASE)
THINK_TAG_PATTERN = re.compile(r"<think>.*?(?:</think>|$)", re.DOTALL)
OPTION_LETTER_PATTERN = re.compile(r"^\W*([A-Z])(?:[.,):]|\W*$)|\b(?i:option)(?: is)?\W+([A-Z])\b")
ANSWER_PREFIX_PATTERN = re.compile(r"\banswer(?: is\b:?|:)", re.IGNORECASE)
THOUSANDS_SEPARATOR_PATTERN = re.compile(r"(?<=\d),(?=\d{3})")
NUMBER_OR_WORD_PATTERN = re.compile(r"\d*\.\d+|\d+|[^\W\d]+")
MAX_QUANTITY_TOKENS = 3  # as in "20 square metres"


def extract_answer_text(reply: str) -> str:
    """Return the final answer in `reply`, or "" if the reply ends inside a <think> block."""
    tagged_answers = ANSWER_TAG_PATTERN.findall(reply)
    text = tagged_answers[-1] if tagged_answers else THINK_TAG_PATTERN.sub("", reply)
    text = ANSWER_PREFIX_PATTERN.split(text)[-1]
    return " ".join(text.split()).removesuffix(".")


def extract_option_letter(text: str, options: Sequence[str]) -> str | None:
    """Return the letter of the option that `text` selects, or None.

    In order of priority: the option equal to `text`, the option named by its letter, the longest option in `text`.
    """
    options_by_letter = index_options_by_letter(options)
    normalized_text = normalize_option(text)
    for letter, option in options_by_letter.items():
        if normalized_text and normalize_option(option) == normalized_text:
            return letter
    match = OPTION_LETTER_PATTERN.search(text)
    if match and (match[1] or match[2]) in options_by_letter:
        return match[1] or match[2]
    contained = [letter for letter, option in options_by_letter.items() if _pad_words(option) in _pad_words(text)]
    return max(contained, key=lambda letter: len(options_by_letter[letter]), default=None)


def extract_number(text: str, unit: str) -> float | None:
    """Return the first quantity in `text`, converted to `unit`, or None."""
    tokens = NUMBER_OR_WORD_PATTERN.findall(THOUSANDS_SEPARATOR_PATTERN.sub("", text))
    for start in range(len(tokens)):
        for token_count in range(MAX_QUANTITY_TOKENS, 0, -1):
            number, stated_unit = _get_parser().parse_quantity(" ".join(tokens[start : start + token_count]))
            if number is not None:
                return convert_to_unit(number, stated_unit, unit)
    return None


@cache
def _get_parser() -> QueryParser:
    return QueryParser()


def _pad_words(text: str) -> str:
    """Surround each word with spaces, so that a substring test matches only whole words."""
    return f" {' '.join(split_words(text))} "
