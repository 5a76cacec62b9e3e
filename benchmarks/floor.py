"""Measures the floor area error on simulated rooms, and how the floor plan's cost grows with the building."""

import argparse

import numpy as np
from common import measure_cpu_ms

from m2t_ros.config import Config
from m2t_ros.mapping.floor.mapper import FloorMapper
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.simulation.building import ROOM_TYPES, generate_building, generate_room
from m2t_ros.simulation.film import Rig, film
from m2t_ros.simulation.scene import Scene
from m2t_ros.simulation.tour import tour
from m2t_ros.simulation.truth import true_map

DEPTH_NOISE_M = 0.003
MAX_RANGE_M = 6.0
TIMED_VIEW_COUNT = 60
VIEWS_PER_PLAN = 3
CAMERAS = {  # the rig, and the number of stops in each room
    "1.2 m up": (Rig(160, 120, depth_noise_m=DEPTH_NOISE_M), 4),
    "0.3 m up, level": (Rig(160, 120, height_m=0.3, pitch_deg=0, depth_noise_m=DEPTH_NOISE_M), 4),
    "1.4 m up, 40 degrees down": (Rig(160, 120, height_m=1.4, pitch_deg=40, depth_noise_m=DEPTH_NOISE_M), 4),
    "1.2 m up, one turn on the spot": (Rig(160, 120, depth_noise_m=DEPTH_NOISE_M), 1),
}


def render_views(scene: Scene, rig: Rig, stop_count: int) -> list[DepthView]:
    path = tour(scene, stops_per_room=stop_count)[::2]
    return [DepthView.from_frame(frame, MAX_RANGE_M) for frame in film(scene, path, rig)]


def report_accuracy(seeds: range) -> None:
    for name, (rig, stop_count) in CAMERAS.items():
        area_errors = []
        height_errors_m = []
        for seed in seeds:
            room = generate_room(seed, ROOM_TYPES[seed % 4], l_shaped=seed % 3 == 0)
            scene = room.placed(*np.random.default_rng(seed).uniform(-3, 3, 4))
            mapper = FloorMapper(Config().floor)
            for view in render_views(scene, rig, stop_count):
                mapper.add_view(view)
            plan = mapper.build_plan([], {})
            true_area_m2 = true_map(scene).floor.area_m2
            assert plan.area_m2 and plan.height_m is not None and true_area_m2, f"seed={seed} gives no floor"
            area_errors.append(abs(plan.area_m2 / true_area_m2 - 1))
            height_errors_m.append(abs(plan.height_m - scene.floor_height_m))
        print(
            f"{name}: area median {np.median(area_errors):.1%}, worst {max(area_errors):.1%}; "
            f"height {max(height_errors_m):.3f} m"
        )


def report_cost(room_count: int) -> None:
    """Time plans as in live mapping: one follows every VIEWS_PER_PLAN of the last TIMED_VIEW_COUNT views."""
    scene = generate_building(0, room_count, things_per_room=40).placed(0, 0, 0, 0.4)
    views = render_views(scene, *CAMERAS["1.2 m up"])
    truth = true_map(scene)
    mapper = FloorMapper(Config().floor)
    add_times_ms = []
    plan_times_ms = []
    for index, view in enumerate(views):
        add_times_ms.append(measure_cpu_ms(mapper.add_view, view))
        remaining_count = len(views) - 1 - index
        if remaining_count < TIMED_VIEW_COUNT and remaining_count % VIEWS_PER_PLAN == 0:
            plan_times_ms.append(measure_cpu_ms(mapper.build_plan, truth.objects, {}))
    plan = mapper.build_plan(truth.objects, {})
    assert plan.area_m2 and truth.floor.area_m2, f"room_count={room_count} gives no floor"
    remove_times_ms = [measure_cpu_ms(mapper.remove_view, view) for view in views]
    print(
        f"{room_count} rooms, {len(views)} views: add {np.mean(add_times_ms):.2f} ms, "
        f"remove {np.mean(remove_times_ms):.2f} ms, "
        f"plan {np.median(plan_times_ms):.0f} ms (worst {max(plan_times_ms):.0f}); "
        f"{len(plan.regions)} rooms found, area {plan.area_m2 / truth.floor.area_m2 - 1:+.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    first_seed = parser.parse_args().first_seed
    report_accuracy(range(first_seed, first_seed + 16))
    report_cost(1)
    report_cost(50)


if __name__ == "__main__":
    main()
