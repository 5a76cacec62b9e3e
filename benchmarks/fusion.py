"""Measures how the cost of fusion grows with the map, on simulated rooms with ground-truth detections."""

import argparse
import gc
import time
import tracemalloc
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import measure_cpu_ms

from m2t_ros.config import Config
from m2t_ros.geometry.pose import Pose
from m2t_ros.mapping.mapper import Mapper
from m2t_ros.mapping.session import MappingSession
from m2t_ros.sensors.frame import Frame
from m2t_ros.simulation.building import generate_building, generate_room
from m2t_ros.simulation.film import START_S, Rig, film
from m2t_ros.simulation.scene import Scene, make_planar_pose
from m2t_ros.simulation.tour import tour

from ground_truth_segmenter import GroundTruthSegmenter, encode_instances_as_colors

RIG = Rig(160, 120, depth_noise_m=0.002)
OBJECTS_PER_ROOM = 40
FRAMES_PER_UPDATE = 10


def render_frames(scene: Scene, path: Iterable[Pose], start_s: float = START_S) -> Iterator[Frame]:
    """Yield frames for the GroundTruthSegmenter, with their images already rendered so that this is not timed."""
    for frame in encode_instances_as_colors(film(scene, path, RIG, start_s)):
        _ = frame.color, frame.depth
        yield frame


def measure_mapping_ms(mapper: Mapper, frames: Iterable[Frame]) -> tuple[float, float]:
    """Return the mean CPU time of processing a keyframe, and that of updating the map."""
    keyframe_times_ms = []
    update_times_ms = []
    for frame_count, frame in enumerate(frames, 1):
        start_s = time.process_time()
        if mapper.process_frame(frame):
            keyframe_times_ms.append(1000 * (time.process_time() - start_s))
        if frame_count % FRAMES_PER_UPDATE == 0:
            update_times_ms.append(measure_cpu_ms(mapper.update_map))
    return float(np.mean(keyframe_times_ms)), float(np.mean(update_times_ms))


def report_building_cost(room_count: int) -> None:
    """Time the last room of a tour twice: on an empty map, and after all other rooms."""
    scene = generate_building(0, room_count, things_per_room=OBJECTS_PER_ROOM)
    path = tour(scene, stops_per_room=3)
    poses_per_room = len(path) // room_count
    for name, earlier_path in (("the last room alone", []), (f"{room_count} rooms", path[:-poses_per_room])):
        mapper = Mapper(Config(), GroundTruthSegmenter())
        for frame in render_frames(scene, earlier_path):
            mapper.process_frame(frame)
        mapper.update_map()
        timed_frames = render_frames(scene, path[-poses_per_room:], START_S + len(path))
        keyframe_ms, update_ms = measure_mapping_ms(mapper, timed_frames)
        cogmap = mapper.update_map()
        print(
            f"{name}: {len(cogmap.objects)} objects, {len(cogmap.trajectory)} keyframes; "
            f"{keyframe_ms:.1f} ms a keyframe, {update_ms:.0f} ms to update the map after {FRAMES_PER_UPDATE} more"
        )
    print(f"The building holds {len(scene.objects)} objects.")


def report_memory_per_lap(lap_count: int) -> None:
    """Tour one room repeatedly. Each lap has a random offset, so that no pose repeats."""
    scene = generate_room(0)
    rng = np.random.default_rng(0)
    path = tour(scene, stops_per_room=3)
    with TemporaryDirectory() as directory:
        session = MappingSession(Config(), Path(directory) / "room.m2t", GroundTruthSegmenter())
        tracemalloc.start()
        for lap in range(lap_count):
            x, y, yaw = rng.normal(0, (0.05, 0.05, 0.1))
            lap_path = [pose @ make_planar_pose(x, y, 0, yaw) for pose in path]
            measure_mapping_ms(session.mapper, render_frames(scene, lap_path, START_S + 100 * lap))
            session.save_map()
            cogmap = session.mapper.update_map()
            gc.collect()
            print(
                f"lap {lap + 1}: {len(cogmap.objects)} objects, {len(cogmap.trajectory)} keyframes, "
                f"{tracemalloc.get_traced_memory()[0] / 1e6:.0f} MB of memory, "
                f"{session.map_file.stat().st_size / 1e6:.1f} MB file"
            )
        tracemalloc.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=50)
    parser.add_argument("--laps", type=int, default=10)
    arguments = parser.parse_args()
    report_memory_per_lap(arguments.laps)
    report_building_cost(arguments.rooms)


if __name__ == "__main__":
    main()
