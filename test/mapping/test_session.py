import shutil
from dataclasses import replace

import numpy as np
import pytest

from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.cogmap.model import Edit
from m2t_ros.cogmap.store import load_map
from m2t_ros.config import ModelConfig
from m2t_ros.errors import ConfigError, InputError, MapFileError
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import with_drift
from m2t_ros.simulation.scene import make_planar_pose
from m2t_ros.simulation.tour import tour
from m2t_ros.simulation.truth import true_map

from object_comparison import compare_objects


@pytest.fixture(scope="module")
def original_map_file(tmp_path_factory):
    return tmp_path_factory.mktemp("session") / "room.m2t"


@pytest.fixture
def map_file(scene, path, render_frames, run_session, original_map_file, tmp_path):
    """A copy of the saved map of the first half of the tour."""
    frames = render_frames(scene, path[: len(path) // 2])  # also advances the stamps of later calls
    if not original_map_file.exists():
        session = run_session(frames, original_map_file)
        session.save_map()
        assert map_to_json(load_map(original_map_file))["objects"] == map_to_json(session.mapper.cogmap)["objects"]
    return shutil.copyfile(original_map_file, tmp_path / "room.m2t")


def test_resumed_map_keeps_its_object_ids(scene, path, render_frames, run_mapper, run_session, map_file):
    before = load_map(map_file)
    assert map_to_json(run_session([], map_file, resume=True).mapper.update_map()) == map_to_json(before)
    session = run_session([], map_file, resume=True, extra_labels=["pallet"])
    assert session.mapper.blocked_reason

    run_mapper(render_frames(scene, path[len(path) // 2 :]), session.mapper)
    session.save_map()
    after = load_map(map_file)
    assert not session.mapper.blocked_reason
    assert after.revision > before.revision and "pallet" in after.vocabulary
    final_boxes = {object_id: final.box for final in after.objects for object_id in (final.id, *final.aliases)}
    assert all(final_boxes[saved.id].contains_points(saved.observed.center, 0.15) for saved in before.objects)
    comparison = compare_objects(after.objects, true_map(scene).objects)
    assert not comparison.false_positives and comparison.f1 > 0.9 and not after.changes


def test_removal_between_sessions_is_detected_and_persisted(scene, render_frames, run_session, map_file):
    removed = max(load_map(map_file).objects, key=lambda map_object: map_object.box.size.prod())
    _, scene_object = compare_objects([removed], true_map(scene).objects).matches[0]
    for _ in range(2):
        run_session(render_frames(scene.without(scene_object.id)), map_file, resume=True).save_map()
        assert [(change.kind, change.object_id) for change in load_map(map_file).changes] == [("removed", removed.id)]


@pytest.mark.parametrize("offset", [(0.35, 0, 0, 0), (0, -1, 0, 0), (0, 0, 0, 0.15), (0, 0, 0.4, 0), (40, 40, 0, 0)])
def test_mislocalized_frames_do_not_modify_the_map(scene, render_frames, run_mapper, run_session, map_file, offset):
    original_bytes = map_file.read_bytes()
    frames = [replace(frame, pose=make_planar_pose(*offset) @ frame.pose) for frame in render_frames(scene)]
    session = run_session(frames, map_file, resume=True)
    session.save_map()
    assert session.mapper.blocked_reason and map_file.read_bytes() == original_bytes
    assert not run_mapper(render_frames(scene)[:40], session.mapper).blocked_reason  # the localiser has recovered


def test_frames_of_another_room_do_not_modify_the_map(render_frames, run_session, map_file):
    original_bytes = map_file.read_bytes()
    office = generate_room(8, "office")
    session = run_session(render_frames(office, tour(office, stops_per_room=2)), map_file, resume=True)
    session.save_map()
    assert "does not agree" in session.mapper.blocked_reason
    assert map_file.read_bytes() == original_bytes


def test_resuming_with_another_model_or_frame_is_rejected(run_session, map_file):
    with pytest.raises(ConfigError, match="owlvit"):
        run_session([], map_file, resume=True, models=ModelConfig(detector="google/owlv2-base-patch16"))
    with pytest.raises(ConfigError, match="'map'"):
        run_session([], map_file, resume=True, map_frame="odom")


def test_resuming_a_corrupt_file_is_rejected(run_session, map_file):
    data = bytearray(map_file.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 9000] = bytes(9000)
    map_file.write_bytes(data)
    with pytest.raises(MapFileError, match="damaged"):
        run_session([], map_file, resume=True)


def test_session_without_keyframes_does_not_overwrite_the_file(run_session, map_file):
    original_bytes = map_file.read_bytes()
    run_session([], map_file).save_map()
    assert map_file.read_bytes() == original_bytes


def test_repeated_tours_do_not_grow_the_map(scene, render_frames, run_mapper, run_session, tmp_path):
    session = run_session([], tmp_path / "room.m2t")
    sizes = []
    for _ in range(4):
        cogmap = run_mapper(render_frames(scene), session.mapper).update_map()
        session.save_map()
        max_object_id = max(map_object.id for map_object in cogmap.objects)
        sizes.append((len(cogmap.trajectory), session.map_file.stat().st_size, max_object_id))
    assert np.allclose(sizes[-1], sizes[0], rtol=0.15)
    assert not cogmap.changes


@pytest.mark.parametrize("is_correction", [False, True])
def test_pose_beyond_the_site_limit_changes_nothing(
    scene, path, render_frames, run_mapper, run_session, map_file, is_correction
):
    frames = render_frames(scene, path[len(path) // 2 :])
    session = run_session(frames[:-1], map_file, resume=True)
    assert session.mapper.has_new_keyframes
    before = session.mapper.update_map()
    distant_pose = make_planar_pose(500, 500) @ frames[-1].pose
    odom_pose = frames[-1].odom_pose if is_correction else distant_pose
    distant_frame = replace(frames[-1], stamp=frames[-1].stamp + 2, pose=distant_pose, odom_pose=odom_pose)
    if is_correction:  # the localization check rejects it before it reaches the site limit
        cogmap = run_mapper([distant_frame], session.mapper).update_map()
        assert [warning.code for warning in cogmap.warnings] == ["lost_localization"]
    else:
        with pytest.raises(InputError, match="the limit is"):
            run_mapper([distant_frame], session.mapper)
    session.save_map()
    resumed = run_session([], map_file, resume=True).mapper
    assert [keyframe.stamp for keyframe in resumed.keyframes] == before.trajectory[:, 0].tolist()
    assert compare_objects(resumed.fusion.extract_objects()[0], before.objects).f1 == 1


def test_distant_initial_pose_moves_the_whole_map(scene, path, render_frames, run_mapper):
    frames = render_frames(scene, path[:30])
    frames[20:] = [replace(frame, pose=make_planar_pose(500, 500) @ frame.pose) for frame in frames[20:]]
    cogmap = run_mapper(frames).update_map()
    assert cogmap.trajectory[0, 0] == frames[0].stamp
    assert cogmap.objects and cogmap.trajectory[:, 1:3].min() > 450


def test_edits_survive_new_views_a_loop_closure_a_restart_and_a_vocabulary_change(
    scene, render_frames, run_mapper, run_session, tmp_path
):
    map_file = tmp_path / "room.m2t"
    session = run_session(render_frames(scene), map_file)
    objects = sorted(session.mapper.update_map().objects, key=lambda map_object: -map_object.box.size.prod())
    relabelled, named, deleted, kept, absorbed = objects[:5]
    session.edit_map(Edit("relabel", relabelled.id, text="charging dock"))
    session.edit_map(Edit("name", named.id, text="Bob"))
    session.edit_map(Edit("delete", deleted.id))
    session.edit_map(Edit("merge", kept.id, absorbed.id))
    session.edit_map(Edit("add_place", text="home", x=1, y=2))

    def assert_edits_hold():
        cogmap = load_map(map_file)
        by_id = {object_id: current for current in cogmap.objects for object_id in (current.id, *current.aliases)}
        assert by_id[relabelled.id].label == "charging dock"
        assert by_id[named.id].name == "Bob"
        assert by_id[absorbed.id] is by_id[kept.id]
        assert deleted.id not in by_id and not compare_objects([deleted], cogmap.objects).matches
        assert [place.name for place in cogmap.places] == ["home"]

    assert_edits_hold()
    frames = render_frames(scene)
    run_mapper(with_drift(frames, 20, len(frames) - 8), session.mapper)
    session.save_map()
    assert_edits_hold()
    session = run_session(render_frames(scene), map_file, resume=True)
    session.set_extra_labels(("pallet",))
    session.save_map()
    assert session.mapper.has_new_keyframes
    assert_edits_hold()
