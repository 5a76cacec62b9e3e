from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from m2t_ros.cogmap.model import MapObject
from m2t_ros.errors import MapFileError
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.mapping.keyframes import point_cloud
from m2t_ros.mapping.keyframes.imagery import KeyframeImagery, open_map_imagery
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.scene import Thing, make_planar_pose

SOFA = Thing.make("sofa").at(2.6, 0.6)
TABLE = Thing.make("coffee table").at(2.6, 1.9)
ROOM = replace(generate_room(0), objects=()).with_thing(SOFA).with_thing(TABLE)
ARC = [
    SOFA.pose @ make_planar_pose(0, 0, 0, yaw) @ make_planar_pose(2.8, 0, 0, np.pi) for yaw in np.linspace(1.2, 1.9, 8)
]


@pytest.fixture
def session(render_frames, run_session, tmp_path):
    return run_session(render_frames(ROOM, ARC), tmp_path / "room.m2t")


@pytest.fixture
def mapper(session):
    return session.mapper


def create_imagery(mapper):
    mapper.update_map()
    return KeyframeImagery(lambda: mapper.keyframes)


def test_selected_snapshots_cover_every_object(scene, render_frames, run_mapper):
    mapper = run_mapper(render_frames(scene))
    objects = mapper.update_map().objects
    snapshots = create_imagery(mapper).get_snapshots(objects, 600)
    assert {object_id for snapshot in snapshots for object_id in snapshot.boxes} == {
        map_object.id for map_object in objects
    }
    assert len(snapshots) < len(objects)
    for snapshot in snapshots:
        for map_object in (map_object for map_object in objects if map_object.id in snapshot.boxes):
            left, top, right, bottom = np.array(snapshot.boxes[map_object.id], int)
            assert (
                map_object.box.contains_points(snapshot.points[top : bottom + 1, left : right + 1], 0.1).mean() > 0.05
            )


def test_adjacent_objects_need_one_snapshot_and_invisible_objects_get_none(mapper):
    imagery = create_imagery(mapper)
    objects = mapper.cogmap.objects
    (snapshot,) = imagery.get_snapshots(objects, 600)
    assert (
        set(snapshot.boxes)
        == {map_object.id for map_object in objects}
        == set(imagery.get_latest_snapshot(objects).boxes)
    )
    occluded_center, free_space_center = np.array([2.6, -1.0, 0.8]), np.array([2.6, 1.4, 1.0])
    for center in occluded_center, free_space_center:
        assert imagery.get_snapshots([MapObject(99, "box", OrientedBox(center, np.full(3, 0.2)))], 600) == []


def test_cloud_lies_on_surfaces_and_excludes_removed_objects(mapper, render_frames, run_mapper):
    def count_table_points(cloud):
        return np.count_nonzero(
            TABLE.box.contains_points(cloud.points, 0.03) & (cloud.points[:, 2] > TABLE.box.center[2])
        )

    imagery = create_imagery(mapper)
    before = imagery.get_point_cloud(600)
    assert count_table_points(before) > 200
    assert before.points[:, 2].min() == pytest.approx(ROOM.floor_height_m, abs=0.05)
    assert before.colors[SOFA.box.contains_points(before.points, -0.05), 2].mean() > before.colors[:, 2].mean()
    run_mapper(render_frames(ROOM.without(1), ARC), mapper).update_map()
    assert count_table_points(imagery.get_point_cloud(600)) < 0.1 * count_table_points(before)


def test_voxel_size_grows_to_meet_max_points(mapper, monkeypatch):
    full_cloud = create_imagery(mapper).get_point_cloud(600)
    monkeypatch.setattr(point_cloud, "MAX_POINTS", 2000)
    reduced_cloud = create_imagery(mapper).get_point_cloud(600)
    assert 1000 < len(reduced_cloud.points) <= 2000 < len(full_cloud.points)
    assert np.ptp(reduced_cloud.points, axis=0) == pytest.approx(np.ptp(full_cloud.points, axis=0), abs=0.3)


def test_file_is_read_lazily_and_gives_every_thread_the_same_cloud(session, mapper, tmp_path):
    stored = open_map_imagery(tmp_path / "room.m2t")
    with pytest.raises(MapFileError):
        stored.get_point_cloud(600)
    session.save_map()
    with pytest.raises(TimeoutError):
        stored.get_point_cloud(0)
    with ThreadPoolExecutor(4) as pool:
        for cloud in pool.map(stored.get_point_cloud, [600] * 4):
            assert np.array_equal(cloud.points, create_imagery(mapper).get_point_cloud(600).points)
