from dataclasses import replace

import numpy as np
import pytest

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import rotation_from_yaw
from m2t_ros.mapping.objects.box_completion import complete_box
from m2t_ros.mapping.objects.box_refinement import refine_box

# A screen of 0.6 m by 0.8 m on the wall at y = 2 m, and its box as noisy depth would give it.
TRUE_BOX = OrientedBox(np.array([0.0, 2.0, 1.0]), np.array([0.6, 0.02, 0.8]))
INFLATED_BOX = OrientedBox(np.array([0.05, 2.1, 0.95]), np.array([0.9, 0.4, 1.0]), rotation_from_yaw(0.1))


@pytest.fixture
def tv(vocabulary):
    return vocabulary.categories[vocabulary.index_by_name["tv"]]


@pytest.fixture
def observations(make_keyframe):
    keyframes = [make_keyframe(("tv", 65 - shift, 95 - shift), camera_x_m=shift / 50) for shift in range(-50, 51, 10)]
    return [keyframe.observations[0] for keyframe in keyframes]


def test_inflated_box_shrinks_to_the_mask_outlines(observations, tv):
    box = refine_box(INFLATED_BOX, observations, tv)
    assert box.center == pytest.approx(TRUE_BOX.center, abs=0.05)
    assert box.size[[0, 2]] == pytest.approx(TRUE_BOX.size[[0, 2]], abs=0.03)
    assert box.size[1] == pytest.approx(tv.size_m[1], abs=0.02)  # frontal views leave the thickness to the prior


def test_single_view_is_not_enough_for_refinement(observations, tv):
    assert refine_box(INFLATED_BOX, observations[:1], tv) is None


def test_measured_outline_is_not_extended_to_the_typical_size(observations, tv):
    tv = replace(tv, size_m=(1.05, 0.08, 0.64))
    views = [observation.keyframe.view for observation in observations]
    assert complete_box(TRUE_BOX, TRUE_BOX.corners, tv, None, views).size[0] > 0.8
    assert complete_box(TRUE_BOX, TRUE_BOX.corners, tv, None, views, has_measured_outline=True).size[
        0
    ] == pytest.approx(0.6)
