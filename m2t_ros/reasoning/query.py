"""The typed form of a question, independent of its wording. References to objects can be nested."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, Literal

Side = Literal["front", "front-left", "left", "back-left", "back", "back-right", "right", "front-right"]
Turn = Literal["left", "right", "back"]
Unit = Literal["m", "cm", "mm", "ft", "in", "yd"]
Scale = Literal["distance", "size", "height", "length", "width", "elevation", "brightness", "rightness", "depth"]
Dimension = Literal["longest", "shortest", "length", "width", "depth", "height", "elevation", "area", "volume", "size"]
ColorName = Literal[
    "black", "grey", "white", "beige", "brown", "red", "orange", "yellow", "green", "blue", "purple", "pink"
]
RelationKind = Literal[
    "near", "next_to", "touching", "far", "within", "on", "in", "above", "under", "supports", "with", "between",
    "opposite", "facing", "faced_by", "in_line", "middle", "corner", "end", "visible", "reachable", "is", "at",
    "navigable",
]  # fmt: skip
Part = Literal["front", "back", "left", "right", "top", "bottom", "center", "edge", "end", "corner"]
TraitName = Literal["alone", "empty", "square", "oblong", "round", "upright", "flat", "open", "closed", "light", "dark"]

METRES_PER_UNIT: dict[Unit, float] = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254, "yd": 0.9144}
SIDE_DEGREES: dict[Side, float] = {
    "front": 0, "front-left": 45, "left": 90, "back-left": 135,
    "back": 180, "back-right": -135, "right": -90, "front-right": -45,
}  # fmt: skip


@dataclass(frozen=True)
class Ref:
    """A referring expression. `noun` is a category, a given name, a room, "me", "room", or empty for any object."""

    noun: str = ""
    where: tuple[Constraint, ...] = ()
    number: Literal["the", "any", "all", "every"] = "the"  # the chair, a chair, the chairs, each chair
    count: int | None = None  # "three chairs"
    part: Part | None = None  # "the foot of the bed"
    id: int | None = None  # "chair #3"
    xy: tuple[float, ...] = ()  # the x and y of a point in the map frame, which replace `noun`

    def with_constraints(self, *constraints: Constraint) -> Ref:
        """Return this reference with `constraints` appended to `where`, without duplicates."""
        return replace(self, where=tuple(dict.fromkeys(self.where + constraints))) if constraints else self


ME = Ref("me")
IT = Ref("it")  # a pronoun without an antecedent in the sentence: the objects of the previous answer
OTHER = Ref("other")  # "the other one": the alternatives to the objects of the previous answer
ROOM = Ref("room")
WHOLE_MAP = Ref("map")


@dataclass(frozen=True)
class Relation:
    """The object has the spatial relation `kind` to `anchor`.

    "at" means on, in, under or next to. "reachable" means within an arm's reach; "navigable", that a path exists.
    """

    kind: RelationKind
    anchor: Ref | None = None  # None means other objects of the same category, or the room
    second: Ref | None = None  # for "between"
    metres: float | None = None  # for "within"


@dataclass(frozen=True)
class Bearing:
    """The object is on `side` of `anchor`, or on that side of the view if `anchor` is None."""

    side: Side
    anchor: Ref | None = None


@dataclass(frozen=True)
class Clock:
    """The object is at `hour` on a clock face centred on `anchor`, with 12 along the viewer's heading."""

    hour: int
    anchor: Ref = ME


@dataclass(frozen=True)
class Lane:
    """The object is in the robot's path if the robot drives straight toward `side`."""

    side: Side


@dataclass(frozen=True)
class Rank:
    """The object is at `position` (from 1) in the order of `scale`, which is descending if `most` is true.

    Distance is measured from `anchor`, or from the viewer if `anchor` is None.
    """

    scale: Scale
    most: bool
    position: int = 1
    anchor: Ref | None = None
    vague: bool = False  # "big" rather than "biggest"; "second" with no word for the scale


@dataclass(frozen=True)
class Compare:
    """The object's value on `scale` is more, or less, than that of `than`: a reference or a length in metres."""

    scale: Scale
    more: bool
    than: Ref | float
    anchor: Ref | None = None


@dataclass(frozen=True)
class Color:
    """The object has the colour `name`."""

    name: ColorName | Ref  # a `Ref` means the same colour as that object


@dataclass(frozen=True)
class Trait:
    """The object has the shape or state `name`."""

    name: TraitName


@dataclass(frozen=True)
class Group:
    """The object belongs to a cluster of `size` objects of its category."""

    size: int


