import pytest

from m2t_ros.reasoning.parsing.chart_parser import Grammar, evaluate_derivation
from m2t_ros.reasoning.parsing.tokenizer import Tokenizer


def parse_text(grammar, text):
    sentence = Tokenizer(grammar, ()).tokenize_text(text)
    span = grammar.parse_spans("start", 0, sentence.tokens, sentence.chart).get(len(sentence.tokens))
    return evaluate_derivation(span[1]) if span else None


@pytest.mark.parametrize(
    ("text", "is_accepted"),
    [("a b", True), ("x c c b", True), ("a d e, b", True), ("a", False), ("a c d e b", False), ("a, c b", False)],
)
def test_pattern_operators_accept_the_expected_texts(text, is_accepted):
    grammar = Grammar()
    grammar.add_rule("start", "a/x [~c+ | (d e)] b", lambda: True)
    assert bool(parse_text(grammar, text)) == is_accepted


def test_the_cheapest_derivation_is_evaluated():
    grammar = Grammar()
    grammar.add_rule("start", "<value+=part>+")
    grammar.add_rule("part", "<value=NUMBER>", cost=1)
    grammar.add_rule("part", "<first=NUMBER> and <second=NUMBER>", lambda first, second: first + second, cost=1)
    grammar.add_constants("part", {"and": "and"}, cost=1)
    assert parse_text(grammar, "1 two and 3 4") == (1, 5, 4)


def test_a_nullable_pattern_is_rejected():
    with pytest.raises(ValueError, match="empty pattern"):
        Grammar().add_rule("start", "[a]")
