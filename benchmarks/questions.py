"""Measures route planning and appearance order on simulated rooms, and the latency of answers."""

import argparse
import cmath
import json
import math
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import permutations, product
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from common import M2T_EXECUTABLE

from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.cogmap.model import CogMap
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.simulation.building import ROOM_TYPES, generate_building, generate_room
from m2t_ros.simulation.film import Rig, film
from m2t_ros.simulation.scene import Scene, Thing
from m2t_ros.simulation.tour import tour
from m2t_ros.simulation.truth import true_map

TURN_ANGLES_DEG = {"Turn Left": 90, "Turn Right": -90, "Turn Back": 180}
TURN_ERROR_DEG = 8.0
STOP_DISTANCE_RANGE_M = (0.3, 0.7)
MIN_LEG_LENGTH_M = 0.8
TIMED_TEMPLATES = (
    "How many {a}s are there?", "How many {a}s are in this room?", "How many {a}s are near a {b}?",
    "How far is the nearest {a}?", "How far is the {a} from the {b}?", "How tall is the {a} closest to me?",
    "What is on my left?", "What is on the nearest {a}?", "What is the tallest thing?", "Can I see a {a}?",
    "Which is closer, a {a} or a {b}?", "Is there a {a} next to a {b}?", "Which way should I go to reach the {a}?",
    "Where is the nearest {a}?",
    "If I stand by the nearest {a} facing the nearest {b}, is the nearest {c} left or right?",
    "find: the {a} closest to the {b}", "find: the second {a} left of the {b} by the {c}",
    "find: facing the {b}, the small {a} in the corner", "find: the {a} between the {b} and the {c}",
)  # fmt: skip


class MultipleChoiceQuestion(NamedTuple):
    question: str
    options: list[str]
    letter: str


def make_multiple_choice(
    rng: Random, question: str, truth: tuple[str, ...], alternatives: list[tuple[str, ...]]
) -> MultipleChoiceQuestion:
    distractors = [other for other in alternatives if other != truth]
    choices = [truth, *rng.sample(distractors, min(3, len(distractors)))]
    rng.shuffle(choices)
    options = [f"{letter}. {', '.join(choice)}" for letter, choice in zip("ABCD", choices, strict=False)]
    return MultipleChoiceQuestion(question, options, "ABCD"[choices.index(truth)])


def find_first_obstacle(scene: Scene, xy: complex, heading: complex) -> tuple[Thing | None, float]:
    """Return the first object along a ray, or None for a wall, and its distance. The ray is sampled every 5 cm."""
    ray = xy + heading * np.arange(0, 12, 0.05)
    corners = scene.rooms[0].outline @ [1, 1j]
    winding = np.angle((corners - ray[:, None]) / (np.roll(corners, 1) - ray[:, None])).sum(axis=1)
    hits: list[tuple[Thing | None, int]] = [(None, int((np.abs(winding) < 1).argmax()))]
    for scene_object in scene.objects:
        low, high = (bound[2] - scene.floor_height_m for bound in scene_object.box.bounds)
        inside = scene_object.box.contains_points(
            np.column_stack([ray.real, ray.imag, np.full(len(ray), scene_object.box.center[2])]), 0.1
        )
        if low < 1.2 and high > 0.2 and inside.any():
            hits.append((scene_object, int(inside.argmax())))
    scene_object, steps = min(hits, key=lambda hit: hit[1])
    return scene_object, 0.05 * steps


def generate_route_question(rng: Random, scene: Scene, axis: complex) -> MultipleChoiceQuestion | None:
    """Return a question on a random walk along the room's axes, or None if the walk is too short or ambiguous."""
    counts = Counter(scene_object.label for scene_object in scene.objects)
    heading = axis * 1j ** rng.randrange(4)
    xy = complex(*(rng.uniform(*span) for span in np.sort(scene.rooms[0].outline, axis=0)[[0, -1]].T))
    legs: list[tuple[str, Thing | None]] = []
    for turn in ["", *rng.choices(list(TURN_ANGLES_DEG), k=rng.randint(1, 3))]:
        heading *= cmath.rect(1, math.radians(TURN_ANGLES_DEG.get(turn, 0)))
        course = heading * cmath.rect(1, math.radians(rng.uniform(-TURN_ERROR_DEG, TURN_ERROR_DEG)))
        scene_object, distance = find_first_obstacle(scene, xy, course)
        length = distance - rng.uniform(*STOP_DISTANCE_RANGE_M)
        if length < MIN_LEG_LENGTH_M:
            return None
        if not legs and scene_object and (heading * complex(*scene_object.pose[:2, 1]).conjugate()).real > -0.7:
            return None  # "facing the sofa" means its front
        xy += course * length
        legs.append((turn, scene_object))
    start = legs[0][1]
    end = legs[-1][1]
    if not start or not end or start is end or counts[start.label] > 1 or counts[end.label] > 1:
        return None
    landmarks = [scene_object.label if scene_object else "wall" for _, scene_object in legs[1:]]
    steps = [
        f"{2 * n + 1}. [please fill in] {2 * n + 2}. Go forward until the {name}." for n, name in enumerate(landmarks)
    ]
    question = (
        f"You are a robot beginning at the {start.label} and facing the {start.label}. You want to navigate to the"
        f" {end.label}. You will perform the following actions: {' '.join(steps)}"
        " You have reached the final destination."
    )
    return make_multiple_choice(
        rng, question, tuple(turn for turn, _ in legs[1:]), list(product(TURN_ANGLES_DEG, repeat=len(steps)))
    )


