"""Maps bags with `m2t map`, and then live, by playing them into `mapper` in real time.

The maps stay in the output directory, to be scored against their ground truth. Run `m2t engines` first.
"""

import argparse
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from common import M2T_EXECUTABLE, read_memory_kb, use_recommended_dds_profile
from m2t_msgs import msg

from m2t_ros.cogmap.store import load_map
from m2t_ros.sensors.bag_files import BagReader
from m2t_ros.sensors.messages import get_stamp

from object_comparison import compare_objects
from ros_graph import RosGraph
from waiting import wait_until

STARTUP_REPEAT_COUNT = 3
PARTS = ["offline", "start", "live"]

Timeline = list[tuple[float, str, Any]]  # seconds since the first image, topic and message


def read_timeline(bag_path: Path) -> Timeline:
    reader = BagReader(bag_path)
    entries = [
        (get_stamp(getattr(message, "transforms", [message])[0]), topic, message)
        for topic, message in reader.read_messages(reader.topic_types)
    ]
    first_stamp = next(stamp for stamp, _, message in entries if message.__msgtype__.endswith("Image"))
    return [(stamp - first_stamp, topic, message) for stamp, topic, message in entries]


def play_timeline(graph: RosGraph, timeline: Timeline, should_stop: Callable[[], object] = lambda: False) -> None:
    start_s = time.monotonic()
    for offset_s, topic, message in timeline:
        time.sleep(max(0, start_s + offset_s - time.monotonic()))
        if should_stop():
            return
        graph.publish_without_waiting([(topic, message)])


def map_offline(bag_path: Path, output_path: Path) -> float:
    """Run `m2t map`, print its cost, and return its duration in seconds."""
    start_s = time.monotonic()
    command: list[str | Path] = [M2T_EXECUTABLE, "map", bag_path, "-o", output_path, "--force"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    duration_s = time.monotonic() - start_s
    assert status == 0, f"m2t map {bag_path} failed"
    keyframe_count = len(load_map(output_path).trajectory)
    print(f"{bag_path.name}: {duration_s:.1f} s, {keyframe_count} keyframes, {usage.ru_maxrss / 1e6:.2f} GB")
    return duration_s


def map_live(timeline: Timeline, output_path: Path, offline_map_path: Path) -> None:
    output_path.unlink(missing_ok=True)
    with RosGraph(output_path.parent) as graph:
        messages = [(topic, message) for _, topic, message in timeline]
        graph.create_publishers(messages)
        mapper = graph.start_node("mapper", map_file=output_path).wait_for_log("Ready")
        maps = graph.collect_messages(msg.CogMap, "/cogmap")
        wait_until(lambda: any(graph.node.count_subscribers(topic) for topic, _ in messages if "image" in topic))
        time.sleep(1)  # for the mapper's other subscriptions
        play_timeline(graph, timeline)
        time.sleep(3)  # for the last map
        peak_memory_kb = read_memory_kb(mapper.pid, "VmHWM")
        assert mapper.interrupt() == 0
    cogmap = load_map(output_path)
    f1 = compare_objects(cogmap.objects, load_map(offline_map_path).objects).f1
    print(
        f"{output_path.name}: {len(cogmap.trajectory)} keyframes, {len(maps)} revisions, "
        f"{peak_memory_kb / 1e6:.2f} GB; F1 {f1:.2f} against the offline map"
    )


def measure_startup_s(timeline: Timeline, directory: Path) -> float:
    """Return the time from launch, with the camera running, until another process receives the first map."""
    output_path = directory / "start.m2t"
    output_path.unlink(missing_ok=True)
    with RosGraph(directory) as graph:
        graph.create_publishers([(topic, message) for _, topic, message in timeline])
        maps = graph.collect_messages(msg.CogMap, "/cogmap")
        start_s = time.monotonic()
        graph.start_node("mapper", map_file=output_path)
        play_timeline(graph, timeline, lambda: maps)
        wait_until(lambda: maps)
        return time.monotonic() - start_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    directory = arguments.output.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    use_recommended_dds_profile()
    if "offline" in arguments.parts:
        mapping_s = sum(map_offline(bag, directory / f"{bag.name}.m2t") for bag in arguments.bags)
        recorded_s = sum(read_timeline(bag)[-1][0] for bag in arguments.bags)
        print(f"m2t map: {mapping_s:.0f} s for {recorded_s:.0f} s of recordings, ratio {mapping_s / recorded_s:.2f}")
    if "start" in arguments.parts:
        timeline = read_timeline(arguments.bags[0])
        startup_s = median(measure_startup_s(timeline, directory) for _ in range(STARTUP_REPEAT_COUNT))
        print(f"launch to first map: {startup_s:.1f} s")
    if "live" in arguments.parts:
        for bag in arguments.bags:
            map_live(read_timeline(bag), directory / f"{bag.name}.live.m2t", directory / f"{bag.name}.m2t")


if __name__ == "__main__":
    main()
