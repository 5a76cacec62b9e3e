import numpy as np
import pytest

from m2t_ros.geometry.pose import rotation_from_yaw
from m2t_ros.mapping.objects.box_fitting import crop_to_tabletop, filter_points_by_vote, fit_upright_box

SIZE_M = np.array([1.6, 0.6, 0.8])
CENTER = np.array([3.0, -2.0, 0.4])


def sample_visible_faces(yaw):
    """Return noisy points on two adjacent vertical faces of a box, as one camera would observe them."""
    rng = np.random.default_rng(0)
    points = rng.uniform(-0.5, 0.5, (1000, 3))
    points[:700, 1] = -0.5
    points[700:, 0] = 0.5
    return (points * SIZE_M) @ rotation_from_yaw(yaw).T + CENTER + rng.normal(0, 0.003, points.shape)


@pytest.mark.parametrize("yaw_deg", [0, 25, 45, 90, 133, 179])
def test_box_is_recovered_from_two_faces(yaw_deg):
    yaw = np.radians(yaw_deg)
    box = fit_upright_box(sample_visible_faces(yaw))
    assert box.size == pytest.approx(SIZE_M, abs=0.05)
    assert box.center == pytest.approx(CENTER, abs=0.03)
    assert abs(box.rotation[:, 0] @ rotation_from_yaw(yaw)[:, 0]) > np.cos(np.radians(2))
    assert box.rotation[:, 2] == pytest.approx((0, 0, 1))


def test_sparse_outliers_do_not_enlarge_the_box():
    outliers = CENTER + np.random.default_rng(1).uniform(1, 2, (5, 3))
    box = fit_upright_box(np.vstack([sample_visible_faces(0.5), outliers]))
    assert box.size == pytest.approx(SIZE_M, abs=0.05)


def test_voting_removes_points_that_only_one_mask_includes(make_keyframe):
    keyframes = [make_keyframe(("picture", 40, end)) for end in (80, 80, 80, 130)]
    points = filter_points_by_vote([keyframe.observations[0] for keyframe in keyframes])
    assert (points[:, 0].min(), points[:, 0].max()) == pytest.approx((-0.8, 0), abs=0.05)


def test_chair_back_is_cropped_from_a_table():
    rng = np.random.default_rng(0)
    top = rng.uniform((0, 0, 0.73), (1.6, 0.8, 0.75), (1200, 3))
    chair_back = rng.uniform((0.5, 1.1, 0.4), (0.95, 1.13, 0.95), (200, 3))
    box = fit_upright_box(crop_to_tabletop(np.vstack([top, chair_back])))
    assert box.size[:2] == pytest.approx((1.6, 0.8), abs=0.05)


def test_table_without_a_visible_top_is_not_cropped():
    points = sample_visible_faces(0)
    assert len(crop_to_tabletop(points)) == len(points)
