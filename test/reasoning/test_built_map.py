"""Questions that need a built map: rooms, timestamps, changes, uncertainty and open-vocabulary search."""

from dataclasses import replace

import numpy as np
import pytest

from m2t_ros.cogmap.model import Change, CogMap, FloorPlan, MapWarning, Region, SensorSources
from m2t_ros.errors import M2TError
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.reasoner import Reasoner

KITCHEN_POSE = (2, 1, 0)
BEDROOM_POSE = (6, 1, np.pi)


def make_square_outline(x):
    return np.array([[x, 0], [x + 4, 0], [x + 4, 4], [x, 4]], float)


@pytest.fixture(scope="module")
def house(make_object):
    observed_top = OrientedBox(np.array([3.4, 2.0, 0.7]), np.array([1.0, 1.0, 0.1]))
    objects = (
        make_object(
            0, "table", (3.4, 2, 0.375), (1, 1, 0.75), observed=observed_top, first_seen=100.0, last_seen=130.0
        ),
        make_object(
            1, "chair", (2.5, 2, 0.45), first_seen=103.0, last_seen=131.0, label_scores={"chair": 0.7, "stool": 0.3}
        ),
        make_object(2, "chair", (4.4, 2, 0.45), first_seen=150.0, last_seen=400.0),
        make_object(3, "bed", (7, 3, 0.3), (2, 1.5, 0.6), confidence=0.95, first_seen=140.0, last_seen=390.0),
        make_object(4, "bed", (5, 0.5, 0.3), confidence=0.3, first_seen=99.0, last_seen=99.0),
        make_object(5, "suitcase", (1, 3, 0.3), first_seen=120.0, last_seen=385.0),
    )
    rooms = (
        Region(0, "kitchen", make_square_outline(0), 16.0, 0.6),
        Region(1, "bedroom", make_square_outline(4), 15.0, 1.0),
    )
    changes = (
        Change("moved", 5, "suitcase", np.array([6.0, 3.0, 0.3]), np.array([1.0, 3.0, 0.3]), 150.0, 380.0),
        Change("removed", 9, "backpack", np.array([3.4, 2.0, 0.85]), None, 100.0, 390.0),
    )
    floor = FloorPlan(0.0, 31.0, 0.8, rooms, np.array([[[4, 0], [4, 4]], [[0, 0], [8, 0]]], float))
    vocabulary = ("table", "chair", "stool", "bed", "suitcase", "backpack", "piano", "keyboard")
    return CogMap(objects, floor, changes, vocabulary=vocabulary, stamp=400.0)


@pytest.mark.parametrize(
    ("question", "pose", "expected"),
    [
        ("how many chairs are in the kitchen", None, "1"),
        ("how many chairs are in this room", KITCHEN_POSE, "1"),
        ("how many chairs are in this room", None, "2"),
        ("how many chairs are in the house", KITCHEN_POSE, "2"),
        ("how many chairs are in front of me", (1, 2, 0), "1"),
        ("how many chairs are next to the table", None, "1"),
        ("is there a bed in here", KITCHEN_POSE, "no"),
        ("how big is this room", BEDROOM_POSE, "15.00 m²"),
        ("how big is this room", None, "31.00 m²"),
        ("how big is the kitchen", BEDROOM_POSE, "16.00 m²"),
        ("how many rooms are there", None, "2"),
        ("is there a bathroom", None, "no"),
        ("which room is the bed in", None, "bedroom"),
        ("which room am I in", BEDROOM_POSE, "bedroom"),
        ("am I in the kitchen", KITCHEN_POSE, "yes"),
        ("what is in the bedroom", None, "bed, chair"),
        ("which way is the bedroom", KITCHEN_POSE, "front"),
        ("how far is the kitchen", BEDROOM_POSE, "2.00 m"),
        ("how tall is the chair in the bedroom", None, "0.90 m"),
        ("can I see the bed", KITCHEN_POSE, "no"),
        ("how much of the kitchen have you explored", None, "60 %"),
        ("when did you last see the suitcase", None, "15 s ago"),
        ("When did you last see the backpack?", None, "5 min ago"),
        ("when did you first see a chair", None, "5 min ago"),
        ("What has moved?", None, "backpack (gone), suitcase"),
        ("what is missing", None, "backpack"),
        ("what has changed in the bedroom", None, "suitcase"),
        ("has the suitcase moved", None, "yes"),
        ("is the suitcase gone", None, "no"),
        ("has the table moved", None, "no"),
        ("has anything changed", None, "yes"),
        ("in what order did you first see the bed, the table and the suitcase", None, "table, suitcase, bed"),
        ("which did you see first, the chair or the suitcase", None, "chair"),
        ("how many beds", None, "1"),
        ("how long is the bed", None, "2.00 m"),
        ("how many pianos", None, "0"),
        ("how many stools", None, "0"),
    ],
)
def test_question_gets_the_expected_answer(house, question, pose, expected):
    answer = Reasoner(house).ask(question, pose=pose)
    assert answer.answer == expected, answer.trace


