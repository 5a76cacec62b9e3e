"""Recovery from SIGKILL and from a full disk. M2T_KILLS sets the number of kills in the first test."""

import os
import random
import subprocess
import time
from contextlib import suppress

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from m2t_msgs import msg
from m2t_msgs.srv import EditMap, SaveMap, SpatialQA
from std_srvs.srv import Trigger

from m2t_ros.cogmap.store import MapFile, load_map

from ros_graph import TIMEOUT_S, wait_until
from touring_robot import TouringRobot

COUNT_QUESTION = "How many chairs are there?"


def kill_during_save(mapper, robot, journal):
    deadline = time.monotonic() + TIMEOUT_S
    while time.monotonic() < deadline:
        robot.publish_next_frame()
        poll_deadline = time.monotonic() + 0.05
        while time.monotonic() < poll_deadline:
            if journal.exists():
                return mapper.kill()
    pytest.fail("The mapper did not start a save within TIMEOUT_S")


def test_both_nodes_recover_from_sigkill(graph, tmp_path):
    path = tmp_path / "lab.m2t"
    rng = random.Random(0)
    journal = tmp_path / "lab.m2t-journal"
    qa_node = graph.start_node("spatial_qa")
    robot = TouringRobot(graph)
    saved_map = None
    interrupted_save_count = 0

    def has_newer_saved_map():
        if not path.exists():
            return False
        cogmap = load_map(path)
        return cogmap.objects and (not saved_map or cogmap.stamp > saved_map.stamp)

    def serves_newer_map():
        return graph.ask_question(COUNT_QUESTION).map_revision > (saved_map.revision if saved_map else 0)

    for kill_index in range(int(os.environ.get("M2T_KILLS", 2))):
        mapper = graph.start_node("oracle_mapper", map_file=path, autosave_s=0.2)
        robot.drive_until(has_newer_saved_map)
        assert ("continue" if saved_map else "build") in mapper.log
        robot.drive_until(serves_newer_map)
        if kill_index % 2:
            kill_during_save(mapper, robot, journal)
        else:
            for _ in range(rng.randrange(30)):
                robot.publish_next_frame()
                time.sleep(rng.uniform(0, 0.04))
            mapper.kill()
        interrupted_save_count += journal.exists()
        saved_map = load_map(path)
        assert len(MapFile(path).read_records("keyframe")) == len(saved_map.trajectory)
        assert graph.ask_question(COUNT_QUESTION).status != SpatialQA.Response.NO_MAP
    print(f"{interrupted_save_count} kills interrupted a save")

    graph.start_node("oracle_mapper", map_file=path)
    qa_node.kill()
    graph.start_node("spatial_qa")
    robot.drive_until(lambda: graph.ask_question(COUNT_QUESTION).map_revision > saved_map.revision)


def test_respawned_mapper_without_map_file_resumes_its_map_and_edits(graph, tmp_path):
    mapper = graph.start_node("oracle_mapper")
    maps = graph.collect_messages(msg.CogMap, "/cogmap")
    TouringRobot(graph).drive_until(lambda: maps and maps[-1].objects)
    graph.destroy_publishers()
    edit = msg.Edit(action=msg.Edit.ADD_PLACE, text="dock", x=1.0, y=2.0)
    response = graph.call_service(EditMap, "/cogmap/edit", edit=edit)
    assert response.success, response.message
    wait_until(lambda: maps[-1].places)
    (path,) = (tmp_path / "m2t").glob("*.m2t")
    mapper.kill()

    mapper = graph.start_node("oracle_mapper").wait_for_log(f"continue the map {path}")
    assert wait_until(lambda: graph.call_service(EditMap, "/cogmap/edit").edits) == response.edits
    assert mapper.wait_for_log("Ready").interrupt() == 0
    assert not list(path.parent.glob(".*.respawn"))  # so the next start creates a new map


@pytest.fixture
def small_disk(tmp_path):
    mount_point = tmp_path / "disk"
    mount_point.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", mount_point], capture_output=True).returncode:
        pytest.skip("Mounting a file system needs root")
    yield mount_point
    subprocess.run(["umount", "--lazy", mount_point], check=True)


def test_full_disk_loses_neither_saved_nor_unsaved_data(small_disk, graph):
    path = small_disk / "lab.m2t"
    filler = small_disk / "filler"
    mapper = graph.start_node("oracle_mapper", map_file=path, autosave_s=0.2)
    robot = TouringRobot(graph)
    maps = graph.collect_messages(msg.CogMap, "/cogmap")
    statuses = graph.collect_diagnostics()
    graph.get_client(Trigger, "/cogmap/reset")  # the liveness probe resets the map, so connect before mapping
    robot.drive_until(path.exists)

    def fill_disk():  # called repeatedly, because a save in progress frees the space of its journal
        with suppress(OSError), filler.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(2**16))
        return statuses and statuses[-1].level == DiagnosticStatus.ERROR

    robot.drive_until(fill_disk)
    assert "disk is full" in statuses[-1].message
    saved_map = load_map(path)
    robot.drive_until(lambda: maps and maps[-1].revision > saved_map.revision)
    assert "disk is full" in graph.call_service(SaveMap, "/cogmap/save", name="copy").message
    assert not graph.call_service(Trigger, "/cogmap/reset").success
    assert load_map(path).revision == saved_map.revision

    filler.unlink()
    wait_until(lambda: load_map(path).revision > saved_map.revision and statuses[-1].level != DiagnosticStatus.ERROR)
    assert mapper.interrupt() == 0
    assert [file.name for file in small_disk.iterdir() if file.suffix != ".lock"] == [path.name]
