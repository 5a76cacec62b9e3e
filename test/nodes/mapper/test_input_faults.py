"""Input faults, as reported by the running mapper and by `m2t doctor`."""

import sys
import time
from itertools import count, cycle

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from m2t_msgs import msg
from rclpy.qos import qos_profile_sensor_data
from tf2_msgs.msg import TFMessage

from m2t_ros.cli.main import main
from m2t_ros.cogmap.store import load_map

from camera_messages import COLOR_TOPIC, DEPTH_TOPIC, make_drive_messages, make_image_message
from ros_graph import run_periodically, wait_until
from touring_robot import TouringRobot, frame_to_messages, render_oracle_tour


def test_diagnostics_report_each_input_fault_until_mapping_starts(graph, tmp_path):
    def wait_for_status(text, *omitted_topics, depth=None, qos=10):
        def publish_and_match():
            now = time.time()
            frame_messages = dict(frame_to_messages(frame, now))
            if depth is not None:
                frame_messages[DEPTH_TOPIC] = make_image_message(depth, "32FC1", now)
            graph.publish_messages([entry for entry in frame_messages.items() if entry[0] not in omitted_topics], qos)
            return [status for status in statuses[-1:] if text in status.message]

        return wait_until(publish_and_match)[0].level

    mapper = graph.start_node("oracle_mapper")
    statuses = graph.collect_diagnostics()
    frame = render_oracle_tour(3)[0]
    maps = graph.collect_messages(msg.CogMap, "/cogmap")
    mapper.wait_for_log("Not mapping. There is no camera")
    graph.create_publishers(frame_to_messages(frame, 0))
    mapper.wait_for_log(f"{COLOR_TOPIC} has a publisher, but no message arrived")
    assert wait_for_status("Large messages are being lost", COLOR_TOPIC, DEPTH_TOPIC, "/tf") == DiagnosticStatus.WARN
    assert wait_for_status("No TF has arrived", "/tf") == DiagnosticStatus.WARN

    in_centimetres = {"text": "Check its units", "depth": np.clip(100 * frame.depth, 50, 99)}
    assert wait_for_status(**in_centimetres) == DiagnosticStatus.WARN
    first_index = len(statuses)
    wait_until(lambda: wait_for_status(**in_centimetres) and len(statuses) > first_index + 2)
    assert {status.level for status in statuses[first_index:]} == {DiagnosticStatus.WARN}

    graph.destroy_publishers()  # the driver restarts with best-effort QoS
    assert wait_for_status("Mapping", qos=qos_profile_sensor_data) == DiagnosticStatus.OK
    wait_until(lambda: wait_for_status("Mapping") and maps)
    assert mapper.interrupt() == 0
    (path,) = (tmp_path / "m2t").glob("*.m2t")
    assert len(load_map(path).trajectory)


def test_namespaced_mappers_use_only_their_own_camera_and_tf(graph):
    arguments = "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"
    for name in "ab":
        graph.start_node("oracle_mapper", "-r", f"__ns:=/{name}", *arguments)
    maps = graph.collect_messages(msg.CogMap, "/a/cogmap")
    statuses = graph.collect_diagnostics("/b/mapper")
    TouringRobot(graph, "/a").drive_until(
        lambda: maps and statuses and "Only /b was searched" in statuses[-1].message and maps[-1].objects
    )
    assert {entry.key: entry.value for entry in statuses[-1].values}["frames received"] == "0"


def run_doctor_until_output(graph, capsys, make_messages, *texts, arguments=()):
    """Run doctor with increasing --seconds until it prints all `texts`, and return its exit code."""

    def run_doctor():
        status = main(["doctor", "--no-models", "--seconds", str(next(seconds)), *arguments])
        report = capsys.readouterr().out
        print(report, file=sys.stderr)
        return all(text in report for text in texts) and [status]

    seconds = count(3, 3)
    with run_periodically(lambda: graph.publish_without_waiting(make_messages()), 0.05):
        return wait_until(run_doctor)[0]


def test_doctor_passes_a_fault_free_stream(graph, capsys):
    def make_messages():
        return [(f"/robot1{topic}", message) for topic, message in frame_to_messages(next(frames), time.time())]

    frames = cycle(render_oracle_tour(3))
    expected = (
        f"ok   topics     /robot1{COLOR_TOPIC} and /robot1{DEPTH_TOPIC}",
        "ok   agreement",
        "ok   clock",
        "ok   QoS",
    )
    assert (
        run_doctor_until_output(
            graph, capsys, make_messages, *expected, "Set base_frame", arguments=["--namespace", "robot1"]
        )
        == 0
    )


def test_doctor_reports_volatile_static_tf(graph, capsys):
    def make_messages():
        return make_drive_messages([time.time()])[1:]

    graph.node.create_publisher(TFMessage, "/tf_static", 10)
    assert (
        run_doctor_until_output(
            graph, capsys, make_messages, "robot publishes /tf_static with incompatible QoS", "TF does not link 'map'"
        )
        == 1
    )


def test_doctor_reports_an_empty_graph(graph, capsys, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "101")
    assert run_doctor_until_output(graph, capsys, list, "There is no camera", "Check that ROS_DOMAIN_ID") == 1
