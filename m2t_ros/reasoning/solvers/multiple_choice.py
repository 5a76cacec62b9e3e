"""Multiple-choice questions: matches a solver's result to one of the options."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from string import ascii_uppercase

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import EXPONENT_SUFFIXES
from m2t_ros.reasoning.lexicon.nouns import canonicalize_noun, split_words
from m2t_ros.reasoning.parsing.parser import QueryParser
from m2t_ros.reasoning.query import METRES_PER_UNIT, Unit
from m2t_ros.reasoning.solvers.result import SolverResult

_LETTERED_OPTION = re.compile(r"\s*\(?([A-Za-z])[.):]\s*(.*)", re.DOTALL)
_OPTION_SEPARATOR = re.compile(r"(?:\soptions:?)?\s(?=\(?[A-H][.)]\s)", re.IGNORECASE)
_STOP_WORDS = frozenset(["the", "a", "an", "turn", "to", "on", "my", "me", "your", "of", "in", "side", "go"])
_CANONICAL_WORDS = {
    "behind": "back", "backward": "back", "around": "back", "rear": "back", "forward": "front", "ahead": "front",
    "gray": "grey", "true": "yes", "false": "no",
}  # fmt: skip
_MIN_DECISIVE_RATIO = 2.0  # of the two best scores, required to override a pending refusal
_MIN_UNAMBIGUOUS_RATIO = 1 + 1e-6
_MAX_RELATIVE_ERROR = 0.5  # between a measurement and the option that is selected for it


def split_options(question: str) -> tuple[str, Sequence[str]]:
    """Return `question` without trailing options such as "A. left B. right", and those options."""
    text, *options = _OPTION_SEPARATOR.split(question)
    letters = "".join(option.lstrip("(")[0].upper() for option in options)
    return (text, options) if len(options) > 1 and ascii_uppercase.startswith(letters) else (question, ())


def select_option(result: SolverResult, options: Sequence[str], parser: QueryParser) -> SolverResult:
    """Return `result` with the letter of the matching option as its text, or unchanged if `options` is empty.

    Raises RefusalError if no option matches, if two match equally well, or if `result` has a pending refusal and no
    option is decisively best.
    """
    if not options:
        if result.pending_refusal:
            raise result.pending_refusal
        return result
    texts = index_options_by_letter(options)
    answer_scores = {normalize_option(result.text): 1.0}
    answer_scores |= {normalize_option(text): score for text, score in result.alternative_scores.items()}
    if result.value is None:
        scores = {letter: answer_scores.get(normalize_option(text), 0.0) for letter, text in texts.items()}
    else:
        scores = {
            letter: _score_numeric_option(result.value, result.unit, text, parser) for letter, text in texts.items()
        }

    best_letter, *other_letters = sorted(scores, key=lambda letter: -scores[letter])
    score_ratio = scores[best_letter] / max([1e-300, *(scores[letter] for letter in other_letters)])
    if result.pending_refusal and score_ratio < _MIN_DECISIVE_RATIO:
        raise result.pending_refusal
    if scores[best_letter] <= 0:
        raise RefusalError(Status.NOT_FOUND, f"The answer is {result.text}, which is not among the options.")
    if score_ratio < _MIN_UNAMBIGUOUS_RATIO:
        raise RefusalError(Status.AMBIGUOUS, f"Options {best_letter} and {other_letters[0]} fit equally well.")

    option = f"{best_letter}: {texts[best_letter].strip()}"
    is_exact_match = normalize_option(texts[best_letter]) == normalize_option(result.text)
    if result.value is not None or result.pending_refusal or is_exact_match:
        return replace(result, text=best_letter, option_step=f"That is option {option}.")
    step = f"{result.text.capitalize()} is not among the options. The nearest is {option}."
    confidence = result.confidence * (1 - 1 / score_ratio) * scores[best_letter] / max(answer_scores.values())
    return replace(result, text=best_letter, option_step=step, confidence=confidence)


def index_options_by_letter(options: Sequence[str]) -> dict[str, str]:
    """Return the text of each option by its letter. Unless all `options` have letters, they are labelled A, B, C."""
    matches = list(filter(None, map(_LETTERED_OPTION.fullmatch, options)))
    if len(matches) == len(options):
        return {match[1].upper(): match[2] for match in matches}
    return dict(zip(ascii_uppercase, options, strict=False))


@lru_cache(maxsize=1024)
def normalize_option(text: str) -> tuple[str, ...]:
    """Return a key that is equal for "Turn Left, Turn Back" and "left, around", and for "the couch" and "sofas"."""
    concepts = []
    for words in filter(None, map(split_words, re.split(r",|\bthen\b|->", text))):
        content_words = [_CANONICAL_WORDS.get(word, word) for word in words if word not in _STOP_WORDS]
        concepts.append(canonicalize_noun(" ".join(content_words)))
    return tuple(concepts)


def convert_to_unit(number: float, unit: Unit | None, target_unit: str) -> float:
    """Return `number` in `target_unit`, or unchanged if `unit` is None.

    If `target_unit` is an area or a volume, such as "m²", `unit` is raised to the same power.
    """
    for base_unit, metres in METRES_PER_UNIT.items():
        for exponent, suffix in EXPONENT_SUFFIXES.items():
            if unit and target_unit == base_unit + suffix:
                return number * (METRES_PER_UNIT[unit] / metres) ** exponent
    return number


def _score_numeric_option(value: float, value_unit: str, option: str, parser: QueryParser) -> float:
    number, unit = parser.parse_quantity(option)
    if number is None or not value_unit:  # a count has no unit, and must match exactly
        return float(number == value)
    number = convert_to_unit(number, unit, value_unit)
    relative_error = abs(number - value) / max(abs(number), abs(value), 1e-9)
    return max(_MAX_RELATIVE_ERROR - relative_error, 0.0)
