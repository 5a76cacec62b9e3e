"""The JSON format of an answer, against literals."""

import json

from m2t_ros.reasoning.answer import Answer, Leg, NoGoalReason, Status

EXPECTED_JSON = (
    '{"status": "ok", "answer": "1.50 m", "trace": "steps", "source": "vlm", "confidence": 0.9, "value": 1.5,'
    ' "unit": "m", "uncertainty": 0.1, "confidences": [0.8, 0.7], "goal": [1.0, 2.0, 0.5],'
    ' "path": [[0.0, 0.0], [1.0, 2.0]], "directions": ["Go 2.24 m."], "line": [[0.0, 0.0, 1.0], [1.5, 0.0, 1.0]],'
    ' "object_ids": [3, 4], "no_goal_reason": null, "legs": [{"action": "pick", "goal": [1.0, 2.0, 0.5], "path": [],'
    ' "directions": [], "object_id": 3, "point": [1.0, 2.5, 0.8]}], "point": null, "search_pose": null,'
    ' "context": "", "edit": []}'
)


def test_json_keys_and_their_order_are_stable(studio):
    answer = Answer(
        status=Status.OK,
        answer="1.50 m",
        trace="steps",
        source="vlm",
        confidence=0.9,
        value=1.5,
        unit="m",
        uncertainty=0.1,
        objects=studio.objects[3:5],
        confidences=(0.8, 0.7),
        goal=(1.0, 2.0, 0.5),
        path=((0.0, 0.0), (1.0, 2.0)),
        directions=("Go 2.24 m.",),
        line=((0.0, 0.0, 1.0), (1.5, 0.0, 1.0)),
        legs=(Leg("pick", (1.0, 2.0, 0.5), object_id=3, point=(1.0, 2.5, 0.8)),),
    )
    assert json.dumps(answer.to_json()) == EXPECTED_JSON


def test_status_strings_are_stable():
    assert [Answer(status, "").to_json()["status"] for status in Status] == [
        "ok",
        "not_found",
        "ambiguous",
        "not_understood",
        "no_map",
        "no_pose",
        "no_scale",
        "vlm_unavailable",
        "timeout",
        "failed",
    ]


def test_every_answer_without_a_goal_has_a_reason():
    with_goal = Answer(Status.OK, "sofa", goal=(0, 0, 0), legs=(Leg("go", (0, 0, 0)),))
    withheld = with_goal.withhold_goal(NoGoalReason.UNVERIFIED)
    answers = [with_goal, withheld, Answer(Status.OK, "3"), Answer(Status.NOT_FOUND, "")]
    assert [answer.to_json()["no_goal_reason"] for answer in answers] == [
        None,
        "unverified",
        "not_requested",
        "refused",
    ]
    assert (withheld.goal, withheld.legs) == (None, ())
