import shutil

import numpy as np
import pytest
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.convert import convert
from rosbags.typesys import Stores, get_typestore

from m2t_ros.errors import InputError
from m2t_ros.sensors.bag import Recording

from camera_messages import (
    COLOR_INFO_TOPIC,
    COLOR_TOPIC,
    DEPTH_TOPIC,
    STAMPS,
    TYPESTORE,
    assert_frames_match_drive,
    get_base_pose,
    make_drive_messages,
    make_odometry_message,
    make_tf_message,
    write_messages_to_bag,
)

MCAP, SQLITE = rosbag2.StoragePlugin.MCAP, rosbag2.StoragePlugin.SQLITE3
Mode = rosbag2.CompressionMode


@pytest.mark.parametrize("storage", [MCAP, SQLITE])
@pytest.mark.parametrize("compression", [Mode.NONE, Mode.FILE, Mode.MESSAGE])
def test_ros2_bag_is_read(tmp_path, storage, compression):
    recording = Recording(write_messages_to_bag(tmp_path / "a bag ü", storage=storage, compression=compression))
    assert len(recording) == len(STAMPS)
    assert_frames_match_drive(recording)


@pytest.mark.parametrize(("storage", "name"), [(MCAP, "bag.mcap"), (SQLITE, "bag.db3"), (MCAP, "metadata.yaml")])
def test_single_storage_file_is_read(tmp_path, storage, name):
    assert_frames_match_drive(Recording(write_messages_to_bag(tmp_path / "bag", storage=storage) / name))


@pytest.mark.parametrize("compression", [None, "bz2", "lz4"])
def test_ros1_bag_is_read(tmp_path, compression):
    path = tmp_path / "old.bag"
    convert(
        [write_messages_to_bag(tmp_path / "bag")],
        path,
        None,
        8,
        compression,
        "file",
        TYPESTORE,
        get_typestore(Stores.ROS1_NOETIC),
        (),
        (),
        (),
        (),
    )
    with rosbag1.Reader(path) as reader:
        assert COLOR_TOPIC in reader.topics
    assert_frames_match_drive(Recording(path))


@pytest.mark.parametrize(("storage", "suffix"), [(MCAP, "mcap"), (SQLITE, "db3")])
def test_split_bag_without_metadata_is_read(tmp_path, storage, suffix):
    stream = make_drive_messages()
    (tmp_path / "bag").mkdir()
    for index, start in enumerate(range(0, len(stream), 4)):
        part = write_messages_to_bag(tmp_path / f"run_{index}", stream[start : start + 4], storage)
        shutil.copy(part / f"{part.name}.{suffix}", tmp_path / "bag")
    assert_frames_match_drive(Recording(tmp_path / "bag"))


@pytest.mark.parametrize("chunked", [True, False])
def test_truncated_mcap_yields_its_complete_frames(tmp_path, caplog, chunked):
    path = tmp_path / "cut.mcap"
    with path.open("wb") as file:
        writer, channels = McapWriter(file, chunk_size=4096, use_chunking=chunked), {}
        writer.start("ros2")
        for time, (topic, message) in enumerate(make_drive_messages()):
            if topic not in channels:
                schema = writer.register_schema(message.__msgtype__, "ros2msg", b"")
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(
                channels[topic], time, bytes(TYPESTORE.serialize_cdr(message, message.__msgtype__)), time
            )
        file.truncate(file.tell() - 100)
    assert_frames_match_drive(Recording(tmp_path), STAMPS[:-1])
    assert "truncated" in caplog.text


def test_static_tf_may_be_stored_last(tmp_path):
    first, *rest = make_drive_messages()
    assert_frames_match_drive(Recording(write_messages_to_bag(tmp_path / "bag", [*rest, first])))


def test_odom_is_used_if_the_map_frame_is_absent(tmp_path):
    stream = [
        entry for entry in make_drive_messages() if entry[0] != "/tf" or entry[1].transforms[0].child_frame_id != "odom"
    ]
    recording = Recording(write_messages_to_bag(tmp_path / "bag", stream))
    assert recording.map_frame == "odom"
    assert_frames_match_drive(recording)
    with pytest.raises(InputError, match=r"does not link 'world'.*odom -> base_link"):
        Recording(tmp_path / "bag", map_frame="world")