@dataclass(frozen=True)
class AnyCategory:
    """The object belongs to one of the categories `names`."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class Unchecked:
    """Words that geometry cannot verify. A question with them is refused; a description gets a lower confidence."""

    words: str


@dataclass(frozen=True)
class Not:
    """`constraint` does not hold."""

    constraint: Constraint


@dataclass(frozen=True)
class AnyOf:
    """At least one of `alternatives` holds."""

    alternatives: tuple[Constraint, ...]


Constraint = (
    Relation | Bearing | Clock | Lane | Rank | Compare | Color | Trait | Group | AnyCategory | Unchecked | Not | AnyOf
)


@dataclass(frozen=True)
class Find:
    """Asks for the objects that match `target`, and for a navigation goal."""

    target: Ref


@dataclass(frozen=True)
class Identify:
    """Asks for the label of the best match of `target`, or for all labels if `target` is plural."""

    target: Ref


@dataclass(frozen=True)
class Count:
    """Asks for the number of objects that match `target`."""

    target: Ref


@dataclass(frozen=True)
class CountTest:
    """Applies `test` to the count of `target`. `than` is a number, or a reference whose count is used."""

    target: Ref
    test: Literal["parity", "multiple", "not_multiple", "more", "fewer", "equal", "at_least", "at_most"]
    than: int | Ref = 2


@dataclass(frozen=True)
class Measure:
    """Asks for `dimension` of `target`."""

    target: Ref
    dimension: Dimension


@dataclass(frozen=True)
class Distance:
    """Asks for the distance from `origin` to `target`: between their closest points, or their `centers`."""

    target: Ref
    origin: Ref = ME
    centers: bool = False
    along_path: bool = False  # the length of the robot's path, instead of the straight line


@dataclass(frozen=True)
class Difference:
    """Asks by how much `target` differs from `comparison.than` on `comparison.scale`."""

    target: Ref
    comparison: Compare


@dataclass(frozen=True)
class Direction:
    """Asks for the direction of `target` from `origin`, expressed in `form`."""

    target: Ref
    choices: tuple[Side, ...] = ()
    form: Literal["side", "travel", "clock", "angle"] = "side"
    origin: Ref = ME
    back_deg: float | None = None  # the minimum turn angle for "back"; None selects the nearest of `choices`


@dataclass(frozen=True)
class Choose:
    """Asks which of `candidates` satisfies `where`."""

    candidates: tuple[Ref, ...]
    where: tuple[Constraint, ...]


@dataclass(frozen=True)
class Check:
    """Asks whether `target` satisfies `where`, or whether it exists if `where` is empty."""

    target: Ref
    where: tuple[Constraint, ...] = ()


@dataclass(frozen=True)
class Either:
    """Asks which of `alternatives` holds for `target`."""

    target: Ref
    alternatives: tuple[Constraint, ...]


@dataclass(frozen=True)
class Tell:
    """Asks for the property `what` of `target`."""

    target: Ref
    what: Literal["color", "location", "room", "description", "first_seen", "last_seen", "explored", "coordinates"]


@dataclass(frozen=True)
class Order:
    """Asks in which order `targets` were first observed."""

    targets: tuple[Ref, ...]
    only: Literal["first", "last"] | None = None


@dataclass(frozen=True)
class Step:
    """A forward motion or a turn of a `Route`. A step with no field set is a turn that the answer must supply."""

    until: Ref | None = None
    passing: Literal["left", "right", "either"] | None = None
    metres: float | None = None  # a distance to move forward, instead of the landmark `until`
    turn: Turn | None = None


@dataclass(frozen=True)
class Route:
    """Asks for the unspecified turns of `steps`."""

    steps: tuple[Step, ...]
    destination: Ref | None = None


@dataclass(frozen=True)
class Changes:
    """Asks which objects that match `target` were moved or removed, or whether any was if `yes_no` is true."""

    target: Ref = Ref(number="all")
    only_gone: bool = False
    yes_no: bool = False


@dataclass(frozen=True)
class Transport:
    """Asks for one goal to pick up `target` and one to take it to `destination`. A leg that is None is omitted."""

    target: Ref | None = None
    destination: Ref | None = None


@dataclass(frozen=True)
class Fit:
    """Asks whether `target`, or a body of `width_m`, fits through, on, under, in or between the anchors."""

    kind: Literal["through", "on", "under", "in", "between"]
    anchor: Ref
    target: Ref = ME  # "me" is the robot; an indefinite reference has the typical size of its category
    second: Ref | None = None  # for "between"
    width_m: float | None = None


@dataclass(frozen=True)
class Placement:
    """Asks for a free point for `target` on `surface`, or on the nearest table, desk or counter if that is None."""

    target: Ref
    surface: Ref | None = None


@dataclass(frozen=True)
class Clarify:
    """Answers an ambiguous reply: `target` replaces the ambiguous reference of the previous question."""

    target: Ref


@dataclass(frozen=True)
class Teach:
    """A statement about the map. It changes nothing, and asks for the edit that would record it."""

    action: Literal["name", "relabel", "delete", "add_place"]
    target: Ref | None = None  # None is the object that the robot faces, or the robot's pose for "add_place"
    text: str = ""  # the name or the label


Question = (
    Find | Identify | Count | CountTest | Measure | Distance | Difference | Direction | Choose | Check | Either
    | Tell | Order | Route | Changes | Transport | Fit | Placement | Clarify | Teach
)  # fmt: skip


@dataclass(frozen=True)
class View:
    """The position and heading of "me". A field that is None is taken from the robot's pose, or from the room."""

    at: Ref | None = None
    facing: Ref | None = None
    turn_deg: float = 0.0  # counterclockwise, applied after `facing`


@dataclass(frozen=True)
class Query:
    """A question, the view from which it is asked, and the unit of the answer."""

    question: Question
    view: View = View()
    unit: Unit = "m"


def iterate_refs(value: Any) -> Iterator[Ref]:
    """Yield every `Ref` in a query, or in a part of one, in pre-order."""
    if isinstance(value, Ref):
        yield value
    if isinstance(value, tuple):
        children = value
    elif is_dataclass(value):
        children = tuple(vars(value).values())
    else:
        return
    for child in children:
        if child and not isinstance(child, str | int | float):
            yield from iterate_refs(child)


def transform_nodes(value: Any, transform: Callable[[Any], Any]) -> Any:
    """Return a query, or a part of one, with `transform` applied to each node, bottom-up."""
    if isinstance(value, tuple):
        return tuple(transform_nodes(element, transform) for element in value)
    if not value or not is_dataclass(value) or value is ME:
        return value
    node_class: Any = type(value)
    return transform(node_class(**{name: transform_nodes(child, transform) for name, child in vars(value).items()}))
