"""Measures objects and rooms."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_measurement, format_noun_phrase
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.pairing import find_nearest_pair
from m2t_ros.reasoning.grounding.parts import SIDE_PARTS
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.grounding.rooms import resolve_room_indices
from m2t_ros.reasoning.lexicon.nouns import is_in_category
from m2t_ros.reasoning.query import Dimension, Measure, Ref, Relation
from m2t_ros.reasoning.solvers.result import SolverResult, collect_rows
from m2t_ros.reasoning.solvers.uncertainty import (
    estimate_relative_error,
    estimate_surface_error_m,
    make_measurement_result,
)
from m2t_ros.reasoning.spatial.facing_direction import FRONTED_CATEGORIES, NARROW_FRONT_CATEGORIES
from m2t_ros.reasoning.spatial.scene_index import SceneIndex

UNIT_EXPONENTS: dict[Dimension, int] = {"area": 2, "volume": 3}
DIMENSION_PHRASES = {
    "longest": "longest side",
    "shortest": "shortest side",
    "depth": "shorter level side",
    "elevation": "height above the floor",
}
PLANAR_DIMENSIONS = ("length", "width", "area")  # which the top and the bottom share with the whole object
MIN_ELEVATION_M = 0.15  # for an object with a lower underside, "how high" asks for its height


def solve_measure(resolver: ReferenceResolver, question: Measure) -> SolverResult:
    """Return one dimension of an object or a room. Raises RefusalError if the map lacks the target or the value."""
    if resolver.label_index.is_room_noun(question.target.noun):
        return _measure_room(resolver, question)
    scene = resolver.scene
    target = resolver.resolve_unique(question.target)
    map_object = scene.get_object(target.rows[0])
    if map_object is None:
        raise RefusalError(Status.NOT_FOUND, f"The map holds no size for {format_noun_phrase(question.target)}.")

    base_ref = _find_elevation_base(question)
    if base_ref:
        return _measure_height_above(resolver, target, base_ref)
    if question.target.part and not (
        question.target.part in ("top", "bottom") and question.dimension in PLANAR_DIMENSIONS
    ):
        return _measure_part(resolver, question, target)

    dimension = _interpret_dimension(scene, target, question.dimension)
    values = _measure_box(map_object.box, scene.floor_z)
    observed_values = _measure_box(map_object.observed or map_object.box, scene.floor_z)
    sides = (values["length"], values["depth"], values["height"])
    formatted_sides = " x ".join(f"{side:.2f}" for side in sides)
    resolver.trace.add_step(f"{scene.format_name(target.rows[0])} measures {formatted_sides} m.")

    exponent = UNIT_EXPONENTS.get(dimension, 1)
    error = values[dimension] * math.sqrt(exponent) * estimate_relative_error(resolver, target.rows[0])
    result = make_measurement_result(resolver, values[dimension], exponent, observed_values[dimension], error)
    if dimension == "size":
        numbers = (format_measurement(side, resolver.unit)[2].split()[0] for side in sides)
        return replace(result, text=f"{' x '.join(numbers)} {resolver.unit}", rows=collect_rows(target))
    resolver.trace.add_step(f"Its {DIMENSION_PHRASES.get(dimension, dimension)} is {result.text}.")
    return replace(result, rows=collect_rows(target))


def _interpret_dimension(scene: SceneIndex, target: Candidates, dimension: Dimension) -> Dimension:
    """Return the key of `_measure_box`. A sofa's or a picture's width is its longer side; a table's, its shorter."""
    label = scene.labels[target.rows[0]]
    box = target.boxes[0]
    if dimension == "width":
        is_thin = box.half_width < 0.25 * min(box.half_length, box.height / 2)
        has_wide_front = is_in_category(label, *FRONTED_CATEGORIES) and not is_in_category(
            label, *NARROW_FRONT_CATEGORIES
        )
        return "width" if is_thin or has_wide_front else "depth"
    if dimension == "elevation" and box.bottom < scene.floor_z + MIN_ELEVATION_M:
        return "height"
    return dimension


def _find_elevation_base(question: Measure) -> Ref | None:
    """Return the table of "how high is the lamp above the table?"."""
    for constraint in question.target.where:
        if question.dimension == "elevation" and isinstance(constraint, Relation) and constraint.kind == "above":
            return constraint.anchor
    return None


def _measure_height_above(resolver: ReferenceResolver, target: Candidates, base_ref: Ref) -> SolverResult:
    base, _ = find_nearest_pair(resolver.resolve_anchors(base_ref, bind_anchors=False), target)
    scene = resolver.scene
    base_z = float(base.boxes.top[0]) if scene.get_object(base.rows[0]) else scene.floor_z
    rows = collect_rows(target, base)
    error_m = math.hypot(*(estimate_surface_error_m(resolver, row) for row in rows))
    result = make_measurement_result(resolver, max(float(target.boxes.bottom[0]) - base_z, 0.0), si_error=error_m)
    base_name = f"the top of {scene.format_name(base.rows[0])}" if scene.get_object(base.rows[0]) else "the floor"
    resolver.trace.add_step(f"It is {result.text} above {base_name}.")
    return replace(result, rows=rows)


