from itertools import combinations

import cv2
import numpy as np
import pytest

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.simulation.building import ROOM_TYPES, generate_building, generate_room
from m2t_ros.simulation.furnishing import SMALL_OBJECT_LABELS
from m2t_ros.simulation.furniture import MODELS
from m2t_ros.simulation.scene import Thing
from m2t_ros.simulation.tour import ROBOT_RADIUS_M, tour


def compute_signed_distance(room, point):
    return cv2.pointPolygonTest(room.outline.astype(np.float32), tuple(map(float, point[:2])), True)


def get_centers(scene):
    return [scene_object.box.center.tolist() for scene_object in scene.objects]


def test_seed_determines_the_room():
    assert get_centers(generate_room(3)) == get_centers(generate_room(3)) != get_centers(generate_room(4))


@pytest.mark.parametrize("seed", range(8))
def test_living_room_has_one_sofa(seed):
    assert len(generate_room(seed, l_shaped=bool(seed % 2)).find_objects("sofa")) == 1


@pytest.mark.parametrize("label", MODELS)
def test_object_pose_is_the_center_of_its_underside(label):
    box = Thing.make(label).at(1, 2, 3, 0.7).box
    assert box.center[:2] == pytest.approx([1, 2])
    assert box.bounds[0][2] == pytest.approx(3)


@pytest.mark.parametrize("seed", range(8))
def test_objects_are_inside_the_room_and_do_not_intersect(seed):
    scene = generate_room(seed, ROOM_TYPES[seed % 4], l_shaped=seed >= 4, things=30)
    assert len(scene.rooms[0].outline) == (6 if seed >= 4 else 4)
    assert all(
        compute_signed_distance(scene.rooms[0], corner) > 0
        for scene_object in scene.objects
        for corner in scene_object.box.corners
    )
    for first, second in combinations(scene.objects, 2):
        is_pushed_under = first.label in ("table", "desk") and second.label == "chair"
        is_on_that_table = first.label == "chair" and second.label in SMALL_OBJECT_LABELS
        if not (is_pushed_under or is_on_that_table):
            inner = OrientedBox(second.box.center, second.box.size * 0.9, second.box.rotation)
            assert not first.box.contains_points(inner.corners).any(), (first.label, second.label)


def test_scene_is_immutable():
    scene = generate_room(0)
    (sofa,) = scene.find_objects("sofa")
    moved = scene.with_thing(sofa.at(3, 3))
    assert [
        (scene_object.id, *scene_object.box.center[:2].round(6)) for scene_object in moved.find_objects("sofa")
    ] == [(sofa.id, 3, 3)]
    assert not scene.without(sofa.id).find_objects("sofa")
    assert scene.with_thing(Thing.make("person")).find_objects("person")[0].id == len(scene.objects)
    assert scene.find_objects("sofa") == [sofa]


@pytest.mark.parametrize("seed", range(3))
def test_tour_enters_every_room_without_collisions(seed):
    scene = generate_building(seed, 5, things_per_room=25).placed(4, -2, 0.5, seed)
    positions = np.array([pose[:3, 3] for pose in tour(scene)])
    assert all(max(compute_signed_distance(room, position) for position in positions) > 0.5 for room in scene.rooms)
    assert np.linalg.norm(np.diff(positions, axis=0), axis=1).max() <= 0.15 + 1e-9
    for scene_object in scene.objects:
        if scene_object.label != "rug":
            assert not scene_object.box.contains_points(positions + np.array([0, 0, 0.2]), ROBOT_RADIUS_M / 2).any()
    wall_points = np.linspace(scene.walls[:, 0], scene.walls[:, 1], 100).reshape(-1, 2)
    assert (
        min(np.linalg.norm(wall_points - position[:2], axis=1).min() for position in positions) > ROBOT_RADIUS_M - 0.05
    )
