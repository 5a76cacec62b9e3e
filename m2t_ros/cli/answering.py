"""Flags and output of the subcommands that answer questions."""

import json
import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from m2t_ros.errors import InputError
from m2t_ros.prompting.prompt import PromptPart
from m2t_ros.prompting.request import MODES
from m2t_ros.reasoning.answer import Answer, Pose2D, Status
from m2t_ros.reasoning.config import DEFAULT_REQUEST_SETTINGS, RequestSettings
from m2t_ros.reasoning.spatial.robot import DEFAULT_ROBOT_RADIUS_M, MAX_ROBOT_RADIUS_M
from m2t_ros.vlm.assistant import Assistant

if TYPE_CHECKING:
    from m2t_ros.vlm.settings import VlmSettings

REQUEST_TIMEOUT_S = 120.0  # longer than the node's default, because it includes loading the networks


def add_timeout_argument(parser: ArgumentParser, default_s: float = REQUEST_TIMEOUT_S) -> None:
    parser.add_argument(
        "--timeout",
        type=float,
        default=default_s,
        metavar="SECONDS",
        help="Limit the time that one question may spend in the VLM or searching keyframes (default: %(default)g).",
    )


def add_request_arguments(parser: ArgumentParser) -> None:
    """Add the flags that describe the robot, and --timeout."""
    parser.add_argument(
        "--pose",
        type=float,
        nargs=3,
        metavar=("X", "Y", "YAW"),
        help="Set the robot's pose in the map frame, in metres and radians.",
    )
    parser.add_argument(
        "--robot-radius",
        type=_parse_robot_radius,
        default=DEFAULT_ROBOT_RADIUS_M,
        metavar="METRES",
        help="Keep goals and paths at least this far from obstacles (default: %(default)g).",
    )
    add_timeout_argument(parser)


def add_best_effort_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--best-effort",
        action="store_true",
        help="Answer every question that is understood, with a low-confidence guess in place of a refusal.",
    )


def add_settings_arguments(parser: ArgumentParser, *, with_context: bool = True) -> None:
    """Add the flags that `create_request_settings` reads."""
    add_best_effort_argument(parser)
    parser.set_defaults(context="")
    if with_context:
        parser.add_argument("--context", help='Pass the "context" of the previous --json reply, to ask a follow-up.')
    parser.add_argument(
        "--reach",
        type=float,
        default=DEFAULT_REQUEST_SETTINGS.reach_m,
        metavar="METRES",
        help="Set how far beyond its rim the robot can pick or place an object (default: %(default)g).",
    )
    parser.add_argument(
        "--standoff",
        type=float,
        default=DEFAULT_REQUEST_SETTINGS.standoff_m,
        metavar="METRES",
        help="Set the preferred gap between the robot's rim and the object at a goal (default: %(default)g).",
    )


def create_request_settings(arguments: Namespace) -> RequestSettings:
    """Return the settings of the flags. Raises InputError if --reach or --standoff is out of range."""
    settings = RequestSettings(
        best_effort=arguments.best_effort,
        context=arguments.context,
        reach_m=arguments.reach,
        standoff_m=arguments.standoff,
    )
    try:
        settings.validate_values()
    except ValueError as error:
        raise InputError(str(error)) from error
    return settings


def add_mode_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--mode",
        choices=MODES,
        default="auto",
        help="Answer by geometry, by the VLM, or by geometry with the VLM as a fallback (default: %(default)s).",
    )


def add_vlm_arguments(parser: ArgumentParser) -> None:
    """Add the flags that `create_assistant` reads."""
    group = parser.add_argument_group("vision-language model (VLM)")
    group.add_argument(
        "--vlm",
        metavar="MODEL",
        help="Use this Hugging Face model or local directory. With --vlm-url, give the server's name for the model.",
    )
    group.add_argument(
        "--adapter",
        metavar="DIRECTORY",
        help='Use this adapter from m2t train, or "none" (default: the adapter shipped with m2t).',
    )
    group.add_argument(
        "--vlm-url", metavar="URL", help="Use this OpenAI-compatible server, such as http://localhost:8000/v1."
    )
    group.add_argument(
        "--without",
        action="append",
        choices=get_args(PromptPart),
        metavar="PART",
        help="Omit this part from the prompts. May be repeated. The parts are: %(choices)s.",
    )
    group.add_argument(
        "--save-prompts", type=Path, metavar="DIRECTORY", help="Write each prompt and its images to this directory."
    )


def create_assistant(arguments: Namespace) -> Assistant:
    """Return an assistant configured by the VLM flags. Raises ConfigError if one of them is invalid."""
    return Assistant(_load_vlm_settings(arguments), prompt_directory=arguments.save_prompts)


def parse_pose(values: object) -> Pose2D | None:
    """Return `values` as (x, y, yaw), or None for None. Raises InputError unless it is three numbers."""
    match values:
        case None:
            return None
        case [int() | float() as x, int() | float() as y, int() | float() as yaw]:
            return x, y, yaw
    raise InputError('"pose" must be [x, y, yaw], in metres and radians.')


def format_answer(answer: Answer) -> str:
    """Return the answer's text, prefixed with its status unless that is `ok`."""
    return answer.answer if answer.status is Status.OK else f"{answer.status.value}: {answer.answer}"


def print_answer(answer: Answer, as_json: bool, headline: str = "") -> int:
    """Print `answer` with its trace, and return the exit status. `headline` replaces the answer's text."""
    if as_json:
        print(json.dumps(answer.to_json()))
    else:
        print(f"{headline or format_answer(answer)}\n\n{answer.trace}")
        if answer.edit:
            print(f"\nTo record this: m2t edit MAP {shlex.join(answer.edit)}")
    return int(answer.status is not Status.OK)


def _load_vlm_settings(arguments: Namespace) -> "VlmSettings | None":
    """Return None if no VLM flag is set, so that an answer by geometry does not import pydantic."""
    overrides = {
        "model": arguments.vlm,
        "adapter": arguments.adapter,
        "url": arguments.vlm_url,
        "without": arguments.without,
    }
    if not any(overrides.values()):
        return None
    from m2t_ros.config import read_section
    from m2t_ros.vlm.settings import VlmSettings

    return read_section(VlmSettings, None, {name: value for name, value in overrides.items() if value})


def _parse_robot_radius(text: str) -> float:
    radius_m = float(text)
    if not 0 < radius_m <= MAX_ROBOT_RADIUS_M:
        raise ArgumentTypeError(f"must be greater than 0 and at most {MAX_ROBOT_RADIUS_M:g} m, but is {text}")
    return radius_m
