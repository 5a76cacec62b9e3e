import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from m2t_ros.geometry.pose import make_pose
from m2t_ros.sensors.tf import NoTransformError, TransformBuffer, TransformPendingError

from camera_messages import make_tf_message, make_xy_yaw_pose


def make_buffer(*messages):
    tf_buffer = TransformBuffer()
    for message in messages:
        tf_buffer.add_message(message, static=False)
    return tf_buffer


@given(st.integers(0, 2**32 - 1), st.floats(0, 2))
def test_lookup_in_a_random_tree_matches_scipy(seed, stamp):
    rng, stamps = np.random.default_rng(seed), [0, 0.7, 2]
    messages, from_root = [], [np.eye(4)]
    for child in range(1, 6):
        parent, rotations, translations = (
            rng.integers(child),
            Rotation.from_quat(rng.normal(size=(3, 4))),
            rng.normal(size=(3, 3)),
        )
        messages += map(
            make_tf_message,
            [f"f{parent}"] * 3,
            [f"f{child}"] * 3,
            map(make_pose, rotations.as_matrix(), translations),
            stamps,
        )
        translation = [np.interp(stamp, stamps, axis) for axis in translations.T]
        from_root.append(from_root[parent] @ make_pose(Slerp(stamps, rotations)(stamp).as_matrix(), translation))
    target, source = rng.integers(6, size=2)
    pose = make_buffer(*rng.permutation(messages)).lookup_transform(f"f{target}", f"f{source}", stamp)
    assert np.allclose(pose, np.linalg.inv(from_root[target]) @ from_root[source], atol=1e-6)


def test_no_extrapolation_and_no_interpolation_across_gaps():
    tf_buffer = make_buffer(
        *(make_tf_message("odom", "base_link", make_xy_yaw_pose(stamp), stamp) for stamp in (10, 11, 20))
    )
    with pytest.raises(TransformPendingError, match=r"ends 0\.50 s before"):
        tf_buffer.lookup_transform("odom", "base_link", 20.5, final=True)
    with pytest.raises(NoTransformError, match=r"starts 1\.00 s after"):
        tf_buffer.lookup_transform("odom", "base_link", 9)
    with pytest.raises(NoTransformError, match=r"gap of 9\.0 s"):
        tf_buffer.lookup_transform("odom", "base_link", 15)


def test_final_lookup_holds_the_last_localizer_correction():
    tf_buffer = make_buffer(
        make_tf_message("map", "odom", make_xy_yaw_pose(1), 0),
        make_tf_message("odom", "base_link", make_xy_yaw_pose(2), 60),
    )
    with pytest.raises(TransformPendingError):
        tf_buffer.lookup_transform("map", "base_link", 60)
    assert np.allclose(tf_buffer.lookup_transform("map", "base_link", 60, final=True), make_xy_yaw_pose(3))


def test_clock_reset_clears_the_link_history():
    tf_buffer = make_buffer(
        *(
            make_tf_message("odom", "base_link", make_xy_yaw_pose(x), stamp)
            for x, stamp in [(1, 10), (1, 11), (1, 14), (5, 10)]
        )
    )
    assert np.allclose(tf_buffer.lookup_latest_transform("odom", "base_link"), make_xy_yaw_pose(5))
    with pytest.raises(TransformPendingError):
        tf_buffer.lookup_transform("odom", "base_link", 10.5)


def test_old_transforms_expire():
    tf_buffer = make_buffer(*(make_tf_message("odom", "base_link", make_xy_yaw_pose(), stamp) for stamp in range(100)))
    assert np.allclose(tf_buffer.lookup_transform("odom", "base_link", 70), make_xy_yaw_pose())
    with pytest.raises(NoTransformError):
        tf_buffer.lookup_transform("odom", "base_link", 50)


def test_cycles_and_invalid_transforms_are_ignored():
    unset = make_tf_message("a", "b", make_xy_yaw_pose(7))
    unset.transforms[0].transform.rotation.w = 0.0
    tf_buffer = make_buffer(
        make_tf_message("a", "b", make_xy_yaw_pose(1)),
        make_tf_message("b", "a", make_xy_yaw_pose(2)),
        make_tf_message("b", "b", make_xy_yaw_pose(3)),
        make_tf_message("a", "b", make_xy_yaw_pose(math.nan)),
        unset,
    )
    assert np.allclose(tf_buffer.lookup_latest_transform("a", "b"), make_xy_yaw_pose(1))


def test_two_publishers_of_one_link_are_reported():
    tf_buffer = TransformBuffer()
    for stamp in np.arange(10) / 10:
        tf_buffer.add_message(make_tf_message("odom", "base_link", make_xy_yaw_pose(0, 0.3), stamp), static=False)
        tf_buffer.add_message(make_tf_message("odom", "base_link", make_xy_yaw_pose(), stamp + 0.003), static=False)
    assert "two nodes probably publish 'base_link'" in tf_buffer.describe_conflict("odom", "base_link", 1)
    assert not tf_buffer.describe_conflict("odom", "base_link", 20)


def test_two_parents_of_one_frame_are_reported():
    parents = ["odom", "camera_odom"] * 4
    tf_buffer = make_buffer(*(make_tf_message(name, "base_link", np.eye(4), t / 10) for t, name in enumerate(parents)))
    assert "'base_link'" in tf_buffer.describe_conflict("camera_odom", "base_link", 1)


def test_localizer_jitter_far_from_the_origin_is_no_conflict():
    base_pose = make_xy_yaw_pose(100)
    tf_buffer = make_buffer(make_tf_message("odom", "base_link", base_pose, 0))
    for index in range(20):
        map_from_odom = make_xy_yaw_pose(100, 0, 0.01 * (index % 2)) @ np.linalg.inv(base_pose)
        tf_buffer.add_message(make_tf_message("map", "odom", map_from_odom, index / 40), static=False)
    assert not tf_buffer.describe_conflict("map", "base_link", 0.5)


def test_fast_motion_along_a_curve_is_no_conflict():
    poses = [make_xy_yaw_pose(math.cos(index), math.sin(index)) for index in range(20)]
    tf_buffer = make_buffer(*(make_tf_message("odom", "base_link", pose, t / 50) for t, pose in enumerate(poses)))
    assert not tf_buffer.describe_conflict("odom", "base_link", 0.4)