def generate_order_questions(rng: Random, truth: CogMap) -> Iterator[MultipleChoiceQuestion]:
    sightings = sorted(
        (map_object.first_seen, map_object.label) for map_object in truth.objects if map_object.first_seen is not None
    )
    first_stamps = {label: stamp for stamp, label in reversed(sightings)}
    while True:
        labels = rng.sample(sorted(first_stamps), 4)
        if len({first_stamps[label] for label in labels}) == 4:
            question = f"What will be the first-time appearance order of the following categories: {', '.join(labels)}?"
            yield make_multiple_choice(
                rng, question, tuple(sorted(labels, key=first_stamps.__getitem__)), list(permutations(labels))
            )


def report_accuracy(seeds: range, questions_per_room: int = 20) -> None:
    """The true appearance order uses every frame of a tour, and the answering map only every second frame."""
    route_results: list[bool] = []
    order_results: list[bool] = []
    for seed in seeds:
        rng = Random(seed)
        yaw = rng.uniform(-3, 3)
        scene = generate_room(seed, ROOM_TYPES[seed % 4], l_shaped=seed % 3 == 0).placed(5, -2, 0.3, yaw)
        frames = list(film(scene, tour(scene, stops_per_room=2), Rig(160, 120)))
        reasoner = Reasoner(true_map(scene, frames[::2]))
        route_questions = filter(None, (generate_route_question(rng, scene, cmath.rect(1, yaw)) for _ in range(3000)))
        for cases, results in (
            (route_questions, route_results),
            (generate_order_questions(rng, true_map(scene, frames)), order_results),
        ):
            for _, case in zip(range(questions_per_room), cases, strict=False):
                results.append(reasoner.ask(case.question, case.options).answer == case.letter)
    print(f"route planning: {np.mean(route_results):.1%} of {len(route_results)}")
    print(f"appearance order: {np.mean(order_results):.1%} of {len(order_results)}")


def report_latency(room_count: int, objects_per_room: int) -> CogMap:
    cogmap = true_map(generate_building(0, room_count, things_per_room=objects_per_room))
    rng = Random(0)
    labels = [map_object.label for map_object in cogmap.objects]
    reasoner = Reasoner(cogmap)
    times = []
    for template in TIMED_TEMPLATES * 40:
        a, b, c = rng.sample(labels, 3)
        text = template.format(a=a, b=b, c=c)
        x, y = rng.choice(cogmap.floor.regions).outline.mean(axis=0).tolist()
        pose = x, y, rng.uniform(-3, 3)
        start = time.process_time()
        if text.startswith("find: "):
            reasoner.find(text.removeprefix("find: "), pose)
        else:
            reasoner.ask(text, pose=pose)
        times.append((time.process_time() - start) * 1e3)
    median, p99 = np.percentile(times[1:], [50, 99])
    print(f"{len(labels)} objects: median {median:.2f} ms, p99 {p99:.1f} ms; the first on a new map {times[0]:.0f} ms")
    return cogmap


def report_cold_start(cogmap: CogMap) -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "map.json")
        path.write_text(json.dumps(map_to_json(cogmap)))
        times = []
        for _ in range(9):
            start = time.perf_counter()
            command: list[str | Path] = [M2T_EXECUTABLE, "ask", path, "how many chairs are there?"]
            subprocess.run(command, check=True, capture_output=True)
            times.append(time.perf_counter() - start)
    print(f"m2t ask from a cold start: median {np.median(times):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    first_seed = parser.parse_args().first_seed
    report_cold_start(report_latency(3, 33))
    report_latency(50, 40)
    report_accuracy(range(first_seed, first_seed + 16))


if __name__ == "__main__":
    main()