@pytest.mark.parametrize(
    ("missing", "flags", "has_depth", "has_pose"),
    [
        ((DEPTH_TOPIC,), {}, False, True),
        (("/tf",), {}, True, False),
        (("/tf", "/tf_static", DEPTH_TOPIC, COLOR_INFO_TOPIC), {}, False, False),
        ((), {"use_depth": False}, False, True),
        ((), {"use_poses": False}, True, False),
    ],
)
def test_frames_omit_missing_depth_and_poses(tmp_path, missing, flags, has_depth, has_pose):
    frames = list(
        Recording(
            write_messages_to_bag(
                tmp_path / "bag", [entry for entry in make_drive_messages() if entry[0] not in missing]
            ),
            **flags,
        )
    )
    assert len(frames) == len(STAMPS)
    assert {(frame.has_depth, frame.has_pose) for frame in frames} == {(has_depth, has_pose)}
    assert frames[0].is_calibrated == (COLOR_INFO_TOPIC not in missing)


@pytest.mark.parametrize(
    ("missing", "expected_message"),
    [
        ((COLOR_TOPIC, DEPTH_TOPIC), "no camera"),
        (("/tf_static",), "robot_state_publisher"),
    ],
)
def test_missing_topic_is_reported(tmp_path, missing, expected_message):
    with pytest.raises(InputError, match=f"Cannot map .*{expected_message}"):
        list(
            Recording(
                write_messages_to_bag(
                    tmp_path / "bag", [entry for entry in make_drive_messages() if entry[0] not in missing]
                )
            )
        )


@pytest.mark.parametrize("name", ["x.mcap", "x.db3", "x.bag", "x.mp4", "metadata.yaml"])
@pytest.mark.parametrize("content", [None, b"", b"not a bag at all" * 9])
def test_invalid_bag_is_rejected(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"Cannot read the bag .*{name}: ."):
        Recording(tmp_path / name)


def test_directory_with_several_bags_is_rejected(tmp_path):
    for name in ("monday", "tuesday"):
        shutil.copy(write_messages_to_bag(tmp_path / name) / f"{name}.mcap", tmp_path)
    with pytest.raises(InputError, match=r"choose one of monday\.mcap, tuesday\.mcap"):
        Recording(tmp_path)


def make_stream_without_tf():
    return [(topic, message) for topic, message in make_drive_messages() if topic != "/tf"]


def test_robot_body_may_be_the_tf_root(tmp_path):
    links = [("/tf", make_tf_message("base_link", "odom", np.linalg.inv(get_base_pose(t)), t)) for t in STAMPS]
    recording = Recording(write_messages_to_bag(tmp_path / "bag", links + make_stream_without_tf()))
    assert recording.map_frame == "odom"
    assert_frames_match_drive(recording)


def test_poses_come_from_an_odometry_topic_if_there_is_no_tf(tmp_path):
    stream = [("/odom", make_odometry_message(stamp)) for stamp in STAMPS] + make_stream_without_tf()
    assert_frames_match_drive(Recording(write_messages_to_bag(tmp_path / "one", stream)))
    path = write_messages_to_bag(tmp_path / "two", [*stream, ("/wheel/odom", make_odometry_message(0))])
    with pytest.raises(InputError, match=r"odometry_topic .* /odom, /wheel/odom"):
        Recording(path)
    assert_frames_match_drive(Recording(path, odometry_topic="odom"))


def test_dropped_images_are_summarized(tmp_path):
    stream = make_drive_messages() + [entry for entry in make_drive_messages([1, 2, 3]) if entry[0] == COLOR_TOPIC]
    recording = Recording(write_messages_to_bag(tmp_path / "bag", stream))
    assert len(list(recording)) == len(STAMPS)
    assert recording.drop_summary.startswith(f"Only 8 of 11 images could be used. The stamps on {COLOR_TOPIC} jumped")
