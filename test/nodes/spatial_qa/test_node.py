import json
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import rclpy
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from m2t_msgs import msg
from m2t_msgs.srv import FindObjects, LookFor, SpatialQA
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.cogmap.model import CogMap
from m2t_ros.nodes.common.conversions import map_to_message, object_to_message

from camera_messages import make_tf_message, make_xy_yaw_pose
from ros_graph import LATCHED_QOS, TIMEOUT_S, run_periodically, wait_until

CONFIG_DIRECTORY = Path(__file__).parents[3] / "config"
Response = SpatialQA.Response
LENGTH_QUESTION = "How long is the sofa?"
SIDE_QUESTION = "Is the sofa to my left or right?"


@pytest.fixture
def map_file(tmp_path, cogmap):
    path = tmp_path / "my map.json"
    path.write_text(json.dumps(map_to_json(cogmap)))
    return path


def publish_map(graph, cogmap):
    publisher = graph.node.create_publisher(msg.CogMap, "/cogmap", LATCHED_QOS)
    publisher.publish(map_to_message(cogmap))
    return publisher


def start_mock_service(graph, ros_type, name, handler):
    """Serve on a dedicated executor thread, so that `handler` may block."""
    node = rclpy.create_node("mapper", context=graph.node.context)
    node.create_service(ros_type, name, lambda request, _: handler(request))
    executor = SingleThreadedExecutor(context=graph.node.context)
    executor.add_node(node)
    graph.callback(node.destroy_node)
    graph.callback(executor.shutdown)
    graph.enter_context(run_periodically(lambda: executor.spin_once(0.05)))


def test_answers_use_the_latest_map(graph, cogmap):
    node = graph.start_node("spatial_qa").wait_for_log("Ready")
    assert graph.ask_question(LENGTH_QUESTION).status == Response.NO_MAP

    publisher = publish_map(graph, replace(cogmap, stamp=time.time() - 1000))
    wait_until(lambda: graph.ask_question(LENGTH_QUESTION).status == Response.OK)
    response = graph.ask_question(LENGTH_QUESTION)
    assert (response.value, response.unit, response.source, response.map_revision) == (
        pytest.approx(2),
        "m",
        "geometry",
        5,
    )
    assert [map_object.id for map_object in response.objects] == [1]
    assert "<think>" in response.trace
    assert 1000 < response.map_age_s < 1200

    publisher.publish(map_to_message(replace(cogmap, objects=cogmap.objects[1:], revision=6)))
    wait_until(lambda: graph.ask_question("How many sofas are there?").map_revision == 6)
    assert graph.ask_question("How many sofas are there?").value == 0

    publisher.publish(map_to_message(CogMap()))  # as after a reset
    wait_until(lambda: graph.ask_question("How many sofas are there?").status == Response.NO_MAP)
    assert node.interrupt() == 0


def test_concurrent_clients_get_their_own_answers_from_a_latched_map(graph, cogmap):
    publish_map(graph, cogmap)
    graph.start_node("spatial_qa").wait_for_log("Ready")
    wait_until(lambda: graph.ask_question(LENGTH_QUESTION).status == Response.OK)
    expected = [
        (LENGTH_QUESTION, 2),
        ("How many rugs are there?", 1),
        ("How tall is the sofa in cm?", 80),
        ("How many lamps?", 0),
    ] * 5
    clients = [graph.connect_client(SpatialQA, "/spatial_qa") for _ in expected]
    calls = [
        client.call_async(SpatialQA.Request(question=text)) for client, (text, _) in zip(clients, expected, strict=True)
    ]
    wait_until(lambda: all(call.done() for call in calls))
    assert [call.result().value for call in calls] == pytest.approx([value for _, value in expected])
    for fields in ({"question": ""}, {"question": "sofa " * 100_000}, {"question": LENGTH_QUESTION, "mode": "magic"}):
        assert graph.ask_question(**fields).status == Response.NOT_UNDERSTOOD


