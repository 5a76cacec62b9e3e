"""Fills in the missing turns of a route, by beam search over its start, turns and landmarks."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_xy
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.query import Ref, Route, Step, Turn, View
from m2t_ros.reasoning.solvers.result import SolverResult
from m2t_ros.reasoning.spatial.box_array import normalize_complex
from m2t_ros.reasoning.spatial.facing_direction import FRONTED_CATEGORIES, QUARTER_TURNS, estimate_facing_directions
from m2t_ros.reasoning.spatial.robot import get_obstacle_mask
from m2t_ros.reasoning.spatial.scene_index import NO_ROW, SceneIndex

TURNS: tuple[Turn, ...] = ("left", "right", "back")
TURN_ROTATIONS = np.array([1j, -1j, -1])
BEAM_WIDTH = 100
MAX_LANDMARK_COUNT = 12
STOP_DISTANCE_M = 0.5  # before a landmark
FORWARD_TOLERANCE_DEG = 20.0  # between the heading and a landmark that is "forward"
DEFAULT_STEP_LENGTH_M = 1.5  # toward a landmark that is not on the map
MIN_STEP_LENGTH_M = 0.3
OBSTACLE_RANGE_M = 10

# Costs are negative log likelihoods.
COLLISION_COST = 1.5
NON_FRONTAL_START_COST = 1.0
SHORT_STEP_COST = 1.0

# The last axis of `RouteBeam.history`. The choice is an index into `TURNS`, or the row of a landmark.
CHOICE, POSITION, HEADING = range(3)


@dataclass(frozen=True)
class RouteBeam:
    """Route hypotheses in order of ascending cost. `history` has the shape (hypothesis, step, 3)."""

    xy: Array
    heading: Array
    cost: Array
    history: Array

    def expand_hypotheses(self, xy: Array, heading: Array, cost: Array, choice: Array) -> "RouteBeam":
        """Return the `BEAM_WIDTH` cheapest successors. The arguments broadcast to (hypothesis, successor)."""
        xy, heading, cost, choice = np.broadcast_arrays(xy, heading, cost + self.cost[:, None], choice)
        best = np.unravel_index(np.argsort(cost, axis=None, kind="stable")[:BEAM_WIDTH], cost.shape)
        new_step = np.stack([choice[best], xy[best], heading[best]], axis=-1)[:, None]
        history = np.concatenate([self.history[best[0]], new_step], axis=1)
        return RouteBeam(xy[best], heading[best], cost[best], history)


def solve_route(resolver: ReferenceResolver, question: Route, view: View) -> SolverResult:
    """Return the most probable turns for the empty steps. A missing landmark leaves a `pending_refusal`.

    Raises RefusalError if no step is empty, or if the start cannot be resolved.
    """
    steps = _merge_destination_into_steps(question)
    missing_turn_indices = [index for index, step in enumerate(steps, 1) if step == Step()]  # index 0 is the start
    if not missing_turn_indices:
        raise RefusalError(Status.NOT_UNDERSTOOD, "The route has no turn to fill in.")
    if any(step.metres is not None for step in steps):
        resolver.require_scale()

    beam = _create_initial_beam(resolver, view)
    pending_refusal = None
    for step in steps:
        try:
            beam = _apply_step(resolver, beam, step)
        except RefusalError as error:
            trace_step = f"{error} That stretch is taken to be {DEFAULT_STEP_LENGTH_M} m long."
            resolver.trace.add_uncertain_step(trace_step, resolver.config.missing_landmark_factor)
            beam = _apply_step(resolver, beam, Step(metres=DEFAULT_STEP_LENGTH_M))
            pending_refusal = error

    turn_choices = beam.history[:, missing_turn_indices, CHOICE].real.astype(int).tolist()
    texts = [", ".join(f"turn {TURNS[choice]}" for choice in choices) for choices in turn_choices]
    likelihoods: dict[str, float] = defaultdict(float)
    for text, cost in zip(texts, beam.cost.tolist(), strict=True):
        likelihoods[text] += math.exp(beam.cost[0] - cost)
    best_text = max(likelihoods, key=likelihoods.__getitem__)
    history = beam.history[texts.index(best_text)]
    return SolverResult(
        best_text,
        _trace_route(resolver, steps, history),
        likelihoods[best_text] / sum(likelihoods.values()),
        alternative_scores=likelihoods,
        line=[np.array([xy.real, xy.imag, resolver.scene.floor_z]) for xy in history[:, POSITION]],
        pending_refusal=pending_refusal,
    )


def _merge_destination_into_steps(question: Route) -> list[Step]:
    """Return the steps, with the destination's constraints added to the last landmark if it has the same noun."""
    *steps, last_step = question.steps
    if question.destination and last_step.until and last_step.until.noun == question.destination.noun:
        last_step = replace(last_step, until=last_step.until.with_constraints(*question.destination.where))
    return [*steps, last_step]