def _measure_part(resolver: ReferenceResolver, question: Measure, target: Candidates) -> SolverResult:
    """Return the height above the floor of the top, bottom or center, or the width, height or area of a side."""
    part = question.target.part
    dimension = question.dimension
    box = target.boxes[0]
    face_width_m = 2 * float(box.half_length)
    if part in ("top", "bottom", "center") and dimension in ("height", "elevation"):
        dimension = "elevation"
        value = max(float(box.center_z) - resolver.scene.floor_z, 0.0)
        if (
            part == "bottom"
            and value < MIN_ELEVATION_M
            and is_in_category(resolver.scene.labels[target.rows[0]], "furniture")
        ):
            raise RefusalError(
                Status.NOT_UNDERSTOOD, "Its box includes its legs, so the map does not show its underside."
            )
    elif part in SIDE_PARTS and dimension in ("length", "width"):
        value = face_width_m
    elif part in SIDE_PARTS and dimension == "area":
        value = face_width_m * float(box.height)
    elif part in SIDE_PARTS and dimension == "height":
        value = float(box.height)
    else:
        reason = f"A box does not give the {dimension} of {format_noun_phrase(question.target)}."
        raise RefusalError(Status.NOT_UNDERSTOOD, reason)
    exponent = UNIT_EXPONENTS.get(dimension, 1)
    error = value * math.sqrt(exponent) * estimate_relative_error(resolver, target.rows[0])
    result = make_measurement_result(resolver, value, exponent, si_error=error)
    name = resolver.scene.format_name(target.rows[0])
    resolver.trace.add_step(
        f"The {DIMENSION_PHRASES.get(dimension, dimension)} of the {part} of {name} is {result.text}."
    )
    return replace(result, rows=collect_rows(target))


def _measure_box(box: OrientedBox, floor_z: float) -> dict[Dimension, float]:
    vertical_axis = int(np.abs(box.rotation[2]).argmax())
    size_m = [*np.delete(box.size, vertical_axis).tolist(), float(box.size[vertical_axis])]
    return measure_size(size_m, max(float(box.bounds[0][2]) - floor_z, 0.0))


def measure_size(size_m: Sequence[float], elevation_m: float) -> dict[Dimension, float]:
    """Return every dimension of a box with two horizontal sides and a height in `size_m`."""
    shorter, longer = sorted(size_m[:2])
    height = size_m[2]
    return {
        "longest": max(longer, height),
        "size": max(longer, height),
        "shortest": min(shorter, height),
        "length": longer,
        "width": longer,
        "depth": shorter,
        "height": height,
        "elevation": elevation_m,
        "area": longer * shorter,
        "volume": longer * shorter * height,
    }


def _measure_room(resolver: ReferenceResolver, question: Measure) -> SolverResult:
    scene = resolver.scene
    floor = scene.cogmap.floor
    ref = question.target
    if ref.part:
        raise RefusalError(Status.NOT_UNDERSTOOD, f"The map holds no size for {format_noun_phrase(ref)}.")
    room_indices = resolve_room_indices(resolver, ref)
    if ref.number == "the" and resolver.label_index.find_room_indices(ref.noun):  # "the bedroom" may be one of two
        selected_xy = resolver.resolve_unique(ref).boxes.xy[0]
        room_indices = [index for index in room_indices if scene.rooms.xy[index] == selected_xy]
    is_whole_map = len(room_indices) == len(scene.rooms)
    side_error = 0.0
    if scene.has_detected_objects:
        side_error = resolver.config.room_relative_error / max(floor.explored_fraction or 1.0, 0.1)

    if question.dimension in ("length", "width", "depth", "longest", "shortest"):
        rectangle = scene.extent[0] if is_whole_map else scene.rooms[room_indices[0]]
        length = 2 * float(rectangle.half_length)
        width = 2 * float(rectangle.half_width)
        boundary = "walls" if scene.has_walls else "objects"
        step = f"The rectangle around its {boundary} measures {length:.2f} x {width:.2f} m."
        resolver.trace.add_uncertain_step(step, resolver.config.room_rectangle_factor)
        side = length if question.dimension in ("length", "longest") else width
        return make_measurement_result(resolver, side, si_error=side * side_error)

    area_m2 = floor.area_m2 if is_whole_map else sum(floor.regions[index].area_m2 for index in room_indices)
    if question.dimension not in ("area", "size") or area_m2 is None:
        raise RefusalError(Status.NOT_FOUND, f"The map does not hold the {question.dimension} of the room.")
    name = "the whole map" if is_whole_map else ", ".join(floor.regions[index].name for index in room_indices)
    resolver.trace.add_step(f"The floor of {name} covers {area_m2:.2f} m².")
    resolver.trace_coverage(room_indices)
    return make_measurement_result(resolver, area_m2, exponent=2, si_error=area_m2 * 2 * side_error)
