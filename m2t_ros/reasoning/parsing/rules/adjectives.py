"""Adjectives: colours, gradable scales and states."""

from dataclasses import replace

from m2t_ros.reasoning.parsing.rules.core import add_constants, add_lossy_rule, add_rule, register_action
from m2t_ros.reasoning.query import ME, AnyOf, Color, Not, Rank, Relation, Scale, Trait, Unchecked

# The positive, comparative and superlative forms, by scale and polarity (True for the high end).
SCALES: dict[tuple[Scale, bool], tuple[str, str, str]] = {
    ("size", True): ("big/large/huge/giant/double/massive", "bigger/larger", "biggest/largest"),
    ("size", False): ("small/little/tiny/mini", "smaller/tinier", "smallest/tiniest/littlest"),
    ("height", True): ("tall", "taller", "tallest"),
    ("height", False): ("short", "shorter", "shortest"),
    ("length", True): ("long", "longer", "longest"),
    ("width", True): ("wide", "wider", "widest"),
    ("width", False): ("narrow/thin/skinny", "narrower/thinner/skinnier", "narrowest/thinnest/skinniest"),
    ("elevation", True): ("high/top/upper/overhead", "higher [up]", "highest [up] | topmost/uppermost | top most"),
    ("elevation", False): ("low/bottom", "lower [down]", "lowest/bottommost | bottom most"),
    ("brightness", True): ("bright", "lighter/brighter", "lightest/brightest"),
    ("brightness", False): ("dim", "darker", "darkest"),
    ("distance", False): ("nearby", "closer/nearer", "closest/nearest/closes"),
    ("distance", True): ("distant", "farther [away]", "farthest [distance] [away] | most distant"),
}
add_constants("comparative", {polarity: forms[1] for polarity, forms in SCALES.items()})
add_constants(
    "positive",
    {polarity: forms[0] for polarity, forms in SCALES.items()}
    | {("distance", False): "close/near", ("distance", True): "far"},
)
add_constants("rank", {Rank(*polarity): f"{forms[1]} | {forms[2]}" for polarity, forms in SCALES.items()})
add_constants(
    "distance_rank", {Rank("distance", most): " | ".join(SCALES["distance", most][1:]) for most in (False, True)}
)
add_constants(
    "plain_rank",
    {Rank(*polarity, vague=True): forms[0] for polarity, forms in SCALES.items() if polarity[0] != "distance"},
)
add_constants("rank", {
    Rank("rightness", False): "leftmost | left most | far/farthest/most/extreme left",
    Rank("rightness", True): "rightmost | right most | far/farthest/most/extreme right",
    Rank("depth", False): "frontmost | front most",
    Rank("depth", True): "rearmost/backmost | farthest/farther back",
})  # fmt: skip
add_constants("side_rank", {
    Rank("rightness", False): "left [hand] [side]", Rank("rightness", True): "right [hand] [side]",
    Rank("depth", False): "front", Rank("depth", True): "back/rear", Rank("distance", True): "far",
}, cost=0.02)  # fmt: skip

add_constants("color", {
    "black": "black", "white": "white/whitish | off white", "grey": "grey/silver/greyish/grayish",
    "beige": "beige/tan/cream", "brown": "brown/brownish", "red": "red/maroon/burgundy/reddish", "orange": "orange",
    "yellow": "yellow/gold/golden/yellowish", "green": "green/greenish/olive",
    "blue": "blue/navy/teal/turquoise/bluish", "purple": "purple/violet", "pink": "pink",
})  # fmt: skip
add_lossy_rule("shade", "light/dark/bright/pale <name=color> [colored/color | in color]", Color)
add_rule("shade", "[all] <name=color> [colored/color | in color]", Color)
add_rule("quality", "<value=shade>")
add_rule("quality", "non <value=shade>", lambda value: Not(value))
add_rule("adjective", "<alternatives+=shade>+ or <alternatives+=shade>", AnyOf, cost=0.1)
add_constants("quality", {
    Trait("alone"): "alone/lone/single/sole/solo/isolated/standalone/lonely | free standing",
    Trait("empty"): "empty/bare/uncluttered/clear",
    Not(Trait("empty")): "cluttered",
    Trait("square"): "square [shaped]",
    Trait("oblong"): "rectangular/rectangle/oblong [shaped]",
    Trait("round"): "round/circular/circle/cylindrical [shaped]",
    Trait("upright"): "vertical/upright/vertically",
    Trait("flat"): "horizontal/flat/horizontally",
    Trait("open"): "[fully/partially/wide] open/opened/ajar",
    Trait("closed"): "[fully] closed/shut",
    Trait("light"): "light/pale [colored/color]",
    Trait("dark"): "dark [colored/color]",
})  # fmt: skip

# Of a seat, these words are about people, which a map does not hold.
add_constants("quality", {Trait("empty"): "free/unoccupied", Not(Trait("empty")): "occupied"}, mode="description")

add_rule("adjective", "[very/much/slightly] (<value=quality> | <value=rank> | <value=plain_rank>)")
add_rule("attribute", "<value=adjective> | <value=side_rank>")  # "the left chair", but not "how many are left"
add_rule("adjective", "<words=WORD>", Unchecked, cost=0.7)
add_rule("adjective", "<position=ORDINAL>", lambda position: Rank("distance", False, position, vague=True), cost=0.02)
add_constants("adjective", {
    Relation("middle"): "middle/center/central/middlemost | middle most",
    Relation("corner"): "corner",
    Relation("end"): "end/last/outer",
    Relation("near", ME): "nearby",
})  # fmt: skip


@register_action("adjective", "<position=ORDINAL> [to/from [the]] <rank=rank>")
def _set_rank_position(position: int, rank: Rank) -> Rank:
    return replace(rank, position=position)
