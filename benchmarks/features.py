"""Measures the cost of each feature on one simulated room and on ten, with ground-truth detections."""

import argparse
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from common import M2T_EXECUTABLE, measure_wall_ms
from fusion import OBJECTS_PER_ROOM, render_frames
from m2t_msgs import msg
from rclpy.serialization import deserialize_message, serialize_message

from m2t_ros.cli.export import export_map
from m2t_ros.cogmap.model import SensorSources
from m2t_ros.cogmap.store import load_map
from m2t_ros.config import Config, ModelConfig
from m2t_ros.mapping.frontend.frame_preprocessor import FramePreprocessor
from m2t_ros.mapping.keyframes.imagery import KeyframeImagery
from m2t_ros.mapping.mapper import Mapper
from m2t_ros.mapping.session import MappingSession
from m2t_ros.nodes.common.conversions import map_from_message, map_to_message
from m2t_ros.nodes.common.markers import make_map_markers
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.perception.timing import measure_median_ms
from m2t_ros.prompting.bev import draw_bev
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.sensors.bag import Recording
from m2t_ros.simulation.building import generate_building
from m2t_ros.simulation.tour import tour

from ground_truth_segmenter import GroundTruthSegmenter
from ros_graph import RosGraph

Timings = Iterator[tuple[str, float]]  # the feature's name, and milliseconds

SIZES = 1, 10  # rooms, or multiples of FRAMES_PER_SIZE
FRAMES_PER_SIZE = 30
POINT_CLOUD_TIMEOUT_S = 600
COUNT_QUESTION = "How many chairs are there?"
DESCRIPTION = "the chair closest to a table"


def measure_features(room_count: int) -> Timings:
    with TemporaryDirectory() as directory:
        session = MappingSession(Config(), Path(directory) / "map.m2t", GroundTruthSegmenter())
        yield from measure_mapping(session, room_count)
        yield from measure_library(session.mapper, session.map_file)
        yield from measure_commands(session.map_file)
        yield from measure_service(session.map_file)


def measure_mapping(session: MappingSession, room_count: int) -> Timings:
    scene = generate_building(0, room_count, things_per_room=OBJECTS_PER_ROOM)
    *frames, last_frame = render_frames(scene, tour(scene, stops_per_room=3))
    mapper = session.mapper
    resume_session = partial(MappingSession, Config(), session.map_file, GroundTruthSegmenter(), resume=True)
    yield "fuse all keyframes", sum(measure_wall_ms(mapper.process_frame, frame) for frame in frames)
    yield "derive all objects", measure_wall_ms(mapper.update_map)
    yield "save all", measure_wall_ms(session.save_map)
    last_frame_ms = measure_wall_ms(mapper.process_frame, last_frame)
    yield "fuse one more, and derive", last_frame_ms + measure_wall_ms(mapper.update_map)
    yield "save that change", measure_wall_ms(session.save_map)
    yield "load to resume mapping", measure_wall_ms(resume_session)
    print(f"Size {room_count}: {len(mapper.cogmap.objects)} objects, {len(mapper.keyframes)} keyframes", flush=True)


def measure_library(mapper: Mapper, map_path: Path) -> Timings:
    cogmap = mapper.update_map()
    imagery = KeyframeImagery(lambda: mapper.keyframes)
    reasoner = Reasoner(cogmap)
    serialized_map = serialize_message(map_to_message(cogmap))
    yield "first cloud", measure_wall_ms(imagery.get_point_cloud, POINT_CLOUD_TIMEOUT_S)
    features: dict[str, Callable[[], object]] = {
        "load to ask": lambda: load_map(map_path),
        "first question on a map": lambda: Reasoner(cogmap).ask(COUNT_QUESTION),
        "ground a description": lambda: reasoner.find(DESCRIPTION),
        "BEV with the cloud": lambda: draw_bev(cogmap, imagery.get_point_cloud(POINT_CLOUD_TIMEOUT_S)),
        "export JSON": lambda: export_map(cogmap, map_path.with_suffix(".json"), ""),
        "export PNG": lambda: export_map(cogmap, map_path.with_suffix(".png"), ""),
        "write the map message": lambda: serialize_message(map_to_message(cogmap)),
        "read the map message": lambda: map_from_message(deserialize_message(serialized_map, msg.CogMap)),
        "markers": lambda: serialize_message(make_map_markers(cogmap)),
    }
    for name, run_feature in features.items():
        yield name, measure_median_ms(run_feature, 3)


def measure_commands(map_path: Path) -> Timings:
    arguments_by_subcommand: dict[str, list[str | Path]] = {
        "ask": [COUNT_QUESTION, "--mode", "geometry"],
        "find": [DESCRIPTION],
        "export": ["-o", map_path.with_suffix(".json")],
        "view": [],
        "dataset": ["-o", map_path.with_name("dataset"), "--validation", "0"],
    }
    run_process = partial(subprocess.run, capture_output=True, check=True)
    for name, arguments in arguments_by_subcommand.items():
        yield f"m2t {name}", measure_wall_ms(run_process, [M2T_EXECUTABLE, name, map_path, *arguments])


def measure_service(map_path: Path) -> Timings:
    with RosGraph(map_path.parent) as graph:
        graph.start_node("spatial_qa", map_file=map_path).wait_for_log("Ready")
        ask_count = partial(graph.ask_question, COUNT_QUESTION, mode="geometry")
        response = ask_count()
        assert response.status == response.OK
        yield "/spatial_qa: a count", measure_median_ms(ask_count, 50)


def measure_estimators(bag_path: Path, size: int) -> Timings:
    """Time the bag's first frames. Depth is estimated for each, although a map needs it only for keyframes."""
    config = Config(models=ModelConfig(depth=""))
    segmenter = InstanceSegmenter(ModelConfig())
    inputs_by_mode = {
        "depth from colour": (False, True),
        "poses from depth": (True, False),
        "both from colour": (False, False),
    }
    for name, (use_depth, use_poses) in inputs_by_mode.items():
        frames = list(islice(Recording(bag_path, use_depth=use_depth, use_poses=use_poses), size * FRAMES_PER_SIZE))
        preprocessor = FramePreprocessor(config, segmenter, SensorSources(), offline=True)
        start_s = time.perf_counter()
        outputs = chain.from_iterable(map(preprocessor.estimate_pose_and_depth, frames))
        completed_count = sum(frame.depth.any() for frame in outputs)
        completed_count += sum(frame.depth.any() for frame in preprocessor.flush_frames())
        yield name, 1000 * (time.perf_counter() - start_s)
        print(f"Size {size}, {name}: {completed_count} of {len(frames)} frames completed", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bag", type=Path, help="Instead, time depth and pose estimation on 300 frames of this bag.")
    bag_path = parser.parse_args().bag
    measure_size = partial(measure_estimators, bag_path) if bag_path else measure_features
    small, large = (dict(measure_size(size)) for size in SIZES)
    for name in small:
        print(f"| {name} | {small[name]:,.1f} ms | {large[name]:,.1f} ms | {large[name] / small[name]:.1f} |")


if __name__ == "__main__":
    main()
