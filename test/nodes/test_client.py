"""Goals, legs, follow-up questions and edits through the Python client."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped

from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.cogmap.model import Edit, MapObject, OccupancyGridMap
from m2t_ros.cogmap.store import load_map
from m2t_ros.errors import InputError
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import invert_pose
from m2t_ros.nodes.client import NoGoalError, SpatialClient
from m2t_ros.sensors.messages import pose_from_message

from ros_graph import TIMEOUT_S

EXAMPLE_DIRECTORY = Path(__file__).parents[2] / "examples"
TABLE = MapObject(5, "table", OrientedBox(np.array([-3, 0, 0.35]), np.array([0.6, 0.6, 0.7]), np.eye(3)))
MUG = MapObject(6, "mug", OrientedBox(np.array([-3, 0, 0.75]), np.array([0.1, 0.1, 0.1]), np.eye(3)))
MOCK_NAVIGATOR_SOURCE = """
from enum import Enum
from unittest.mock import Mock

TaskResult = Enum("TaskResult", "SUCCEEDED CANCELED")

def BasicNavigator(namespace):
    def print_goal(goal):
        print(namespace, goal.header.frame_id, goal.pose.position.x)

    return Mock(goToPose=print_goal, getResult=lambda: TaskResult.SUCCEEDED)
"""


@pytest.fixture
def client(graph, cogmap, tmp_path):
    floor = replace(cogmap.floor, occupancy=OccupancyGridMap((-5.0, -5.0), 0.1, np.zeros((100, 100), np.int8)))
    path = tmp_path / "map.json"
    cogmap = replace(cogmap, objects=(*cogmap.objects, TABLE, MUG), floor=floor, frame_id="odom")
    path.write_text(json.dumps(map_to_json(cogmap)))
    graph.start_node("spatial_qa", "-r", "__ns:=/robot1", map_file=path, robot_radius_m=0.8)
    with SpatialClient("robot1") as client:
        client.wait(TIMEOUT_S)
        yield client


def test_goal_is_in_the_map_frame_and_faces_the_object(client, cogmap):
    goal = client.goal("Take me to the sofa")
    goal_pose = pose_from_message(goal.pose.position, goal.pose.orientation)
    sofa = invert_pose(goal_pose) @ [*cogmap.objects[0].box.center, 1]
    assert goal.header.frame_id == "odom"
    assert sofa[1] == pytest.approx(0, abs=1e-6)
    assert 0.8 + 0.45 < sofa[0] < 2.5

    viewpoint = PoseStamped()
    viewpoint.pose.position.x = 3.0
    viewpoint.pose.position.y = -3.0
    response = client.ask("Take me to the sofa", viewpoint=viewpoint)
    assert response.path.header.frame_id == "odom"
    assert (response.path.poses[0].pose.position, response.path.poses[-1]) == (viewpoint.pose.position, response.goal)
    assert "sofa #1" in response.directions[-1]

    with pytest.raises(NoGoalError, match="Say which one") as error_info:
        client.goal("Go to the chair")
    assert [map_object.id for map_object in error_info.value.reply.objects] == [2, 3]
    with pytest.raises(NoGoalError, match="no goal"):
        client.goal("How many chairs are there?")
    assert client.ask("How many chairs are there?", ["A. 1", "B. 2"]).answer == "B"
    assert client.find("the chair nearest to me", viewpoint=viewpoint).objects[0].id == 2


def run_example(name, command, directory):
    """Run an example script against a mock of Nav2's navigator, and return the lines that it prints."""
    (directory / "nav2_simple_commander").mkdir(exist_ok=True)
    (directory / "nav2_simple_commander" / "robot_navigator.py").write_text(MOCK_NAVIGATOR_SOURCE)
    arguments = [EXAMPLE_DIRECTORY / name, "--namespace", "robot1", "--wait", str(TIMEOUT_S), *command.split()]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(directory), *sys.path])}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True).splitlines()


def test_examples_send_their_goals_to_a_mock_navigator(client, tmp_path):
    goal_x = client.goal("go to the sofa").pose.position.x
    assert run_example("go_to.py", "go to the sofa", tmp_path)[-2:] == [f"robot1 odom {goal_x}", "SUCCEEDED"]

    command = "take the mug from the table to the sofa"
    pick, place = client.plan_legs(command)
    assert [(leg.action, leg.object_id) for leg in (pick, place)] == [("pick", MUG.id), ("place", 1)]
    point = place.point.point
    assert run_example("fetch_and_deliver.py", command, tmp_path)[-5:] == [
        f"robot1 odom {pick.goal.pose.position.x}",
        "pick at -3.00 0.00 0.75",
        f"robot1 odom {place.goal.pose.position.x}",
        f"place at {point.x:.2f} {point.y:.2f} {point.z:.2f}",
        "SUCCEEDED",
    ]
    with pytest.raises(NoGoalError) as error_info:
        client.plan_legs(command, reach_m=0.05)
    assert error_info.value.reply.no_goal_reason == "out_of_reach"


def test_follow_up_questions_and_edits_on_a_saved_map(client, tmp_path):
    ambiguous = client.ask("Go to the chair")
    assert (ambiguous.status, ambiguous.no_goal_reason) == (ambiguous.AMBIGUOUS, "refused")
    assert client.ask("chair #3", context=ambiguous.context).legs[0].object_id == 3

    statement = client.ask("Call chair #3 my chair")
    assert statement.has_edit
    assert client.list_edits() == []
    client.edit_map(statement.edit)
    assert client.plan_legs("Go to my chair")[0].object_id == 3
    client.edit_map(Edit("delete", 2))
    assert client.ask("How many chairs are there?").value == 1
    with pytest.raises(InputError, match="no object with id 99"):
        client.edit_map(Edit("delete", 99))
    assert len(client.list_edits()) == 2
    assert client.get_map().revision == load_map(tmp_path / "map.json").revision == 7


def test_timeout_error_names_the_missing_node(graph):
    with SpatialClient("robot2") as client, pytest.raises(TimeoutError, match="/robot2/spatial_qa is not running"):
        client.ask("How many chairs are there?")
