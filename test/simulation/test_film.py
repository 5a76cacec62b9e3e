import math

import numpy as np
import pytest

from m2t_ros.geometry.pose import compute_rotation_angle, invert_pose, transform_points
from m2t_ros.sensors.bag import Recording
from m2t_ros.simulation.bag import write_bag
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import Rig, film, with_drift
from m2t_ros.simulation.scene import Thing, make_planar_pose
from m2t_ros.simulation.tour import tour
from m2t_ros.simulation.truth import true_map

SCENE = generate_room(0).placed(1, 2, 0.4, 0.3)
PATH = tour(SCENE)
SMALL_RIG = Rig(160, 120)


@pytest.mark.parametrize("roll_deg", [0, 90, 180])
def test_each_pixel_unprojects_into_the_box_of_its_instance(roll_deg):
    seen_ids = set()
    for frame in film(SCENE, PATH[::12], Rig(160, 120, roll_deg=roll_deg)):
        assert (frame.color.dtype, frame.depth.dtype) == (np.uint8, np.float32)
        assert frame.depth.min() > 0
        points = transform_points(frame.pose, frame.camera.unproject_depth(frame.depth))
        for scene_object in SCENE.objects:
            assert scene_object.box.contains_points(points[frame.instances == scene_object.id], 0.001).all()
        seen_ids |= set(np.unique(frame.instances))
    assert len(seen_ids) > 0.7 * len(SCENE.objects)


def test_roll_of_180_degrees_rotates_the_image():
    upright, rolled = (next(film(SCENE, PATH, Rig(160, 120, roll_deg=roll))) for roll in (0, 180))
    assert np.median(np.abs(upright.depth - rolled.depth[::-1, ::-1])) < 1e-4


def test_depth_noise_has_the_stated_size():
    exact, noisy = (next(film(SCENE, PATH, Rig(160, 120, depth_noise_m=noise))).depth for noise in (0, 0.004))
    assert ((noisy - exact) / exact**2).std() == pytest.approx(0.004, rel=0.05)


def test_occluded_object_is_first_seen_when_the_occluder_is_removed():
    room = generate_room(0)
    for scene_object in room.objects:
        room = room.without(scene_object.id)
    room = room.with_thing(Thing.make("backpack").at(4, 2)).with_thing(Thing.make("wardrobe").at(2.5, 2))
    frames = list(film(lambda index: room if index < 2 else room.without(1), [make_planar_pose(1, 2)] * 4, SMALL_RIG))
    backpack, wardrobe = true_map(room, frames).objects
    assert (backpack.first_seen, backpack.last_seen) == (frames[2].stamp, frames[3].stamp)
    assert (wardrobe.first_seen, wardrobe.last_seen) == (frames[0].stamp, frames[1].stamp)


def test_tour_shows_every_object():
    assert all(map_object.first_seen for map_object in true_map(SCENE, film(SCENE, PATH, SMALL_RIG)).objects)


def test_drift_grows_and_is_then_corrected():
    frames = list(with_drift(film(SCENE, PATH, SMALL_RIG), 10, 110, drift_m=0.5, drift_deg=8))
    errors = [math.dist(frame.pose[:3, 3], frame.true_pose[:3, 3]) for frame in frames]
    assert [errors[index] for index in (10, 60, 109, 110)] == pytest.approx([0, 0.25, 0.495, 0], abs=1e-9)
    map_from_odom = [frame.pose @ invert_pose(frame.odom_pose) for frame in frames]
    assert np.allclose(map_from_odom[:110], np.eye(4))
    assert np.allclose(map_from_odom[110:], map_from_odom[110])
    assert math.degrees(compute_rotation_angle(map_from_odom[110])) == pytest.approx(8)


def test_bag_round_trip_preserves_frames(tmp_path):
    frames = list(with_drift(film(SCENE, PATH[:6], SMALL_RIG), 1, 4))
    write_bag(tmp_path / "bag", frames)
    for read, written in zip(Recording(tmp_path / "bag"), frames, strict=True):
        assert (read.stamp, read.camera) == (pytest.approx(written.stamp, abs=1e-5), written.camera)
        assert np.allclose([read.pose, read.odom_pose], [written.pose, written.odom_pose], atol=1e-4)
        assert np.abs(read.depth - written.depth).max() < 0.001
        assert np.abs(read.color.astype(int) - written.color).mean() < 4
