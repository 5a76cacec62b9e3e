"""Questions about paths: whether the robot can drive to an object, and how far that is."""

from functools import partial

from m2t_ros.reasoning.parsing.rules.core import add_question_rule
from m2t_ros.reasoning.query import ME, Check, Distance, Not, Query, Relation

NAVIGABLE = Relation("navigable", ME)

add_question_rule("path_noun", "way/path/route")
add_question_rule("arrive", "get/go/drive/walk/navigate/move/travel [over] to | make it to")
# "Can you go to the sofa?" is a command, and "can I reach the sofa?" asks about an arm's reach.
add_question_rule("question", """(can/could you (get to | make it to | reach) | can/could the robot (<arrive> | reach)
      | (can/could i/we | $be ($i | the robot) able to | $be it possible [for (you | the robot)] to) <arrive>
      | $be (you | the robot) able to reach
      | <there_is> a/any [clear/free/open] <path_noun> [from here] (to | to <arrive>)) <target=np> [from here]
    | $be the/$my <path_noun> [from here] to <target=np>
    clear/free/open""", partial(Check, where=(NAVIGABLE,)), cost=-0.15)  # fmt: skip
add_question_rule("question", """$be the/$my <path_noun> to <target=np> blocked/obstructed
    | $be [there] anything/something blocking/obstructing the/$my <path_noun> to <target=np>
    | $be <target=np> unreachable/inaccessible""", partial(Check, where=(Not(NAVIGABLE),)), cost=-0.15)  # fmt: skip

add_question_rule("path_endpoints", """[from <origin=np>] (to | to <arrive> | to reach) <target=np>
    | to <target=np> from <origin=np> | between <origin=np> and
    <target=np>""", partial(Distance, along_path=True))  # fmt: skip
add_question_rule("must_travel", """($can/do ($i | the robot) [have/need to] | $be it to) drive/walk/travel/go/move
    | $be the drive/walk/trip""")  # fmt: skip
add_question_rule("question", """(how far <must_travel> | how long $be the [shortest] (<path_noun> | drive/walk)
    | [<what_is>] [the] (driving/walking/travel/path distance | path/route length
    | length of the [shortest] <path_noun>))
    <value=path_endpoints>""", cost=-0.1)  # fmt: skip
add_question_rule("question", "how many <unit=unit> <must_travel> <question=path_endpoints>", Query, cost=-0.1)
