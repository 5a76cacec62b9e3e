import math

import numpy as np
import pytest

from m2t_ros.evaluation.grounding_metrics import compute_grounding_scores, compute_iou_matrix
from m2t_ros.evaluation.text_metrics import compute_exact_match_scores, normalize_answer, normalize_caption
from m2t_ros.evaluation.vsi import compute_vsi_scores, grade_answer
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import rotation_from_yaw
from m2t_ros.training.importers.questions import ImportedQuestion


def make_question(answer, question_type="object_counting", options=()):
    return ImportedQuestion("s", "answer", "?", (answer,), options, question_type=question_type)


def make_cube(x, yaw=0.0):
    return OrientedBox(np.array([x, 0.0, 0.0]), np.ones(3), rotation_from_yaw(yaw))


@pytest.mark.parametrize(
    ("text", "expected"),
    [("100", 1), ("104 cm", 1), ("88.", 0.8), ("149", 0.1), ("151", 0), ("about 100", 0), ("", 0), ("nan", 0)],
)
def test_mean_relative_accuracy(text, expected):
    assert grade_answer(make_question("100"), text) == pytest.approx(expected)


def test_difficulty_levels_and_tasks_have_equal_weight():
    easy, hard = (
        make_question("A", f"object_rel_direction_{level}", ("A. left", "B. right")) for level in ("easy", "hard")
    )
    scores = compute_vsi_scores([easy, easy, easy, hard, make_question("2")], ["A", "a.", "A. left", "B", "2"])
    assert scores == {"object_counting": 1, "object_rel_direction": 0.5, "overall": 0.75}


def test_answers_are_normalized_before_comparison():
    assert normalize_answer("  On the  2 Desks. ") == "on two desks"
    assert normalize_answer("rigth, at 3 o' clock") == "right, at three o'clock"
    assert normalize_caption("It's a bin.\nBlue") == "sos it ' s a bin . blue eos"
    texts = ["brown", "dark brown", "red", ""]
    references = [["light brown", "brown"], ["brown"], ["brown"], ["brown"]]
    assert compute_exact_match_scores(texts, references) == {"exact match": 0.25, "refined exact match": 0.5}
    assert not any(compute_exact_match_scores(["", "red"], [[""], [""]]).values())


def test_iou_uses_the_axes_of_the_true_box():
    assert compute_iou_matrix(
        [make_cube(0), make_cube(0.5), make_cube(2), make_cube(0, math.pi / 4)], [make_cube(0)]
    ).ravel() == pytest.approx([1, 1 / 3, 0, 0.5])
    assert compute_iou_matrix([make_cube(3, 0.4)], [make_cube(3, 0.4)]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("predicted_xs", "true_xs", "expected"),
    [
        ([], [], (1, 1)),
        ([0], [], (0, 0)),
        ([], [0], (0, 0)),
        ([0.5], [0], (1, 0)),
        ([0, 0], [0], (2 / 3, 2 / 3)),  # a true box is matched once
        ([5.5, 0, 9], [0, 5], (0.8, 0.4)),
    ],
)
def test_f1_over_any_number_of_objects(predicted_xs, true_xs, expected):
    ious = compute_iou_matrix(list(map(make_cube, predicted_xs)), list(map(make_cube, true_xs)))
    assert tuple(compute_grounding_scores([ious], multi_target=True).values()) == pytest.approx(expected)
