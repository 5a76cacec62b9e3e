"""The error model of results: detection noise, size priors and an estimated scale."""

import math
from collections.abc import Sequence

from m2t_ros.reasoning.formatting import format_measurement
from m2t_ros.reasoning.grounding.context import GroundingContext
from m2t_ros.reasoning.query import Scale
from m2t_ros.reasoning.solvers.result import SolverResult

MIN_REPORTED_INFERRED_M = 0.02  # the smallest reported difference between a completed and an observed measurement
MIN_TOLERANCE_M = 0.05  # an error up to this counts as correct, however small the measurement
MAX_TRACED_PRIORS = 3


def trace_size_priors(context: GroundingContext, rows: tuple[int, ...]) -> None:
    """Add a step for each of the first `rows` whose box is noticeably larger than its observed part."""
    for row in rows[:MAX_TRACED_PRIORS]:
        map_object = context.scene.get_object(row)
        if map_object is None or map_object.observed is None:
            continue
        if map_object.box.size.sum() > map_object.observed.size.sum() + 5 * MIN_REPORTED_INFERRED_M:
            context.trace.add_step(f"Part of the box of {context.scene.format_name(row)} comes from a size prior.")


def estimate_relative_error(context: GroundingContext, row: int) -> float:
    """Return the relative standard deviation of the sides of the box in `row`. It is 0 unless the box was detected."""
    map_object = context.scene.get_object(row)
    if map_object is None or not map_object.label_scores:
        return 0.0
    config = context.config
    error = config.box_relative_error + config.doubtful_box_relative_error * (1 - map_object.confidence)
    return error if context.scene.cogmap.sources.depth == "input" else error * config.estimated_depth_error_ratio


def estimate_surface_error_m(context: GroundingContext, row: int) -> float:
    """Return the standard deviation of the position of a side of the box in `row`."""
    relative_error = estimate_relative_error(context, row)
    if not relative_error:
        return 0.0
    return math.hypot(context.config.box_position_error_m, relative_error * context.scene.boxes.half_length[row])


def estimate_difference_error(
    context: GroundingContext, scale: Scale, values: Sequence[float], rows: Sequence[int]
) -> float:
    """Return the standard deviation of the difference between the two `values` of `rows` on `scale`."""
    if scale == "brightness":
        return 0.0
    if scale not in ("size", "height", "length", "width"):
        return math.hypot(*(estimate_surface_error_m(context, row) for row in rows))
    side_count = 3 if scale == "size" else 1
    errors = (value * estimate_relative_error(context, row) for value, row in zip(values, rows, strict=True))
    return math.sqrt(side_count) * math.hypot(*errors)


def trace_missed_objects(context: GroundingContext, count: int) -> None:
    """Lower the confidence of `count` by the probability that the detector missed or duplicated one of the objects."""
    if context.scene.has_detected_objects:
        confidence_factor = context.config.counted_object_factor ** max(count, 1)
        context.trace.add_uncertain_step("The detector may have missed one, or found one twice.", confidence_factor)


def make_measurement_result(
    context: GroundingContext,
    si_value: float,
    exponent: int = 1,
    observed_si_value: float | None = None,
    si_error: float = 0.0,
) -> SolverResult:
    """Return `si_value`, in metres to the power `exponent`, in the requested unit and with its standard deviation.

    `observed_si_value` is the same measurement on the observed parts alone, and `si_error` the standard deviation
    of the boxes' fit. The confidence is the probability that the error is within `config.correct_relative_error`.
    """
    config = context.config
    value, unit, text = format_measurement(si_value, context.unit, exponent)
    errors = [si_error]
    if observed_si_value is not None and abs(si_value - observed_si_value) >= MIN_REPORTED_INFERRED_M**exponent:
        _, _, observed_text = format_measurement(observed_si_value, context.unit, exponent)
        context.trace.add_step(
            f"This rests on a size prior for hidden parts; what was seen alone gives {observed_text}."
        )
        errors.append(config.inferred_extent_error_ratio * (si_value - observed_si_value))
    sources = context.scene.cogmap.sources
    scale_error = exponent * sources.scale_uncertainty
    if scale_error:
        context.trace.add_step(f"The scale was estimated from {sources.scale}: give or take {scale_error:.0%}.")
        errors.append(si_value * scale_error)
    total_error = math.hypot(*errors)
    if not total_error:
        return SolverResult(text, value=value, unit=unit)
    uncertainty, _, _ = format_measurement(total_error, context.unit, exponent)
    tolerance = max(config.correct_relative_error * abs(si_value), MIN_TOLERANCE_M**exponent)
    confidence = math.erf(tolerance / total_error / math.sqrt(2))
    return SolverResult(text, confidence=confidence, value=value, unit=unit, uncertainty=uncertainty)
