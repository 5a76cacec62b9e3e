import math
from dataclasses import replace

import numpy as np
import pytest

from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.geometry.pose import invert_pose
from m2t_ros.simulation.film import with_drift
from m2t_ros.simulation.scene import make_planar_pose
from m2t_ros.simulation.truth import true_map

from object_comparison import compare_objects


def add_steering_error(frames, start, corrected_at, degrees=12, slip=1.2):
    """Simulate wheel odometry, whose heading and scale errors accumulate with each step."""
    odom_pose = frames[0].true_pose
    yaw_error = math.radians(degrees) / (corrected_at - start)
    for index, frame in enumerate(frames):
        odom_pose = odom_pose @ invert_pose(frames[max(index - 1, 0)].true_pose) @ frame.true_pose
        if start < index <= corrected_at:
            x, y, _ = odom_pose[:3, 3]
            dx, dy, _ = (slip - 1) * (frame.true_pose - frames[index - 1].true_pose)[:3, 3]
            odom_pose = make_planar_pose(x + dx, y + dy, 0, yaw_error) @ make_planar_pose(-x, -y) @ odom_pose
        yield replace(frame, pose=odom_pose if index < corrected_at else frame.true_pose, odom_pose=odom_pose)


def compute_position_errors(cogmap, frames):
    true_positions = {frame.stamp: frame.true_pose[:3, 3] for frame in frames}
    return np.array([math.dist(true_positions[stamp], position) for stamp, *position in cogmap.trajectory])


@pytest.mark.parametrize("drift", [with_drift, add_steering_error])
@pytest.mark.parametrize("start_fraction", [0.0, 0.45])
def test_correction_is_distributed_over_the_drifted_segment(scene, render_frames, run_mapper, drift, start_fraction):
    frames = render_frames(scene)
    start = int(start_fraction * len(frames))
    corrected_at = len(frames) - 8
    drifting = list(drift(frames, start, corrected_at))
    mapper = run_mapper(drifting[:corrected_at])
    assert compute_position_errors(mapper.update_map(), frames).max() > 0.3
    cogmap = run_mapper(drifting[corrected_at:], mapper).update_map()
    errors = compute_position_errors(cogmap, frames)
    assert errors.max() < 0.12 and errors[: start // 2 + 1].max() < 1e-6
    result = compare_objects(cogmap.objects, true_map(scene).objects)
    assert not result.false_positives and result.f1 > 0.9 and not cogmap.changes


def test_correction_preserves_object_ids(scene, path, render_frames, run_mapper):
    frames = render_frames(scene, path + path[::-1])
    drifting = list(with_drift(frames, len(path), len(frames) - 20))
    mapper = run_mapper(drifting[: len(path)])
    before = mapper.update_map()
    for index, frame in enumerate(drifting[len(path) :]):
        mapper.process_frame(frame)
        if index % 25 == 0:
            mapper.update_map()
    after = mapper.update_map()
    result = compare_objects(after.objects, before.objects)
    assert not result.false_negatives and all(actual.id == expected.id for actual, expected in result.matches)
    assert not compare_objects(after.objects, true_map(scene).objects).false_positives and not after.changes


def test_new_initial_pose_moves_the_whole_map(scene, render_frames, run_mapper):
    frames = render_frames(scene)
    frame_error = make_planar_pose(3, -2, 0, 1.0)
    frames = [
        replace(frame, pose=frame_error @ frame.pose if index < 60 else frame.pose)
        for index, frame in enumerate(frames)
    ]
    assert compute_position_errors(run_mapper(frames).update_map(), frames).max() < 1e-6


def test_odometry_reset_preserves_keyframe_poses(scene, render_frames, run_mapper):
    frames = render_frames(scene)
    frames[60:] = [replace(frame, odom_pose=make_planar_pose(-2, 1, 0, 2.0) @ frame.odom_pose) for frame in frames[60:]]
    assert compute_position_errors(run_mapper(frames).update_map(), frames).max() < 1e-6


def test_localizer_jitter_does_not_affect_the_map(scene, render_frames, run_mapper):
    frames = render_frames(scene)
    rng = np.random.default_rng(0)

    def add_jitter(frame):
        x, y = frame.pose[:2, 3]
        dx, dy, yaw_error = rng.normal(0, (0.03, 0.03, math.radians(1)))
        return replace(
            frame, pose=make_planar_pose(x + dx, y + dy, 0, yaw_error) @ make_planar_pose(-x, -y) @ frame.pose
        )

    jittery = [frames[0], *map(add_jitter, frames[1:])]
    assert map_to_json(run_mapper(jittery).update_map()) == map_to_json(run_mapper(frames).update_map())
