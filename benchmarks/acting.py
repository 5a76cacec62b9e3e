"""Scores fit, placement and reachability on simulated homes, against brute-force rasters of their true geometry."""

import argparse
import cmath
import math
from collections import defaultdict
from collections.abc import Iterator
from random import Random

import cv2
import numpy as np

from m2t_ros.cogmap.model import CogMap, MapObject
from m2t_ros.geometry.pose import Array, get_yaw
from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.query import ME, Check, Fit, Placement, Query, Ref, Relation
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.simulation.building import generate_building
from m2t_ros.simulation.truth import true_map

SURFACE_LABELS = ("table", "desk", "coffee table", "nightstand", "sideboard", "counter", "dresser")
SURFACE_RESOLUTION_M = 0.005
FLOOR_RESOLUTION_M = 0.01
ROTATIONS_DEG = range(0, 180, 15)
MAX_GAP_M = 1.5  # from the robot's rim to an object that counts as reached

Outcomes = Iterator[tuple[str, bool]]


def get_footprint(map_object: MapObject) -> Array:
    """Return the corners of the footprint as complex numbers."""
    box = map_object.box
    corners = (np.array([1, -1, -1, 1]) * box.size[0] + np.array([1j, 1j, -1j, -1j]) * box.size[1]) / 2
    return np.asarray(complex(*box.center[:2]) + corners * cmath.rect(1, get_yaw(box.rotation)))


def draw_polygon(image: Array, points: Array, value: int) -> None:
    """Fill the polygon `points`, in pixel coordinates, with subpixel accuracy."""
    vertices = np.round(16 * np.column_stack([points.real, points.imag])).astype(np.int32)
    cv2.fillPoly(image, [vertices], value, shift=4)


def find_fitting_centers(cogmap: CogMap, surface: MapObject, body: MapObject) -> tuple[Array, complex]:
    """Return the raster of the centers at which `body` fits on `surface` at any rotation, and the raster's origin."""
    radius_m = math.hypot(*surface.box.size[:2]) / 2 + 0.05
    origin = complex(*surface.box.center[:2]) - radius_m * (1 + 1j)
    side = math.ceil(2 * radius_m / SURFACE_RESOLUTION_M)
    is_blocked = np.ones((side, side), np.uint8)
    draw_polygon(is_blocked, (get_footprint(surface) - origin) / SURFACE_RESOLUTION_M, 0)
    top_z = surface.box.bounds[1][2]
    for other in cogmap.objects:
        lower, upper = other.box.bounds
        if other not in (surface, body) and upper[2] > top_z + 0.02 and lower[2] < top_z + body.box.size[2]:
            draw_polygon(is_blocked, (get_footprint(other) - origin) / SURFACE_RESOLUTION_M, 1)

    local_corners = (get_footprint(body) - complex(*body.box.center[:2])) / SURFACE_RESOLUTION_M
    half_side = math.ceil(np.abs(local_corners).max())
    relative_yaw = get_yaw(surface.box.rotation) - get_yaw(body.box.rotation)
    fits = np.zeros((side, side), bool)
    for rotation_deg in ROTATIONS_DEG:
        kernel = np.zeros((2 * half_side + 1, 2 * half_side + 1), np.float32)
        rotation = cmath.rect(1, relative_yaw + math.radians(rotation_deg))
        draw_polygon(kernel, local_corners * rotation + half_side * (1 + 1j), 1)
        fits |= cv2.filter2D(is_blocked.astype(np.float32), -1, kernel, borderType=cv2.BORDER_REPLICATE) < 0.5
    return fits, origin