def _resolve_landmarks(resolver: ReferenceResolver, ref: Ref) -> Candidates:
    """Resolve `ref` as a description, because the beam search selects among its candidates."""
    candidates = replace(resolver, strict=False).resolve_all(ref)
    if not (candidates.is_match.any() or resolver.label_index.has_object(ref.noun)):
        raise resolver.make_not_found_error(ref)
    return candidates.sort_by_weight()


def _create_initial_beam(resolver: ReferenceResolver, view: View) -> RouteBeam:
    starts = _resolve_landmarks(resolver, view.at)[:MAX_LANDMARK_COUNT] if view.at else resolver.require_viewer().body
    xy = starts.boxes.xy[:, None]
    cost = -np.log(starts.relative_weight)[:, None]
    if view.at and view.facing in (None, view.at, Ref(view.at.noun)) and (starts.rows != NO_ROW).all():
        xy, heading, pose_cost = _sample_poses_around(resolver.scene, starts)
        cost = cost + pose_cost
        if not view.facing:
            heading = -heading
    elif view.facing:
        faced = _resolve_landmarks(resolver, view.facing)[:MAX_LANDMARK_COUNT]
        offsets = faced.boxes.xy - xy
        heading = normalize_complex(offsets)
        cost = cost - np.log(faced.relative_weight) + 0.1 * np.abs(offsets) + 100 * (offsets == 0)
    else:
        heading = np.array([[resolver.require_viewer().require_heading()]])
    heading = heading * np.exp(1j * math.radians(view.turn_deg))
    root = RouteBeam(np.zeros(1), np.ones(1), np.zeros(1), np.zeros((1, 0, 3), complex))
    successors = np.broadcast_arrays(xy, heading, cost, starts.rows[:, None])
    return root.expand_hypotheses(*(array.reshape(1, -1) for array in successors))


def _sample_poses_around(scene: SceneIndex, landmarks: Candidates) -> tuple[Array, Array, Array]:
    """Return the positions, headings and costs of three poses on each side of each landmark, which face it."""
    boxes = landmarks.boxes[:, None]
    normals = estimate_facing_directions(scene, landmarks.rows)[:, None] * np.repeat(QUARTER_TURNS, 3)
    lateral_offsets = np.tile([0, -0.7, 0.7], 4) * boxes.compute_half_extent(normals * 1j)
    xy = boxes.xy + normals * (boxes.compute_half_extent(normals) + STOP_DISTANCE_M + 1j * lateral_offsets)

    has_front = scene.get_category_mask(*FRONTED_CATEGORIES)[landmarks.rows, None]
    side_cost = NON_FRONTAL_START_COST * np.repeat([0, 1, 1, 1], 3) * has_front
    is_occupied = (scene.boxes[get_obstacle_mask(scene)].compute_distance(xy[..., None]) < 0.1).any(axis=-1)
    is_outside_room = scene.rooms[scene.room_indices[landmarks.rows]][:, None].compute_distance(xy) > 0
    return xy, -normals, side_cost + 2 * COLLISION_COST * (is_occupied | is_outside_room)


def _apply_step(resolver: ReferenceResolver, beam: RouteBeam, step: Step) -> RouteBeam:
    if step.until:
        return _advance_to_landmarks(resolver.scene, beam, step, _resolve_landmarks(resolver, step.until))
    xy = beam.xy[:, None]
    heading = beam.heading[:, None]
    zero_cost = np.zeros(1)
    if step.metres is not None:
        return beam.expand_hypotheses(xy + heading * step.metres, heading, zero_cost, np.array([NO_ROW]))
    choices = np.array([TURNS.index(step.turn)] if step.turn else range(len(TURNS)))
    return beam.expand_hypotheses(xy, heading * TURN_ROTATIONS[choices], zero_cost, choices)


