"""Runs the questions and descriptions of everyday.txt on the studio map."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from m2t_ros.geometry.pose import make_pose, rotation_from_yaw
from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.parsing.parser import QueryParser
from m2t_ros.reasoning.query_json import query_from_json, query_to_json
from m2t_ros.reasoning.reasoner import Reasoner

LINES = Path(__file__).with_name("everyday.txt").read_text().splitlines()
CASES = [line.split(" => ") for line in LINES if " => " in line]


@pytest.fixture(scope="module")
def reasoner(studio):
    return Reasoner(studio)


def run_request(reasoner, text, pose=(0, 0, 0)):
    """Return the result in the notation of everyday.txt, and the trace."""
    is_find = text.startswith("find: ")
    answer = reasoner.find(text.removeprefix("find: "), pose) if is_find else reasoner.ask(text, pose=pose)
    if answer.status is not Status.OK:
        return f"!{answer.status.value}", answer.trace
    return str(answer.objects[0].id) if is_find else answer.answer, answer.trace


@pytest.mark.parametrize(("text", "expected"), CASES)
def test_request_has_the_expected_result(reasoner, text, expected):
    actual, trace = run_request(reasoner, text)
    assert actual == expected, trace


@pytest.mark.parametrize(("x", "y", "z", "yaw"), [(40.0, -17.0, 3.0, 2.2), (-1e5, 4e6, -1.5, -0.7)])
def test_answers_are_invariant_to_a_rigid_transform_of_the_map(studio, x, y, z, yaw):
    transform = make_pose(rotation_from_yaw(yaw), (x, y, z))
    objects = tuple(replace(map_object, box=map_object.box.apply_transform(transform)) for map_object in studio.objects)
    reasoner = Reasoner(replace(studio, objects=objects))
    for text, expected in CASES:
        assert run_request(reasoner, text, (x, y, yaw))[0] == expected, text


def test_every_query_round_trips_through_json(studio, reasoner):
    parser = QueryParser(map_object.label for map_object in studio.objects)
    for text, expected in CASES:
        if text.startswith("find: ") or expected == "!not_understood":
            continue
        query = parser.parse_question(text).query
        encoded_query = json.dumps(query_to_json(query))
        assert query_from_json(json.loads(encoded_query)) == query
        assert run_request(reasoner, encoded_query)[0] == expected, text
