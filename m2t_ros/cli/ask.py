"""`m2t ask`: answers one question about a map, or a batch file of questions."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from m2t_ros.cli.answering import (
    add_mode_argument,
    add_request_arguments,
    add_settings_arguments,
    add_vlm_arguments,
    create_assistant,
    create_request_settings,
    parse_pose,
    print_answer,
)
from m2t_ros.cli.arguments import add_json_argument, add_map_argument
from m2t_ros.cli.batch import answer_batch_file
from m2t_ros.cli.map_loading import open_map
from m2t_ros.errors import InputError
from m2t_ros.prompting.request import Request


def add_arguments(parser: ArgumentParser) -> None:
    # --batch takes no positional arguments. With nargs "?" and "*", argparse would reject a question after a flag.
    add_map_argument(parser).required = False
    parser.add_argument("question", nargs="+", help="The question in English, or a query as JSON.").required = False
    parser.add_argument(
        "--option",
        action="append",
        default=[],
        help='Add a multiple-choice option, such as "A. left". May be repeated.',
    )
    parser.add_argument(
        "--batch",
        type=Path,
        metavar="FILE.jsonl",
        help="Answer each line of this file with one line of JSON. Each line names its own map.",
    )
    add_mode_argument(parser)
    add_request_arguments(parser)
    add_settings_arguments(parser)
    add_json_argument(parser)
    add_vlm_arguments(parser)


def run_command(arguments: Namespace) -> int:
    if bool(arguments.batch) == bool(arguments.question) or (arguments.batch and arguments.map):
        raise InputError('Give either a map and a question, as in m2t ask room.m2t "how many chairs?", or --batch.')
    if arguments.batch:
        answer_batch_file(arguments)
        return 0
    reasoner, imagery = open_map(arguments.map, arguments.robot_radius)
    question = " ".join(arguments.question)
    pose = parse_pose(arguments.pose)
    settings = create_request_settings(arguments)
    request = Request(reasoner, imagery, question, arguments.option, pose, arguments.timeout, arguments.mode, settings)
    return print_answer(create_assistant(arguments).ask(request), arguments.json)