def _advance_to_landmarks(scene: SceneIndex, beam: RouteBeam, step: Step, landmarks: Candidates) -> RouteBeam:
    """Move each hypothesis forward until it passes or reaches each landmark. The cost grows with the bearing error."""
    landmarks = landmarks[np.argsort(landmarks.boxes.compute_distance(beam.xy[0]))[: 2 * MAX_LANDMARK_COUNT]]
    boxes = landmarks.boxes
    xy = beam.xy[:, None]
    heading = beam.heading[:, None]
    local_centers = (boxes.xy - xy) / heading
    half_depth = boxes.compute_half_extent(heading)
    if step.passing:
        step_length = local_centers.real + half_depth * (step.passing == "either")
        is_wrong_side = {"left": local_centers.imag < 0, "right": local_centers.imag > 0}.get(step.passing, False)
        error_deg = np.abs(np.angle(step_length + 0.3j * local_centers.imag, deg=True))
        error_deg += 3 * FORWARD_TOLERANCE_DEG * is_wrong_side
        end_xy = xy + heading * step_length
    else:
        entry, exit_ = boxes.intersect_line(xy, xy + heading)
        half_width = boxes.compute_half_extent(heading * 1j)
        lateral_gap = np.sign(local_centers.imag) * np.maximum(np.abs(local_centers.imag) - half_width, 0)
        forward_gap = np.where((entry <= exit_) & (exit_ > 0), entry, local_centers.real - half_depth)
        local_target = np.maximum(forward_gap, np.minimum(local_centers.real, 0.1)) + 1j * lateral_gap
        error_deg = np.abs(np.angle(local_target, deg=True))
        step_length = np.maximum(forward_gap - STOP_DISTANCE_M, 0)
        end_xy = xy + heading * (step_length + 0.5j * lateral_gap)
    cost = (
        2 * np.log1p((error_deg / FORWARD_TOLERANCE_DEG) ** 2)
        - np.log(landmarks.relative_weight)
        + SHORT_STEP_COST * (step_length < MIN_STEP_LENGTH_M)
        + COLLISION_COST * _has_collision(scene, xy, end_xy)
    )
    return beam.expand_hypotheses(end_xy, heading, cost, landmarks.rows)


def _has_collision(scene: SceneIndex, starts: Array, ends: Array) -> Array:
    obstacles = scene.boxes[get_obstacle_mask(scene)]
    obstacles = obstacles[obstacles.compute_distance(starts[0, 0]) < OBSTACLE_RANGE_M]
    entry, exit_ = obstacles.intersect_line(starts[..., None], ends[..., None])
    return np.asarray(((entry > 0) & (entry < 1) & (entry <= exit_)).any(axis=-1))


def _trace_route(resolver: ReferenceResolver, steps: list[Step], history: Array) -> tuple[int, ...]:
    """Add the `history` of one hypothesis to the trace, and return the rows of its landmarks."""
    scene = resolver.scene
    choices = history[:, CHOICE].real.astype(int).tolist()
    positions = history[:, POSITION]
    headings = history[:, HEADING]
    lines = [
        f"Start by {scene.format_name(choices[0])} at {format_xy(positions[0])}, heading {format_xy(headings[0])}."
    ]
    rows = [choices[0]]
    for index, step in enumerate(steps, 1):
        choice = choices[index]
        if step.until is None and step.metres is None:
            lines.append(f"Turn {TURNS[choice]}, to head {format_xy(headings[index])}.")
        elif choice == NO_ROW:
            lines.append(f"Go forward to {format_xy(positions[index])}.")
        else:
            center = scene.boxes.xy[choice]
            error_deg = abs(np.angle((center - positions[index - 1]) / headings[index], deg=True))
            lines.append(
                f"The centre of {scene.format_name(choice)}, {format_xy(center)}, is {error_deg:.0f}° off the heading."
                f" Go to {format_xy(positions[index])}."
            )
            rows.append(choice)
    resolver.trace.add_step("\n".join(lines))
    return tuple(dict.fromkeys(rows))
