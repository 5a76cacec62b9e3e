"""The grammar instance, its word classes, and the rules for quantities."""

from functools import partial

from m2t_ros.reasoning.parsing.chart_parser import Grammar
from m2t_ros.reasoning.query import METRES_PER_UNIT, Constraint, Unchecked

ONE = "one"  # the anaphoric noun of "the one on the left"
# Placeholders that postprocessing resolves or removes. One that remains causes a refusal.
OTHER_MARKER = Unchecked("other")
POSTURES = ("lying", "laying", "leaning", "stacked")
SURFACES = ("wall", "walls", "floor", "ground")
Constraints = tuple[Constraint, ...]

grammar = Grammar()
add_rule = grammar.add_rule
add_constants = grammar.add_constants
register_action = grammar.register_action
# Rules that apply only to questions and commands. Their words remain available as nouns.
add_question_rule = partial(add_rule, mode="question", reserves_words=False)
add_question_constants = partial(add_constants, mode="question", reserves_words=False)
register_question_action = partial(register_action, mode="question", reserves_words=False)
# Rules that discard part of the meaning of their words. A description may use them; a question is refused instead.
add_lossy_rule = partial(add_rule, mode="description")

WORD_CLASSES = {
    "be": "is are am be 's",
    "i": "i you we",
    "my": "my your our",
    "can": "can could would should will do does did must may shall",
    "that": "that which who",
    "to": "to on at in toward by",
    "very": """directly immediately just very right straight slightly exactly much really somewhere""",
    "locative": """located placed positioned situated sitting standing lying laying resting hanging hung mounted sits
        stand lie hang
        stands lies lays rests hangs found kept set sat parked stored tucked pushed leaning stacked currently also
        posted draped installed seated being setting still""",
    "thing": "thing object item",
    "things": "things objects items stuff",
    # No rule uses this class. Listing these words stops the tokenizer from tagging them as unknown nouns.
    "function": """about after again although because been before being but else even ever every had having he her here
        him his however if into like made may might neither never nor off once only onto or other out per she since so
        some such than their them then these they those though through too until up upon us used using via was well were
        when whether while who whom whose why with without yet yesterday today tomorrow ago cost costs weigh weighs
        looks appears seems avoid escape dodge flee different twice""",
}
for name, words in WORD_CLASSES.items():
    grammar.add_word_class(name, words)

add_lossy_rule("degree", "almost/completely/kinda")
add_rule("degree", "$very")
add_constants("unit", {
    "m": "m/meter/meters/metre/metres",
    "cm": "cm/cms/centimeter/centimeters/centimetre/centimetres",
    "mm": "mm/millimeter/millimeters/millimetre/millimetres",
    "ft": "ft/foot/feet",
    "in": "inch/inches",
    "yd": "yd/yard/yards",
})  # fmt: skip
add_constants("amount", {1.0: "a/an", 0.5: "half [a/an] | a half"})
add_rule("amount", "<value=NUMBER> ")
add_rule("amount", "<value=NUMBER> and a half", lambda value: value + 0.5)
add_rule("integer", "<value=NUMBER>", lambda value: int(value))
add_rule("length", "<amount=amount> <unit=unit>", lambda amount, unit: round(amount * METRES_PER_UNIT[unit], 9))
add_rule(
    "quantity",
    "[about/roughly] <amount=NUMBER> [[square/cubic] <unit=unit> [<NUMBER>] | <NOUN> | oclock/degrees]",
    lambda amount, unit=None: (amount, unit),
)


def concatenate_constraints(parts: tuple[Constraints, ...]) -> Constraints:
    """Return the constraints of all `parts`, in order."""
    return sum(parts, ())
