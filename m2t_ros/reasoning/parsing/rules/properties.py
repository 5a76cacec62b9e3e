"""Questions about an object's colour, location or description."""

from functools import partial

from m2t_ros.reasoning.parsing.rules.core import add_constants, add_question_constants, add_question_rule, add_rule
from m2t_ros.reasoning.query import ME, ROOM, Tell

add_rule("question", """what/which color/colors/shade ($be <target=np> | <target=np> $be | does/do <target=np> have)
    | [<what_is>] [the] [main] color/colors of <target=np> | <target=np> $be what/which color
    | [<what_is>] <target=subject> ['s] color""", partial(Tell, what="color"))  # fmt: skip
add_rule("question", """where ($be <target=np> [$locative/at] | <target=np> $be | $can $i find/get <target=np>
      | did $i (leave/put | last see) <target=np> | $be/was/were <target=np> last seen | did <target=np> go)
    | [<what_is>] [the] location/position of <target=np>""", partial(Tell, what="location"))  # fmt: skip
add_question_rule("coordinates", "[map] (coordinates/coords | (xy | x y) position/location/coordinates)")
add_question_rule("question", """[<what_is>] ([the] <coordinates> of/for <target=np>
    | <target=nominal> 's <coordinates>)
    | [at] what/which <coordinates> $be <target=np> [at]""", partial(Tell, what="coordinates"))  # fmt: skip
add_question_constants("question", {Tell(ME, "coordinates"): "[<what_is>] $my <coordinates>"})
add_rule(
    "question",
    "[in] which/what room $be <target=subject> [in] | which/what room has/contains <target=np>",
    partial(Tell, what="room"),
    cost=-0.1,
)
add_rule(
    "question",
    "describe <target=np> | tell me about <target=np> | what does/do <target=np> look like",
    partial(Tell, what="description"),
)
add_constants(
    "question", {Tell(ME, "location"): "where $be $i", Tell(ME, "room"): "which/what room is this"}, cost=-0.1
)
add_rule(
    "question",
    "how much [of <target=np>] (have/has [$i] [been] | $be | did $i) explored/explore/seen/mapped/covered",
    partial(Tell, target=ROOM, what="explored"),
)
add_question_rule("question", "i (can not find | [have] lost/misplaced) <target=np>", partial(Tell, what="location"))
