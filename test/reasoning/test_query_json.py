"""formats/queries.jsonl was written by release 0.1.0. It holds every tag and key of the query format."""

import json
from pathlib import Path

import pytest

from m2t_ros.reasoning.query import (
    ME,
    AnyOf,
    Bearing,
    Changes,
    Check,
    Choose,
    Clock,
    Color,
    Compare,
    Count,
    CountTest,
    Difference,
    Direction,
    Distance,
    Either,
    Find,
    Group,
    Identify,
    Lane,
    Measure,
    Not,
    Order,
    Query,
    Rank,
    Ref,
    Relation,
    Route,
    Step,
    Tell,
    Trait,
    Unchecked,
    View,
)
from m2t_ros.reasoning.query_json import query_from_json, query_to_json

STORED_LINES = (Path(__file__).parent / "formats" / "queries.jsonl").read_text().splitlines()
CHAIR = Ref("chair")
TABLE = Ref("table")
CONSTRAINTS = (
    Relation("between", CHAIR, TABLE),
    Relation("within", ME, metres=1.5),
    Bearing("front-left", TABLE),
    Clock(3, TABLE),
    Lane("back"),
    Rank("distance", True, 2, TABLE, vague=True),
    Compare("distance", False, CHAIR, TABLE),
    Compare("height", True, 0.5),
    Color("red"),
    Color(CHAIR),
    Group(3),
    Unchecked("wobbly"),
    Not(Trait("empty")),
    AnyOf((Color("red"), Color("blue"))),
)
STEPS = (Step(until=TABLE, passing="left"), Step(metres=2.0), Step(turn="back"), Step())
QUERIES = (
    Query(Find(Ref("bed", CONSTRAINTS, "every", 2, "front")), View(CHAIR, TABLE, 90.0), "ft"),
    Query(Identify(Ref())),
    Query(Count(CHAIR)),
    Query(CountTest(CHAIR, "more", TABLE)),
    Query(CountTest(CHAIR, "multiple", 3)),
    Query(Measure(TABLE, "area")),
    Query(Distance(CHAIR, TABLE, centers=True)),
    Query(Difference(CHAIR, Compare("height", True, TABLE))),
    Query(Direction(CHAIR, ("left", "back"), "travel", TABLE, 135.0)),
    Query(Choose((CHAIR, TABLE), (Rank("size", True),))),
    Query(Check(CHAIR, (Trait("round"),))),
    Query(Either(CHAIR, (Trait("open"), Trait("closed")))),
    Query(Tell(CHAIR, "last_seen")),
    Query(Order((CHAIR, TABLE), "first")),
    Query(Route(STEPS, CHAIR)),
    Query(Changes(CHAIR, only_gone=True, yes_no=True)),
)


@pytest.mark.parametrize(("query", "stored_line"), list(zip(QUERIES, STORED_LINES, strict=True)))
def test_encoding_and_decoding_match_the_stored_format(query, stored_line):
    assert json.dumps(query_to_json(query)) == stored_line
    assert query_from_json(json.loads(stored_line)) == query
