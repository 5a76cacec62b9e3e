from dataclasses import replace
from itertools import islice

import pytest

from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.config import Config
from m2t_ros.mapping.mapper import Mapper, build_map
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import Rig, film
from m2t_ros.simulation.scene import make_planar_pose
from m2t_ros.simulation.tour import tour

from ground_truth_segmenter import GroundTruthSegmenter, encode_instances_as_colors


@pytest.fixture
def frames(monkeypatch):
    """A tour with a stop, during which keyframe selection depends on what has already been fused."""
    monkeypatch.setattr("m2t_ros.mapping.mapper.InstanceSegmenter", lambda *_: GroundTruthSegmenter())
    scene = generate_room(0)
    path = list(islice(tour(scene), 40))
    return list(encode_instances_as_colors(film(scene, path[:20] + path[20:21] * 40 + path[21:], Rig(160, 120))))


def test_pipelined_and_sequential_mapping_give_the_same_map(frames):
    sequential_mapper = Mapper(Config())
    for frame in frames:
        sequential_mapper.process_frame(frame)
    expected = sequential_mapper.update_map()
    assert expected.objects
    assert map_to_json(build_map(frames, Config())) == map_to_json(expected)


def test_unusable_last_frame_is_skipped(frames, caplog):
    distant_pose = make_planar_pose(900, 900) @ frames[0].pose
    distant_frame = replace(frames[0], stamp=frames[-1].stamp + 1, pose=distant_pose, odom_pose=None)
    assert build_map([*frames, distant_frame], Config()).objects
    assert "Skipped 1 frames. The map would span" in caplog.text
