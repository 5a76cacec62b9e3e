"""Describes the color, location and surroundings of objects, and the contents and coverage of rooms."""

import cmath
import math

import numpy as np

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import SIDE_PHRASES, format_list, format_noun_phrase, format_point
from m2t_ros.reasoning.grounding.attributes import get_colors
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.parts import split_repeated_part
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.grounding.rooms import resolve_room_indices
from m2t_ros.reasoning.lexicon.colors import compute_color_probabilities, get_color_name
from m2t_ros.reasoning.query import ME, SIDE_DEGREES, Ref
from m2t_ros.reasoning.solvers.result import SolverResult, collect_rows
from m2t_ros.reasoning.solvers.retrieval import create_destination
from m2t_ros.reasoning.spatial.relations import MATCH_DEGREE, NEXT_TO_M, RELATION_MODELS, BoxPairs
from m2t_ros.reasoning.spatial.scene_index import NO_ROW

MAX_DESCRIBED_OBJECTS = 4
MAX_INVENTORY_ENTRIES = 20
MAX_LANDMARK_COUNT = 12
MIN_LANDMARK_SIZE_M = 0.5


def describe_color(resolver: ReferenceResolver, ref: Ref) -> SolverResult:
    """Return the distinct color names of the matches. Raises RefusalError without a match or a color."""
    if ref.part:
        raise RefusalError(
            Status.NOT_UNDERSTOOD, f"The map holds one colour for a whole object, not for its {ref.part}."
        )
    matches = resolver.resolve_subjects(ref)
    colors = get_colors(resolver.scene, matches)
    names = list(dict.fromkeys(map(get_color_name, colors)))
    for row, color in zip(matches.rows[:MAX_DESCRIBED_OBJECTS], colors, strict=False):
        name = resolver.scene.format_name(row)
        resolver.trace.add_step(f"{name} has the RGB colour {color}, which is {get_color_name(color)}.")
    probabilities = compute_color_probabilities(colors[0])
    scores = {str(name): probability for name, probability in probabilities.items()}
    return SolverResult(", ".join(names), collect_rows(matches), probabilities[names[0]], alternative_scores=scores)


def describe_location(resolver: ReferenceResolver, ref: Ref) -> SolverResult:
    """Return the locations of the matches. A single match is also the destination. Raises RefusalError for none."""
    matches = resolver.resolve_subjects(ref)
    described_count = min(len(matches), MAX_DESCRIBED_OBJECTS)
    locations = [_format_location(resolver, matches[[index]]) for index in range(described_count)]
    if len(matches) > described_count:
        locations.append(f"and {len(matches) - described_count} more")
    destinations = (create_destination(resolver, ref, matches),) if len(matches) == 1 and ref != ME else ()
    return SolverResult("; ".join(locations), collect_rows(matches), destinations=destinations)


def describe_coordinates(resolver: ReferenceResolver, ref: Ref) -> SolverResult:
    """Return the center of each match in the map frame. Raises RefusalError without a match or a scale."""
    resolver.require_scale()
    scene = resolver.scene
    matches = split_repeated_part(resolver.resolve_subjects(ref), ref.part)
    heights = np.where(matches.rows == NO_ROW, scene.floor_z, matches.boxes.center_z)
    points = [(xy.real, xy.imag, z) for xy, z in zip(matches.boxes.xy.tolist(), heights.tolist(), strict=True)]
    text = format_list([format_point(*point) for point in points])
    resolver.trace.add_step(
        f"Centre of {format_noun_phrase(ref)}, in metres in the frame {scene.cogmap.frame_id}: {text}."
    )
    return SolverResult(text, collect_rows(matches), point=points[0] if len(points) == 1 else None)


def describe_containing_room(resolver: ReferenceResolver, ref: Ref) -> SolverResult:
    """Return the names of the rooms that contain the matches. Raises RefusalError without a match or rooms."""
    scene = resolver.scene
    matches = resolver.resolve_subjects(ref)
    regions = scene.cogmap.floor.regions
    if not regions:
        raise RefusalError(Status.NOT_FOUND, "The map is not divided into rooms.")
    names = list(dict.fromkeys(regions[index].name for index in scene.find_room_indices(matches.boxes.xy)))
    resolver.trace.add_step(f"{scene.format_names(matches.rows)}: in {format_list(names)}.")
    return SolverResult(", ".join(names), collect_rows(matches))


def describe_object(resolver: ReferenceResolver, ref: Ref) -> SolverResult:
    """Return an object's color, label, size and location, or a room's contents. Raises RefusalError for no match."""
    if resolver.label_index.is_room_noun(ref.noun):
        return _describe_room_contents(resolver, ref)
    match = resolver.resolve_unique(ref)
    map_object = resolver.scene.get_object(match.rows[0])
    if map_object is None:
        return describe_location(resolver, ref)
    phrases = [f"{get_color_name(map_object.color)} {map_object.label}" if map_object.color else map_object.label]
    if resolver.scene.is_metric:
        phrases.append(" x ".join(f"{side:.2f}" for side in match.boxes.dimensions[:, 0]) + " m")
    phrases.append(_format_location(resolver, match))
    return SolverResult(", ".join(phrases), collect_rows(match))


