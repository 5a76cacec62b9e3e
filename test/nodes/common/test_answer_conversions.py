import json
from dataclasses import replace

import pytest
from m2t_msgs import srv
from rclpy.serialization import deserialize_message, serialize_message

from m2t_ros.cogmap.edits import edit_from_arguments
from m2t_ros.cogmap.model import MapWarning
from m2t_ros.nodes.common.answer_conversions import (
    STATUS_CODES,
    answer_to_response,
    edit_from_message,
    edit_to_message,
    response_to_json,
)
from m2t_ros.reasoning.answer import Answer, Leg, NoGoalReason, Status

SERVICE_TYPES = (srv.SpatialQA, srv.FindObjects)


def round_numbers(fields):
    return json.loads(json.dumps(fields), parse_float=lambda text: round(float(text), 9))


@pytest.mark.parametrize("service_type", SERVICE_TYPES)
def test_status_codes_and_no_goal_reasons_equal_the_service_constants(service_type):
    names = "ok not_found ambiguous not_understood no_map no_pose no_scale vlm_unavailable timeout failed"
    expected_codes = {name: code for code, name in enumerate(names.split())}
    assert {status.value: STATUS_CODES[status] for status in Status} == expected_codes
    assert {name: getattr(service_type.Response, name.upper()) for name in expected_codes} == expected_codes
    for reason in NoGoalReason:
        assert getattr(service_type.Response, f"NO_GOAL_{reason.value.upper()}") == reason.value


def test_answers_round_trip_through_the_response(cogmap):
    pick = Leg("pick", (1.0, 2.0, 0.5), ((0.0, 0.0), (1.0, 2.0)), ("Go 2.24 m.",), 0, (1.5, 2.0, 0.7))
    legs = (pick, Leg("go", (3.0, 2.0, -1.0)))
    answers = [
        Answer(Status.OK, "mug", goal=pick.goal, path=pick.path, directions=pick.directions, legs=legs, context="c"),
        Answer(Status.OK, "2 m", value=2.0, unit="m", uncertainty=0.1, point=(0.0, 0.0, 0.0), objects=cogmap.objects),
        Answer(Status.NOT_FOUND, "No mug.", search_pose=(1.0, 1.0, 3.0)),
        Answer(Status.OK, "sofa", no_goal_reason=NoGoalReason.UNREACHABLE, edit=("name", "1", "my sofa")),
    ]
    cogmap = replace(cogmap, warnings=(MapWarning("time_offset", "The camera clock is 0.2 s late."),))
    for answer in answers:
        sent = answer_to_response(srv.SpatialQA.Response, answer, cogmap, {})
        received = deserialize_message(serialize_message(sent), srv.SpatialQA.Response)
        expected = {key: value for key, value in answer.to_json().items() if key != "line"}
        assert round_numbers(response_to_json(received)) == round_numbers(expected)
        assert [warning.code for warning in received.warnings] == ["time_offset"]


@pytest.mark.parametrize(
    "arguments",
    ["relabel 0 desk", "name 3 Bob", "delete 3", "merge 3 0", "add-place dock 1 2", "add-place a 0 0 0", "undo"],
)
def test_edit_round_trips_through_its_message(arguments):
    edit = edit_from_arguments(arguments.split())
    assert edit_from_message(edit_to_message(edit)) == edit
