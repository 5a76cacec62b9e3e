"""Decides whether an object fits through, on, under, in or between others, and where it can be put."""

from typing import NamedTuple

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.answer import Point3D, RefusalError, Status
from m2t_ros.reasoning.formatting import format_noun_phrase, format_point
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.lexicon.categories import get_typical_size
from m2t_ros.reasoning.lexicon.nouns import is_in_category
from m2t_ros.reasoning.planning.goal_selection import Destination, find_nearest_point, select_goal
from m2t_ros.reasoning.query import ME, AnyCategory, Fit, Placement, Ref
from m2t_ros.reasoning.solvers.distances import resolve_pair
from m2t_ros.reasoning.solvers.result import SolverResult, make_boolean_result
from m2t_ros.reasoning.spatial.box_array import BoxArray
from m2t_ros.reasoning.spatial.facing_direction import estimate_facing_directions
from m2t_ros.reasoning.spatial.free_area import find_free_positions, measure_free_width
from m2t_ros.reasoning.spatial.relations import score_positive
from m2t_ros.reasoning.spatial.robot import ROBOT_HEIGHT_M
from m2t_ros.reasoning.spatial.scene_index import NO_ROW, SceneIndex, compute_distance_to_region

OPENING_CATEGORIES = ("door", "doorframe", "doorway", "window", "gate")
TABLE_CATEGORIES = ("table", "desk", "counter")
SURFACE_CATEGORIES = (
    *TABLE_CATEGORIES,
    "nightstand",
    "sideboard",
    "dresser",
    "cabinet",
    "shelf",
    "bed",
    "seat",
    "cart",
)
LEGGED_CATEGORIES = ("table", "desk", "bench")
TABLE_TOP_THICKNESS_M = 0.1  # including the apron
CONTAINER_WALL_THICKNESS_M = 0.02
SEAT_HEIGHT_M = 0.45
BACKREST_FRACTION = 0.3  # of the depth of a seat
PREFERRED_CLEARANCE_M = 0.08  # around a placed object
MAX_PLACEMENT_POINTS = 150
MAX_PLACEMENT_SURFACES = 8
SIZE_TOLERANCE_M = 0.02  # the margin at which a fit has a confidence of 0.85
DEFAULT_SIZE_M = (0.15, 0.15, 0.15)  # of an unnamed object that the robot carries


class Body(NamedTuple):
    """The object to be fitted. `row` is its row if it is on the map."""

    size_m: tuple[float, ...]  # length, width and height
    row: int = NO_ROW
    can_tilt: bool = True


def solve_fit(resolver: ReferenceResolver, question: Fit) -> SolverResult:
    """Return "yes" or "no". Raises RefusalError if a size is unknown, or if boxes cannot show the space."""
    body = _resolve_body(resolver, question.target, question.width_m)
    rows: tuple[int, ...]
    if question.kind == "between":
        first, second = resolve_pair(resolver, question.anchor, question.second or question.anchor)
        rows = (int(first.rows[0]), int(second.rows[0]))
        margin_m = _measure_margin_between(resolver, body, first, second)
    else:
        anchors = resolver.resolve_by_number(question.anchor).sort_by_weight()[:MAX_PLACEMENT_SURFACES]
        margins_m = [_measure_margin(resolver, question, body, anchors[[index]]) for index in range(len(anchors))]
        index = int(np.argmin(margins_m) if question.anchor.number in ("all", "every") else np.argmax(margins_m))
        rows = (int(anchors.rows[index]),)
        margin_m = margins_m[index]
    return make_boolean_result(margin_m >= 0, (*rows, body.row), float(score_positive(abs(margin_m), SIZE_TOLERANCE_M)))


