"""What the taxonomy says about the category of a noun, apart from its lexical relations."""

from functools import lru_cache

from m2t_ros.reasoning.lexicon.nouns import canonicalize_noun, is_in_category, split_words
from m2t_ros.taxonomy.vocabulary import load_taxonomy

_TYPICAL_SIZES_M = {
    canonicalize_noun(category.name): category.size_m for category in load_taxonomy() if category.size_m
}
_UNLISTED_ANIMATE_NOUNS = ("animal", "pet", "child", "children", "kid", "baby", "boy", "girl", "adult", "guest")
_UNMAPPED_CATEGORIES = (
    *(category.name for category in load_taxonomy() if category.role != "object"),
    *_UNLISTED_ANIMATE_NOUNS,
)


@lru_cache(maxsize=1024)
def is_unmapped_category(noun: str) -> bool:
    """Return whether the mapper never stores `noun` as an object: people, animals, structure and parts."""
    return is_in_category(noun, *_UNMAPPED_CATEGORIES)


def get_typical_size(noun: str) -> list[float] | None:
    """Return the typical length, width and height in metres of `noun` or of its head, or None if they are unknown."""
    words = split_words(noun)
    concepts = (canonicalize_noun(" ".join(words[start:])) for start in range(len(words)))
    return next((_TYPICAL_SIZES_M[concept] for concept in concepts if concept in _TYPICAL_SIZES_M), None)
