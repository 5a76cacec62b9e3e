"""Corrects typos. A word of the English dictionary is never corrected, so "spanner" does not become "scanner"."""

from collections.abc import Set
from functools import cache

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract
from spellchecker import SpellChecker

from m2t_ros.reasoning.lexicon.nouns import KNOWN_WORDS, singularize_word

_MIN_TWO_EDIT_LENGTH = 9


def correct_typo(word: str, dictionary: Set[str], map_words: Set[str]) -> str:
    """Return the word of `dictionary` of which `word` is a likely typo, or else `word` itself."""
    plurals = {f"{known}s" for known in map_words | KNOWN_WORDS} if word.endswith("s") else set()
    candidates = sorted(known for known in dictionary | plurals if known[0] == word[0] and len(known) > 2)
    max_edits = 1 if len(word) < _MIN_TWO_EDIT_LENGTH else 2
    matches = extract(word, candidates, scorer=OSA.distance, score_cutoff=max_edits, limit=None)
    # Prefer fewer edits, then a word of the map, then a transposition, then the longer word.
    ranked_matches = [
        (edits, singularize_word(known) not in map_words, sorted(known) != sorted(word), -len(known), known)
        for known, edits, _ in matches
        if _is_likely_typo(word, known)
    ]
    if not ranked_matches or word in _load_english_dictionary():
        return word
    return min(ranked_matches)[-1]


@cache
def _load_english_dictionary() -> SpellChecker:
    return SpellChecker()  # takes about 0.3 s


def _is_likely_typo(typed: str, known: str) -> bool:
    """Substitutions in short words are excluded: "cable" must not become "table", nor "plane" "plant"."""
    is_inflection = typed in (f"{known}d", f"{known}ed", f"{known}r", f"{known}y") or known == f"{typed}s"
    if is_inflection:
        return False
    has_same_letters = set(typed) == set(known)  # transposed or doubled letters
    if len(typed) >= 7 or has_same_letters:
        return True
    return len(typed) < len(known) or (len(typed) == 6 and len(known) == 5)
