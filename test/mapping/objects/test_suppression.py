import numpy as np
import pytest

from m2t_ros.config import Config
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.mapping.objects.classification import Classification
from m2t_ros.mapping.objects.estimator import ObjectHypothesis
from m2t_ros.mapping.objects.suppression import cluster_by_overlap, compute_containment_ratios, suppress_duplicates
from m2t_ros.mapping.objects.tracker import Track


@pytest.fixture
def make_hypothesis(vocabulary, make_keyframe):
    """A function that returns a cube on the wall. The mask of its observation covers x from -0.8 m to 0.8 m."""

    def make_hypothesis(label, confidence, x_m=0.0, side_m=1.0, size_cost=0.0):
        box = OrientedBox(np.array([x_m, 2.0, 1.0]), np.full(3, side_m))
        category = vocabulary.categories[vocabulary.index_by_name[label]]
        return ObjectHypothesis(
            tracks=(Track(),),
            observations=make_keyframe((label, 40, 120)).observations,
            points=box.center[None],
            observed_box=box,
            box=box,
            classification=Classification(category, {label: 1.0}, 1.0, 0.5, 1.0, size_cost),
            confidence=confidence,
            stamps=(),
            was_free_space=False,
        )

    return make_hypothesis


def run_suppression(*hypotheses, joint_estimate=None):
    return suppress_duplicates(hypotheses, lambda *tracks: joint_estimate, Config())


def test_containment_is_asymmetric_and_zero_for_disjoint_boxes():
    large = OrientedBox(np.zeros(3), np.ones(3))
    half = OrientedBox(np.array([0.3, 0, 0]), np.array([0.4, 1, 1]))
    assert compute_containment_ratios(half, large) == pytest.approx((1, 0.4), abs=0.1)
    assert compute_containment_ratios(OrientedBox(np.array([1.1, 0, 0]), np.ones(3)), large) == (0, 0)


def test_clusters_are_transitive(make_hypothesis):
    first, distant, second, third = (make_hypothesis("chair", 0.9, x_m) for x_m in (0, 5, 0.9, 1.8))
    assert cluster_by_overlap([first, distant, second, third]) == [(first, second, third), (distant,)]
    assert cluster_by_overlap([]) == []


def test_adjacent_objects_of_one_category_both_survive(make_hypothesis):
    assert len(run_suppression(make_hypothesis("chair", 0.9), make_hypothesis("chair", 0.8, x_m=0.9))) == 2


@pytest.mark.parametrize("label", ["sofa", "bed"])
def test_coincident_hypothesis_passes_its_track_to_the_more_confident_one(make_hypothesis, label):
    weaker = make_hypothesis(label, 0.6, x_m=0.1)
    stronger = make_hypothesis("sofa", 0.9)
    (survivor,) = run_suppression(weaker, stronger)
    assert survivor.hypothesis is stronger
    assert survivor.tracks == [*stronger.tracks, *weaker.tracks]


@pytest.mark.parametrize(
    ("duplicate_confidence", "joint_label", "joint_size_cost", "expected_side_m"),
    [(0.6, "sofa", 0.0, 1.3), (0.2, "sofa", 0.0, 1.0), (0.6, "bed", 0.0, 1.0), (0.6, "sofa", 2.0, 1.0)],
)
def test_joint_estimate_is_used_only_if_plausible(
    make_hypothesis, duplicate_confidence, joint_label, joint_size_cost, expected_side_m
):
    joint = make_hypothesis(joint_label, 0.7, side_m=1.3, size_cost=joint_size_cost)
    duplicate = make_hypothesis("sofa", duplicate_confidence, x_m=0.3)
    (survivor,) = run_suppression(make_hypothesis("sofa", 0.9), duplicate, joint_estimate=joint)
    assert survivor.hypothesis.box.size[0] == expected_side_m
    assert survivor.hypothesis.confidence == 0.9


@pytest.mark.parametrize(("label", "expected_count"), [("table", 2), ("bed", 1)])
def test_only_a_table_can_contain_an_object_on_the_floor(make_hypothesis, label, expected_count):
    chair = make_hypothesis("chair", 0.8, x_m=1.1, side_m=0.5)  # outside the mask
    assert len(run_suppression(make_hypothesis(label, 0.9, side_m=3), chair)) == expected_count


@pytest.mark.parametrize(("confidence", "x_m", "expected_count"), [(0.3, 0.0, 1), (0.8, 0.0, 2), (0.3, 1.1, 2)])
def test_weak_hypothesis_on_an_enclosing_mask_is_a_part(make_hypothesis, confidence, x_m, expected_count):
    sofa = make_hypothesis("sofa", 0.9, side_m=3)
    survivors = run_suppression(sofa, make_hypothesis("laptop", confidence, x_m, side_m=0.3))
    assert len(survivors) == expected_count
    assert survivors[0].tracks == list(sofa.tracks)
