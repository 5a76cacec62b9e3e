"""Runs both nodes under a 30 Hz camera, and reports their throughput, memory and latency over time."""

import argparse
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import measure_wall_ms, read_memory_kb, use_recommended_dds_profile
from m2t_msgs.msg import CogMap
from rclpy.qos import qos_profile_sensor_data

from m2t_ros.cogmap.store import load_map
from m2t_ros.config import ModelConfig
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.sensors.messages import get_stamp
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import Rig, film
from m2t_ros.simulation.tour import tour

from camera_messages import make_header
from ground_truth_segmenter import encode_instances_as_colors
from ros_graph import LATCHED_QOS, RosGraph
from touring_robot import frame_to_messages
from waiting import run_periodically, wait_until

RATE_HZ = 30
FRAMES_PER_POSE = 10
INTERVAL_COUNT = 6


def publish_frames(graph: RosGraph, frame_messages: list) -> Iterator[None]:
    """Publish one frame for each iteration, at RATE_HZ, forwards and backwards along the tour."""
    round_trip = frame_messages + frame_messages[::-1]
    start_s = time.monotonic()
    for index in count():
        time.sleep(max(0, start_s + index / RATE_HZ - time.monotonic()))
        messages = round_trip[index // FRAMES_PER_POSE % len(round_trip)]
        stamp = make_header(time.time()).stamp
        for _, message in messages:
            for stamped_message in getattr(message, "transforms", [message]):
                stamped_message.header.stamp = stamp
        graph.publish_without_waiting(messages, qos_profile_sensor_data)
        yield


def run_soak_test(graph: RosGraph, frame_messages: list, mapper_name: str, map_path: Path, minutes: float) -> None:
    mapper = graph.start_node(mapper_name, map_file=map_path).wait_for_log("Ready")
    spatial_qa = graph.start_node("spatial_qa").wait_for_log("Ready")
    statuses = graph.collect_diagnostics()
    map_delays_s: list[float] = []
    graph.node.create_subscription(
        CogMap, "/cogmap", lambda message: map_delays_s.append(time.time() - get_stamp(message)), LATCHED_QOS
    )
    graph.enter_context(run_periodically(publish_frames(graph, frame_messages).__next__))
    wait_until(map_path.exists)

    def get_counters() -> dict[str, int]:
        return {entry.key: int(entry.value) for entry in statuses[-1].values if entry.value.isdigit()}

    print("minute | received/s | taken/s | keyframes | mapper MB | spatial_qa MB | delay s | answer ms | save age s")
    interval_s = 60 * minutes / INTERVAL_COUNT
    for interval_number in range(1, INTERVAL_COUNT + 1):
        initial_counters = get_counters()
        deadline_s = time.monotonic() + interval_s
        answer_times_ms = []
        save_ages_s = []
        map_delays_s.clear()
        while time.monotonic() < deadline_s:
            answer_times_ms.append(measure_wall_ms(graph.ask_question, "How many chairs are there?"))
            save_ages_s.append(time.time() - load_map(map_path).stamp)
            time.sleep(1)
        counters = get_counters()
        received_hz = (counters["frames received"] - initial_counters["frames received"]) / interval_s
        taken_hz = (counters["frames taken"] - initial_counters["frames taken"]) / interval_s
        print(
            f"{interval_number * interval_s / 60:g} | {received_hz:.1f} | {taken_hz:.1f} | {counters['keyframes']} | "
            f"{read_memory_kb(mapper.pid, 'RssAnon') / 1000:.0f} | "
            f"{read_memory_kb(spatial_qa.pid, 'RssAnon') / 1000:.0f} | {median(map_delays_s):.2f} | "
            f"{median(answer_times_ms):.1f} | {max(save_ages_s):.1f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--oracle", action="store_true", help="Use ground-truth detections instead of the networks.")
    arguments = parser.parse_args()
    use_recommended_dds_profile()
    scene = generate_room(3)
    frames = film(scene, tour(scene, stops_per_room=2), Rig(depth_noise_m=0.002))
    if arguments.oracle:
        frames = encode_instances_as_colors(frames)
    else:
        InstanceSegmenter(ModelConfig())  # downloads the models, because the nodes run without network access
    frame_messages = [frame_to_messages(frame, 0) for frame in frames]
    mapper_name = "oracle_mapper" if arguments.oracle else "mapper"
    with TemporaryDirectory() as directory, RosGraph(Path(directory)) as graph:
        run_soak_test(graph, frame_messages, mapper_name, Path(directory, "soak.m2t"), arguments.minutes)


if __name__ == "__main__":
    main()
