"""Box distances, compared with a bounded least-squares solver."""

import math

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import rotation_from_yaw
from m2t_ros.reasoning.spatial.box_array import BoxArray
from m2t_ros.reasoning.spatial.closest_points import find_closest_points
from m2t_ros.reasoning.spatial.relations import BoxPairs


def make_random_box(rng, upright):
    rotation = rotation_from_yaw(rng.uniform(-4, 4)) if upright else Rotation.from_quat(rng.normal(size=4)).as_matrix()
    return OrientedBox(rng.uniform(-1, 1, 3), rng.choice([0.02, 0.3, 1.0, 2.5], 3), rotation)


def compute_reference_gap(a, b):
    limits = np.concatenate([a.size, b.size]) / 2
    fit = lsq_linear(np.hstack([a.rotation, -b.rotation]), b.center - a.center, (-limits, limits), method="bvls")
    return math.sqrt(2 * fit.cost)


@pytest.mark.parametrize("upright", [True, False])
def test_closest_points_match_a_least_squares_solution(upright):
    rng = np.random.default_rng(0)
    for _ in range(300):
        a, b = make_random_box(rng, upright), make_random_box(rng, upright)
        first, second = find_closest_points(a, b)
        assert a.contains_points(first, 1e-6)
        assert b.contains_points(second, 1e-6)
        assert math.dist(first, second) == pytest.approx(compute_reference_gap(a, b), abs=1e-5)


def test_vectorized_gaps_match_a_least_squares_solution():
    rng = np.random.default_rng(1)
    boxes = [make_random_box(rng, upright=True) for _ in range(20)]
    box_array = BoxArray.from_oriented_boxes(boxes)
    expected = [[compute_reference_gap(a, b) for b in boxes] for a in boxes]
    np.testing.assert_allclose(BoxPairs(box_array[:, None], box_array[None]).gap, expected, atol=1e-5)


def test_upright_box_encloses_a_tilted_box():
    rng = np.random.default_rng(2)
    for box in (make_random_box(rng, upright=False) for _ in range(50)):
        upright_box = BoxArray.from_oriented_boxes([box])[0]
        assert upright_box.compute_distance(box.corners[:, 0] + 1j * box.corners[:, 1]).max() < 1e-9
        assert (upright_box.bottom, upright_box.top) == pytest.approx(
            (box.corners[:, 2].min(), box.corners[:, 2].max())
        )
