"""Routes with turns that the answer must supply."""

from functools import partial

from m2t_ros.reasoning.parsing.rules.core import add_constants, add_rule
from m2t_ros.reasoning.query import Route, Step

add_constants("turn", {"left": "turn left", "right": "turn right", "back": "turn back/around"})
add_constants("lateral_side", {"left": "left", "right": "right"})
add_rule("forward", "go/walk/move/drive/continue [straight/forward/ahead] [forward/ahead]")
add_rule("step", "<forward> (until/till [$i] [reach/reaching] [to | [<length>] before] | to/toward) <until=np>", Step)
add_rule("step", "<forward> [until] [$i] passing/pass/past/passed [by] <until=np>", partial(Step, passing="either"))
add_rule(
    "step",
    "<forward> until/till [passing] <until=np> [$be] on/to $my/the <passing=lateral_side> [side]",
    Step,
    cost=-0.1,
)
add_rule("step", "<forward> [for] [about] <metres=length>", Step)
add_rule("step", "<turn=turn> | turn which way", Step)
add_rule("route", "([<NUMBER>] [and] [then] <steps+=step>)+", Route, cost=0.1)
add_rule("question", "<value=route>")
