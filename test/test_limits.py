"""Input that exceeds a documented limit is rejected before it is processed."""

import json
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest

from m2t_ros.cogmap.json_format import MAX_OBJECTS
from m2t_ros.cogmap.store import MAX_JSON_MB, MAX_JSON_VALUES, load_map
from m2t_ros.config import Config
from m2t_ros.errors import InputError, MapFileError
from m2t_ros.mapping.session import MappingSession
from m2t_ros.sensors.images import decode_color, decode_depth

from camera_messages import encode_image, make_compressed_message, make_xy_yaw_pose
from ground_truth_segmenter import GroundTruthSegmenter
from touring_robot import render_oracle_tour


@pytest.mark.parametrize("side", [4097, 30_000])
@pytest.mark.parametrize("decode", [decode_color, decode_depth])
def test_oversized_image_is_rejected_by_its_header(decode, side):
    png = encode_image(np.zeros((1, 1), np.uint16))
    chunk = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(InputError, match="16,777,216 pixels"):
        decode(make_compressed_message(png[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:], "png"))


def test_oversized_map_json_is_rejected(tmp_path):
    path = tmp_path / "map.json"
    with path.open("wb") as file:
        file.truncate(MAX_JSON_MB * 10**6 + 1)
    with pytest.raises(MapFileError, match="at most 100 MB"):
        load_map(path)
    path.write_text(json.dumps({"objects": [{}] * (MAX_OBJECTS + 1)}))
    with pytest.raises(MapFileError, match="the limit is 50,000"):
        load_map(path)


def test_json_values_are_counted_before_parsing(tmp_path):
    path = tmp_path / "map.json"
    path.write_text('{"objects": [' + "{}," * MAX_JSON_VALUES + "not JSON")
    with pytest.raises(MapFileError, match="the limit is 50,000 objects"):
        load_map(path)


def test_view_beyond_the_extent_limit_is_rejected_and_mapping_continues(tmp_path):
    session = MappingSession(Config(), tmp_path / "map.m2t", GroundTruthSegmenter())
    mapper = session.mapper
    frames = render_oracle_tour(3)
    for frame in frames[:20]:
        mapper.process_frame(frame)
    initial_pose_count, distant_pose = len(mapper.update_map().trajectory), make_xy_yaw_pose(500, 500) @ frames[20].pose
    with pytest.raises(InputError, match="the limit is 40,000 m²"):
        mapper.process_frame(replace(frames[20], pose=distant_pose, odom_pose=distant_pose))
    for frame in frames[21:30]:
        mapper.process_frame(frame)
    session.save_map()
    trajectory = load_map(tmp_path / "map.m2t").trajectory
    assert len(trajectory) > initial_pose_count
    assert np.abs(trajectory[:, 1:]).max() < 20
