"""Answers questions about one map: parse, search for missing nouns, solve, and plan navigation."""

import cmath
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from m2t_ros.cogmap.model import CogMap, ObjectSearch
from m2t_ros.reasoning.answer import Answer, Pose2D, RefusalError, Status, make_refusal
from m2t_ros.reasoning.answer_builder import build_answer, build_refusal, build_solver_refusal
from m2t_ros.reasoning.config import (
    DEFAULT_REASONING_CONFIG,
    DEFAULT_REQUEST_SETTINGS,
    ReasoningConfig,
    RequestSettings,
)
from m2t_ros.reasoning.dialogue import DialogueContext
from m2t_ros.reasoning.grounding.anaphora import apply_clarification, bind_pronouns
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.grounding.search_fallback import SearchFallback
from m2t_ros.reasoning.grounding.viewer import Viewer
from m2t_ros.reasoning.parsing.parser import ParseResult, QueryParser
from m2t_ros.reasoning.planning.free_space import FreeSpace
from m2t_ros.reasoning.query import Find, Query, Transport, View
from m2t_ros.reasoning.query_json import query_from_json
from m2t_ros.reasoning.solvers.best_effort import solve_with_best_effort
from m2t_ros.reasoning.solvers.disambiguation import solve_all_bindings
from m2t_ros.reasoning.solvers.dispatch import solve_query
from m2t_ros.reasoning.solvers.multiple_choice import select_option, split_options
from m2t_ros.reasoning.solvers.result import SolverResult
from m2t_ros.reasoning.solvers.retrieval import rank_objects
from m2t_ros.reasoning.spatial.robot import DEFAULT_ROBOT_RADIUS_M
from m2t_ros.reasoning.trace import Trace

DEFAULT_TIMEOUT_S = 30.0
MAX_TEXT_LENGTH = 2000  # characters of a question or an option
MAX_OPTIONS = 26
MAX_POSE_VALUE = 1e9


class _Request(NamedTuple):
    text: str | Query
    options: Sequence[str]
    pose: Pose2D | None
    timeout_s: float
    settings: RequestSettings
    strict: bool  # a question, not a description