def test_viewpoint_comes_from_tf_or_from_the_request(graph, map_file):
    graph.start_node("spatial_qa", map_file=map_file, base_frame="/base_footprint").wait_for_log("Ready")
    response = graph.ask_question(SIDE_QUESTION)
    assert response.status == Response.NO_POSE
    assert "No TF has arrived" in response.answer

    def has_answer_at_pose(pose, answer):
        graph.publish_messages(
            [
                ("/tf", make_tf_message("map", "odom", make_xy_yaw_pose())),
                ("/tf", make_tf_message("odom", "base_footprint", pose)),
            ]
        )
        return graph.ask_question(SIDE_QUESTION).answer == answer

    wait_until(lambda: has_answer_at_pose(make_xy_yaw_pose(), "left"))
    wait_until(lambda: has_answer_at_pose(make_xy_yaw_pose(yaw=math.pi), "right"))
    viewpoint = PoseStamped()
    viewpoint.header.frame_id = "map"
    assert graph.ask_question(SIDE_QUESTION, viewpoint=viewpoint, options=["A. right", "B. left"]).answer == "B"

    ranking = graph.call_service(
        FindObjects, "/find_objects", description="the chair nearest to me", viewpoint=viewpoint
    )
    assert (ranking.status, ranking.objects[0].id, len(ranking.confidences)) == (Response.OK, 2, len(ranking.objects))
    wait_until(lambda: "was last received" in graph.ask_question(SIDE_QUESTION).answer)


def test_pending_search_does_not_block_other_questions(graph, cogmap):
    searched_nouns = []
    release_event = threading.Event()

    def handle_look_for(request):
        if request.noun == "harp":
            return LookFor.Response(failed=True, message="The detector cannot be loaded.")
        if request.noun:  # otherwise it is a liveness probe
            searched_nouns.append(request.noun)
            release_event.wait(TIMEOUT_S)
        cello = replace(cogmap.objects[1], id=20, label="cello")
        return LookFor.Response(finished=True, objects=[object_to_message(cello)])

    publish_map(graph, cogmap)
    graph.start_node("spatial_qa").wait_for_log("Ready")
    wait_until(lambda: graph.ask_question(LENGTH_QUESTION).status == Response.OK)
    question = "How tall is the cello?"
    assert graph.ask_question(question, timeout_s=0.2).status == Response.TIMEOUT  # no mapper

    start_mock_service(graph, LookFor, "/cogmap/look_for", handle_look_for)
    graph.callback(release_event.set)
    with ThreadPoolExecutor(1) as pool:  # retried until the mock mapper is discovered
        slow_request = pool.submit(wait_until, lambda: graph.ask_question(question, timeout_s=120.0).value > 0)
        wait_until(lambda: searched_nouns)
        assert graph.ask_question(LENGTH_QUESTION).status == Response.OK
        assert not slow_request.done()
        release_event.set()
        slow_request.result()
    assert (graph.ask_question(question).value, searched_nouns) == (pytest.approx(0.9), ["cello"])
    response = graph.ask_question("Is there a harp?")
    assert (response.status, "cannot be loaded" in response.answer) == (Response.FAILED, True)


def test_lifecycle_transitions_can_be_driven_externally(graph, map_file):
    def change_state(*transitions):
        for transition_id in transitions:
            assert graph.call_service(
                ChangeState, "/spatial_qa/change_state", transition=Transition(id=transition_id)
            ).success

    def set_parameter(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return graph.call_service(SetParameters, "/spatial_qa/set_parameters", parameters=parameters).results[0]

    graph.start_node("spatial_qa", "--params-file", CONFIG_DIRECTORY / "m2t.yaml", autostart=False)
    assert "not active" in graph.ask_question(LENGTH_QUESTION).answer
    assert "cannot be 3" in set_parameter("map_file", 3).reason
    assert set_parameter("map_file", str(map_file)).successful
    for _ in range(2):
        change_state(Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE)
        assert graph.ask_question(LENGTH_QUESTION).status == Response.OK
        assert not set_parameter("base_frame", "other").successful
        change_state(Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP)
        assert graph.ask_question(LENGTH_QUESTION).status == Response.NO_MAP
