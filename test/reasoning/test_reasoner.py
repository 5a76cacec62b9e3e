"""Multiple choice, JSON queries, poses, goals, ranking and configuration."""

import math

import numpy as np
import pytest

from m2t_ros.cogmap.model import FREE, UNKNOWN, CogMap, FloorPlan, OccupancyGridMap
from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.config import ReasoningConfig
from m2t_ros.reasoning.query import Count, Query, Ref
from m2t_ros.reasoning.reasoner import Reasoner

ORIGIN = (0, 0, 0)
SIDE_OPTIONS = ["A. left", "B. right", "C. back"]


@pytest.fixture(scope="module")
def reasoner(studio):
    return Reasoner(studio)


@pytest.mark.parametrize(
    ("question", "options", "expected_letter"),
    [
        ("how many chairs", ["A. 3", "B. four", "C. 5"], "B"),
        ("how many chairs", ["3", "5", "4"], "C"),
        ("how tall is the fridge", ["(a) 1.7 ft", "(b) about 170 cm", "(c) 2 m"], "B"),
        ("how big is the room", ["A) 39 square feet", "B) 420 square feet"], "B"),
        ("which is closer to the bin, the fridge or the sofa", ["A. the couch", "B. Refrigerator"], "B"),
        ("what is on the coffee table", ["A. laptop", "B. books"], "B"),
        ("what colour is the bin", ["A. gray", "B. red"], "A"),
        ("is there a piano", ["A. True", "B. False"], "B"),
        ("which way is the tv", SIDE_OPTIONS, "C"),
        ("which way is the desk? Options: A. right B. left", [], "B"),
    ],
)
def test_multiple_choice_returns_the_matching_letter(reasoner, question, options, expected_letter):
    assert reasoner.ask(question, options, ORIGIN).answer == expected_letter


@pytest.mark.parametrize(
    ("question", "options"),
    [("how many chairs", ["2", "3"]), ("how tall is the fridge", ["10 m", "20 m"]), ("what is on the sofa", ["cat"])],
)
def test_multiple_choice_without_a_correct_option_is_refused(reasoner, question, options):
    assert reasoner.ask(question, options, ORIGIN).status is Status.NOT_FOUND


@pytest.mark.parametrize(("back_deg", "expected_letter"), [(135, "A"), (120, "C")])
def test_back_angle_in_the_question_sets_the_side_boundary(make_object, back_deg, expected_letter):
    centers = {"sofa": (0, 0, 0), "tv": (2, 0, 0), "door": (-2, 2.5, 0)}  # the door is 129° to the left
    cogmap = CogMap(
        tuple(make_object(object_id, label, center) for object_id, (label, center) in enumerate(centers.items()))
    )
    question = (
        "If I am standing by the sofa and facing the tv, is the door to my left, right, or back? An object is to my"
        f" back if I would have to turn at least {back_deg} degrees in order to face it."
    )
    assert Reasoner(cogmap).ask(question, SIDE_OPTIONS).answer == expected_letter


def test_noun_does_not_match_the_modifier_of_a_compound_label(make_object):
    reasoner = Reasoner(CogMap((make_object(0, "table lamp", (0, 0, 1)), make_object(1, "Trash_Cans", (2, 0, 0)))))
    assert reasoner.ask("how tall is the table").status is Status.NOT_FOUND
    assert reasoner.find("table").status is Status.NOT_FOUND
    assert [reasoner.ask(f"how many {noun}").answer for noun in ("tables", "lamps", "trashcans")] == ["0", "1", "1"]


@pytest.mark.parametrize(
    "question", ["how far is the sofa", "what is on my left", "can I see the tv", "facing the tv, how far is the desk"]
)
def test_egocentric_question_without_a_pose_is_refused(reasoner, question):
    assert reasoner.ask(question).status is Status.NO_POSE


def test_sides_without_a_pose_are_as_seen_from_the_room_center(reasoner):
    assert reasoner.find("the chair to the left of the white chair").objects[0].id == 12
    assert reasoner.ask("is the lamp left or right of the laptop").answer == "right"


def test_ambiguous_reference_lists_its_candidates(reasoner):
    answer = reasoner.ask("how far is the chair from the door")
    assert answer.status is Status.AMBIGUOUS
    assert {map_object.id for map_object in answer.objects} == {8, 10, 11, 12}


def test_query_is_accepted_as_a_value_and_as_json(reasoner):
    assert reasoner.ask(Query(Count(Ref("chair")))).value == 4
    query_json = '{"question": {"type": "measure", "target": {"noun": "door"}, "dimension": "height"}, "unit": "cm"}'
    assert reasoner.ask(query_json).answer == "200 cm"


