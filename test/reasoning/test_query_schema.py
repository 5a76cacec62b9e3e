import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from m2t_ros.reasoning.query_json import query_from_json
from m2t_ros.reasoning.query_schema import build_query_schema

STORED_LINES = (Path(__file__).parent / "formats" / "queries.jsonl").read_text().splitlines()


@pytest.fixture(scope="module")
def validator():
    schema = build_query_schema()
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_examples_and_the_stored_queries_are_valid(validator):
    for data in (*validator.schema["examples"], *map(json.loads, STORED_LINES)):
        validator.validate(data)


@pytest.mark.parametrize(
    "question",
    [
        {"type": "count"},
        {"type": "guess", "target": {}},
        {"type": "count", "target": {"name": "sofa"}},
        {"type": "count", "target": {"count": 0}},
        {"type": "find", "target": {"xy": [1]}},
        {"type": "choose", "candidates": [], "where": []},
        {"type": "fit", "kind": "through", "anchor": {}, "width_m": 0},
    ],
)
def test_the_schema_and_the_decoder_reject_the_same_queries(validator, question):
    assert not validator.is_valid({"question": question})
    with pytest.raises(ValueError, match=r"query\.question"):
        query_from_json({"question": question})
