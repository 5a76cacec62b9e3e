"""The visualization topics and the imagery services, across processes."""

import json
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import yaml
from m2t_msgs import msg
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.cogmap.store import load_map
from m2t_ros.mapping.keyframes.imagery import open_map_imagery
from m2t_ros.nodes.common.conversions import map_from_message
from m2t_ros.nodes.common.lazy_publisher import LazyPublisher
from m2t_ros.nodes.common.mapper_clients import RemoteImagery
from m2t_ros.nodes.common.markers import make_answer_markers
from m2t_ros.reasoning.answer import Answer, Status

from camera_messages import make_tf_message, make_xy_yaw_pose
from ros_graph import TIMEOUT_S, wait_until
from touring_robot import TouringRobot

REPOSITORY_ROOT = Path(__file__).parents[3]
MAP_FILE = REPOSITORY_ROOT / "test" / "mapping" / "formats" / "1.m2t"
DISPLAY_MESSAGE_TYPES = {"Map": OccupancyGrid, "MarkerArray": MarkerArray, "PointCloud2": PointCloud2, "Image": Image}


def subscribe_to_rviz_displays(graph, namespace=""):
    """Subscribe like each display of m2t.rviz, and return the message lists by display name."""
    displays = yaml.safe_load((REPOSITORY_ROOT / "config" / "m2t.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]
    topic_displays = [display for display in displays if "Topic" in display]
    assert {display["Topic"]["Durability Policy"] for display in topic_displays} == {"Transient Local"}
    return {
        display["Name"]: graph.collect_messages(
            DISPLAY_MESSAGE_TYPES[display["Class"].split("/")[1]], f"{namespace}/{display['Topic']['Value']}"
        )
        for display in topic_displays
    }


def get_markers(array, namespace):
    assert array.markers[0].action == Marker.DELETEALL
    assert len({marker.id for marker in array.markers}) == len(array.markers)
    return [marker for marker in array.markers if marker.ns == namespace]


def read_points(cloud):
    """Decode a PointCloud2 using its field descriptions."""
    names, offsets = zip(*((field.name, field.offset) for field in cloud.fields), strict=True)
    assert {field.datatype for field in cloud.fields} == {PointField.FLOAT32}
    layout = {"names": names, "offsets": offsets, "formats": ["<f4"] * len(names), "itemsize": cloud.point_step}
    return np.frombuffer(cloud.data, np.dtype(layout), cloud.width * cloud.height)


def test_every_rviz_display_receives_a_saved_map(graph):
    graph.start_node("spatial_qa", "-r", "__ns:=/robot1", map_file=MAP_FILE).wait_for_log("Ready")
    displays = subscribe_to_rviz_displays(graph, "/robot1")
    cogmap = load_map(MAP_FILE)
    wait_until(lambda: all(messages for name, messages in displays.items() if name != "Last answer"))
    labels = [marker.text for marker in get_markers(displays["Objects"][0], "labels")]
    assert labels == [f"{map_object.label} {map_object.id}" for map_object in cogmap.objects]
    cloud = open_map_imagery(MAP_FILE).get_point_cloud(600).remove_ceiling(cogmap)
    points = read_points(displays["Cloud"][0])
    assert np.array_equal(np.column_stack([points[axis] for axis in "xyz"]), cloud.points)
    assert np.array_equal(points["rgb"].view(np.uint32), cloud.colors @ np.array([1 << 16, 1 << 8, 1]))
    for name in "Camera", "From above":
        image = displays[name][0]
        assert (image.header.frame_id, len(image.data)) == ("map", image.height * image.width * 3)
        assert np.std(image.data) > 10


def test_answer_markers_match_the_answer_geometry(graph, cogmap, tmp_path):
    def wait_for_answer_markers(question):
        graph.ask_question(question)
        return wait_until(
            lambda: next((array for array in arrays if get_markers(array, "text")[0].text.startswith(question)), None)
        )

    path = tmp_path / "map.json"
    path.write_text(json.dumps(map_to_json(cogmap) | {"floor": {"height_m": 0.0}}))
    graph.start_node("spatial_qa", map_file=path).wait_for_log("Ready")
    displays = subscribe_to_rviz_displays(graph)
    arrays = displays["Last answer"]
    boxes = get_markers(wait_until(lambda: displays["Objects"])[0], "boxes")
    assert (boxes[0].header.frame_id, boxes[0].pose.position.y, boxes[0].scale.x) == ("map", 3, 2)
    assert all(box.scale.z > 0 for box in boxes)

    question = "How far is the sofa from the rug?"
    array = wait_for_answer_markers(question)
    ends = [[point.x, point.y, point.z] for point in get_markers(array, "line")[0].points]
    assert np.linalg.norm(np.subtract(*ends)) == pytest.approx(graph.ask_question(question).value)
    assert [len(marker.points) for marker in get_markers(array, "objects")] == [24, 24]

    wait_until(
        lambda: (
            graph.publish_messages([("/tf_static", make_tf_message("map", "base_link", make_xy_yaw_pose(2)))])
            or graph.ask_question("Find the sofa").path.poses
        )
    )
    array = wait_for_answer_markers("Go to the sofa")
    start, *_, end = get_markers(array, "path")[0].points
    assert (start.x, start.y, end) == (2, 0, get_markers(array, "goal")[0].pose.position)
    assert not get_markers(array, "line")


def test_live_imagery_is_served_and_cleared_on_reset(graph):
    def try_get_imagery():
        try:
            return remote.get_point_cloud(TIMEOUT_S), remote.get_snapshots(cogmap.objects, TIMEOUT_S)
        except TimeoutError:  # the mapper has not been discovered yet
            return None

    graph.start_node("oracle_mapper").wait_for_log("Ready")
    maps = graph.collect_messages(msg.CogMap, "/cogmap")
    displays = subscribe_to_rviz_displays(graph)
    remote = RemoteImagery(graph.node)
    TouringRobot(graph).drive_until(
        lambda: maps and maps[-1].objects and all(displays[name] for name in ("Cloud", "Camera", "Floor", "From above"))
    )
    cogmap = map_from_message(next(message for message in reversed(maps) if message.objects))
    cloud, snapshots = wait_until(try_get_imagery)
    assert len(cloud.points) == len(cloud.colors) > 1000
    object_id, (left, top, right, bottom) = next(iter(snapshots[0].boxes.items()))
    box = next(map_object.box for map_object in cogmap.objects if map_object.id == object_id)
    assert snapshots[0].image.shape == (120, 160, 3)
    assert box.contains_points(snapshots[0].points[int(top) : int(bottom) + 1, int(left) : int(right) + 1], 0.1).any()

    def is_blank():
        graph.call_service(Trigger, "/cogmap/reset")  # repeated, because a frame may have been in transit
        markers, cloud, floor = (displays[name][-1] for name in ("Objects", "Cloud", "Floor"))
        return (len(markers.markers), cloud.width, list(floor.data)) == (1, 0, [-1])

    wait_until(lambda: displays["Objects"] and is_blank())


def test_marker_text_is_transliterated_to_ascii(cogmap):
    array = make_answer_markers(cogmap, "Área of the salón, 椅?", Answer(Status.OK, "50 m², 90°"), None)
    assert get_markers(array, "text")[0].text == "Area of the salon, ??\n50 m2, 90 deg"


def test_lazy_publisher_builds_messages_only_for_subscribers(graph):
    built_texts = []

    def make_factory(text):
        return lambda: built_texts.append(text) or String(data=text)

    with ExitStack() as cleanup:
        unsubscribed, subscribed = (LazyPublisher(graph.node, String, topic, cleanup) for topic in ("unread", "read"))
        received = graph.collect_messages(String, "read")
        unsubscribed.set_message_factory(make_factory("early"))
        for text in "one", "two", "three":
            subscribed.set_message_factory(make_factory(text))
            wait_until(lambda text=text: received and received[-1].data == text)
        assert built_texts == ["one", "two", "three"]
        unsubscribed.set_message_factory(make_factory("late"))
        late_messages = graph.collect_messages(String, "unread")
        assert wait_until(lambda: late_messages)[0].data == "late"
