from dataclasses import replace

import numpy as np
import pytest

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import make_pose
from m2t_ros.sensors.synchronizer import Synchronizer
from m2t_ros.sensors.tf import TransformBuffer
from m2t_ros.sensors.topics import CameraTopics

from camera_messages import (
    CAMERA,
    CAMERA_MOUNT_POSE,
    COLOR_INFO_TOPIC,
    COLOR_TOPIC,
    DEPTH_INFO_TOPIC,
    DEPTH_TOPIC,
    OPTICAL_FRAME,
    STAMPS,
    START_STAMP,
    assert_frames_match_drive,
    get_base_pose,
    make_camera_info,
    make_drive_messages,
    make_image_message,
    make_tf_message,
    make_xy_yaw_pose,
    render_wall_depth,
)

TOPICS = CameraTopics(COLOR_TOPIC, COLOR_INFO_TOPIC, DEPTH_TOPIC, DEPTH_INFO_TOPIC)


def synchronize_stream(stream, topics=TOPICS, map_frame="map"):
    """Return the frames of `stream` and the final blocked reason."""
    tf_buffer, frames = TransformBuffer(), []
    synchronizer = Synchronizer(topics, tf_buffer, map_frame)
    for topic, message in stream:
        if topic.startswith("/tf"):
            tf_buffer.add_message(message, static=topic == "/tf_static")
        else:
            synchronizer.add_message(topic, message)
        frames += synchronizer.pop_frames()
    return frames, synchronizer.blocked_reason


def make_stream_without(*topics):
    return [(topic, message) for topic, message in make_drive_messages() if topic not in topics]


def make_separate_depth_stream(camera=CAMERA, offset=None, delay_s=0.0):
    """Return a stream whose depth has its own intrinsics, extrinsics and stamps."""
    offset = np.eye(4) if offset is None else offset
    stream = [
        ("/tf_static", make_tf_message(OPTICAL_FRAME, "depth_optical_frame", offset)),
        (DEPTH_INFO_TOPIC, make_camera_info(camera)),
    ]
    for stamp in np.add(STAMPS, delay_s):
        depth = render_wall_depth(get_base_pose(stamp) @ CAMERA_MOUNT_POSE @ offset, camera)
        stream += [
            ("/tf", make_tf_message("map", "odom", make_xy_yaw_pose(), stamp)),
            ("/tf", make_tf_message("odom", "base_link", get_base_pose(stamp), stamp)),
            (DEPTH_TOPIC, make_image_message(depth, "32FC1", stamp, "depth_optical_frame")),
        ]
    return make_stream_without(DEPTH_TOPIC, DEPTH_INFO_TOPIC) + stream


def test_valid_stream_gives_all_frames():
    frames, blocked_reason = synchronize_stream(make_drive_messages())
    assert_frames_match_drive(frames)
    assert not blocked_reason
    assert np.allclose(frames[-1].odom_pose, frames[-1].pose)


@pytest.mark.parametrize("late_topic", ["/tf", "/tf_static", COLOR_TOPIC, DEPTH_TOPIC, COLOR_INFO_TOPIC])
def test_any_topic_may_arrive_late(late_topic):
    assert_frames_match_drive(
        synchronize_stream(sorted(make_drive_messages(), key=lambda entry: entry[0] == late_topic))[0]
    )


def test_low_rate_tf_is_interpolated():
    sparse = [
        entry
        for entry in make_drive_messages([START_STAMP - 0.2, START_STAMP + 0.45, START_STAMP + 1])
        if entry[0] == "/tf"
    ]
    assert_frames_match_drive(synchronize_stream(make_stream_without("/tf") + sparse)[0])


def test_duplicate_images_give_one_frame():
    assert_frames_match_drive(synchronize_stream([entry for entry in make_drive_messages() for _ in range(2)])[0])


def test_leading_slash_in_frame_ids_is_ignored():
    stream = make_drive_messages()
    for _, message in stream:
        for entry in getattr(message, "transforms", [message]):
            entry.header.frame_id = f"/{entry.header.frame_id}"
    assert_frames_match_drive(synchronize_stream(stream, map_frame="/map")[0])


def test_clock_reset_is_handled():
    later = [stamp + 2 for stamp in STAMPS]
    frames, _ = synchronize_stream(make_drive_messages(later) + make_drive_messages())
    assert [frame.stamp for frame in frames[:8]] == later
    assert_frames_match_drive(frames[8:])


def test_body_frame_is_converted_to_optical_axes():
    stream = [
        ("/tf_static", make_tf_message("base_link", "camera_link", make_pose(np.eye(3), CAMERA_MOUNT_POSE[:3, 3]))),
        *make_drive_messages(),
    ]
    for topic, message in stream:
        if topic in (COLOR_TOPIC, DEPTH_TOPIC):
            message.header.frame_id = "camera_link"
    assert_frames_match_drive(synchronize_stream(stream)[0])


@pytest.mark.parametrize(
    "depth_options",
    [
        {"camera": CAMERA.scale_to_size(32, 24)},
        {"camera": CAMERA.scale_to_size(128, 96)},
        {"camera": PinholeCamera(80, 50, 50, 50, 40, 25), "offset": make_xy_yaw_pose(0.06, 0.01, 0.02)},
        {"delay_s": 0.05},
    ],
    ids=["smaller", "larger", "in another frame", "stamped later"],
)
def test_depth_is_registered_to_the_color_camera(depth_options):
    assert_frames_match_drive(synchronize_stream(make_separate_depth_stream(**depth_options))[0], tolerance_m=0.025)


@pytest.mark.parametrize(
    ("stream", "expected_message"),
    [
        (make_stream_without(COLOR_TOPIC), f"No image has arrived on {COLOR_TOPIC}"),
        (make_stream_without(DEPTH_TOPIC), f"No depth image has arrived on {DEPTH_TOPIC}"),
        (make_stream_without(COLOR_INFO_TOPIC), f"No calibration has arrived on {COLOR_INFO_TOPIC}"),
        (make_stream_without("/tf", "/tf_static"), "No TF has arrived"),
        (make_stream_without("/tf_static"), "URDF"),
        (
            make_stream_without("/tf") + [entry for entry in make_drive_messages([50]) if entry[0] == "/tf"],
            "use_sim_time",
        ),
        (
            make_stream_without(DEPTH_TOPIC)
            + [entry for entry in make_drive_messages([50]) if entry[0] == DEPTH_TOPIC],
            "share one clock",
        ),
        (make_drive_messages([0, 0])[:-1], "do not advance"),
    ],
)
def test_blocked_reason_names_the_cause(stream, expected_message):
    frames, blocked_reason = synchronize_stream(stream)
    assert len(frames) <= (expected_message == "do not advance")
    assert expected_message in blocked_reason


def test_unknown_map_frame_error_lists_the_tf_chain():
    frames, blocked_reason = synchronize_stream(make_drive_messages(), map_frame="world")
    assert not frames
    assert "map -> odom -> base_link" in blocked_reason


def test_unaligned_depth_requires_its_own_calibration():
    frames, blocked_reason = synchronize_stream(
        make_separate_depth_stream(offset=make_xy_yaw_pose(0.05)), replace(TOPICS, depth_info=COLOR_INFO_TOPIC)
    )
    assert not frames
    assert "no camera_info of its own" in blocked_reason
