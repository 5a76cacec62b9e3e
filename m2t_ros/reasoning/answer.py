"""The reply to a question, and the exception that signals a refusal."""

from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, Literal

from m2t_ros.cogmap.model import MapObject
from m2t_ros.reasoning.query import Ref
from m2t_ros.reasoning.trace import Trace

Pose2D = tuple[float, float, float]  # x, y and yaw in the map frame
Point3D = tuple[float, float, float]


class Status(str, Enum):
    """The outcome of a request. The values are a public format."""

    OK = "ok"
    NOT_FOUND = "not_found"
    AMBIGUOUS = "ambiguous"
    NOT_UNDERSTOOD = "not_understood"
    NO_MAP = "no_map"
    NO_POSE = "no_pose"
    NO_SCALE = "no_scale"
    VLM_UNAVAILABLE = "vlm_unavailable"
    TIMEOUT = "timeout"
    FAILED = "failed"  # a model or the program failed; this says nothing about the question or the map


class NoGoalReason(str, Enum):
    """Why a reply has no goal. The values are a public format."""

    NOT_REQUESTED = "not_requested"
    REFUSED = "refused"  # the status is not OK
    MULTIPLE_TARGETS = "multiple_targets"
    NO_SCALE = "no_scale"
    LOW_CONFIDENCE = "low_confidence"
    UNVERIFIED = "unverified"  # it rests on a VLM reply whose confidence is assumed
    NO_FREE_POSITION = "no_free_position"
    UNREACHABLE = "unreachable"
    OUT_OF_REACH = "out_of_reach"  # no free position is within the arm's reach


LegAction = Literal["go", "pick", "place", "deliver"]


@dataclass(frozen=True)
class Leg:
    """One drive of a command, and what the robot does at its `goal`. Each leg starts at the previous leg's goal."""

    action: LegAction
    goal: Pose2D
    path: tuple[tuple[float, float], ...] = ()
    directions: tuple[str, ...] = ()
    object_id: int | None = None  # the object at the goal
    point: Point3D | None = None  # where to pick or place

    def to_json(self) -> dict[str, Any]:
        """Return the leg as an entry of an answer's "legs"."""
        return {
            "action": self.action,
            "goal": self.goal,
            "path": self.path,
            "directions": self.directions,
            "object_id": self.object_id,
            "point": self.point,
        }


@dataclass(frozen=True)
class Answer:
    """An answer with its evidence, or a refusal with its reason."""

    status: Status
    answer: str  # the short answer, or the reason for a refusal
    trace: str = ""
    source: Literal["geometry", "vlm"] = "geometry"
    confidence: float = 0.0
    value: float | None = None  # in `unit`
    unit: str = ""
    uncertainty: float | None = None  # in `unit`
    objects: tuple[MapObject, ...] = ()  # best match first
    confidences: tuple[float, ...] = ()  # one for each of `objects`
    goal: Pose2D | None = None
    path: tuple[tuple[float, float], ...] = ()  # the waypoints of a collision-free path from the robot
    directions: tuple[str, ...] = ()  # `path` as driving instructions, one step each
    line: tuple[tuple[float, ...], ...] = ()  # x, y and z of a distance's endpoints, or of a route's waypoints
    no_goal_reason: NoGoalReason | None = None  # None if and only if there is a goal
    legs: tuple[Leg, ...] = ()  # the first has `goal`, `path` and `directions`
    point: Point3D | None = None  # requested coordinates, or a free point on a surface
    search_pose: Pose2D | None = None  # with NOT_FOUND, the best pose from which to look for the object
    context: str = ""  # opaque; in the next request, it resolves "it" and "the red one"
    edit: tuple[str, ...] = ()  # the arguments of `m2t edit MAP` that would record a statement

    def __post_init__(self) -> None:
        if self.goal is not None:
            object.__setattr__(self, "no_goal_reason", None)
        elif self.no_goal_reason is None:
            reason = NoGoalReason.NOT_REQUESTED if self.status is Status.OK else NoGoalReason.REFUSED
            object.__setattr__(self, "no_goal_reason", reason)

    def withhold_goal(self, reason: NoGoalReason) -> "Answer":
        """Return the answer without its goal and legs, or unchanged if it has no goal."""
        return replace(self, goal=None, legs=(), no_goal_reason=reason) if self.goal else self

    @property
    def highlight_strengths(self) -> tuple[float, ...]:
        """For each object, an opacity from 0.2 to 1 that grows with its confidence relative to the highest."""
        confidences = self.confidences or (1.0,) * len(self.objects)
        max_confidence = max([*confidences, 1e-9])
        return tuple(max(0.2, min(1.0, 2 * confidence / max_confidence)) for confidence in confidences)

    def to_json(self) -> dict[str, Any]:
        """Return the answer as `--json` and `--batch` print it. The keys are a public format."""
        return {
            "status": self.status.value,
            "answer": self.answer,
            "trace": self.trace,
            "source": self.source,
            "confidence": self.confidence,
            "value": self.value,
            "unit": self.unit,
            "uncertainty": self.uncertainty,
            "confidences": self.confidences,
            "goal": self.goal,
            "path": self.path,
            "directions": self.directions,
            "line": self.line,
            "object_ids": [map_object.id for map_object in self.objects],
            "no_goal_reason": self.no_goal_reason and self.no_goal_reason.value,
            "legs": [leg.to_json() for leg in self.legs],
            "point": self.point,
            "search_pose": self.search_pose,
            "context": self.context,
            "edit": self.edit,
        }


class RefusalError(Exception):
    """The question cannot be answered reliably.

    `ref` is the reference that is missing or ambiguous, and `candidates` are the objects that it matches.
    """

    def __init__(
        self, status: Status, reason: str, candidates: tuple[MapObject, ...] = (), ref: Ref | None = None
    ) -> None:
        super().__init__(reason)
        self.status = status
        self.candidates = candidates
        self.ref = ref


def make_refusal(status: Status, reason: str) -> Answer:
    """Return an answer with `status`, whose text and only trace step are `reason`."""
    return Answer(status, reason, Trace([reason]).format_trace(status.value))
