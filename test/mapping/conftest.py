"""A simulated room at low resolution with ground-truth detections, so that these tests exercise only the mapping."""

from dataclasses import replace
from itertools import count

import pytest

from m2t_ros.config import Config
from m2t_ros.mapping.mapper import Mapper
from m2t_ros.mapping.session import MappingSession
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import START_S, Rig, film
from m2t_ros.simulation.tour import tour

from ground_truth_segmenter import GroundTruthSegmenter, encode_instances_as_colors


@pytest.fixture(scope="session")
def scene():
    return generate_room(3)


@pytest.fixture(scope="session")
def path(scene):
    return tour(scene, stops_per_room=3)


@pytest.fixture
def render_frames(path):
    """A function that renders a scene along a path. Each call's stamps start 100 s after those of the previous one."""
    start_stamps = count(START_S, 100)

    def render_frames(scene, path=path, **rig_settings):
        rig = replace(Rig(160, 120, depth_noise_m=0.002), **rig_settings)
        return list(encode_instances_as_colors(film(scene, path, rig, next(start_stamps))))

    return render_frames


@pytest.fixture
def run_mapper():
    """A function that passes frames to `mapper`, or to a new one with `settings`, and returns the mapper."""

    def run_mapper(frames, mapper=None, **settings):
        mapper = mapper or Mapper(Config(**settings), GroundTruthSegmenter())
        for frame in frames:
            mapper.process_frame(frame)
        return mapper

    return run_mapper


@pytest.fixture
def run_session(run_mapper):
    """A function that passes frames to a new session on `map_file`, and returns the session without saving it."""

    def run_session(frames, map_file, resume=False, **settings):
        session = MappingSession(Config(**settings), map_file, GroundTruthSegmenter(), resume=resume)
        run_mapper(frames, session.mapper)
        return session

    return run_session
