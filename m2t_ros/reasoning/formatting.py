"""Formats references, constraints and numbers as text, for traces and refusals."""

from collections.abc import Sequence

from inflection import ordinalize

from m2t_ros.reasoning.query import (
    ME,
    METRES_PER_UNIT,
    AnyCategory,
    AnyOf,
    Bearing,
    Clock,
    Color,
    Compare,
    Constraint,
    Group,
    Lane,
    Not,
    Rank,
    Ref,
    Relation,
    Scale,
    Trait,
    Unchecked,
    Unit,
)

_RELATION_PHRASES = {
    "far": "far from", "supports": "holding", "faced_by": "faced by", "in_line": "in line with",
    "middle": "in the middle of", "corner": "in a corner of", "end": "at an end of", "visible": "in sight of",
    "reachable": "within reach of", "is": "the same as", "navigable": "accessible to",
}  # fmt: skip
SIDE_PHRASES = {"front": "in front of", "back": "behind"}
_SUPERLATIVES: dict[Scale, tuple[str, str]] = {
    "distance": ("nearest", "farthest"), "size": ("smallest", "largest"), "height": ("shortest", "tallest"),
    "length": ("shortest", "longest"), "width": ("narrowest", "widest"), "elevation": ("lowest", "highest"),
    "brightness": ("darkest", "lightest"), "rightness": ("leftmost", "rightmost"), "depth": ("frontmost", "rearmost"),
}  # fmt: skip
_COMPARATIVES: dict[Scale, tuple[str, ...]] = {
    scale: tuple(word.replace("est", "er") for word in words) for scale, words in _SUPERLATIVES.items()
} | {"rightness": ("farther left", "farther right"), "depth": ("farther forward", "farther back")}
EXPONENT_SUFFIXES = {1: "", 2: "²", 3: "³"}
_DECIMAL_PLACES: dict[Unit, int] = {"m": 2, "cm": 0, "mm": 0, "ft": 1, "in": 1, "yd": 2}


def format_noun_phrase(ref: Ref) -> str:
    """Return `ref` with its determiner, such as "the red chair near the table"."""
    if ref == ME:
        return "me"
    part = f"the {ref.part} of " if ref.part else ""
    if ref.id is not None:
        return f"{part}{format_nominal(ref)}"
    determiner = ref.count or (ref.number if ref.number in ("any", "every") else "the")
    return f"{part}{determiner} {format_nominal(ref)}"


def format_nominal(ref: Ref) -> str:
    """Return `ref` without a determiner or unchecked words, such as "red chair near the table"."""
    constraints = [constraint for constraint in ref.where if not isinstance(constraint, Unchecked)]
    adjectives = [format_constraint(constraint) for constraint in constraints if _is_adjective(constraint)]
    postmodifiers = [format_constraint(constraint) for constraint in constraints if not _is_adjective(constraint)]
    head = f"point {format_point(*ref.xy)}" if ref.xy else ref.noun or "thing"
    if ref.id is not None:
        head = f"{ref.noun or 'object'} #{ref.id}"
    return " ".join([*adjectives, head, " and ".join(postmodifiers)]).strip()


def format_constraint(constraint: Constraint) -> str:
    """Return `constraint` as a modifier, such as "red" or "near the table"."""
    match constraint:
        case Relation("between", Ref() as first, Ref() as second):
            return f"between {format_noun_phrase(first)} and {format_noun_phrase(second)}"
        case Relation("within", anchor, metres=metres):
            return f"within {metres or 0:g} m of {format_noun_phrase(anchor or ME)}"
        case Relation(kind, anchor):
            words = _RELATION_PHRASES.get(kind, kind.replace("_", " "))
            return f"{words} {format_noun_phrase(anchor)}" if anchor else words.removesuffix(" of")
        case Bearing(side, anchor):
            return (
                f"{SIDE_PHRASES.get(side, f'{side} of')} {format_noun_phrase(anchor)}" if anchor else f"at the {side}"
            )
        case Clock(hour, anchor):
            return f"at {hour} o'clock from {format_noun_phrase(anchor)}"
        case Lane(side):
            return f"in my way to the {side}"
        case Rank(scale, most, position, anchor):
            rank = f"{ordinalize(position) if position > 1 else ''} {_SUPERLATIVES[scale][most]}".strip()
            return f"{rank} {'from' if most else 'to'} {format_noun_phrase(anchor)}" if anchor else rank
        case Compare(scale, more, than, anchor):
            origin = f" {'from' if more else 'to'} {format_noun_phrase(anchor)}" if anchor else ""
            limit = format_noun_phrase(than) if isinstance(than, Ref) else f"{than:g} m"
            return f"{_COMPARATIVES[scale][more]}{origin} than {limit}"
        case Color(Ref() as other):
            return f"of the colour of {format_noun_phrase(other)}"
        case Color(name) | Trait(name) | Unchecked(name):
            return str(name)
        case Group(size):
            return f"in a group of {size}"
        case AnyCategory(names):
            return f"of the kind {' or '.join(names)}"
        case AnyOf(alternatives):
            return " or ".join(map(format_constraint, alternatives))
        case Not(negated):
            return f"not {format_constraint(negated)}"
    raise AssertionError(constraint)


def format_list(words: Sequence[str], max_count: int = 8) -> str:
    """Return the first `max_count` of `words`, separated by commas, and the number of omitted ones."""
    suffix = f" and {len(words) - max_count} more" if len(words) > max_count else ""
    return ", ".join(words[:max_count]) + suffix


def format_point(*coordinates: float) -> str:
    """Return `coordinates` in parentheses, with two decimal places."""
    rounded = [round(value, 2) + 0.0 for value in coordinates]  # adding 0.0 turns -0.0 into 0.0
    return f"({', '.join(f'{value:.2f}' for value in rounded)})"


def format_xy(xy: complex) -> str:
    """Return the planar position `xy` as "(x, y)"."""
    return format_point(xy.real, xy.imag)


def format_measurement(metres: float, unit: Unit, power: int = 1) -> tuple[float, str, str]:
    """Convert a length, an area (`power` 2) or a volume (`power` 3). Return the value, its unit, and both as text."""
    value = metres / METRES_PER_UNIT[unit] ** power
    unit_name = unit + EXPONENT_SUFFIXES[power]
    decimal_places = _DECIMAL_PLACES[unit]
    if value < 10 and decimal_places == 0:
        decimal_places += 1
    if 0 < value < 0.095 and power > 1:
        decimal_places += 1
    return value, unit_name, f"{value:.{decimal_places}f} {unit_name}"


def _is_adjective(constraint: Constraint) -> bool:
    match constraint:
        case Color(str()) | Trait() | Rank(anchor=None):
            return True
    return False
