"""Checks a rewritten query against the words of its question, because a wrong query is worse than a refusal."""

import re
from typing import get_args

from m2t_ros.prompting.rewrite import format_query_reply
from m2t_ros.reasoning.lexicon.mentions import find_mentioned_names
from m2t_ros.reasoning.lexicon.nouns import canonicalize_noun, split_words
from m2t_ros.reasoning.lexicon.word_lists import ROOM_NAMES
from m2t_ros.reasoning.query import (
    ME,
    ROOM,
    WHOLE_MAP,
    Check,
    Choose,
    ColorName,
    CountTest,
    Direction,
    Find,
    Query,
    iterate_refs,
)
from m2t_ros.reasoning.reasoner import Reasoner

IMPLICIT_NOUNS = ("", ME.noun, ROOM.noun, WHOLE_MAP.noun)  # a query may use these without the question naming them
MAX_NOUN_WORDS = 5
CLAUSE_SEPARATOR_PATTERN = re.compile(r"[,;:!?]|\.(?!\d)")
IDIOM_PATTERN = re.compile(  # phrases that contain an object's name without referring to the object
    rf"\b(this|the whole) ({'|'.join(ROOM_NAMES)})\b|\b(sign of|o clock|clock (face|position|direction|bearing))\b"
    r"|\b(picture (me|i|you|yourself)|(i|we|you) (sign|clock)|(more|most) remote|next door)\b"
)
NUMBERS = r"\d\d|[3-9]|\d [mc]|\b(two|three|four|five|six|seven|eight|nine|ten|second|third|fourth)\b(?! of (them|us))"

# Each table maps a pattern in the question to the pattern that represents it in the query's JSON.
# Either both patterns match, or neither does.
EQUIVALENT_CUES = {rf"\b{name}\b": f'"{name}"' for name in get_args(ColorName) if name != "grey"} | {
    r"\bgr[ae]y\b": '"grey"',
    r"\bcm\b|centimet": '"cm"',
    r"\bmm\b|millimet": '"mm"',
    r"\bft\b|\bfeet\b|footage": '"ft"',
    r"\binch": '"in"}$',
    r"\b(not|never|except|without|besides|(do|does|is|are)n t|dont)\b(?! (sure|know|remember|recall|mind))": '"not"',
    NUMBERS: r"\d",
}
# The query must match if the question does.
SUFFICIENT_CUES = {
    r"\b((my|your|the) (left|right)|behind|in front|o clock)\b": '"(bearing|clock|direction|lane)"',
    r"\b(can|could) (i|you) see\b": '"visible"',
    r"\b(each|(north|south)\w*|east|west)\b": '"every"',
}
# The query may match only if the question does.
NECESSARY_CUES = {r"\b(left|port)\b": '"side":"[a-z-]*left"', r"\b(right|starboard)\b": '"side":"[a-z-]*right"'}

UNSUPPORTED_PATTERN = re.compile(  # prohibitions, conditions and times, which no query can express
    r"\b(avoid|(stay|keep|get|move|back) away|stop \w+ing|no (need|longer)|halfway|unless|yesterday|tomorrow)\b"
)
OPEN_QUESTION_PATTERN = re.compile(r"\b(what|which|where|how)\b")
POLAR_QUESTION_PATTERN = re.compile(r"(^|, )(is|are|am|does)\b")
DETERMINERS = "the|an?|my|our|your|that|those|these|any|many|more"
IGNORED_MODIFIERS = "whole|entire|total|actual|nearest|closest|of|is|are"
MODIFIER = rf"\b(?:{DETERMINERS}) (?!(?:{IGNORED_MODIFIERS}|{DETERMINERS})\b)(\w+)"


