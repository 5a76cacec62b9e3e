"""Faults of the input, applied to a simulated tour with ground-truth detections."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from m2t_ros.cogmap.model import FREE
from m2t_ros.cogmap.store import load_map
from m2t_ros.config import Config
from m2t_ros.errors import InputError
from m2t_ros.geometry.pose import interpolate_pose
from m2t_ros.mapping.frontend.input_survey import InputSurvey
from m2t_ros.mapping.mapper import build_map
from m2t_ros.sensors.bag import Recording
from m2t_ros.simulation.bag import write_bag
from m2t_ros.simulation.scene import make_planar_pose

from object_comparison import compare_objects
from touring_robot import render_oracle_tour


@pytest.fixture
def frames():
    return render_oracle_tour(3)


def survey_frames(frames):
    survey = InputSurvey(Config())
    for frame in frames:
        survey.add_frame(frame)
    return survey.monitor


def get_codes(warnings):
    return [warning.code for warning in warnings]


def replace_depth(frame, depth):
    return replace(frame, read_depth=lambda: depth)


def replace_pose(frame, pose):
    return replace(frame, pose=pose, odom_pose=pose)


def add_robot_deck(frame):
    depth = frame.depth.copy()
    depth[-24:] = np.linspace(0.45, 0.25, 24)[:, None]
    color = frame.color.copy()
    color[-24:] = 200, 200, 1
    return replace(frame, read_depth=lambda: depth, read_color=lambda: color)


def test_valid_input_gives_no_warning(frames):
    monitor = survey_frames(frames)
    assert (monitor.warnings, monitor.refusal_reason) == ((), "")
    assert monitor.median_error < 0.02


def test_floor_near_a_low_camera_is_not_masked(scene, path, render_frames, run_mapper):
    mapper = run_mapper(render_frames(scene, path[:20], height_m=0.2))
    mapper.update_map()
    assert all(keyframe.view.depth[-10:].all() for keyframe in mapper.keyframes)


def test_robot_deck_is_masked(frames, run_mapper):
    expected_map = run_mapper(frames).update_map()
    cogmap = run_mapper(map(add_robot_deck, frames)).update_map()
    assert compare_objects(cogmap.objects, expected_map.objects).f1 >= 0.95
    grid = cogmap.floor.occupancy
    columns, rows = ((cogmap.trajectory[:, 1:3] - grid.origin) // grid.resolution_m).astype(int).T
    assert set(grid.cells[rows, columns]) == {FREE}
    assert cogmap.warnings == ()


def test_wrong_intrinsics_block_mapping(frames, run_mapper):
    camera = frames[0].camera
    camera = replace(camera, fx=camera.fx / 2, fy=camera.fy / 2, cx=camera.cx / 2, cy=camera.cy / 2)
    mapper = run_mapper(replace(frame, camera=camera) for frame in frames[:30])
    assert "fx, fy, cx and cy are multiplied by about 2" in mapper.blocked_reason
    assert "calibration" in get_codes(mapper.update_map().warnings)


def test_recording_with_a_wrong_depth_unit_is_refused(frames, tmp_path):
    write_bag(tmp_path / "bag", [replace_depth(frame, frame.depth / 4) for frame in frames[:40]])
    with pytest.raises(InputError, match="depth is multiplied by about 4"):
        build_map(Recording(tmp_path / "bag"), Config(), tmp_path / "map.m2t")
    assert not (tmp_path / "map.m2t").exists()


def test_unaligned_depth_images_are_rejected(frames, run_mapper):
    warp = cv2.getRotationMatrix2D((80, 60), 0, 0.72)
    frames = list(frames)
    for index in range(2, len(frames), 3):
        depth = cv2.warpAffine(frames[index].depth, warp, (160, 120), flags=cv2.INTER_NEAREST)
        frames[index] = replace_depth(frames[index], depth)
    cogmap = run_mapper(frames).update_map()
    assert get_codes(cogmap.warnings) == ["inconsistent_views"]
    assert cogmap.changes == ()


def test_time_offset_is_estimated(frames):
    """Each image is stamped one frame period, 0.2 s, before its exposure."""

    def lookup_pose(index):
        start = int(np.clip(index, 0, len(frames) - 2))
        return interpolate_pose(frames[start].pose, frames[start + 1].pose, np.clip(index - start, 0, 1))

    monitor = survey_frames(
        replace(
            replace_pose(frame, frames[index].pose),
            lookup_shifted_pose=lambda offset_s, index=index: lookup_pose(index + offset_s / 0.2),
        )
        for index, frame in enumerate(frames[1:])
    )
    assert "time_offset" in get_codes(monitor.warnings)
    assert list(monitor.time_offsets.values()) == pytest.approx([0.2] * len(monitor.time_offsets), abs=0.02)


def test_floor_keeps_its_height_under_vertical_drift(frames, run_mapper):
    drifting_frames = [
        replace_pose(frame, make_planar_pose(0, 0, -0.003 * index) @ frame.pose) for index, frame in enumerate(frames)
    ]
    cogmap = run_mapper(drifting_frames).update_map()
    assert get_codes(cogmap.warnings) == ["height_drift"]
    assert cogmap.trajectory[-1, 3] == pytest.approx(frames[-1].pose[2, 3], abs=0.06)


def test_frames_with_contested_tf_are_not_fused(frames, run_mapper):
    mapper = run_mapper(frames[:5])
    keyframe_count = len(mapper.update_map().trajectory)
    cogmap = run_mapper([replace(frame, tf_conflict="Contested.") for frame in frames[5:15]], mapper).update_map()
    assert (len(cogmap.trajectory), get_codes(cogmap.warnings)) == (keyframe_count, ["contested_tf"])
    assert mapper.blocked_reason == "Contested."


def test_views_are_not_fused_while_a_resumed_robot_is_lost(scene, render_frames, run_session, run_mapper, tmp_path):
    map_file = tmp_path / "map.m2t"
    run_session(render_frames(scene), map_file).save_map()
    frames = render_frames(scene)
    session = run_session(frames[:40], map_file, resume=True)
    mapper = session.mapper
    assert not mapper.blocked_reason
    trajectory = mapper.update_map().trajectory

    run_mapper(
        [replace(frame, pose=make_planar_pose(0.8, 0.5, 0, 0.4) @ frame.pose) for frame in frames[40:70]], mapper
    )
    assert "does not agree with the saved map" in mapper.blocked_reason
    assert np.array_equal(mapper.update_map().trajectory, trajectory)

    run_mapper(frames[70:], mapper)
    assert not mapper.blocked_reason
    session.save_map()
    assert get_codes(load_map(map_file).warnings) == ["lost_localization"]
    assert load_map(map_file).changes == ()
