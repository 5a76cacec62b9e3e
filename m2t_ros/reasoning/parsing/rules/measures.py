"""Questions about sizes and distances."""

from dataclasses import replace
from functools import partial
from typing import Any

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.parsing.rules.core import Constraints, add_constants, add_rule, register_action
from m2t_ros.reasoning.query import (
    ROOM,
    Compare,
    Difference,
    Dimension,
    Distance,
    Measure,
    Query,
    Ref,
    Relation,
    Scale,
    Unit,
)

add_constants("dimension_adjective", {
    "height": "tall", "elevation": "high [up]", "length": "long", "width": "wide/broad", "depth": "deep/thick",
    "size": "big/large/small",
})  # fmt: skip
add_constants("dimension", {
    "height": "height", "length": "length", "width": "width/breadth", "depth": "depth/thickness", "volume": "volume",
    "area": "[floor/surface] area | footprint | floor space", "size": "size/dimensions/measurements",
})  # fmt: skip
add_constants("extreme_dimension", {
    "longest": "[length/size of the] longest/largest/biggest dimension/side/edge",
    "shortest": "[length/size of the] shortest/smallest dimension/side/edge",
})  # fmt: skip
add_rule("dimension", "<value=extreme_dimension>")
add_rule("question", """how <dimension=dimension_adjective> ($be <target=np> | <target=np> [$be])
    | [<what_is>] [the] <dimension=dimension> of <target=np>""", Measure)  # fmt: skip


@register_action("question", "[<what_is>] [the] total <dimension=dimension> of <target=np>")
def _build_total_measure(target: Ref, dimension: Dimension) -> Measure:
    return require_single_target(Measure(target, dimension))


def require_single_target(measure: Measure) -> Measure:
    """Return `measure`. Raises RefusalError if its target is plural, because measurements are not summed."""
    if measure.target.number != "the":
        raise RefusalError(Status.NOT_UNDERSTOOD, "I measure one object at a time, and do not add up the results.")
    return measure


add_rule("question", """[<what_is>] <target=subject> ['s] <dimension=dimension>
    | what <dimension=dimension> $be <target=np>
    | <target=np> $be how <dimension=dimension_adjective>""", Measure, cost=0.1)  # fmt: skip
add_rule(
    "question",
    "how high/far [up] (off/above/from the floor/ground $be <target=np> | $be <target=np> off/above the floor/ground)",
    partial(Measure, dimension="elevation"),
    cost=-0.1,
)
add_rule("question", "measure <target=np>", partial(Measure, dimension="size"))
add_rule(
    "question",
    "how much [floor] space/area/room does <target=np> (take [up] | cover/occupy)",
    partial(Measure, dimension="area"),
)
add_rule(
    "question",
    """[<what_is>] [the] [total] floor area/space | how much floor space <exist> [here
        | in <room>] | how big is it in here""",
    partial(Measure, ROOM, "area"),
    cost=-0.05,
)


@register_action("question", "how many <unit=unit> <dimension=dimension_adjective> $be <target=np>")
@register_action("question", "how many square <unit=unit> ($be [in] <target=np> | does <target=np> have/cover)")
@register_action("question", "[<what_is>] [the] [total] square footage [of <target=np>]")
def _build_measure_with_unit(unit: Unit = "ft", target: Ref = ROOM, dimension: Dimension = "area") -> Query:
    return Query(Measure(target, dimension), unit=unit)


add_rule("endpoints", """between <target=np> and <origin=np> | from <origin=np> to <target=np>
    | to/of <target=np> [from/to <origin=np>]""", Distance)  # fmt: skip
add_rule("endpoints", "[from] <origin=nominal> to <target=np> | from <target=np>", Distance, cost=0.1)
add_rule("endpoints", "between <pair=np>", lambda pair: Distance(pair, pair), cost=0.2)
add_rule("distance_clause", """[away/off] ($be <target=subject> [away] [from/to <origin=np>]
    | <target=np> $be [away] [from <origin=np>])
    | [away] from/to <origin=np> $be <target=np> | apart $be <target=np> and <origin=np>
    | [away] $be <target=np> and <origin=np> (apart | from/to each other)""", Distance)  # fmt: skip
add_rule("distance_clause", "[$be it | $be there | $be] <value=endpoints>", cost=0.02)
add_rule(
    "distance_clause",
    "apart $be <pair=np> | $be <pair=np> (apart | from each other)",
    lambda pair: Distance(pair, pair),
)
add_rule("distance", """how far/close/near/distant <value=distance_clause>
    | how much space/room/distance/clearance [$be] [there] <value=endpoints>
    | [<what_is> | how big/wide/large $be] <distance_word> <value=endpoints>""")  # fmt: skip
add_rule("distance_word", "[the/$my] [direct/shortest] distance/gap/space/clearance/separation/spacing/dist")
add_rule("question", "[<what_is>] <distance_word> in <unit=unit> <question=endpoints>", Query)
add_rule(
    "distance",
    "[<what_is>] [<origin=nominal> to] <target=nominal> distance | <origin=nominal> to <target=nominal> how far",
    Distance,
    cost=0.3,
)
add_rule("distance", "distance <origin=nominal> <target=nominal>", Distance, cost=0.6)
add_rule("question", "<value=distance>")
add_rule(
    "question", "<distance=bare_endpoints> in <unit=unit>", lambda distance, unit: Query(distance, unit=unit), cost=0.3
)
add_rule("bare_endpoints", "[from] <origin=nominal> to <target=nominal>", Distance)
add_rule("question", "how many <unit=unit> <question=distance_clause>", Query)
add_rule(
    "centers", "[measuring/measured] from/between the/their center/centers [of each object] | [from] center to center"
)
add_rule(
    "question",
    "<centers> <value=distance> | <value=distance> <centers>",
    lambda value: replace(value, centers=True),
    cost=-0.1,
)


@register_action(
    "question", "[by] how much <polarity=comparative> [to/from <anchor=np>] $be <target=subject> than <other=np>"
)
def _build_difference(polarity: tuple[Scale, bool], target: Ref, other: Ref, anchor: Ref | None = None) -> Difference:
    return Difference(target, Compare(*polarity, other, anchor))


@register_action("distance_clause", "<where=ego_bearing> $be <target=np>", cost=0.1)
def _build_distance_with_bearing(where: Constraints, target: Ref) -> Distance:
    return Distance(target.with_constraints(*where))


@register_action("distance_clause", "<kind=preposition> <origin=np> $be <target=np>", cost=0.2)
def _build_distance_with_relation(kind: Any, origin: Ref, target: Ref) -> Distance:
    """Parse "how far above the sofa is the picture?"."""
    return Distance(target.with_constraints(Relation(kind, origin)), origin)
