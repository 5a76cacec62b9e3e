"""Phrases that refer to an object by its function, such as "where can I wash my hands?"."""

from functools import partial

from m2t_ros.reasoning.parsing.rules.core import Constraints, add_constants, add_lossy_rule, add_rule, register_action
from m2t_ros.reasoning.query import AnyCategory, Ref, Unchecked

add_rule("article", "$my/the/some/a/an/this | a piece of")
add_constants("affordance", {
    "door": "exit/leave [<room> | the <NOUN>] | get/go/walk (out [of <room> | of the door] | outside)",
    "sink": "wash [<article>] hand/hands/face/dishes/up | brush $my teeth",
    "seat": "sit [down] [on/in] | take/have a seat",
    "bed": "sleep/sleeps [on/in] | lie/lay down | [take a] nap | go to sleep",
    "trash can": """throw/toss/dispose [away/out/of] [<article>] trash/garbage/rubbish/litter/something/it/this
        [away/out]
        | throw/toss (away/out [<article>] <NOUN> | [<article>] <NOUN> away/out)""",
    "stove": "cook [<article>] [food/meal/meals/dinner/something] | cooking",
    "refrigerator": "keep/keeps food/drinks cold/cool/fresh | get/grab a/something cold [drink/soda]",
    "microwave": "heat/warm/reheat [up] [<article>] food/lunch",
    "window": """look/see [the] outside | get [some] fresh air
        | (let/lets/allow/allows [in] | gives [me]) [the/some] [more/fresh/natural]
          air/light/breeze [in | into <room>]""",
    "curtain": "darken <room> | block/blocks [out] [the] light/sun",
    "radiator": "heat/heats/warm/warms [up] <room> | blow/blows hot/warm air [into <room>] | get/keep warm",
    "mirror": "see/check/shows (myself/yourself | $my reflection/face) | look at myself/yourself",
    "towel": "dry [off] $my hands/face/body [with] | dry off/myself",
    "hair dryer": "dry $my hair",
    "washing machine": "do [the/$my] laundry | wash [<article>] clothes",
    "ironing board": "iron/press [<article>] clothes/shirt",
    "bathtub": "take/have a bath | bathe",
    "shower": "take/have a shower",
    "toilet": "use the bathroom/restroom | pee",
    "printer": "print [something | a document] [out]",
    "copier": "make/makes [<article> | <NUMBER>] copy/copies/photocopies [of <nominal>] | copy/photocopy <nominal>",
    "telephone": "make a [phone] call",
    "clock": "(check/tell/tells/know/see | find out) the time",
    "coffee machine": "make/get [<article>] coffee",
    "power outlet": "charge [<article>] phone/laptop/battery | plug [something] in",
})  # fmt: skip
add_rule("use_verb", """use/see/reach/get/grab/find/take/fetch/watch/open/close/play/touch/access/check/face/read
    | approach/clean/fix/water | go/get/walk/head/move/navigate/drive [over/back] to/toward
    | look at/in/into/out/through [of]
    | pick up | put on | plug in | turn/switch on/off
    | sit/lie/lay/sleep/step/write/work/stand [down] on/in/at""")  # fmt: skip
add_rule(
    "transfer_verb",
    "get/grab/take/put/throw/place/drop/post/hang/write/make/cut/warm/wash/see/pack/store/keep/cook/heat",
)
add_rule("purpose_target", "<noun=affordance>", partial(Ref, number="any"), cost=-0.05)
add_rule("purpose_target", "<use_verb> <value=np> | <affordance> in/on/at/with/through <value=np>")
add_rule(
    "purpose_target", "<transfer_verb> [<article>] <ANY> [<ANY>] (from/in/on/into/at | out of) <value=np>", cost=0.1
)
add_rule("intention", "[if/when] $i (want/wanted/need/needed/wish | would like) to")
add_rule("purpose", "(<intention> | [in order] to | so [that] $i can) <value=purpose_target>")

# Functions that several categories serve
add_constants("function", {
    ("cup", "glass", "drinking glass", "bottle"): "drink (from | out of)",
    ("bottle", "can"): "drink",
    ("book", "magazine"): "read",
    ("pen", "pencil"): "write/draw with",
    ("paper", "notebook", "whiteboard", "blackboard"): "write/draw on",
    ("knife", "scissors"): "cut [things/it] with",
    ("fork", "spoon", "knife"): "eat with",
    ("plate", "bowl"): "eat (from/off | off/out of)",
    ("apple", "banana"): "eat",
    ("pot", "pan"): "cook in/with",
    ("broom", "mop", "vacuum cleaner"): "sweep [with] | clean/sweep the floor [with]",
    ("ladder", "step stool"): "stand/climb on",
    ("bag", "basket", "box"): "carry things/stuff/it/this in",
    ("jacket", "coat", "shirt", "hat"): "wear",
    ("toy", "ball", "doll", "teddy bear"): "play with",
    ("desk",): "work/study [at]",
}, reserves_words=False)  # fmt: skip
add_rule("function_cue", "something/anything/somewhere/anywhere | a/any place/spot")


@register_action("nominal", "<function_cue> ([that] $i can | to) <names=function>", cost=-0.1)
def make_function_ref(names: tuple[str, ...]) -> Ref:
    """Return a reference to any object of the categories `names`."""
    return Ref("", (AnyCategory(names),), "any")


add_rule("nominal", "<function_cue> [that/where] $i can <noun=affordance>", partial(Ref, number="any"))
add_lossy_rule(
    "nominal",
    "<function_cue> to <words=ANY> [with/on/in/from]",
    lambda words: Ref("", (Unchecked(words),), "any"),
    cost=0.9,
)


@register_action("nominal", "[the/a] <where+=attribute>+ place/spot/$thing to <noun=affordance>", cost=-0.15)
@register_action("nominal", "[the/a] <where+=attribute>+ place/spot/$thing to <names=function>", cost=-0.15)
def _build_modified_function_ref(where: Constraints, noun: str = "", names: tuple[str, ...] = ()) -> Ref:
    """Parse "the nearest place to sit"."""
    return Ref(noun, (AnyCategory(names), *where) if names else where)
