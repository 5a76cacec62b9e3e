"""The live mapper, with the real networks."""

import pytest
from m2t_msgs import msg
from m2t_msgs.srv import LookFor, SaveMap, SpatialQA

from m2t_ros.cogmap.store import load_map
from m2t_ros.config import ModelConfig
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.simulation.bag import COLOR_TOPIC

from ros_graph import TIMEOUT_S, wait_until
from touring_robot import SOFA, record_frame_messages, render_sofa_arc

LENGTH_QUESTION = "How long is the sofa?"


@pytest.fixture(scope="module", autouse=True)
def models():
    """Fills the model cache, because the nodes have no network access."""
    InstanceSegmenter(ModelConfig())


def test_live_map_answers_questions_across_node_restarts(graph, tmp_path):
    def publish_and_check_processed(count, frame_messages):
        graph.publish_messages(frame_messages)  # repeated because TF is best effort; duplicate images are ignored
        return statuses and {entry.key: entry.value for entry in statuses[-1].values}.get("frames taken") == str(count)

    def ask_direction():
        graph.publish_messages([(topic, message) for topic, message in messages_by_frame[-1] if topic == "/tf"])
        return graph.ask_question("Is the sofa in front of me?").answer

    path = tmp_path / "maps" / "room.m2t"
    messages_by_frame = record_frame_messages(render_sofa_arc(10, rate_hz=1), tmp_path / "bag")
    mapper = graph.start_node("mapper", map_file=path)
    qa_node = graph.start_node("spatial_qa")
    statuses = graph.collect_diagnostics()
    mapper.wait_for_log("Ready")
    assert graph.ask_question(LENGTH_QUESTION).status == SpatialQA.Response.NO_MAP

    for count, frame_messages in enumerate(messages_by_frame, 1):  # one at a time, so that no frame is dropped
        wait_until(
            lambda count=count, frame_messages=frame_messages: publish_and_check_processed(count, frame_messages),
            poll_period_s=0.3,
        )
    assert graph.call_service(SaveMap, "/cogmap/save").success
    wait_until(lambda: graph.ask_question(LENGTH_QUESTION).map_revision == load_map(path).revision)
    response = graph.ask_question(LENGTH_QUESTION)
    assert response.status == SpatialQA.Response.OK, response.answer
    assert response.value == pytest.approx(SOFA.box.size[:2].max(), rel=0.2)
    wait_until(lambda: ask_direction() == "yes")

    mapper.kill()
    assert graph.ask_question(LENGTH_QUESTION).status == SpatialQA.Response.OK
    mapper = graph.start_node("mapper", map_file=path).wait_for_log("Ready")
    assert "continue the map" in mapper.log
    assert "Another mapper is writing" in graph.start_node("mapper", map_file=path).wait_for_error_exit()
    search_response = graph.call_service(LookFor, "/cogmap/look_for", noun="sofa", timeout_s=float(TIMEOUT_S))
    assert search_response.finished, search_response.message
    assert [map_object.id for map_object in search_response.objects] == [response.objects[0].id]
    assert not graph.call_service(LookFor, "/cogmap/look_for", noun=" ").finished
    wait_until(
        lambda: publish_and_check_processed(1, messages_by_frame[0]), poll_period_s=0.3
    )  # the publishers predate this mapper

    qa_node.kill()
    graph.start_node("spatial_qa")
    assert wait_until(lambda: graph.ask_question(LENGTH_QUESTION).objects)[0].id == response.objects[0].id
    assert mapper.interrupt() == 0


def test_color_topic_without_depth_or_poses_is_mapped(graph, tmp_path):
    messages_by_frame = record_frame_messages(render_sofa_arc(30, rate_hz=3), tmp_path / "bag")
    images = [entry for entries in messages_by_frame for entry in entries if entry[0] == COLOR_TOPIC]
    settings = {
        "use_poses": False,
        "camera_height_m": 1.2,
        "models.depth": "",
        "keyframes.min_motion_m": 0.4,
        "keyframes.min_turn_deg": 20,
        f"qos_overrides.{COLOR_TOPIC}.subscription.depth": len(images),  # no image is dropped
    }
    mapper = graph.start_node("mapper", **settings)
    maps = graph.collect_messages(msg.CogMap, "/cogmap")
    graph.create_publishers(images, len(images))
    mapper.wait_for_log(", without depth")
    graph.publish_messages(images)
    cogmap = wait_until(lambda: maps, 3 * TIMEOUT_S)[-1]
    sources = cogmap.sources
    assert (cogmap.header.frame_id, sources.depth, sources.scale) == ("m2t_map", "stereo", "camera height")
    (sofa,) = (map_object for map_object in cogmap.objects if map_object.label == "sofa")
    assert max(sofa.box.size.x, sofa.box.size.y) == pytest.approx(SOFA.box.size[:2].max(), rel=0.25)