def describe_coverage(resolver: ReferenceResolver, ref: Ref) -> SolverResult:
    """Return the explored percentage of a room or of the map. Raises RefusalError if the map does not record it."""
    floor = resolver.scene.cogmap.floor
    room_indices = resolve_room_indices(resolver, ref)
    is_single_room = len(room_indices) == 1 and len(floor.regions) > 1
    fraction = floor.regions[room_indices[0]].explored_fraction if is_single_room else floor.explored_fraction
    if fraction is None:
        raise RefusalError(Status.NOT_FOUND, "The map does not say how much of the place has been explored.")
    resolver.trace.add_step(f"The camera has seen {fraction:.0%} of the floor area.")
    return SolverResult(f"{100 * fraction:.0f} %", value=100 * fraction, unit="%")


def _describe_room_contents(resolver: ReferenceResolver, ref: Ref) -> SolverResult:
    scene = resolver.scene
    room_indices = resolve_room_indices(resolver, ref)
    rows = scene.non_structural_rows[np.isin(scene.room_indices[scene.non_structural_rows], room_indices)]
    labels, counts = np.unique([scene.labels[row] for row in rows], return_counts=True)
    resolver.trace_coverage(room_indices)
    entries = [f"{counts[index]} x {labels[index]}" for index in np.argsort(-counts, kind="stable")]
    return SolverResult(format_list(entries, MAX_INVENTORY_ENTRIES) or "nothing", tuple(rows.tolist()))


def _format_location(resolver: ReferenceResolver, match: Candidates) -> str:
    """Return the location of one match relative to a landmark, its room and the viewer, or else its coordinates."""
    scene = resolver.scene
    viewer = resolver.viewer
    row = match.rows[0]
    xy = match.boxes.xy[0]
    center = format_point(xy.real, xy.imag, max(match.boxes.center_z[0], scene.floor_z))
    resolver.trace.add_step(f"Centre of {'it' if row == NO_ROW else scene.format_name(row)}: {center}.")

    phrases = [_format_landmark_relation(resolver, match)]
    regions = scene.cogmap.floor.regions
    if len(regions) > 1:
        phrases.append(f"in {regions[scene.find_room_indices(match.boxes.xy)[0]].name}")
    if viewer and viewer.heading and xy != viewer.xy:
        bearing_deg = math.degrees(cmath.phase((xy - viewer.xy) / viewer.heading))
        side = min(SIDE_DEGREES, key=lambda side: abs(math.remainder(bearing_deg - SIDE_DEGREES[side], 360)))
        direction = f"{SIDE_PHRASES[side]} {ME.noun}" if side in SIDE_PHRASES else f"to my {side}"
        distance_m = match.boxes.compute_distance(viewer.xy)[0]
        phrases.append(f"{distance_m:.1f} m {direction}" if scene.is_metric else direction)
    return ", ".join(filter(None, phrases)) or f"at {center}"


def _format_landmark_relation(resolver: ReferenceResolver, match: Candidates) -> str:
    """Return a phrase such as "on the table" or "next to the sofa", or an empty string without other objects."""
    scene = resolver.scene
    row = match.rows[0]
    landmark_rows = scene.non_structural_rows[scene.non_structural_rows != row]
    distances = scene.boxes[landmark_rows].compute_distance(match.boxes.xy[0])
    landmark_rows = landmark_rows[np.argsort(distances)[:MAX_LANDMARK_COUNT]]
    if not len(landmark_rows):
        return ""
    pairs = BoxPairs(match.boxes, scene.boxes[landmark_rows])
    if row != NO_ROW:
        is_eligible = (pairs.b.area > pairs.a.area) & ~scene.get_category_mask("rug")[landmark_rows]
        for kind in ("on", "under", "in", "above"):
            degree = RELATION_MODELS[kind].score_pairs(pairs) * is_eligible
            if degree.max() >= MATCH_DEGREE:
                return f"{kind} the {scene.labels[landmark_rows[degree.argmax()]]}"

    # Small objects, and objects with the same label, each count as 1 m farther away.
    is_small = pairs.b.longest_side < MIN_LANDMARK_SIZE_M
    has_same_label = np.array(scene.labels)[landmark_rows] == scene.labels[row]
    best_index = (pairs.gap + is_small + has_same_label).argmin()
    landmark_row = landmark_rows[best_index]
    gap_m = pairs.gap[best_index]
    resolver.trace.add_step(f"Nearest landmark: {scene.format_name(landmark_row)}, {gap_m:.2f} m away.")
    if gap_m < NEXT_TO_M:
        return f"next to the {scene.labels[landmark_row]}"
    relation = f"{gap_m:.1f} m from" if scene.is_metric else "nearest to"
    return f"{relation} the {scene.labels[landmark_row]}"
