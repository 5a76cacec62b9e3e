"""Questions about the direction of an object, or the direction of travel to it."""

from functools import partial

from m2t_ros.reasoning.parsing.rules.core import add_rule
from m2t_ros.reasoning.query import Direction, Ref

build_travel_direction = partial(Direction, form="travel")

add_rule("move", """$can $i [have/need/want to] go/turn/walk/head/move/look/drive/face/travel/take [$my head] [in]
    | to go/turn/head""")  # fmt: skip
add_rule("which_way", "[in/to] which/what way/direction/side [<move>] | where/how <move>")
add_rule("question", """<which_way> (<target=purpose> | to/for/toward <target=np>) | <target=purpose> [so] <which_way>
    | (how $can $i (get/go to | reach) | point me to/toward) <target=np>
    | [in] which/what way/direction $can $i <target=purpose_target>""", build_travel_direction)  # fmt: skip
add_rule("question", "where $can $i <noun=affordance>", lambda noun: build_travel_direction(Ref(noun, number="any")))
add_rule("question", """[in/on/to] which/what way/direction/side [of <origin=np>] ($be | $can $i find) <target=subject>
      [$locative] [on/in] [(of | relative to) <origin=np> | to <me>]
    | [<what_is>] [the] direction of/to <target=subject>
    | where $be <target=subject> [$locative] (relative/compared/according to | in relation to | with respect to)
    <origin=np>
    | <target=subject> $be $to which/what side/direction [of <origin=np>]""", Direction)  # fmt: skip
add_rule(
    "question",
    "[at/in] what/which (oclock/hour | clock [direction/position]) $be <target=np> [at]",
    partial(Direction, form="clock"),
)
add_rule("question", """([at] what angle/bearing $be | [<what_is>] the angle/bearing to/of) <target=np>
    | how (many degrees | far/much) $can $i [have/need to] turn/rotate (<target=purpose> | to/toward <target=np>)""",
     partial(Direction, form="angle"), cost=-0.05)  # fmt: skip

add_rule("side_choice", "[$to] [$my/the] <value=side_phrase> [[of] <me>]", cost=-0.2)
add_rule(
    "side_choices", "<value+=side_choice> (,<value+=side_choice> | or <value+=side_choice>)* or <value+=side_choice>"
)
add_rule("question", """$be/will/would <target=subject> [be] [$locative] [<degree>] <choices=side_choices> [of/from
    <origin=np>]
    | [where $be] <target=subject> <choices=side_choices> | <choices=side_choices> ,<target=subject>
    | [on] which/what side/way/direction $be <target=subject> [on/in]
    ,<choices=side_choices>""", Direction)  # fmt: skip
add_rule("turn_choice", "$can $i go/turn/look/head/walk <value=side_choices>")
add_rule("question", """<choices=turn_choice> (<target=purpose> | for/to <target=np>)
    | <target=purpose> <choices=turn_choice>""", build_travel_direction)  # fmt: skip