@pytest.mark.parametrize(
    ("question", "expected_step"),
    [
        ("how many chairs are in the kitchen", "60% of kitchen has been explored"),
        ("is there a piano", "80% of the map has been explored"),
        ("how tall is the table", "rests on a size prior for hidden parts; what was seen alone gives 0.10 m"),
        ("is the table taller than the bed", "comes from a size prior"),
        ("how tall is the stool", "what is labelled chair may be meant"),
        ("where is the backpack", "One was at (3.40, 2.00, 0.85), and is gone"),
        ("how many guitars", "not among the categories that were looked for"),
        ("how many chairs are in the garage", "Its rooms: kitchen, bedroom"),
    ],
)
def test_trace_reports_each_source_of_uncertainty(house, question, expected_step):
    assert expected_step in Reasoner(house).ask(question).trace


def test_uncertainty_is_half_of_the_inferred_extent(house):
    assert Reasoner(house).ask("how tall is the table in cm").uncertainty == pytest.approx(65 / 2)
    assert Reasoner(house).ask("how long is the table").uncertainty is None


def test_options_decide_the_order_of_an_unobserved_category(house):
    question = "What will be the first-time appearance order of the following categories: bed, piano, table, chair?"
    decisive_options = ["A. bed, piano, table, chair", "B. table, piano, chair, bed"]
    assert Reasoner(house).ask(question, decisive_options).answer == "B"
    assert Reasoner(house).ask(question, [*decisive_options, "C. piano, table, chair, bed"]).status is Status.NOT_FOUND
    assert Reasoner(house).ask(question).status is Status.NOT_FOUND


class FakeSearch:
    def __init__(self, **detections_by_noun):
        self.detections_by_noun = detections_by_noun
        self.searched_nouns = []

    def __call__(self, noun, timeout_s):
        self.searched_nouns.append(noun)
        if timeout_s < 1:
            raise TimeoutError
        return self.detections_by_noun.get(noun, [])


def test_search_runs_once_for_each_unknown_noun(house, make_object):
    search = FakeSearch(didgeridoo=[make_object(1000, "didgeridoo", (1, 1, 0.7), (0.1, 0.1, 1.4))])
    reasoner = Reasoner(house, search)
    assert reasoner.ask("how many didgeridoos are there").answer == "1"
    assert reasoner.ask("how tall is the didgeridoo").answer == "1.40 m"
    assert reasoner.find("the didgeridoo").objects[0].id == 1000
    assert reasoner.ask("how many guitars").answer == "0"
    assert search.searched_nouns == ["didgeridoo", "guitar"]


def test_search_result_relabels_a_mapped_object(house):
    reasoner = Reasoner(house, FakeSearch(trunk=[replace(house.objects[5], label="trunk")]))
    assert reasoner.find("trunk").objects[0].id == 5
    assert reasoner.ask("how many suitcases").answer == "1"


def test_presupposed_noun_is_searched_although_in_the_vocabulary(house, make_object):
    search = FakeSearch(keyboard=[make_object(1000, "keyboard", (3.4, 2, 0.77), (0.4, 0.15, 0.04), confidence=0.4)])
    reasoner = Reasoner(house, search)
    assert reasoner.ask("how many keyboards").answer == "0"
    assert not search.searched_nouns
    answer = reasoner.ask("how long is the keyboard")
    assert (answer.answer, answer.confidence) == ("0.40 m", 0.4)


@pytest.mark.parametrize("question", ["where is the backpack", "how many chairs in the kitchen", "how many legs"])
def test_changed_objects_rooms_and_parts_are_not_searched(house, question):
    search = FakeSearch()
    Reasoner(house, search).ask(question)
    assert not search.searched_nouns


def test_search_timeout_is_reported(house):
    reasoner = Reasoner(house, FakeSearch())
    assert reasoner.ask("how many guitars", timeout_s=0.5).status is Status.TIMEOUT
    assert reasoner.ask("how tall is the piano", timeout_s=0.5).status is Status.TIMEOUT


def test_zero_timeout_answers_from_the_map_and_from_cached_searches(house):
    reasoner = Reasoner(house, FakeSearch())
    assert reasoner.ask("how many chairs", timeout_s=0).answer == "2"
    assert reasoner.ask("how many guitars", timeout_s=0).status is Status.TIMEOUT
    assert reasoner.ask("how many guitars").answer == "0"
    assert reasoner.ask("how many guitars", timeout_s=0).answer == "0"


def test_room_goal_is_near_the_room_center(house):
    x, y, _ = Reasoner(house).ask("go to the bedroom", pose=KITCHEN_POSE).goal
    assert (x, y) == pytest.approx((6, 2), abs=0.5)