def score_surfaces(rng: Random, cogmap: CogMap, count: int) -> Outcomes:
    """Yield whether each "does it fit on" and "where can I put it" is answered correctly."""
    reasoner = Reasoner(cogmap)
    surfaces = [map_object for map_object in cogmap.objects if map_object.label in SURFACE_LABELS]
    bodies = [map_object for map_object in cogmap.objects if map_object.box.size.max() < 1.3]
    for _ in range(count):
        surface = rng.choice(surfaces)
        body = rng.choice([other for other in bodies if other is not surface])
        fits, origin = find_fitting_centers(cogmap, surface, body)
        expected = "yes" if fits.any() else "no"
        yield f"fit, {expected}", reasoner.ask(Query(Fit("on", Ref(id=surface.id), Ref(id=body.id)))).answer == expected
        placement = reasoner.ask(Query(Placement(Ref(id=body.id), Ref(id=surface.id))))
        if placement.point:
            pixel = (complex(*placement.point[:2]) - origin) / SURFACE_RESOLUTION_M
            row, column = round(pixel.imag), round(pixel.real)
            yield f"placement, {expected}", bool(fits[row - 1 : row + 2, column - 1 : column + 2].any())
        else:
            yield f"placement, {expected}", expected == "no" and placement.status is Status.NOT_FOUND


def score_reachability(rng: Random, cogmap: CogMap, radius_m: float, count: int) -> Outcomes:
    """Yield whether each "can you get to" is answered correctly, from one random free position."""
    walls = cogmap.floor.walls @ np.array([1, 1j])
    origin = complex(walls.real.min(), walls.imag.min())
    extent = (walls - origin) / FLOOR_RESOLUTION_M
    shape = (math.ceil(extent.imag.max()) + 1, math.ceil(extent.real.max()) + 1)
    room_labels = np.zeros(shape, np.uint8)
    for label, region in enumerate(cogmap.floor.regions, 1):
        draw_polygon(room_labels, (region.outline @ np.array([1, 1j]) - origin) / FLOOR_RESOLUTION_M, label)
    is_free = np.ones(shape, np.uint8)
    for wall in extent:
        draw_polygon(is_free, wall, 0)
    for map_object in cogmap.objects:
        bottom_m, top_m = (bound[2] - (cogmap.floor.height_m or 0.0) for bound in map_object.box.bounds)
        if top_m > 0.05 and bottom_m < 1.2 and map_object.label != "rug":
            draw_polygon(is_free, (get_footprint(map_object) - origin) / FLOOR_RESOLUTION_M, 0)
    clearance_m = cv2.distanceTransform(is_free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * FLOOR_RESOLUTION_M
    _, components = cv2.connectedComponents((clearance_m >= radius_m).astype(np.uint8))

    starts = np.argwhere((clearance_m > radius_m + 0.1) & (room_labels > 0))
    row, column = starts[rng.randrange(len(starts))]
    start = origin + complex(column, row) * FLOOR_RESOLUTION_M
    is_connected = components == components[row, column]
    reasoner = Reasoner(cogmap, robot_radius_m=radius_m)
    for target in rng.sample(cogmap.objects, count):
        outside_target = np.ones(shape, np.uint8)
        draw_polygon(outside_target, (get_footprint(target) - origin) / FLOOR_RESOLUTION_M, 0)
        distance_m = cv2.distanceTransform(outside_target, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * FLOOR_RESOLUTION_M
        target_room = room_labels[room_labels > 0][distance_m[room_labels > 0].argmin()]
        is_goal = is_connected & (room_labels == target_room) & (distance_m <= radius_m + MAX_GAP_M)
        expected = "yes" if is_goal.any() else "no"
        question = Query(Check(Ref(id=target.id), (Relation("navigable", ME),)))
        yield f"reachability, {expected}", reasoner.ask(question, pose=(start.real, start.imag, 0)).answer == expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--home-count", type=int, default=20)
    arguments = parser.parse_args()
    outcomes = defaultdict(list)
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.home_count):
        rng = Random(seed)
        cogmap = true_map(generate_building(seed, rooms=3))
        reachability = score_reachability(rng, cogmap, radius_m=rng.uniform(0.2, 0.55), count=15)
        for task, is_correct in (*score_surfaces(rng, cogmap, count=15), *reachability):
            outcomes[task].append(is_correct)
            outcomes[task.partition(",")[0]].append(is_correct)
    for task, values in sorted(outcomes.items()):
        print(f"{task}: {np.mean(values):.1%} of {len(values)}")


if __name__ == "__main__":
    main()
