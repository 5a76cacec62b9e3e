"""Measures the time from a fault in the mapper's input until /diagnostics reports its cause."""

import time
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import common  # noqa: F401
import numpy as np

from camera_messages import COLOR_INFO_TOPIC, COLOR_TOPIC, DEPTH_TOPIC, make_image_message
from ros_graph import RosGraph
from touring_robot import frame_to_messages, render_oracle_tour
from waiting import wait_until

REPEAT_COUNT = 3
# For each fault: the image that replaces each topic's message (None drops it), and the expected diagnostic text.
FAULTS: dict[str, tuple[dict, str]] = {
    "The camera stops": (dict.fromkeys([COLOR_TOPIC, DEPTH_TOPIC, COLOR_INFO_TOPIC]), "no message arrived"),
    "Images are lost": (dict.fromkeys([COLOR_TOPIC, DEPTH_TOPIC]), "being lost"),
    "Depth stops": ({DEPTH_TOPIC: None}, "nearest depth image"),
    "TF stops": ({"/tf": None}, "before the image"),
    "Depth in another unit": ({DEPTH_TOPIC: np.full((120, 160), 20_000, np.uint16)}, "its units"),
}


def measure_report_delay_s(graph: RosGraph, statuses: list, replacements: dict, expected_text: str) -> float:
    """Publish frames with `replacements` until the latest status contains `expected_text`."""
    frames = cycle(render_oracle_tour(3))

    def publish_and_check_status() -> bool:
        stamp = time.time()
        messages = dict(frame_to_messages(next(frames), stamp))
        for topic, pixels in replacements.items():
            messages[topic] = None if pixels is None else make_image_message(pixels, "16UC1", stamp)
        graph.publish_messages([(topic, message) for topic, message in messages.items() if message])
        return bool(statuses) and expected_text in statuses[-1].message

    start_s = time.monotonic()
    wait_until(publish_and_check_status)
    return time.monotonic() - start_s


def main() -> None:
    with TemporaryDirectory() as directory, RosGraph(Path(directory)) as graph:
        graph.start_node("oracle_mapper")
        statuses = graph.collect_diagnostics()
        for name, (replacements, expected_text) in FAULTS.items():
            delays_s = []
            for _ in range(REPEAT_COUNT):
                measure_report_delay_s(graph, statuses, {}, "Mapping")
                delays_s.append(measure_report_delay_s(graph, statuses, replacements, expected_text))
            print(f"{name}: at most {max(delays_s):.1f} s", flush=True)


if __name__ == "__main__":
    main()