class Reasoner:
    """Answers questions about one revision of a map. `search` finds objects for nouns that the map lacks."""

    def __init__(
        self,
        cogmap: CogMap,
        search: ObjectSearch | None = None,
        robot_radius_m: float = DEFAULT_ROBOT_RADIUS_M,
        config: ReasoningConfig = DEFAULT_REASONING_CONFIG,
    ) -> None:
        self.cogmap = cogmap
        self.robot_radius_m = robot_radius_m
        self.config = config
        self._search_fallback = SearchFallback(cogmap, search, config)
        self._get_free_space = lru_cache(maxsize=2)(FreeSpace)

    def ask(
        self,
        question: str | Query,
        options: Sequence[str] = (),
        pose: Pose2D | None = None,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        settings: RequestSettings = DEFAULT_REQUEST_SETTINGS,
    ) -> Answer:
        """Return the answer to `question`, which is text, a `Query` or a query's JSON.

        With `options`, the answer is an option's letter. `pose` is the robot's x, y and yaw, and `timeout_s` limits
        the open-vocabulary search. Nothing is raised: the answer's status names the cause of a refusal.
        """
        if len(options) > MAX_OPTIONS or any(len(option) > MAX_TEXT_LENGTH for option in options):
            reason = f"There may be {MAX_OPTIONS} options of {MAX_TEXT_LENGTH} characters."
            return make_refusal(Status.NOT_UNDERSTOOD, reason)
        if isinstance(question, str) and not options and len(question) <= MAX_TEXT_LENGTH:
            question, options = split_options(question)
        return self._answer_request(_Request(question, options, pose, timeout_s, settings, strict=True))

    def find(
        self,
        description: str,
        pose: Pose2D | None = None,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        settings: RequestSettings = DEFAULT_REQUEST_SETTINGS,
    ) -> Answer:
        """Return the objects that match `description`, best first. The other parameters are those of `ask`."""
        return self._answer_request(_Request(description, (), pose, timeout_s, settings, strict=False))

    def parse_question(self, question: str) -> Query | None:
        """Return the query of `question`, or None if it cannot be parsed completely."""
        try:
            return self._parse_request(question, strict=True).query
        except RefusalError:
            return None

    def resolve_viewpoint(self, view: View, pose: Pose2D | None) -> Pose2D | None:
        """Return the viewer's pose according to `view` and the robot's `pose`, or None if they do not determine it."""
        label_index = self._search_fallback.base_index
        robot = Viewer.from_pose(label_index.scene, pose) if pose else None
        resolver = ReferenceResolver(label_index, self.config, robot, viewer=robot, strict=True)
        try:
            resolver.apply_view(view)
            viewer = resolver.require_viewer()
            return viewer.xy.real, viewer.xy.imag, cmath.phase(viewer.require_heading())
        except RefusalError:
            return None

    @cached_property
    def _parser(self) -> QueryParser:
        labels = [map_object.label for map_object in self.cogmap.objects]
        other_names = [
            *self.cogmap.vocabulary,
            *(change.label for change in self.cogmap.changes),
            *(region.name for region in self.cogmap.floor.regions),
        ]
        given_names = [map_object.name for map_object in self.cogmap.objects if map_object.name]
        given_names += [place.name for place in self.cogmap.places]
        return QueryParser(labels, other_names, given_names)

    def _answer_request(self, request: _Request) -> Answer:
        trace = Trace()
        try:
            resolver, query = self._prepare_request(request, trace)
            try:
                return build_answer(resolver, query, self._solve_request(resolver, query, request))
            except RefusalError as error:
                return build_solver_refusal(resolver, query, error)
        except RefusalError as error:
            return build_refusal(error, trace, request.settings.context)
        except Exception as error:  # a service or a batch must outlive one request
            logging.getLogger(__name__).exception("Answering %r failed.", request.text)
            return make_refusal(Status.FAILED, f"Answering failed with {type(error).__name__}: {error}")

    def _prepare_request(self, request: _Request, trace: Trace) -> tuple[ReferenceResolver, Query]:
        """Parse the request, apply its dialogue context, and search for the nouns that the map lacks."""
        settings = request.settings
        _validate_request(request.pose, settings)
        dialogue = DialogueContext.from_text(settings.context)
        parsed = self._parse_request(request.text, request.strict)
        for typed_word, corrected_word in parsed.corrections.items():
            step = f'Read "{typed_word}" as "{corrected_word}".'
            trace.add_uncertain_step(step, self.config.spelling_correction_factor)
        if parsed.is_partial_command:
            trace.add_uncertain_step("Only a part of the command was understood.", self.config.partial_command_factor)
        self._trace_map_limits(trace)
        query = apply_clarification(parsed.query, dialogue)
        label_index = self._search_fallback.build_label_index(
            query, request.timeout_s, trace, best_effort=settings.best_effort
        )
        robot = Viewer.from_pose(label_index.scene, request.pose) if request.pose else None
        resolver = ReferenceResolver(
            label_index,
            self.config,
            robot,
            viewer=robot,
            strict=request.strict or isinstance(query.question, Transport),
            trace=trace,
            unit=query.unit,
            robot_radius_m=self.robot_radius_m,
            settings=settings,
            dialogue=dialogue,
            create_free_space=self._get_free_space,
        )
        return resolver, bind_pronouns(resolver, query)

    def _trace_map_limits(self, trace: Trace) -> None:
        if not self.cogmap.sources.is_metric:
            trace.add_step("The map has no scale: the lengths below are right only in proportion to each other.")
        if self.cogmap.warnings:
            codes = ", ".join(dict.fromkeys(warning.code for warning in self.cogmap.warnings))
            trace.add_uncertain_step(f"The map has warnings about its input: {codes}.", self.config.map_warning_factor)

    def _solve_request(self, resolver: ReferenceResolver, query: Query, request: _Request) -> SolverResult:
        if not resolver.strict:
            if not isinstance(query.question, Find):
                raise RefusalError(Status.NOT_UNDERSTOOD, 'The question of the query must have the type "find".')
            return rank_objects(resolver, query.question.target, query.view)

        def solve_binding(bound: ReferenceResolver) -> SolverResult:
            result = solve_query(bound, query)
            if bound.is_relaxed:
                result = replace(result, pending_refusal=None)
            return select_option(result, request.options, self._parser)

        if request.settings.best_effort:
            return solve_with_best_effort(resolver, query, request.options, solve_binding)
        return solve_all_bindings(resolver, solve_binding)

    def _parse_request(self, request: str | Query, strict: bool) -> ParseResult:
        if isinstance(request, Query):
            return ParseResult(request, {})
        if len(request) > MAX_TEXT_LENGTH:
            raise RefusalError(Status.NOT_UNDERSTOOD, f"It is longer than {MAX_TEXT_LENGTH} characters.")
        if not request.lstrip().startswith("{"):
            return self._parser.parse_question(request) if strict else self._parser.parse_description(request)
        try:
            return ParseResult(query_from_json(json.loads(request)), {})
        except (ValueError, RecursionError) as error:
            raise RefusalError(Status.NOT_UNDERSTOOD, f"It is not a valid query: {error}.") from error


def _validate_request(pose: Pose2D | None, settings: RequestSettings) -> None:
    if pose and not all(abs(value) < MAX_POSE_VALUE for value in pose):
        raise RefusalError(Status.NO_POSE, "The pose must be three finite numbers.")
    try:
        settings.validate_values()
    except ValueError as error:
        raise RefusalError(Status.NOT_UNDERSTOOD, str(error)) from error