def solve_placement(resolver: ReferenceResolver, question: Placement) -> SolverResult:
    """Return a free point on the nearest surface with room, preferably one that the robot can reach.

    Raises RefusalError if no surface has room.
    """
    scene = resolver.scene
    body = _resolve_body(resolver, question.target, None)
    surface_ref = question.surface or Ref("", (AnyCategory(TABLE_CATEGORIES),), number="any")
    surfaces = resolver.sort_by_distance(resolver.resolve_by_number(surface_ref))[:MAX_PLACEMENT_SURFACES]
    space = resolver.get_free_space()
    start = space.find_passable_start(resolver.robot.xy) if resolver.robot else None
    options = []
    for index, row in enumerate(surfaces.rows.tolist()):
        points = list_placement_points(scene, surfaces[[index]], body)
        if points:
            destination = Destination(surfaces.boxes[index], row, "place", points=points)
            goal = select_goal(space, destination, start, resolver.settings)
            reachable_point = goal and find_nearest_point(points, goal)
            options.append((not reachable_point, index, reachable_point or points[0]))
            if reachable_point:
                break
    if not options:
        where = format_noun_phrase(question.surface) if question.surface else "any table, desk or counter"
        raise RefusalError(Status.NOT_FOUND, f"There is no room for {format_noun_phrase(question.target)} on {where}.")

    _, index, point = min(options)
    row = int(surfaces.rows[index])
    name = format_noun_phrase(surface_ref) if row == NO_ROW else scene.format_name(row)
    resolver.trace.add_step(f"A free point on {name}: {format_point(*point)}.")
    destination = Destination(surfaces.boxes[index], row, "place", points=(point,) if row != NO_ROW else ())
    return SolverResult(f"on {name} at {format_point(*point)}", (row,), point=point, destinations=(destination,))


