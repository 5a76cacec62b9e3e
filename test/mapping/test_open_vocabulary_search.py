"""Runs the real networks."""

from dataclasses import replace

import numpy as np
import pytest

from m2t_ros.config import Config
from m2t_ros.mapping.open_vocabulary_search import create_file_search
from m2t_ros.mapping.session import MappingSession
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import START_S, film
from m2t_ros.simulation.scene import Thing, make_planar_pose

SOFA = Thing.make("sofa").at(2.6, 0.6)
ROOM = replace(generate_room(0), objects=()).with_thing(SOFA)
ARC = [
    SOFA.pose @ make_planar_pose(0, 0, 0, yaw) @ make_planar_pose(2.8, 0, 0, np.pi) for yaw in np.linspace(1.2, 1.9, 6)
]


def test_label_outside_the_vocabulary_is_found_until_the_object_is_removed(tmp_path, run_mapper):
    session = MappingSession(Config(), tmp_path / "room.m2t")
    cogmap = run_mapper(film(ROOM, ARC), session.mapper).update_map()
    session.save_map()
    (sofa,) = [map_object for map_object in cogmap.objects if map_object.label == "sofa"]
    assert "loveseat" not in cogmap.vocabulary

    results = session.search_label("Loveseat", 120)
    assert (results[0].id, results[0].label) == (sofa.id, "loveseat")
    assert session.search_label("elephant", 120) == []
    with pytest.raises(TimeoutError):
        session.search_label("settee", 1e-6)
    assert session.search_label("loveseat", 1e-6)[0].id == sofa.id  # a cached result needs no time

    assert create_file_search(session.map_file)("loveseat", 120)[0].id == sofa.id

    cogmap = run_mapper(film(ROOM.without(0), ARC[:4], start_s=START_S + 10), session.mapper).update_map()
    assert [change.label for change in cogmap.changes] == ["sofa"]
    assert session.search_label("loveseat", 120) == []
