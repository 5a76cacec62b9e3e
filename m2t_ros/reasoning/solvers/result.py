"""The result of a solver, from which the reasoner builds an `Answer`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.answer import Point3D, RefusalError
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.planning.goal_selection import Destination


@dataclass(frozen=True)
class SolverResult:
    """An answer text with its evidence. `confidence` excludes the factors of the trace and of the objects."""

    text: str
    rows: tuple[int, ...] = ()  # the scene rows of the supporting objects, best first
    confidence: float = 1.0
    value: float | None = None
    unit: str = ""
    uncertainty: float | None = None
    alternative_scores: Mapping[str, float] = field(default_factory=dict)  # by answer text, for multiple choice
    object_confidences: tuple[float, ...] = ()  # for a ranking, the final confidence of each of `rows`
    destinations: tuple[Destination, ...] = ()  # one for each leg to plan
    point: Point3D | None = None
    edit: tuple[str, ...] = ()
    line: Sequence[Array] = ()  # the 3D points of the measured distance or the route
    pending_refusal: RefusalError | None = None  # raised unless the options decide the answer despite missing data
    option_step: str = ""  # the trace step from the answer to its option letter

    def is_equivalent(self, other: "SolverResult", relative_tolerance: float) -> bool:
        """Return whether two measurements are within `relative_tolerance`, or two other results have the same text."""
        if self.unit and self.value is not None and other.value is not None:
            return abs(self.value - other.value) <= relative_tolerance * abs(self.value)
        return self.text == other.text


def collect_rows(*groups: Candidates) -> tuple[int, ...]:
    """Return the rows of `groups` in order, without duplicates."""
    return tuple(dict.fromkeys(row for group in groups for row in group.rows.tolist()))


def make_boolean_result(is_true: bool, rows: tuple[int, ...] = (), confidence: float = 1.0) -> SolverResult:
    """Return a result whose text is "yes" or "no"."""
    return SolverResult("yes" if is_true else "no", rows, confidence)