def list_placement_points(scene: SceneIndex, surface: Candidates, body: Body) -> tuple[Point3D, ...]:
    """Return free points for `body` on the one candidate `surface`, all with nearly the preferred clearance."""
    centers, clearances, surface_z = _find_positions_on(scene, surface, body)
    if not len(centers):
        return ()
    centers = centers[clearances >= min(clearances.max(), PREFERRED_CLEARANCE_M) - 1e-9]
    centers = centers[:: len(centers) // MAX_PLACEMENT_POINTS + 1]
    return tuple((xy.real, xy.imag, surface_z) for xy in centers.tolist())


def create_mapped_body(match: Candidates) -> Body:
    """Return the body of the one candidate `match`."""
    return Body(tuple(match.boxes.dimensions[:, 0].tolist()), int(match.rows[0]))


def _resolve_body(resolver: ReferenceResolver, ref: Ref, width_m: float | None) -> Body:
    """Return the robot, a mapped object, or for "a laptop" a typical one. `width_m` replaces its footprint."""
    typical_size_m = get_typical_size(ref.noun)
    if ref.noun in (ME.noun, "robot"):
        diameter_m = width_m or 2 * resolver.robot_radius_m
        body = Body((diameter_m, diameter_m, ROBOT_HEIGHT_M), can_tilt=False)
    elif width_m:  # only the stated width is tested
        body = Body((width_m, width_m, min(width_m, DEFAULT_SIZE_M[2])), can_tilt=False)
    elif ref.number != "the" and (ref.count or ref.number != "any"):
        raise RefusalError(Status.NOT_UNDERSTOOD, "I can check the fit of only one object at a time.")
    elif ref.number == "any" and typical_size_m and not ref.where:
        body = Body(tuple(typical_size_m))
        resolver.trace.add_uncertain_step(f"A typical {ref.noun} is assumed.", resolver.config.typical_size_factor)
    else:
        body = create_mapped_body(resolver.resolve_unique(ref))
    resolver.trace.add_step(f"Size of {format_noun_phrase(ref)}: {_format_size(body.size_m)}.")
    return body


def _measure_margin_between(resolver: ReferenceResolver, body: Body, first: Candidates, second: Candidates) -> float:
    scene = resolver.scene
    rows = np.concatenate([first.rows, second.rows])
    width_m = measure_free_width(scene, first.boxes[0], second.boxes[0], body.size_m[2], [*rows, body.row])
    resolver.trace.add_step(f"The widest free gap between {scene.format_names(rows)} is {width_m:.2f} m.")
    return width_m - min(body.size_m[:2])


def _measure_margin(resolver: ReferenceResolver, question: Fit, body: Body, anchor: Candidates) -> float:
    """Return the spare room in metres, which is negative if `body` does not fit."""
    row = int(anchor.rows[0])
    name = format_noun_phrase(question.anchor) if row == NO_ROW else resolver.scene.format_name(row)
    if question.kind == "through":
        return _measure_margin_through(resolver, body, anchor, name)
    if question.kind == "under":
        return _measure_margin_under(resolver, body, anchor, name)
    if question.kind == "in" and row != NO_ROW:
        interior_m = anchor.boxes.dimensions[:, 0] - 2 * CONTAINER_WALL_THICKNESS_M
        margin_m = float((np.sort(interior_m) - np.sort(body.size_m)).min())
        step = f"{name} holds at most {_format_size(tuple(interior_m))}. The map does not show its contents."
        resolver.trace.add_uncertain_step(step, resolver.config.hidden_interior_factor if margin_m >= 0 else 1.0)
        return margin_m
    _, clearances, _ = _find_positions_on(resolver.scene, anchor, body)
    return _summarize_clearances(resolver, clearances, f"{question.kind} {name}")


def _measure_margin_through(resolver: ReferenceResolver, body: Body, anchor: Candidates, name: str) -> float:
    row = anchor.rows[0]
    if row == NO_ROW or not is_in_category(resolver.scene.labels[row], *OPENING_CATEGORIES):
        raise RefusalError(Status.NOT_UNDERSTOOD, f"I know the opening of a door or a window, but not of {name}.")
    width_m, _, height_m = anchor.boxes.dimensions[:, 0].tolist()
    resolver.trace.add_step(f"The opening of {name} is {_format_size((width_m, height_m))}.")
    if body.can_tilt:
        return float((np.sort([width_m, height_m]) - np.sort(body.size_m)[:2]).min())
    return float(min(width_m - min(body.size_m[:2]), height_m - body.size_m[2]))


def _measure_margin_under(resolver: ReferenceResolver, body: Body, anchor: Candidates, name: str) -> float:
    scene = resolver.scene
    row = int(anchor.rows[0])
    box = anchor.boxes[0]
    headroom_m = float(box.bottom) - scene.floor_z
    if headroom_m < TABLE_TOP_THICKNESS_M:  # the box reaches the floor, so the underside is inside it
        headroom_m = float(box.top) - TABLE_TOP_THICKNESS_M - scene.floor_z
        has_legs = row != NO_ROW and is_in_category(scene.labels[row], *LEGGED_CATEGORIES)
        if row == NO_ROW or (not has_legs and body.size_m[2] <= headroom_m):
            raise RefusalError(Status.NOT_UNDERSTOOD, f"The map does not show how much room there is under {name}.")
    resolver.trace.add_step(f"The height under {name} is at most {headroom_m:.2f} m.")
    if body.size_m[2] > headroom_m:
        return headroom_m - body.size_m[2]
    _, clearances = find_free_positions(scene, box, scene.floor_z, body.size_m, [row, body.row])
    return min(_summarize_clearances(resolver, clearances, f"under {name}"), headroom_m - body.size_m[2])


def _summarize_clearances(resolver: ReferenceResolver, clearances: Array, location: str) -> float:
    if not len(clearances):
        resolver.trace.add_step(f"No free area {location} is large enough.")
        return -2 * SIZE_TOLERANCE_M
    resolver.trace.add_step(f"The best free area {location} leaves {clearances.max():.2f} m on every side.")
    return float(clearances.max())


def _find_positions_on(scene: SceneIndex, anchor: Candidates, body: Body) -> tuple[Array, Array, float]:
    """Return the free centers on an object or on the floor of a room, their clearances, and the surface's z."""
    row = int(anchor.rows[0])
    surface = anchor.boxes[0]
    surface_z = float(surface.top)
    if row != NO_ROW and is_in_category(scene.labels[row], "sofa", "chair"):
        surface = _remove_backrest(surface, complex(estimate_facing_directions(scene, anchor.rows)[0]))
        surface_z = min(surface_z, float(surface.bottom) + SEAT_HEIGHT_M)
    centers, clearances = find_free_positions(scene, surface, surface_z, body.size_m, [row, body.row])
    regions = scene.cogmap.floor.regions
    if row == NO_ROW and regions:  # the rectangle of an L-shaped room extends beyond it
        is_inside = compute_distance_to_region(regions[np.abs(scene.rooms.xy - surface.xy).argmin()], centers) == 0
        return centers[is_inside], clearances[is_inside], surface_z
    return centers, clearances, surface_z


def _remove_backrest(seat: BoxArray, front: complex) -> BoxArray:
    half_depth = seat.compute_half_extent(front)
    values = (
        seat.xy + front * half_depth * BACKREST_FRACTION,
        front * 1j,
        seat.compute_half_extent(front * 1j),
        half_depth * (1 - BACKREST_FRACTION),
        seat.bottom,
        seat.top,
    )
    return BoxArray(*map(np.asarray, values))


def _format_size(size_m: tuple[float, ...]) -> str:
    return " x ".join(f"{side_m:.2f}" for side_m in size_m) + " m"
