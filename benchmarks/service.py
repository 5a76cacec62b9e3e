"""Compares the round trip of /spatial_qa with that of an empty rclpy service, while `mapper` maps 640 x 480 at 30 Hz.

A separate process calls the two services alternately.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path
from random import Random

import numpy as np
import rclpy
from common import use_recommended_dds_profile
from m2t_msgs import msg
from m2t_msgs.srv import SpatialQA
from rclpy.executors import SingleThreadedExecutor

from m2t_ros.config import ModelConfig
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import Rig, film
from m2t_ros.simulation.tour import tour

from camera_messages import OPTICAL_FRAME, make_tf_message, make_xy_yaw_pose
from ros_graph import RosGraph
from touring_robot import frame_to_messages

RATE_HZ = 30
MAX_FRAME_COUNT = 150
MIN_OBJECT_COUNT = 5
QUESTIONS = (
    "How many {a}s are there?", "How far is the nearest {a}?", "What is on my left?", "What is the tallest thing?",
    "Which is closer, a {a} or a {b}?", "Is there a {a} next to a {b}?", "How tall is the {a} closest to me?",
)  # fmt: skip


def run_empty_service() -> None:
    rclpy.init()
    node = rclpy.create_node("empty")
    node.create_service(SpatialQA, "empty", lambda _, response: response)
    rclpy.spin(node)


def measure_round_trips_ms(labels: list[str], call_count: int) -> dict[str, list[float]]:
    """Return the milliseconds of each call, by service. Random pauses keep the calls out of phase with the camera."""
    rclpy.init()
    node = rclpy.create_node("client")
    executor = SingleThreadedExecutor()
    rng = Random(0)
    executor.add_node(node)
    clients = {name: node.create_client(SpatialQA, name) for name in ("empty", "spatial_qa")}
    times_ms: dict[str, list[float]] = {name: [] for name in clients}
    assert all(client.wait_for_service(60) for client in clients.values())
    time.sleep(3)  # until the servers have discovered the clients
    for _ in range(call_count):
        question = rng.choice(QUESTIONS).format(a=rng.choice(labels), b=rng.choice(labels))
        for name, client in clients.items():
            time.sleep(rng.uniform(0.005, 0.02))
            start = time.perf_counter()
            future = client.call_async(SpatialQA.Request(question=question))
            while not future.done():
                executor.spin_once()
            times_ms[name].append(1e3 * (time.perf_counter() - start))
        assert future.result().map_revision
    return times_ms


def report_round_trips(call_count: int) -> None:
    InstanceSegmenter(ModelConfig())  # downloads the models, because the nodes run without network access
    scene = generate_room(0)
    path = tour(scene, stops_per_room=2)
    frames = cycle(list(film(scene, path[:: len(path) // MAX_FRAME_COUNT + 1], Rig(depth_noise_m=0.002))))
    use_recommended_dds_profile()
    with ExitStack() as stack:
        graph = stack.enter_context(RosGraph(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        empty_server = get_context("spawn").Process(target=run_empty_service)
        empty_server.start()
        stack.callback(empty_server.kill)
        graph.start_node("spatial_qa")
        graph.start_node("mapper").wait_for_log("Ready")
        graph.publish_messages([("/tf_static", make_tf_message(OPTICAL_FRAME, "base_link", make_xy_yaw_pose()))])
        maps = graph.collect_messages(msg.CogMap, "/cogmap")

        def stream_until(condition) -> None:
            while not condition():
                graph.publish_messages(frame_to_messages(next(frames), time.time()))
                time.sleep(-time.monotonic() % (1 / RATE_HZ))

        stream_until(lambda: maps and len(maps[-1].objects) >= MIN_OBJECT_COUNT)
        client_pool = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        initial_count = len(maps)
        job = client_pool.submit(
            measure_round_trips_ms, sorted({map_object.label for map_object in maps[-1].objects}), call_count
        )
        stream_until(job.done)
        revision_count = len(maps) - initial_count
        print(f"{call_count} calls each, during {revision_count} revisions of a map of {len(maps[-1].objects)} objects")
    percentiles_ms = {name: np.percentile(times_ms, [50, 99]) for name, times_ms in job.result().items()}
    for name, (median, p99) in percentiles_ms.items():
        print(f"{name}: median {median:.2f} ms, p99 {p99:.2f} ms")
    print("ratio: median {:.2f}, p99 {:.2f}".format(*percentiles_ms["spatial_qa"] / percentiles_ms["empty"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000)
    report_round_trips(parser.parse_args().calls)


if __name__ == "__main__":
    main()
