"""Plans a path to every object of a built map, and measures its clearance from the ground-truth boxes."""

import argparse
import time
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from m2t_ros.cogmap.store import load_map
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.reasoning.planning.free_space import FreeSpace
from m2t_ros.reasoning.planning.goal_selection import Destination
from m2t_ros.reasoning.planning.navigation_plan import StartPose, plan_navigation
from m2t_ros.reasoning.spatial.box_array import to_complex
from m2t_ros.reasoning.spatial.robot import get_obstacle_mask
from m2t_ros.reasoning.spatial.scene_index import SceneIndex

START_COUNT = 10


def report_clearances(map_path: Path, truth_path: Path) -> None:
    scene = SceneIndex(load_map(map_path))
    truth = SceneIndex(load_map(truth_path))
    space = FreeSpace(scene)
    obstacles = truth.boxes[get_obstacle_mask(truth)]
    is_start_cell = space.can_stop & (space.component_labels == space.largest_component)
    start_positions = space.get_cell_centers((slice(0, space.shape[0]), slice(0, space.shape[1])))[is_start_cell]
    clearances_m = []
    times_ms = []
    for start, row in product(
        np.random.default_rng(0).choice(start_positions, START_COUNT), range(len(scene.cogmap.objects))
    ):
        start_s = time.process_time()
        legs = plan_navigation(space, [Destination(scene.boxes[row], row)], StartPose(start, 1), RequestSettings()).legs
        times_ms.append(1e3 * (time.process_time() - start_s))
        if legs and legs[0].path:
            points = np.concatenate([np.linspace(*leg, 200) for leg in pairwise(to_complex(np.array(legs[0].path)))])
            clearances_m.append(obstacles.compute_distance(points[:, None]).min())
    print(f"{len(clearances_m)} of {len(times_ms)} commands got a path, in a median of {np.median(times_ms):.1f} ms")
    print(f"from the true boxes: at least {min(clearances_m):.2f} m, and a median of {np.median(clearances_m):.2f} m")
    print(f"paths closer than the radius, {space.radius_m} m: {np.sum(np.array(clearances_m) < space.radius_m)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map", type=Path)
    parser.add_argument("truth", type=Path, help="The ground truth, as a map JSON.")
    arguments = parser.parse_args()
    report_clearances(arguments.map, arguments.truth)


if __name__ == "__main__":
    main()
