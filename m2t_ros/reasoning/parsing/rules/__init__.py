"""The grammar. Importing a module adds the rules of one topic. Of several parses, the cheapest is used."""

from m2t_ros.reasoning.parsing.rules import (  # noqa: F401
    adjectives,
    affordances,
    checks,
    choices,
    commands,
    counts,
    descriptions,
    directions,
    fit,
    follow_ups,
    history,
    measures,
    modifiers,
    navigability,
    noun_phrases,
    properties,
    routes,
    sentence,
    teaching,
    views,
    vsi_bench,
)
from m2t_ros.reasoning.parsing.rules.core import grammar

__all__ = ["grammar"]
