from itertools import combinations

import numpy as np
import pytest

from m2t_ros.cogmap.model import CogMap, MapObject
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import rotation_from_yaw
from m2t_ros.viewer.label_placement import LabelPlacer
from m2t_ros.viewer.top_view import draw_top_view


def find_pixels_with_dominant_channel(image, channel):
    colors = np.asarray(image).astype(int)
    return np.argwhere(colors[..., channel] - np.delete(colors, channel, axis=2).max(axis=2) > 120)


def test_boxes_keep_their_position_yaw_and_color():
    red = MapObject(
        0, "bench", OrientedBox(np.zeros(3), np.array([3, 0.4, 1]), rotation_from_yaw(0.7)), color=(255, 0, 0)
    )
    green = MapObject(1, "crate", OrientedBox(np.array([4, 2, 0]), np.ones(3)), color=(0, 255, 0))
    image = draw_top_view(CogMap((red, green)))
    red_pixels, green_pixels = find_pixels_with_dominant_channel(image, 0), find_pixels_with_dominant_channel(image, 1)
    down, right = green_pixels.mean(axis=0) - red_pixels.mean(axis=0)
    assert right > 0
    assert -down / right == pytest.approx(0.5, abs=0.02)
    assert np.corrcoef(red_pixels.T)[0, 1] < -0.9


@pytest.mark.parametrize("size_m", [0, 0.01, 1e6])
@pytest.mark.parametrize("label", ["椅子", "two\nlines", "long " * 200])
def test_degenerate_boxes_and_labels_give_a_bounded_image_size(size_m, label):
    image = draw_top_view(CogMap((MapObject(0, label, OrientedBox(np.full(3, 5e5), np.array([size_m, 0, 0]))),)))
    assert 400 <= min(image.size) <= max(image.size) <= 4000


def test_empty_map_has_a_legend():
    assert np.asarray(draw_top_view(CogMap())).min() < 100


def test_dense_labels_do_not_overlap_or_leave_the_image():
    rng, placer, size = np.random.default_rng(0), LabelPlacer(np.zeros((400, 600), bool)), np.array([70, 18])
    centers = [placer.place_near_anchor(rng.uniform(20, 200, 2), np.full(2, 20), size) for _ in range(25)]
    assert all((center >= size / 2).all() for center in centers)
    assert all((np.abs(first - second) >= size).any() for first, second in combinations(centers, 2))


def test_label_is_centered_on_the_visible_mask():
    placer, window, size = LabelPlacer(np.zeros((400, 600), bool)), np.s_[100:200, 50:350], np.array([70, 18])
    visible_mask = np.ones((100, 300), bool)
    visible_mask[:, 100:] = False
    assert placer.place_inside_mask(visible_mask, window, size) == pytest.approx([100, 150], abs=2)
    assert placer.place_inside_mask(visible_mask, window, 2 * size) is None


def test_map_with_thousands_of_objects_draws_only_the_largest():
    objects = [
        MapObject(
            index, "crate", OrientedBox(np.array([index % 100, index // 100, 0.0]), np.full(3, 0.5)), color=(255, 0, 0)
        )
        for index in range(5000)
    ]
    objects.append(
        MapObject(5000, "bench", OrientedBox(np.array([5.0, -4.0, 0.0]), np.full(3, 3.0)), color=(0, 255, 0))
    )
    image = draw_top_view(CogMap(tuple(objects)))
    assert len(find_pixels_with_dominant_channel(image, 1)) > 0
    assert image.height < image.width / 4  # 5 of the 50 rows of crates
