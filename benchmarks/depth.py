"""Compares depth estimated from colour with sensor depth, on bags that have both.

Without bags, a wheeled robot tours simulated rooms with a forward-facing camera at a height of 0.3 m.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import common  # noqa: F401
import numpy as np

from m2t_ros.cogmap.model import CogMap
from m2t_ros.config import Config
from m2t_ros.mapping.frontend.keyframe_selection import KeyframeSelector
from m2t_ros.mapping.mapper import Mapper
from m2t_ros.perception.depth.estimator import create_depth_estimator
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.sensors.bag import Recording
from m2t_ros.sensors.frame import Frame
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import Rig, film
from m2t_ros.simulation.tour import tour
from m2t_ros.simulation.truth import true_map

from object_comparison import compare_objects

CONFIG = Config()
ROBOT_RIG = Rig(height_m=0.3, pitch_deg=0)
ROOM_TYPES = ("living room", "bedroom", "office")


def estimate_depth(frames: Sequence[Frame]) -> Iterator[Frame]:
    estimator = create_depth_estimator(CONFIG)
    for frame in frames:
        yield from estimator.process_frame(replace(frame, read_depth=None))
    yield from estimator.flush_frames()


def describe_depth_error(frames: Sequence[Frame]) -> str:
    """Return the relative error over the frames that the mapper selects, on the pixels that have sensor depth."""
    selector = KeyframeSelector(CONFIG.keyframes)
    sensor_frames = {frame.stamp: frame for frame in frames}
    frame_errors = []
    pixel_count = 0
    for frame in estimate_depth(frames):
        if frame.pose is not None and selector.accept_frame(frame, frame.pose):
            sensor_depth = replace(sensor_frames[frame.stamp]).depth[::3, ::3]  # a copy, so that no image stays cached
            estimated_depth = frame.depth[::3, ::3]
            is_valid = (sensor_depth > 0) & (estimated_depth > 0)
            frame_errors.append(np.abs(estimated_depth[is_valid] / sensor_depth[is_valid] - 1))
            pixel_count += int(np.count_nonzero(sensor_depth))
    errors = np.concatenate(frame_errors)
    coverage = len(errors) / pixel_count
    return f"depth error mean {errors.mean():.1%}, median {np.median(errors):.1%}, on {coverage:.0%} of pixels"


def map_frames(frames: Sequence[Frame], segmenter: InstanceSegmenter, use_depth: bool) -> tuple[CogMap, float]:
    """Return the map, and the CPU seconds that it took."""
    start_s = time.process_time()
    mapper = Mapper(CONFIG, segmenter)
    for frame in frames:
        mapper.process_frame(replace(frame, read_depth=frame.read_depth if use_depth else None))
    mapper.flush_frames()
    return mapper.update_map(), time.process_time() - start_s


def compare_depth_sources(name: str, frames: Sequence[Frame], segmenter: InstanceSegmenter) -> tuple[CogMap, CogMap]:
    """Print the depth error and the cost, and return the maps from sensor depth and from estimated depth."""
    sensor_map, sensor_s = map_frames(frames, segmenter, use_depth=True)
    estimated_map, estimated_s = map_frames(frames, segmenter, use_depth=False)
    cost = f"{estimated_s:.0f} s, {estimated_s / sensor_s:.2f} times that with depth"
    print(f"{name}: {describe_depth_error(frames)}; {cost}", flush=True)
    return sensor_map, estimated_map


def report_simulated_room(seed: int, room_type: str, segmenter: InstanceSegmenter) -> None:
    scene = generate_room(seed, room_type)
    simulated_frames = list(film(scene, tour(scene), ROBOT_RIG))
    visible_objects = [entry for entry in true_map(scene, simulated_frames).objects if entry.first_seen is not None]
    # The images are rendered here, so that rendering is not timed.
    frames = [
        Frame(frame.stamp, frame.camera, frame.pose, frame.color.copy, frame.depth.copy) for frame in simulated_frames
    ]
    sensor_map, estimated_map = compare_depth_sources(room_type, frames, segmenter)
    sensor_f1 = compare_objects(sensor_map.objects, visible_objects).f1
    estimated_f1 = compare_objects(estimated_map.objects, visible_objects).f1
    change_count = len(estimated_map.changes)
    print(f"  F1 {estimated_f1:.2f} against {sensor_f1:.2f} with depth; {change_count} false changes", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", nargs="*", type=Path)
    parser.add_argument("--first-seed", type=int, default=700)
    arguments = parser.parse_args()
    segmenter = InstanceSegmenter(CONFIG.models)
    for bag_path in arguments.bags:
        compare_depth_sources(bag_path.name, list(Recording(bag_path)), segmenter)
    if not arguments.bags:
        for seed, room_type in enumerate(ROOM_TYPES, arguments.first_seed):
            report_simulated_room(seed, room_type, segmenter)


if __name__ == "__main__":
    main()
