import math

import numpy as np
import pytest

from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.simulation.scene import Thing, make_planar_pose
from m2t_ros.simulation.tour import compute_true_occupancy
from m2t_ros.simulation.truth import true_map

from object_comparison import compare_objects


def get_single_object(cogmap, label):
    (match,) = [map_object for map_object in cogmap.objects if map_object.label == label]
    return match


def get_object_ids(cogmap):
    return {map_object.id for map_object in cogmap.objects}


def find_free_position(scene, path, old_position):
    """Return the floor position with the most clearance from obstacles and `path`, over 2 m from `old_position`."""
    grid = compute_true_occupancy(scene)
    positions = (np.argwhere(grid.cells == 0)[::7, ::-1] + 0.5) * grid.resolution_m + grid.origin
    obstacles = (np.argwhere(grid.cells != 0)[::3, ::-1] + 0.5) * grid.resolution_m + grid.origin
    obstacles = np.vstack([obstacles, [pose[:2, 3] for pose in path]])
    clearances = np.linalg.norm(positions[:, None] - obstacles, axis=2).min(axis=1)
    is_distant = np.linalg.norm(positions - old_position[:2], axis=1) > 2
    return positions[(clearances * is_distant).argmax()]


def add_person(scene, pose):
    return scene.with_thing(Thing.make("person").apply_transform(pose))


@pytest.mark.parametrize("label", ["backpack", "sofa"])
def test_only_the_removed_object_is_deleted(scene, render_frames, run_mapper, label):
    first_frames = render_frames(scene)
    mapper = run_mapper(first_frames)
    before = mapper.update_map()
    after = run_mapper(render_frames(scene.without(scene.find_objects(label)[0].id)), mapper).update_map()
    removed = get_single_object(before, label)
    assert get_object_ids(before) - get_object_ids(after) == {removed.id}
    (change,) = after.changes
    assert (change.kind, change.object_id) == ("removed", removed.id)
    assert change.last_seen <= first_frames[-1].stamp < change.noticed
    assert Reasoner(after).ask(f"When did you last see the {label}?").status.value == "ok"


def test_object_is_kept_if_its_position_is_not_observed_again(scene, path, render_frames, run_mapper):
    mapper = run_mapper(render_frames(scene))
    backpack = scene.find_objects("backpack")[0]
    poses_facing_away = [pose for pose in path if (backpack.box.center - pose[:3, 3]) @ pose[:3, 0] < 0]
    after = run_mapper(render_frames(scene.without(backpack.id), poses_facing_away), mapper).update_map()
    assert get_single_object(after, "backpack") and not after.changes


@pytest.mark.parametrize("direction", [1, -1])  # the old or the new position is observed first
@pytest.mark.parametrize("updates_periodically", [False, True])
def test_moved_object_keeps_its_id(scene, path, render_frames, run_mapper, direction, updates_periodically):
    mapper = run_mapper(render_frames(scene))
    before = get_single_object(mapper.update_map(), "backpack")
    backpack = scene.find_objects("backpack")[0]
    position = find_free_position(scene, path, backpack.box.center)
    for index, frame in enumerate(render_frames(scene.with_thing(backpack.at(*position)), path[::direction])):
        mapper.process_frame(frame)
        if updates_periodically and index % 10 == 0:
            mapper.update_map()
    after = mapper.update_map()
    moved = get_single_object(after, "backpack")
    assert moved.id == before.id and moved.first_seen == before.first_seen
    assert math.dist(moved.box.center[:2], position) < 0.15
    assert [(change.kind, change.object_id) for change in after.changes] == [("moved", before.id)]
    assert "backpack" in Reasoner(after).ask("What has moved?").answer


def test_walking_person_causes_no_false_objects(scene, path, render_frames, run_mapper):
    def get_dynamic_scene(frame_index):
        return add_person(scene, path[frame_index] @ make_planar_pose(1.3, frame_index % 14 * 0.15 - 1))

    static_map = run_mapper(render_frames(scene)).update_map()
    dynamic_map = run_mapper(render_frames(get_dynamic_scene)).update_map()
    assert not compare_objects(dynamic_map.objects, true_map(scene).objects).false_positives
    assert not dynamic_map.changes
    assert len(dynamic_map.objects) >= len(static_map.objects) - 3
    assert dynamic_map.floor.area_m2 == pytest.approx(static_map.floor.area_m2, rel=0.05)


def test_occlusion_by_a_person_deletes_no_objects(scene, path, render_frames, run_mapper):
    mapper = run_mapper(render_frames(scene, [path[0]] * 30))
    expected_ids = get_object_ids(mapper.update_map())
    occluded_scene = add_person(scene, path[0] @ make_planar_pose(0.55, 0, 0, np.pi / 2))
    for _ in range(4):
        run_mapper(render_frames(occluded_scene, [path[0]] * 30), mapper)
    assert expected_ids and get_object_ids(mapper.update_map()) == expected_ids
