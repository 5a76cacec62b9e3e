"""Model-written word lists. The object categories and their relations are in taxonomy/vocabulary.yaml."""

# Compounds that are not hyponyms of their last word: toilet paper is not paper.
EXOCENTRIC_COMPOUNDS = (
    "toilet paper", "paper towel", "soap dish", "trash can", "ironing board", "cutting board", "hair dryer", "tv stand",
    "foosball table", "ping pong table", "pool table", "toilet seat", "shower wall", "closet wall", "shower floor",
)  # fmt: skip
# Compounds that a map does not abbreviate: an object with the label "table" is not taken for a coffee table.
UNABBREVIATED_COMPOUNDS = (
    "coffee table", "side table", "mini fridge", "shower curtain", "ceiling light", "step stool", "cell phone",
    "recycling bin",
)  # fmt: skip
# Nouns that end in "s" and have no other singular form.
INVARIANT_NOUNS = frozenset({"clothes", "glasses", "stairs", "headphones", "scissors", "electronics", "canvas", "lens"})
IRREGULAR_PLURALS = frozenset({"people", "men", "women", "mice"})
# Words that reverse the meaning of a request if they are skipped.
NEGATING_WORDS = frozenset({
    "not", "no", "never", "neither", "nor", "without", "except", "avoid", "avoiding", "stop", "cancel", "unless",
})  # fmt: skip
# Modifiers for a material, a shape or a style, which a bounding box cannot confirm.
APPEARANCE_MODIFIERS = frozenset({
    "wood", "wooden", "metal", "metallic", "steel", "stainless", "plastic", "leather", "glass", "fabric", "cloth",
    "wicker", "marble", "ceramic", "porcelain", "cardboard", "oval", "striped", "patterned", "padded", "cushioned",
    "kitchen", "bathroom", "dining",
})  # fmt: skip
# Categories whose contents the camera cannot see.
OPAQUE_CONTAINERS = ("appliance", "container", "bag", "suitcase", "wardrobe", "dresser", "cup", "bottle", "locker")
ROOM_NAMES = (
    "kitchen", "bathroom", "bedroom", "living room", "dining room", "office", "hall", "hallway", "corridor", "lounge",
    "garage", "study", "lab", "lobby", "basement", "meeting room", "laundry room",
)  # fmt: skip
# The categories that identify a room on a map without room names.
ROOM_INDICATORS = {
    "kitchen": ("stove", "refrigerator", "kitchen cabinet", "kitchen counter", "dishwasher", "oven"),
    "bathroom": ("toilet", "bathtub", "shower", "bathroom vanity"),
    "bedroom": ("bed",),
    "living room": ("sofa",),
}
