"""The parser's entry point. A question must parse completely; a description is parsed as far as possible."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.lexicon.nouns import LexicalRelation, get_lexical_relation, strip_first_modifier
from m2t_ros.reasoning.parsing.chart_parser import Mode, evaluate_derivation
from m2t_ros.reasoning.parsing.fragment_merging import merge_fragments
from m2t_ros.reasoning.parsing.postprocessing import postprocess_query, postprocess_question
from m2t_ros.reasoning.parsing.rules import grammar
from m2t_ros.reasoning.parsing.tokenizer import Sentence, Tokenizer
from m2t_ros.reasoning.query import Find, Query, Teach, Unchecked, Unit, iterate_refs

MAX_NOUN_COUNT = 60  # parsing time is cubic in the number of nouns
_NOUN_TERMINALS = grammar.get_first_set("head") | {"NUMBER", "something", "anything", "everything", "others", "another"}
_COMMAND_PREFIX_WORDS = frozenset(["please", "can", "could", "would", "will", "you", "now", "robot"])
_COMMAND_VERBS = grammar.get_first_set("imperative") - {"find"}


@dataclass(frozen=True)
class ParseResult:
    query: Query
    corrections: dict[str, str]  # the corrected spelling, by the word as typed
    is_partial_command: bool = False  # a description that starts as a command, but has words that were skipped


class QueryParser:
    """Parses text about one map."""

    def __init__(
        self, labels: Iterable[str] = (), other_names: Iterable[str] = (), given_names: Iterable[str] = ()
    ) -> None:
        """`labels` has one entry for each object of the map, and `other_names` are its rooms and its vocabulary.

        `given_names` are the names that users gave to objects and places.
        """
        given_names = list(given_names)
        self._label_counts = Counter([*labels, *given_names])
        self._tokenizer = Tokenizer(grammar, {*self._label_counts, *other_names} - set(given_names), given_names)
        self._count_objects = lru_cache(maxsize=1024)(self._count_objects_uncached)

    def parse_question(self, text: str) -> ParseResult:
        """Return the query of `text`. Raises RefusalError unless the grammar covers all of its words."""
        sentence = self._tokenize_within_limits(text)
        query = _parse_sentence("query", sentence)
        if query is None:
            raise RefusalError(Status.NOT_UNDERSTOOD, _describe_parse_failure(sentence))
        # The name that a statement assigns is kept as typed.
        name = query.question.text.casefold() if isinstance(query.question, Teach) else ""
        corrections = {typed: word for typed, word in sentence.corrections.items() if typed not in name}
        return ParseResult(postprocess_question(query), corrections)

    def parse_description(self, text: str) -> ParseResult:
        """Return a `Find` query, in which unparsed words are an `Unchecked` constraint.

        Raises RefusalError if `text` is empty, too complex or negated, or if none of it can be checked.
        """
        sentence = self._tokenize_within_limits(text)
        query = _parse_command(sentence)
        is_partial_command = False
        if query is None:
            target, view = merge_fragments(_parse_sentence("description", sentence, "description"), self._count_objects)
            if not target.noun and target.id is None and all(isinstance(inner, Unchecked) for inner in target.where):
                raise RefusalError(
                    Status.NOT_UNDERSTOOD, "The description names no category and no checkable property."
                )
            query = Query(Find(target), view)
            has_skipped_words = any(isinstance(inner, Unchecked) for inner in target.where)
            is_partial_command = has_skipped_words and _starts_as_command(sentence)
        return ParseResult(postprocess_query(query, self._count_objects), sentence.corrections, is_partial_command)

    def parse_quantity(self, text: str) -> tuple[float | None, Unit | None]:
        """Return the number and the unit of a text such as "about 2.5 square metres"; each is None if absent."""
        return _parse_sentence("quantity", self._tokenizer.tokenize_text(text)) or (None, None)

    def _tokenize_within_limits(self, text: str) -> Sentence:
        sentence = self._tokenizer.tokenize_text(text)
        if not sentence.tokens:
            raise RefusalError(Status.NOT_UNDERSTOOD, "There are no words to read.")
        noun_count = sum(not token.terminals.isdisjoint(_NOUN_TERMINALS) for token in sentence.tokens)
        if noun_count > MAX_NOUN_COUNT:
            raise RefusalError(
                Status.NOT_UNDERSTOOD, f"The text has {noun_count} nouns; the limit is {MAX_NOUN_COUNT}."
            )
        return sentence

    def _count_objects_uncached(self, noun: str) -> int:
        """Return the number of objects whose labels have the strongest lexical relation to `noun`."""
        counts: Counter[LexicalRelation] = Counter()
        for label, count in self._label_counts.items():
            counts[min(get_lexical_relation(noun, label), LexicalRelation.HYPONYM)] += count
        del counts[LexicalRelation.UNRELATED]
        if counts:
            return counts[max(counts)]
        head = strip_first_modifier(noun)
        return self._count_objects(head) if head else 0


def _starts_as_command(sentence: Sentence) -> bool:
    first_word = next((token.word for token in sentence.tokens if token.word not in _COMMAND_PREFIX_WORDS), "")
    return first_word in _COMMAND_VERBS


def _parse_command(sentence: Sentence) -> Query | None:
    """Return a `Find` for the first object of a navigation or fetch command that parses completely, or else None."""
    # The chart is copied because its spans depend on the mode.
    question = _parse_sentence("polite_command", replace(sentence, chart=dict(sentence.chart)))
    if question is None:
        return None
    target = question.target or question.destination  # the target of "put this on the desk" is None
    query = postprocess_question(Query(Find(target)))
    is_checkable = not any(isinstance(inner, Unchecked) for ref in iterate_refs(query) for inner in ref.where)
    return query if is_checkable else None


def _parse_sentence(start_symbol: str, sentence: Sentence, mode: Mode = "question") -> Any:
    """Return the value of the cheapest derivation that covers all tokens, or None if there is none."""
    try:
        span = grammar.parse_spans(start_symbol, 0, sentence.tokens, sentence.chart, mode).get(len(sentence.tokens))
        return evaluate_derivation(span[1]) if span else None
    except RecursionError as error:
        raise RefusalError(Status.NOT_UNDERSTOOD, "The phrases of the text are nested too deeply.") from error


def _describe_parse_failure(sentence: Sentence) -> str:
    words = [token.word for token in sentence.tokens]
    parsed_count = max(sentence.chart["query", 0], default=0)
    if parsed_count:
        return f'I followed "{" ".join(words[:parsed_count])}", but not "{" ".join(words[parsed_count:])}".'
    return "That is not a question about places, sizes, counts or colours that I can read."