def test_scale_uncertainty_propagates_to_measurements(house):
    reasoner = Reasoner(replace(house, sources=SensorSources(scale="object sizes", scale_uncertainty=0.1)))
    length = reasoner.ask("how long is the bed in cm")
    area = reasoner.ask("how big is the kitchen")
    assert (length.uncertainty, area.uncertainty) == pytest.approx((20, np.hypot(3.2, 2.4)))  # with the outline's error
    assert "estimated from object sizes: give or take 10%" in length.trace


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("how long is the bed", Status.NO_SCALE),
        ("how big is this room", Status.NO_SCALE),
        ("how far is the table", Status.NO_SCALE),
        ("how many chairs are within 2 m", Status.NO_SCALE),
        ("is the table taller than 1 m", Status.NO_SCALE),
        ("how many chairs", "2"),
        ("which is closer to the table, the bed or the suitcase", "suitcase"),
        ("is the bed left or right", "left"),
        ("where is the suitcase", "nearest to the chair, in kitchen, to my back-left"),
    ],
)
def test_map_without_scale_refuses_only_metric_questions(house, question, expected):
    answer = Reasoner(replace(house, sources=SensorSources(scale="none"))).ask(question, pose=KITCHEN_POSE)
    assert expected in (answer.status, answer.answer)
    assert answer.goal is None


@pytest.mark.parametrize("error", [M2TError("The model is missing."), KeyError("features")])
@pytest.mark.parametrize("question", ["where is the piano", "how many guitars"])
def test_search_failure_is_not_reported_as_absence(house, error, question):
    def raise_error(noun, timeout_s):
        raise error

    answer = Reasoner(house, raise_error).ask(question)
    assert answer.status is Status.FAILED
    assert str(error) in answer.answer


def test_search_does_not_overrule_a_more_confident_label(house):
    search = FakeSearch(piano=[replace(house.objects[3], label="piano", confidence=0.5)])
    assert Reasoner(house, search).ask("how long is the piano").status is Status.NOT_FOUND


def test_map_warning_lowers_the_confidence(house):
    suspect = Reasoner(replace(house, warnings=(MapWarning("time_offset", "The camera's clock is late."),)))
    for answer_request in Reasoner.ask, Reasoner.find:
        answer = answer_request(suspect, "where is the suitcase")
        assert answer.confidence == pytest.approx(
            0.8 * answer_request(Reasoner(house), "where is the suitcase").confidence
        )
        assert "time_offset" in answer.trace


def test_partial_coverage_lowers_counts_and_withholds_absence(house):
    partial = Reasoner(replace(house, sources=SensorSources(coverage=0.3)))
    complete_confidence = Reasoner(house).ask("how many chairs").confidence
    assert partial.ask("how many chairs").confidence == pytest.approx(0.3 * complete_confidence)
    assert partial.ask("how many pianos").status is Status.NOT_FOUND
    assert "only 30% of the recording" in partial.ask("is there a piano").answer


@pytest.mark.parametrize(
    ("second_center", "second_confidence", "expected_confidence"),
    [
        ((3, 0, 0.4), 0.7, 0.73),  # probably a false detection
        ((0.2, 0, 0.4), 0.9, 0.99),  # a second detection of the same sofa
        ((3, 0, 0.4), 0.9, 0.0),  # another sofa, so the question is refused
    ],
)
def test_weak_or_duplicate_match_does_not_make_a_reference_ambiguous(
    make_object, second_center, second_confidence, expected_confidence
):
    first = make_object(0, "sofa", (0, 0, 0.4), (2, 1, 0.8), confidence=0.99)
    second = make_object(1, "sofa", second_center, (1, 1, 0.8), confidence=second_confidence)
    answer = Reasoner(CogMap((first, second))).ask("how long is the sofa")
    assert answer.confidence == pytest.approx(expected_confidence, abs=0.01)
    assert answer.value == (2 if expected_confidence else None)


def test_detected_boxes_have_an_error_that_lowers_the_confidence(make_object):
    objects = tuple(
        make_object(index, label, (x, 0, 0.4), (2, 1, 0.8), label_scores={label: 1.0})
        for index, (label, x) in enumerate([("sofa", 0), ("table", 2.2), ("bed", 6)])
    )
    reasoner = Reasoner(CogMap(objects))
    length = reasoner.ask("how long is the sofa")
    short_gap = reasoner.ask("how far is the sofa from the table")
    long_gap = reasoner.ask("how far is the sofa from the bed")
    assert (length.uncertainty, length.confidence) == pytest.approx((0.2, 0.988), abs=0.001)
    assert short_gap.uncertainty == long_gap.uncertainty == pytest.approx(0.152, abs=0.001)
    assert short_gap.confidence < 0.3 < 0.99 < long_gap.confidence
    assert reasoner.ask("how many sofas").confidence == pytest.approx(0.9)
