"""The fixed prompt text of VSI-Bench's question templates. No other rule module depends on this one."""

from m2t_ros.reasoning.parsing.rules.core import add_constants, add_rule
from m2t_ros.reasoning.parsing.rules.sentence import IGNORED_CONTEXT
from m2t_ros.reasoning.query import Step

# Instructions before or after a question

add_rule(
    "context",
    """an/the object/thing is to/at $my back if $i [would] have/need to turn (at least | more than) <value=NUMBER>
    degrees [[in order] to face it]""",
    lambda value: ("back_deg", float(value)),
)
add_constants("context", {
    ("whole_map", True): """if (multiple/several rooms are shown | there are multiple/several rooms)
        estimate/give/use the size/area of the combined/total space""",
    IGNORED_CONTEXT: """[measuring/measured] from/between/at the/their closest/nearest point/points [of each object/one]
        | [the] directions refer to the quadrants of a cartesian plane
          [if $i $be standing at the origin and facing along the positive y axis]
        | if there are multiple/several instances of an/the object [category] measure to the closest/nearest [one]""",
})  # fmt: skip

# Object size

add_rule("dimension", "<value=extreme_dimension> length width or height")

# Route planning

add_rule("step", "please fill in", Step)
add_rule("route_instructions", """$i will perform/take the following actions/steps
    [note for each please fill in choose either <turn> <turn> or <turn>]""")  # fmt: skip
add_rule("arrival", "$i have reached the/$my [final] destination")
add_rule("question", "<route_instructions> <value=route> [<arrival>] | <value=route> <arrival>")
