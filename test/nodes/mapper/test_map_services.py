"""The save, load, reset and change_vocabulary services of a running mapper."""

import time

import pytest
from m2t_msgs import msg
from m2t_msgs.srv import ChangeVocabulary, LoadMap, SaveMap
from std_srvs.srv import Trigger

from m2t_ros.cogmap.store import load_map, lock_map_file
from m2t_ros.errors import MapFileError
from m2t_ros.nodes.common.conversions import map_from_message
from m2t_ros.nodes.mapper.map_directory import MapDirectory

from ros_graph import wait_until
from touring_robot import TouringRobot


def get_keyframe_stamps(message):
    return map_from_message(message).trajectory[:, 0].round(2).tolist()


def test_map_can_be_copied_reset_and_loaded(graph, tmp_path):
    def save_map(**fields):
        return graph.call_service(SaveMap, "/cogmap/save", **fields)

    def request_load(name):
        return graph.call_service(LoadMap, "/cogmap/load", name=name)

    map_directory = tmp_path / "my maps"
    mapper = graph.start_node("oracle_mapper", map_folder=map_directory, map_file="lab.m2t", autosave_s=1000)
    maps = graph.collect_messages(msg.CogMap, "/cogmap")
    robot = TouringRobot(graph)
    graph.get_client(Trigger, "/cogmap/reset")  # the liveness probe resets the map, so connect before mapping
    assert save_map().message == "Nothing has been mapped yet."
    robot.drive_until(lambda: maps and len(maps[-1].objects) >= 3)
    graph.destroy_publishers()

    assert save_map(name="früh").success
    assert load_map(map_directory / "früh.m2t").objects
    assert "exists" in save_map(name="früh.m2t").message
    assert save_map(name="früh", overwrite=True).success
    assert "without a slash" in save_map(name="../outside").message
    with lock_map_file(map_directory / "busy.m2t"):
        assert "Another mapper" in save_map(name="busy").message

    reset = graph.call_service(Trigger, "/cogmap/reset")
    (backup_path,) = map_directory.glob("*-lab.m2t")
    assert reset.success and str(backup_path) in reset.message
    first_stamp = load_map(backup_path).trajectory[0, 0].round(2)
    wait_until(lambda: first_stamp not in get_keyframe_stamps(maps[-1]))

    (map_directory / "cut.m2t").write_bytes(backup_path.read_bytes()[:9000])
    assert "damaged" in request_load("cut").message
    assert "cut, früh" in request_load("nowhere").message
    assert request_load("früh").success
    wait_until(lambda: first_stamp in get_keyframe_stamps(maps[-1]))
    resume_time = time.time()
    robot.drive_until(lambda: max(get_keyframe_stamps(maps[-1])) > resume_time)
    assert mapper.interrupt() == 0
    assert load_map(map_directory / "früh.m2t").trajectory[-1, 0] > resume_time > load_map(backup_path).stamp
    assert not list(tmp_path.glob("*.m2t"))


def test_vocabulary_can_change_during_mapping(graph, tmp_path):
    def change_vocabulary(**fields):
        return graph.call_service(ChangeVocabulary, "/cogmap/change_vocabulary", **fields)

    mapper = graph.start_node("oracle_mapper", map_file=tmp_path / "lab.m2t", extra_labels=["Pallet"])
    maps = graph.collect_messages(msg.CogMap, "/cogmap")
    robot = TouringRobot(graph)
    robot.drive_until(lambda: maps and len(maps[-1].objects) >= 2)
    assert change_vocabulary(add=["Charging_Dock"]).message == "The extra labels are: pallet, charging dock."
    assert change_vocabulary(remove=["pallet"]).success
    assert "not an extra label" in change_vocabulary(remove=["chair"]).message
    assert "from 1 to 200 characters" in change_vocabulary(add=["x" * 10**5]).message
    assert "the limit is 500" in change_vocabulary(add=[f"label {number}" for number in range(500)]).message
    wait_until(lambda: "charging dock" in maps[-1].vocabulary and "pallet" not in maps[-1].vocabulary)
    previous_map = maps[-1]
    assert previous_map.objects
    robot.drive_until(lambda: len(maps[-1].trajectory) > len(previous_map.trajectory))
    assert mapper.interrupt() == 0
    assert "charging dock" in load_map(tmp_path / "lab.m2t").vocabulary


@pytest.mark.parametrize("name", ["", " ", "..", "../lab", "/etc/lab", "a/b", ".lab", "a\nb", "ü" * 101, "link"])
def test_names_that_leave_the_directory_are_rejected(tmp_path, name):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "link.m2t").symlink_to(tmp_path / "other.m2t")
    with pytest.raises(MapFileError):
        MapDirectory(str(tmp_path / "maps"), "").resolve_name(name)


def test_directory_defaults_to_the_parent_of_map_file(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert MapDirectory("", "~/maps/lab.m2t").resolve_name("notes.txt") == tmp_path / "maps" / "notes.txt.m2t"
    assert MapDirectory("~/maps", "lab.m2t").initial_map_path == tmp_path / "maps" / "lab.m2t"
    with pytest.raises(MapFileError, match="is not in map_folder"):
        MapDirectory("~/maps", "~/lab.m2t")
