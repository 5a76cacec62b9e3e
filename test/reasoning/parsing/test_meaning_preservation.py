"""Adding or changing a word that bears meaning must change the query, or cause a refusal."""

import re
from pathlib import Path
from random import Random

import pytest

from m2t_ros.reasoning.answer import RefusalError
from m2t_ros.reasoning.parsing.parser import QueryParser

CASE_FILES = [Path(__file__).parents[1] / name for name in ("everyday.txt", "requests.txt")]
TEXTS = [line.split(" => ")[0] for path in CASE_FILES for line in path.read_text().splitlines() if " => " in line]
NOUN = r"(?:sofa|desk|book|laptop|fridge|tv|door|plant|chair|suitcase|window)\b"
# Each mutation is a pattern and its replacement.
MUTATIONS = {
    "negation": [
        (r"^(?=go |take |bring |put |pick |fetch |drive |find )", "do not "),
        (r"^(?=go |take |bring |put |pick |fetch |drive |find )", "never "),
        (rf"(?<=\w )(?=(?:on|under|near|next to|above|behind) the {NOUN})", "not "),
        (r"(?<=\w )(?=(?:red|white|black|blue) chair)", "non "),
    ],
    "quantifier": [(rf"\bthe (?={NOUN})", f"{word} ") for word in ("every", "no", "another", "the other", "the same")],
    "number": [
        (r"\b(?:70|four|three|two)\b", "9"),
        (r"(?<!of )\bthe chairs\b", "both chairs"),
        (r"\bchairs\b", "rows of chairs"),
    ],
    "part": [
        # "On the top of", "at the side of" and "facing the front of" are synonyms of the plain preposition.
        (rf"\b(?<!on )(?<!at )(?<!face )(?<!facing )(?=the {NOUN})", f"the {part} of ")
        for part in ("top", "bottom", "edge", "middle", "corner", "end", "side", "front", "left", "inside")
    ],
    "side": [
        (r"\bleft\b(?! on)", "right"),
        (r"\bright\b", "left"),
        (r"\bbehind\b", "in front of"),
        (r"\bunder\b", "on"),
    ],
    "source": [(r"[?.]*$", " from the crib"), (r"^", "on the crib, "), (r"^", "in the garage, ")],
    "degree": [(rf"(?<=\w )(?=(?:on|under) the {NOUN})", "almost "), (r"\b(?=(?:red|blue) chair)", "dark ")],
    "posture": [
        (r"(?<=chair )(?=(?:on|near|next to|at) the )", "lying "),
        (r"(?<=chairs )(?=on |near |next to )", "stacked "),
    ],
    "tense": [(r"^is\b", "was"), (r"^are\b", "were"), (r"[?.]*$", " yesterday"), (r"[?.]*$", " tomorrow")],
}
SAMPLE_COUNT = 300


@pytest.fixture(scope="module")
def parser(studio):
    return QueryParser(map_object.label for map_object in studio.objects)


def parse_or_none(parser, text):
    try:
        return parser.parse_question(text).query
    except RefusalError:
        return None


@pytest.mark.parametrize("kind", MUTATIONS)
def test_a_meaningful_word_changes_the_query_or_causes_a_refusal(parser, kind):
    pairs = [
        (text, text[: match.start()] + replacement + text[match.end() :])
        for text in TEXTS
        if not text.startswith("find: ")
        for pattern, replacement in MUTATIONS[kind]
        for match in re.finditer(pattern, text)
    ]
    assert pairs
    unchanged = []
    for text, mutated_text in Random(0).sample(pairs, min(len(pairs), SAMPLE_COUNT)):
        query = parse_or_none(parser, text)
        if query is not None and parse_or_none(parser, mutated_text) == query:
            unchanged.append(mutated_text)
    assert not unchanged, "\n".join(unchanged)


@pytest.mark.parametrize(
    "text",
    [
        "do not go to the sofa",
        "don't go to the red chair",
        "never approach the sofa",
        "please stay away from the sofa",
        "avoid the sofa",
        "not the sofa",
        "I don't want the sofa",
        "you must not touch the laptop",
        "go anywhere except the sofa",
        "stop going to the sofa",
        "something to juggle with",
    ],
)
def test_a_description_that_names_no_target_is_refused(parser, text):
    with pytest.raises(RefusalError):
        parser.parse_description(text)


@pytest.mark.parametrize(("text", "expected"), [("go to the spanner", {}), ("go to the scaner", {"scaner": "scanner"})])
def test_only_a_word_that_is_not_english_is_corrected(text, expected):
    assert QueryParser(["scanner"]).parse_question(text).corrections == expected