def find_rejection_reason(
    query: Query, question: str, reasoner: Reasoner, *, is_appearance_query: bool = False
) -> str | None:
    """Return why `query` does not represent `question`, or None if it passes every check.

    An appearance query only selects the object to show. The VLM then receives the whole question, so only the
    reference to the object is checked.
    """
    text = " , ".join(" ".join(split_words(clause)) for clause in CLAUSE_SEPARATOR_PATTERN.split(question))
    nouns = [" ".join(split_words(ref.noun)) for ref in iterate_refs(query) if ref.noun not in IMPLICIT_NOUNS]
    query_json = format_query_reply(query)
    labels = {map_object.label for map_object in reasoner.cogmap.objects}
    reason = _check_nouns(text, nouns, labels) or _check_modifiers(text, nouns, query_json)
    if reason or is_appearance_query:
        return reason
    return (
        _check_unverifiable_words(query, reasoner.parse_question(question))
        or _check_question_type(text, query)
        or _check_cues(text, query_json)
    )


def _check_nouns(text: str, nouns: list[str], labels: set[str]) -> str | None:
    """Check that the query's `nouns` are exactly the objects that `text` names."""
    words = text.split()
    question_concepts = {
        canonicalize_noun(" ".join(words[start : start + word_count]))
        for start in range(len(words))
        for word_count in range(1, MAX_NOUN_WORDS + 1)
    }
    for noun in nouns:
        if canonicalize_noun(noun) not in question_concepts:
            return f'the question names no "{noun}"'
    query_concepts = {canonicalize_noun(name) for noun in nouns for name in [noun, *find_mentioned_names(noun, labels)]}
    for clause in IDIOM_PATTERN.sub(",", text).split(","):
        for name in find_mentioned_names(clause, labels):
            if canonicalize_noun(name) not in query_concepts:
                return f'it leaves out "{name}"'
    return None


def _check_modifiers(text: str, nouns: list[str], query_json: str) -> str | None:
    """Check that the query keeps the adjective before each noun and the relative clause after it."""
    for noun in map(re.escape, nouns):
        adjective = re.search(f"{MODIFIER} {noun}", text)
        if adjective and adjective[1].replace("gray", "grey") not in query_json:
            return f'it leaves out "{adjective[1]}"'
        relative_clause = re.search(rf"\b{noun} (that|which|who|whose|with) ", text)
        if relative_clause and '"where"' not in query_json:
            return f'it leaves out what follows "{relative_clause[0].strip()}"'
    return None


def _check_unverifiable_words(query: Query, parsed_query: Query | None) -> str | None:
    """Check that `query` does not just drop the words that the parser marked as unchecked in `parsed_query`."""
    if parsed_query is None or type(parsed_query.question) is not type(query.question):
        return None
    if '"unchecked"' in format_query_reply(parsed_query):
        return "it leaves out words that a map cannot confirm"
    return None


def _check_question_type(text: str, query: Query) -> str | None:
    """Check that an open question does not become a command, and that a polar question stays one."""
    if OPEN_QUESTION_PATTERN.search(text):
        return "it makes an order of a question" if isinstance(query.question, Find) else None
    if POLAR_QUESTION_PATTERN.search(text) and not isinstance(query.question, Check | CountTest | Choose | Direction):
        return "the question asks for a yes, a no or a choice"
    return None


def _check_cues(text: str, query_json: str) -> str | None:
    """Check that the colours, units, negations, numbers and directions of `text` and `query_json` agree."""
    unsupported = UNSUPPORTED_PATTERN.search(text)
    if unsupported:
        return f'it leaves out "{unsupported[0]}"'
    for question_pattern, query_pattern in (EQUIVALENT_CUES | SUFFICIENT_CUES).items():
        question_match = re.search(question_pattern, text)
        query_match = re.search(query_pattern, query_json)
        if question_match and not query_match:
            return f'it leaves out "{question_match[0]}"'
        if query_match and not question_match and question_pattern in EQUIVALENT_CUES:
            return f"the question does not say {query_match[0]}"
    for question_pattern, query_pattern in NECESSARY_CUES.items():
        if re.search(query_pattern, query_json) and not re.search(question_pattern, text):
            return "the question names no such side"
    return None
