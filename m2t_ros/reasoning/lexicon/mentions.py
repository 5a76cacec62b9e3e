"""Finds the object names in a text without parsing it (Map2Thought, appendix B)."""

from collections.abc import Iterable

from m2t_ros.reasoning.lexicon.nouns import KNOWN_KEYS, make_lookup_key, split_words

MAX_NAME_WORDS = 5
# Nouns of the taxonomy that usually have another meaning in a question.
AMBIGUOUS_NOUNS = frozenset(["can", "case", "floor", "ground", "map", "range", "robot", "scale", "stand", "watch"])


def find_mentioned_names(text: str, labels: Iterable[str] = ()) -> list[str]:
    """Return the distinct taxonomy nouns and `labels` in `text`, in order of occurrence.

    The longest match wins, so "tissue box" is not also a mention of "box".
    """
    keys = (KNOWN_KEYS - AMBIGUOUS_NOUNS) | {make_lookup_key(split_words(label)) for label in labels}
    words = split_words(text)
    names = []
    while words:
        word_count = next(
            (count for count in range(MAX_NAME_WORDS, 0, -1) if make_lookup_key(words[:count]) in keys), 0
        )
        if word_count:
            names.append(" ".join(words[:word_count]))
        words = words[word_count or 1 :]
    return list(dict.fromkeys(names))
