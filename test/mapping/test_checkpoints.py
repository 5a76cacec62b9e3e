import signal

import pytest

from m2t_ros.cogmap.store import MapFile, load_map
from m2t_ros.config import Config
from m2t_ros.errors import InputError, MapFileError
from m2t_ros.mapping.mapper import MappingInterrupted, build_map
from m2t_ros.mapping.serialization import MapSerializer
from m2t_ros.sensors.bag import Recording
from m2t_ros.simulation.bag import write_bag

from ground_truth_segmenter import GroundTruthSegmenter


@pytest.fixture
def frames(scene, path, render_frames, monkeypatch):
    monkeypatch.setattr("m2t_ros.mapping.mapper.InstanceSegmenter", lambda *_: GroundTruthSegmenter())
    return render_frames(scene, path[:20])


@pytest.fixture
def map_file(tmp_path):
    return tmp_path / "room.m2t"


def test_existing_map_is_replaced_only_with_overwrite(frames, map_file):
    build_map(frames[:5], Config(), map_file)
    original_bytes = map_file.read_bytes()
    with pytest.raises(MapFileError, match="exists"):
        build_map(frames, Config(), map_file)
    assert map_file.read_bytes() == original_bytes
    build_map(frames, Config(max_range_m=5), map_file, overwrite=True)
    assert MapSerializer(MapFile(map_file)).load_provenance().settings == Config(max_range_m=5).model_dump(mode="json")


@pytest.mark.parametrize("content", [b"\x89MCAP0\r\n" + bytes(100), b"SQLite format 3\0" + bytes(100)])
def test_other_files_are_never_replaced(frames, map_file, content):
    map_file.write_bytes(content)
    with pytest.raises(MapFileError, match="not a map file"):
        build_map(frames, Config(), map_file, overwrite=True)
    assert map_file.read_bytes() == content


def test_map_records_the_frame_that_the_bag_was_read_in(frames, tmp_path):
    write_bag(tmp_path / "bag", frames[:5])
    assert build_map(Recording(tmp_path / "bag", map_frame="odom"), Config()).frame_id == "odom"


def test_interrupt_saves_the_frames_that_were_read(frames, map_file):
    def read_frames():
        yield from frames[:10]
        signal.raise_signal(signal.SIGINT)
        yield from frames[10:]

    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores SIGINT
    try:
        with pytest.raises(MappingInterrupted, match=r"room\.m2t holds the part that was mapped"):
            build_map(read_frames(), Config(), map_file)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert load_map(map_file).trajectory.tolist() == build_map(frames[:10], Config()).trajectory.tolist()


def test_read_error_saves_the_frames_before_it(frames, map_file):
    def read_frames():
        yield from frames[:10]
        raise InputError("The bag is truncated.")

    with pytest.raises(InputError, match=r"truncated.*holds the part that was mapped"):
        build_map(read_frames(), Config(), map_file)
    assert load_map(map_file).objects


def test_failed_save_keeps_the_last_checkpoint(frames, map_file, monkeypatch):
    save_map = MapFile.save_map

    def save_only_once(file, *arguments):
        if map_file.exists():
            raise MapFileError("Cannot write the map: database or disk is full")
        save_map(file, *arguments)

    monkeypatch.setattr("m2t_ros.mapping.checkpoints.CHECKPOINT_KEYFRAME_COUNT", 4)
    monkeypatch.setattr(MapFile, "save_map", save_only_once)
    with pytest.raises(MapFileError, match=r"disk is full.*holds the part that was mapped"):
        build_map(frames, Config(), map_file)
    assert len(load_map(map_file).trajectory) >= 4
