"""A weighted chart parser for context-free grammars without left recursion.

Each rule's pattern is compiled to an automaton (Glushkov's construction), which is pruned with one token of lookahead.
The chart keeps the cheapest derivation of each span, and semantic actions run only for the final derivation.

Pattern syntax:

    a/b      either word              $name        a word of a word class
    (x | y)  either sequence          <name>       a nonterminal, or a tag of the tokenizer (in capitals)
    [x]      optional                 <key=name>   the same, passed to the rule's action as the argument `key`
    x* x+    repeated                 <key+=name>  the same, collected in a tuple
    ,x       x after punctuation      ~x           x, not after punctuation
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Literal, NamedTuple, TypeVar

Mode = Literal["question", "description"]
SemanticAction = Callable[..., Any]
ActionT = TypeVar("ActionT", bound=SemanticAction)
Spans = dict[int, tuple[float, Any]]  # the cost and the derivation, by the end index of the span
Chart = dict[tuple[str, int], Spans]  # by the nonterminal and the start index
_Captures = tuple[tuple[str, Any], ...]

_PATTERN_TOKEN = re.compile(r"[()\[\]|*+]|[,~]?(?:<[^>]+>|[^\s()\[\]|*+]+)")
_SYMBOL = re.compile(r"([,~]?)(?:<(?:(\w+\+?)=)?(\w+)>|(.+))")
_COST_TOLERANCE = 1e-9  # of two derivations with equal cost, the first is kept


class Token(NamedTuple):
    word: str
    follows_punctuation: bool
    terminals: frozenset[str]  # the word itself if the grammar has it, and the tags of the spans that start here


@dataclass(eq=False, slots=True)
class _State:
    """An automaton state, which is entered by matching one of `words` or a span of `nonterminal`."""

    words: frozenset[str] = frozenset()
    nonterminal: str = ""
    capture_key: str = ""
    follows_punctuation: bool | None = None  # None matches both
    successors: list["_State"] = field(default_factory=list)
    action: SemanticAction | None = None  # set in accepting states
    rule_cost: float = 0.0
    rule_mode: Mode | None = None
    successors_by_lookahead: dict[frozenset[str], list["_State"]] = field(default_factory=dict)


class _Automaton(NamedTuple):
    first_states: list[_State]
    last_states: list[_State]
    is_nullable: bool


class _Derivation(NamedTuple):
    action: SemanticAction
    captures: _Captures


def _return_value(value: Any = None) -> Any:
    return value


class Grammar:
    """A set of weighted rules, and the parser for them."""

    def __init__(self) -> None:
        self.words: set[str] = set()
        self.reserved_words: set[str] = set()  # the tokenizer never tags these as unknown nouns
        self._pattern_words: set[str] = set()  # of the pattern that is being compiled
        self._word_classes: dict[str, list[str]] = {}
        self._start_states: dict[str, _State] = defaultdict(_State)
        self._first_sets: dict[str, frozenset[str]] = {}
        self._parse_symbol = cache(self._parse_symbol_uncached)

    def add_word_class(self, name: str, words: str) -> None:
        """Define `$name` as any of the whitespace-separated `words`."""
        self._word_classes[f"${name}"] = words.split()
        self.words.update(words.split())
        self.reserved_words.update(words.split())

    def add_rule(
        self,
        name: str,
        pattern: str,
        action: SemanticAction = _return_value,
        cost: float = 0.0,
        *,
        mode: Mode | None = None,
        reserves_words: bool = True,
    ) -> None:
        """Add a rule for the nonterminal `name`. The default `action` returns the capture `value`.

        A rule with a `mode` applies only when parsing in that mode. Unless `reserves_words`, the words of `pattern`
        can still be parsed as nouns, like "drink" and "lift".

        Raises ValueError if `pattern` has unbalanced brackets or matches the empty string.
        """
        token_stack = _PATTERN_TOKEN.findall(pattern)[::-1]
        self._pattern_words.clear()
        automaton = self._compile_alternatives(token_stack)
        self.words |= self._pattern_words
        if reserves_words:
            self.reserved_words |= self._pattern_words
        if token_stack or automaton.is_nullable:
            raise ValueError(f"The rule for <{name}> has an unbalanced or empty pattern: {pattern!r}")
        self._start_states[name].successors += automaton.first_states
        for state in automaton.last_states:
            state.action = action
            state.rule_cost = cost
            state.rule_mode = mode

    def register_action(
        self, name: str, pattern: str, cost: float = 0.0, **options: Any
    ) -> Callable[[ActionT], ActionT]:
        """Return a decorator that calls `add_rule` with the decorated function as the action."""

        def add_decorated_rule(action: ActionT) -> ActionT:
            self.add_rule(name, pattern, action, cost, **options)
            return action

        return add_decorated_rule

    def add_constants(self, name: str, patterns: Mapping[Any, str], cost: float = 0.0, **options: Any) -> None:
        """Add one rule for each entry of `patterns`, which evaluates to that entry's key."""
        for constant, pattern in patterns.items():
            self.add_rule(name, pattern, partial(_return_value, constant), cost, **options)

    def get_first_set(self, name: str) -> frozenset[str]:
        """Return the terminals that can start the nonterminal `name`. Raises ValueError if it has no rule."""
        if name.isupper():
            return frozenset([name])
        if name not in self._first_sets:
            first_states = self._start_states[name].successors
            if not first_states:
                raise ValueError(f"The grammar has no rule for <{name}>.")
            self._first_sets[name] = frozenset().union(*map(self._get_entry_terminals, first_states))
        return self._first_sets[name]

    def parse_spans(
        self, name: str, start: int, tokens: Sequence[Token], chart: Chart, mode: Mode = "question"
    ) -> Spans:
        """Return all spans of the nonterminal `name` that begin at the index `start`, and store them in `chart`.

        `chart` must already hold the tagged spans of the tokenizer.
        """
        spans: Spans = {}
        lowest_costs: dict[tuple[_State, int], float] = {}
        agenda: list[tuple[_State, int, float, _Captures]] = [(self._start_states[name], start, 0.0, ())]
        for state, index, cost, captures in agenda:
            if state.action is not None and state.rule_mode in (None, mode):
                total_cost = cost + state.rule_cost
                if index not in spans or total_cost < spans[index][0] - _COST_TOLERANCE:
                    spans[index] = total_cost, _Derivation(state.action, captures)
            if index == len(tokens):
                continue
            token = tokens[index]
            successors = state.successors_by_lookahead.get(token.terminals)
            if successors is None:
                successors = self._cache_viable_successors(state, token.terminals)
            for successor in successors:
                if successor.follows_punctuation not in (None, token.follows_punctuation):
                    continue
                if not successor.nonterminal:
                    agenda.append((successor, index + 1, cost, captures))
                    continue
                child_spans = chart.get((successor.nonterminal, index))
                if child_spans is None:
                    child_spans = self.parse_spans(successor.nonterminal, index, tokens, chart, mode)
                for end, (child_cost, child) in child_spans.items():
                    new_cost = cost + child_cost
                    if new_cost < lowest_costs.get((successor, end), math.inf) - _COST_TOLERANCE:
                        lowest_costs[successor, end] = new_cost
                        key = successor.capture_key
                        agenda.append((successor, end, new_cost, (*captures, (key, child)) if key else captures))
        chart[name, start] = spans
        return spans

    def _cache_viable_successors(self, state: _State, lookahead: frozenset[str]) -> list[_State]:
        successors = [other for other in state.successors if lookahead & self._get_entry_terminals(other)]
        state.successors_by_lookahead[lookahead] = successors
        return successors

    def _get_entry_terminals(self, state: _State) -> frozenset[str]:
        return self.get_first_set(state.nonterminal) if state.nonterminal else state.words

    def _compile_alternatives(self, token_stack: list[str]) -> _Automaton:
        first_states, last_states, is_nullable = self._compile_sequence(token_stack)
        while token_stack and token_stack[-1] == "|":
            token_stack.pop()
            alternative = self._compile_sequence(token_stack)
            first_states = first_states + alternative.first_states
            last_states = last_states + alternative.last_states
            is_nullable = is_nullable or alternative.is_nullable
        return _Automaton(first_states, last_states, is_nullable)

    def _compile_sequence(self, token_stack: list[str]) -> _Automaton:
        first_states: list[_State] = []
        last_states: list[_State] = []
        is_nullable = True
        while token_stack and token_stack[-1] not in "|)]":
            term = self._compile_term(token_stack)
            for state in last_states:
                state.successors += term.first_states
            if is_nullable:
                first_states = first_states + term.first_states
            last_states = last_states + term.last_states if term.is_nullable else term.last_states
            is_nullable = is_nullable and term.is_nullable
        return _Automaton(first_states, last_states, is_nullable)

    def _compile_term(self, token_stack: list[str]) -> _Automaton:
        pattern_token = token_stack.pop()
        if pattern_token in "([":
            first_states, last_states, is_nullable = self._compile_alternatives(token_stack)
            is_nullable |= token_stack.pop() == "]"
        else:
            first_states = last_states = [self._compile_symbol(pattern_token)]
            is_nullable = False
        if token_stack and token_stack[-1] in "*+":
            is_nullable |= token_stack.pop() == "*"
            for state in last_states:
                state.successors += first_states
        return _Automaton(first_states, last_states, is_nullable)

    def _compile_symbol(self, pattern_token: str) -> _State:
        words, nonterminal, capture_key, follows_punctuation = self._parse_symbol(pattern_token)
        self._pattern_words |= words
        return _State(words, nonterminal, capture_key, follows_punctuation)

    def _parse_symbol_uncached(self, pattern_token: str) -> tuple[frozenset[str], str, str, bool | None]:
        prefix, capture_key, nonterminal, text = _SYMBOL.findall(pattern_token)[0]
        words = frozenset(word for part in text.split("/") if part for word in self._word_classes.get(part, (part,)))
        return words, nonterminal, capture_key, prefix == "," if prefix else None


def evaluate_derivation(derivation: Any) -> Any:
    """Run the semantic actions of `derivation` bottom-up, and return the value of its root."""
    if not isinstance(derivation, _Derivation):
        return derivation
    arguments: dict[str, Any] = {}
    for key, child in derivation.captures:
        value = evaluate_derivation(child)
        if key.endswith("+"):
            arguments[key[:-1]] = (*arguments.get(key[:-1], ()), value)
        else:
            arguments[key] = value
    return derivation.action(**arguments)
