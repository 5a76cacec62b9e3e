"""Viewpoint clauses, such as "standing by the sofa and facing the door"."""

from functools import partial

from m2t_ros.reasoning.parsing.rules.core import add_constants, add_rule, register_action
from m2t_ros.reasoning.query import IT, ROOM, Ref, View

add_rule(
    "conditional",
    "[if/when/while/as/suppose/imagine/assuming] $i [$be/was/were] [a robot] [to] | if/when/while/after/upon",
)
add_rule("posture", "standing/stand/stood/sitting/sit/sat/seated/lying/laying/lie/beginning/starting/start/begin")
add_rule("look", """facing/face/faced/viewing [directly/straight] [toward/to/at/into]
    | looking/look/staring [directly/straight] at/toward/into/to/out""")  # fmt: skip
add_rule("stance", "(at/by/on/in/near/beside | next to) <at=np>", View, cost=0.3)
add_rule("stance", "<posture> (at/by/on/in/near/beside | next to) <at=np>", View, cost=-0.1)
add_rule("stance", "[<posture>] in/at/from the middle/center of <room>", partial(View, ROOM), cost=-0.2)
add_rule("stance", "[seen/viewed/looking] [in] from <at=np>", View, cost=0.2)
add_rule("stance", "from <at=nominal> 's (view/perspective/viewpoint | point of view)", View)
add_rule(
    "stance", "(<posture> in front of | (<posture> at | [looking] from) the foot/end of) <facing=np>", View, cost=-0.3
)
add_rule(
    "stance",
    """<look> [the front of] <facing=np> [from the/its/their front/foot | from the side $i sit on [it] | head/straight
        on]""",
    View,
    cost=-0.05,
)
add_rule(
    "stance", "(with $my back to/toward/against | facing/looking away from) <facing=np>", partial(View, turn_deg=180.0)
)
add_rule("stance", "with <facing=np> behind <me>", partial(View, turn_deg=180.0), cost=-0.1)
add_rule("stance", "with <facing=nominal> on/to $my/the left", partial(View, turn_deg=-90.0), cost=0.05)
add_rule("stance", "with <facing=nominal> on/to $my/the right", partial(View, turn_deg=90.0), cost=0.05)
add_rule("turning", "turn/turned/turning/look/looked/looking [$my head]")
add_rule("entering", "entering/enter | walking/walk/coming/come in/into")
add_rule("stance", "<entering> [<room>] through/from/by <at=np>", lambda at: View(at, ROOM), cost=-0.1)
add_rule("stance", "watching <facing=np>", View, cost=-0.05, reserves_words=False)
add_rule("stance", "<value=ego_stance>")
add_rule("ego_view", "<value=ego_stance>")
add_rule("ego_view", "from <at=np>", View, cost=0.15)
add_constants("ego_stance", {
    View(Ref("door"), ROOM): "(<entering> | walking/walk/coming/come through) [<room> | the door/doorway]",
    View(turn_deg=180.0): "<turning> (around/round/back/backward | behind <me>)",
    View(turn_deg=90.0): "<turning> [to $my/the] left [side]",
    View(turn_deg=-90.0): "<turning> [to $my/the] right [side]",
    View(): """[from/at] <where_i_am> | from/in <me> | from $my (view/perspective | point of view)
        | from the direction $i $be looking/facing | without turning [$my head | around]
        | look/looking (forward/ahead | straight ahead)""",
}, cost=-0.08)  # fmt: skip


@register_action("view", "[<conditional>] <views+=stance> [[and] <views+=stance>]")
@register_action("ego_view", "<conditional> <views+=stance> [[and] <views+=stance>]")
def merge_views(views: tuple[View, ...]) -> View:
    """Return a view with the first position and the first facing target of `views`, and the sum of their turns."""
    at = next((view.at for view in views if view.at), None)
    facing = next((view.facing for view in views if view.facing), None)
    return View(at, at if facing == IT else facing, sum(view.turn_deg for view in views))
