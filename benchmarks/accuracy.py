"""Measures the object accuracy of maps of simulated rooms, with the real networks."""

import argparse

import common  # noqa: F401
import numpy as np

from m2t_ros.config import Config
from m2t_ros.mapping.mapper import build_map
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import Rig, film
from m2t_ros.simulation.tour import tour
from m2t_ros.simulation.truth import true_map

from object_comparison import compare_objects

RIGS_BY_ROOM_TYPE = {
    "living room": Rig(depth_noise_m=0.002, roll_deg=90),
    "kitchen": Rig(depth_noise_m=0.002),
    "bedroom": Rig(depth_noise_m=0.002, height_m=0.4, pitch_deg=-5),
    "office": Rig(256, 192, depth_noise_m=0.004),
}


def report_room_accuracy(seed: int, room_type: str, rig: Rig) -> None:
    scene = generate_room(seed, room_type)
    frames = list(film(scene, tour(scene, stops_per_room=3), rig))
    visible_objects = [entry for entry in true_map(scene, frames).objects if entry.first_seen is not None]
    comparison = compare_objects(build_map(frames, Config()).objects, visible_objects)
    print(
        f"{room_type}: F1 {comparison.f1:.2f}, "
        f"median centre error {100 * np.median(comparison.center_errors_m):.1f} cm; "
        f"false: {[map_object.label for map_object in comparison.false_positives]}, "
        f"missed: {[map_object.label for map_object in comparison.false_negatives]}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=900)
    for seed, (room_type, rig) in enumerate(RIGS_BY_ROOM_TYPE.items(), parser.parse_args().first_seed):
        report_room_accuracy(seed, room_type, rig)


if __name__ == "__main__":
    main()
