"""A question, with the map, imagery and pose that are available to answer it."""

from collections.abc import Sequence
from dataclasses import dataclass

from m2t_ros.cogmap.imagery import ImageryProvider
from m2t_ros.reasoning.answer import Answer, Pose2D
from m2t_ros.reasoning.config import DEFAULT_REQUEST_SETTINGS, RequestSettings
from m2t_ros.reasoning.query import Query
from m2t_ros.reasoning.reasoner import DEFAULT_TIMEOUT_S, Reasoner
from m2t_ros.reasoning.solvers.multiple_choice import split_options

MODES = ("auto", "geometry", "vlm")


@dataclass(frozen=True)
class Request:
    reasoner: Reasoner
    imagery: ImageryProvider | None  # None for a map without keyframes
    question: str
    options: Sequence[str] = ()
    pose: Pose2D | None = None
    timeout_s: float = DEFAULT_TIMEOUT_S
    mode: str = "auto"  # one of MODES
    settings: RequestSettings = DEFAULT_REQUEST_SETTINGS

    @property
    def question_and_options(self) -> tuple[str, Sequence[str]]:
        """The question and its options. If `options` is empty, options are split off the end of `question`."""
        return (self.question, self.options) if self.options else split_options(self.question)

    def solve_by_geometry(self, query: Query | None = None) -> Answer:
        """Return the reasoner's answer to the question, or to `query` if one is given."""
        if query is None:
            return self.reasoner.ask(self.question, self.options, self.pose, self.timeout_s, self.settings)
        _, options = self.question_and_options
        return self.reasoner.ask(query, options, self.pose, self.timeout_s, self.settings)