@pytest.mark.parametrize(
    ("query_json", "expected_message"),
    [
        ("{", "not a valid query"),
        ('{"question": {"type": "count"}}', "query.question needs 'target'"),
        ('{"question": {"type": "count", "target": {"name": "sofa"}}}', "has no field 'name'"),
        ('{"question": {"type": "count", "target": {}}, "unit": "miles"}', "query.unit must be one of m, cm"),
    ],
)
def test_invalid_json_query_names_the_field(reasoner, query_json, expected_message):
    answer = reasoner.ask(query_json)
    assert answer.status is Status.NOT_UNDERSTOOD
    assert expected_message in answer.answer


def test_plural_description_returns_all_matches_and_no_goal(reasoner):
    answer = reasoner.find("the chairs on my right", ORIGIN)
    assert {map_object.id for map_object in answer.objects} == {10, 11, 12}
    assert answer.goal is None


@pytest.mark.parametrize("description", ["the chair", "the purple chair", "the pink sofa", "the monitor"])
def test_low_confidence_match_is_ranked_without_a_goal(reasoner, description):
    answer = reasoner.find(description, ORIGIN)
    assert answer.status is Status.OK
    assert list(answer.confidences) == sorted(answer.confidences, reverse=True)
    assert answer.goal is None


def test_unchecked_words_are_traced_and_lower_the_confidence(reasoner):
    checked = reasoner.find("the red chair")
    unchecked = reasoner.find("the wobbly red chair")
    assert 'Not checked: "wobbly"' in unchecked.trace
    assert unchecked.confidence < checked.confidence


@pytest.mark.parametrize("name", ["fridge", "red chair", "laptop", "tv", "door", "plant", "book"])
def test_goal_is_collision_free_and_faces_its_object(reasoner, studio, name):
    answer = reasoner.ask(f"go to the {name}", pose=ORIGIN)
    x, y, yaw = answer.goal
    offset = answer.objects[0].box.center[:2] - (x, y)
    assert yaw == pytest.approx(math.atan2(offset[1], offset[0]))
    assert np.linalg.norm(offset) < 1.6
    assert abs(x) < 3.2
    assert abs(y) < 2.7
    assert not any(map_object.box.contains_points(np.array([x, y, 0.3]), 0.2) for map_object in studio.objects)


def test_goal_requires_observed_free_floor(make_object):
    cells = np.full((100, 100), UNKNOWN, np.int8)
    cogmap = CogMap(
        (make_object(0, "sofa", (0, 0, 0.45)),), FloorPlan(0.0, occupancy=OccupancyGridMap((-5, -5), 0.1, cells))
    )
    assert Reasoner(cogmap).find("sofa", (3, 0, 0)).goal is None
    cells[:, :45] = FREE
    assert Reasoner(cogmap).find("sofa", (3, 0, 0)).goal[0] <= -0.8


def test_indefinite_description_selects_the_nearest_match(reasoner):
    answer = reasoner.find("a chair", (0.6, -1.5, 0))
    assert answer.objects[0].id == 12
    assert answer.goal


def test_goal_for_a_part_is_at_that_end_of_the_object(reasoner):
    left, right = (reasoner.ask(f"go to the {side} end of the sideboard").goal for side in ("left", "right"))
    assert left[1] < -0.3 < 0.3 < right[1]


def test_config_sets_the_refusal_thresholds(make_object):
    cogmap = CogMap((make_object(0, "sofa", (0, 0, 0.45), confidence=0.4), make_object(1, "tv", (4, 4, 1))))
    default = Reasoner(cogmap)
    permissive = Reasoner(cogmap, config=ReasoningConfig(min_counted_confidence=0.3, min_goal_confidence=0.3))
    assert default.ask("how many sofas").value == 0
    assert permissive.ask("how many sofas").value == 1
    assert default.ask("go to the sofa").goal is None
    assert permissive.ask("go to the sofa").goal


def test_config_sets_the_confidence_factors(studio):
    reasoner = Reasoner(studio, config=ReasoningConfig(unchecked_word_factor=0.5))
    assert reasoner.find("the wobbly sofa").confidence == pytest.approx(0.5 * reasoner.find("the sofa").confidence)


def test_spelling_correction_lowers_the_confidence(reasoner):
    assert reasoner.ask("how many chiars").confidence == pytest.approx(
        0.85 * reasoner.ask("how many chairs").confidence
    )


@pytest.mark.parametrize("question", ["how many chairs", "go to the chairs", "go to the chair"])
def test_reply_lists_a_bounded_number_of_objects(make_object, question):
    cogmap = CogMap(tuple(make_object(index, "chair", (index, 0, 0.45)) for index in range(1000)))
    answer = Reasoner(cogmap).ask(question)
    assert len(answer.objects) == len(answer.confidences) == 100
    assert len(answer.answer) + len(answer.trace) + len(answer.context) < 3000
    assert answer.value in (None, 1000)
