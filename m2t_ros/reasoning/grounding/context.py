"""The state of one question, as constraint evaluators see it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.config import DEFAULT_REQUEST_SETTINGS, ReasoningConfig, RequestSettings
from m2t_ros.reasoning.dialogue import DialogueContext
from m2t_ros.reasoning.formatting import format_constraint, format_nominal
from m2t_ros.reasoning.grounding.candidates import Candidates, ConstraintScores
from m2t_ros.reasoning.grounding.label_index import LabelIndex
from m2t_ros.reasoning.grounding.viewer import Viewer
from m2t_ros.reasoning.lexicon.categories import is_unmapped_category
from m2t_ros.reasoning.planning.free_space import FreeSpace
from m2t_ros.reasoning.query import IT, OTHER, Constraint, Ref, Unit
from m2t_ros.reasoning.spatial.relations import MATCH_DEGREE
from m2t_ros.reasoning.spatial.robot import DEFAULT_ROBOT_RADIUS_M
from m2t_ros.reasoning.spatial.scene_index import SceneIndex
from m2t_ros.reasoning.trace import Trace

MAX_TRACED_CANDIDATES = 4  # in one step


@dataclass
class GroundingContext(ABC):
    """The scene, viewer and trace of one question, and the interface that resolves nested references.

    A question is `strict`: every word must be checked and must match. A description is not, and ranks all candidates.
    `robot` is the robot's own pose, and `viewer` starts there until the question moves it.
    """

    label_index: LabelIndex
    config: ReasoningConfig
    robot: Viewer | None
    viewer: Viewer | None
    strict: bool
    trace: Trace = field(default_factory=Trace)
    unit: Unit = "m"
    robot_radius_m: float = DEFAULT_ROBOT_RADIUS_M
    settings: RequestSettings = DEFAULT_REQUEST_SETTINGS
    dialogue: DialogueContext = field(default_factory=DialogueContext)
    create_free_space: Callable[[SceneIndex, float], FreeSpace] = FreeSpace  # the reasoner passes a cached one
    is_relaxed: bool = False  # for best effort: related labels, weak objects and unmet constraints are accepted

    @property
    def scene(self) -> SceneIndex:
        return self.label_index.scene

    @abstractmethod
    def resolve_unique(self, ref: Ref) -> Candidates:
        """Return the one object that `ref` denotes. Raises RefusalError if there is none."""

    @abstractmethod
    def resolve_all(self, ref: Ref) -> Candidates:
        """Return the objects that match `ref`. Raises RefusalError if there is none."""

    @abstractmethod
    def resolve_anchors(self, ref: Ref, bind_anchors: bool) -> Candidates:
        """Return the objects from which a relation is measured. With `bind_anchors`, "the table" is one table.

        "A lamp" may match nothing. Raises RefusalError if "the lamp" does.
        """

    def get_free_space(self) -> FreeSpace:
        """Return the robot's configuration space on this scene."""
        return self.create_free_space(self.scene, self.robot_radius_m)

    def require_viewer(self) -> Viewer:
        """Return the viewer. Raises RefusalError if there is none."""
        if self.viewer is None:
            raise RefusalError(Status.NO_POSE, "That depends on where I am, and I have no pose.")
        return self.viewer

    def require_scale(self) -> None:
        """Raise RefusalError if the map is not metric."""
        if not self.scene.is_metric and not self.is_relaxed:
            raise RefusalError(Status.NO_SCALE, "The map has no scale. Map again with --camera-height to get metres.")

    def require_in_vocabulary(self, ref: Ref) -> None:
        """Raise RefusalError if the mapper did not look for `ref.noun`, so that its absence proves nothing."""
        if not self.label_index.has_object(ref.noun):
            self.require_mapped_category(ref)
        is_category = ref.noun not in (IT.noun, OTHER.noun) and ref.id is None and not ref.xy
        if is_category and not self.label_index.is_in_vocabulary(ref.noun) and not self.is_relaxed:
            raise RefusalError(Status.NOT_FOUND, f'"{ref.noun}" is not among the categories that were looked for.')

    def require_coverage(self, ref: Ref) -> None:
        """Raise RefusalError if so little of the input was mapped that the absence of `ref` proves nothing."""
        coverage = self.scene.cogmap.sources.coverage
        if coverage < self.config.min_coverage_for_absence and not self.is_relaxed:
            reason = f"The map has no {format_nominal(ref)}, but it holds only {coverage:.0%} of the recording."
            raise RefusalError(Status.NOT_FOUND, reason)

    def require_mapped_category(self, ref: Ref) -> None:
        """Raise RefusalError if the map never holds `ref.noun`, as for people, so that its absence proves nothing."""
        if is_unmapped_category(ref.noun):
            reason = f'The map does not keep track of "{ref.noun}", so it cannot show that there is none.'
            raise RefusalError(Status.NOT_FOUND, reason)

    def skip_constraint_or_raise(self, error: RefusalError, constraint: Constraint) -> None:
        """Raise `error` if `strict`. Otherwise record in the trace that `constraint` was skipped."""
        if self.strict:
            raise error
        step = f'Not checked: "{format_constraint(constraint)}". {error}'
        self.trace.add_uncertain_step(step, self.config.skipped_constraint_factor)

    def trace_coverage(self, room_indices: list[int]) -> None:
        """Add a step with the explored fraction of a single room, or else of the map, and lower the confidence."""
        coverage = self.scene.cogmap.sources.coverage
        if coverage < self.config.min_complete_coverage:
            self.trace.add_uncertain_step(f"Only {coverage:.0%} of the recording is in the map.", coverage)
        floor = self.scene.cogmap.floor
        name = "the map"
        fraction = floor.explored_fraction
        if len(room_indices) == 1 and len(floor.regions) > 1:
            region = floor.regions[room_indices[0]]
            name = region.name
            fraction = region.explored_fraction
        if fraction is None:
            self.trace.add_step("The map does not say how much of the place has been explored.")
            return
        min_factor = self.config.unexplored_factor
        confidence_factor = min_factor + (1 - min_factor) * fraction
        self.trace.add_uncertain_step(f"{fraction:.0%} of {name} has been explored.", confidence_factor)

    def trace_scores(self, constraint: Constraint, candidates: Candidates, scores: ConstraintScores) -> None:
        """Add a step with the measurement and the outcome of `constraint` for the best of `candidates`."""
        scored = candidates.apply_scores(scores)
        entries = []
        for index in np.lexsort((-scored.weight, ~scored.is_match))[:MAX_TRACED_CANDIDATES].tolist():
            value = "" if scores.values is None else f" {_format_value(scores.values[index], scores.unit)}"
            outcome = "yes" if scores.degree[index] >= MATCH_DEGREE else "no"
            entries.append(f"{self.scene.format_name(candidates.rows[index])}{value} ({outcome})")
        omitted_count = len(candidates) - MAX_TRACED_CANDIDATES
        suffix = f", and {omitted_count} more" if omitted_count > 0 else ""
        self.trace.add_step(f"{format_constraint(constraint).capitalize()}: {', '.join(entries)}{suffix}.")


def _format_value(value: float, unit: str) -> str:
    return f"{value:.0f}°" if unit == "°" else f"{value:.2f} {unit}".strip()
