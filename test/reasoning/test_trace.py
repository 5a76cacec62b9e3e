"""Recomputes the numbers of a trace from the trace and the map."""

import math
import re
from itertools import permutations

import numpy as np
import pytest

from m2t_ros.reasoning.reasoner import Reasoner

UNIQUE_LABELS = ["sofa", "tv", "desk", "refrigerator", "door", "plant"]


def parse_points(text):
    return [np.array(group.split(", "), float) for group in re.findall(r"\((-?\d[-\d., ]+)\)", text)]


@pytest.fixture(scope="module")
def boxes(studio):
    return {map_object.label: map_object.box for map_object in studio.objects}


def test_distance_trace_reproduces_the_answer(studio, boxes):
    for a, b in permutations(UNIQUE_LABELS, 2):
        answer = Reasoner(studio).ask(f"how far is the {a} from the {b}")
        first, second, difference = parse_points(answer.trace)
        assert boxes[a].contains_points(first, 0.006)
        assert boxes[b].contains_points(second, 0.006)
        assert difference == pytest.approx(first - second, abs=0.011)
        assert np.linalg.norm(difference) == pytest.approx(answer.value, abs=0.011)
        assert answer.trace.startswith("<think>\n")
        assert answer.trace.endswith(f"= {answer.value:.2f} m.\n</think>\n<answer>{answer.value:.2f} m</answer>")


def test_direction_trace_reproduces_the_answer(studio, boxes):
    reasoner = Reasoner(studio)
    for location, faced, target in permutations(UNIQUE_LABELS, 3):
        answer = reasoner.ask(
            f"If I am standing by the {location} and facing the {faced}, is the {target} to my front-left, front-right,"
            " back-left, or back-right?"
        )
        origin, faced_xy, f, end, start, t = parse_points(answer.trace)
        assert np.array([origin, start, faced_xy, end]) == pytest.approx(
            np.array([boxes[label].center[:2] for label in (location, location, faced, target)])
        )
        assert f == pytest.approx((faced_xy - origin) / math.dist(faced_xy, origin), abs=0.006)
        assert t == pytest.approx(end - start, abs=0.006)
        dot, cross = map(float, re.findall(r"t\) = (-?\d+\.\d+)", answer.trace))
        assert (dot, cross) == pytest.approx((f @ t, f[0] * t[1] - f[1] * t[0]), abs=0.06)
        assert answer.answer == f"{'front' if dot > 0 else 'back'}-{'left' if cross > 0 else 'right'}"


def test_ranking_trace_lists_the_measured_distances(studio):
    reasoner = Reasoner(studio)
    answer = reasoner.ask("Which of these objects (sofa, door, plant) is the closest to the desk?")
    ranking = re.findall(r"(\w+) #\d+ (\d+\.\d+) m", answer.trace)
    assert [label for label, _ in ranking] == ["sofa", "plant", "door"]
    for label, distance_m in ranking:
        assert float(distance_m) == pytest.approx(reasoner.ask(f"distance from desk to {label}").value, abs=0.011)


def test_count_trace_names_the_counted_objects(studio):
    answer = Reasoner(studio).ask("how many chairs are near the fridge?")
    assert "chair #12 0.90 m (yes), chair #11 1.70 m (no)" in answer.trace
    assert "Count of chairs near the fridge: 1 (chair #12)." in answer.trace


def test_spelling_correction_is_traced(studio):
    assert 'Read "chiars" as "chairs".' in Reasoner(studio).ask("how many chiars").trace
