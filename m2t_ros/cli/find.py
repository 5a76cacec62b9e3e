"""`m2t find`: ranks the objects that match a description."""

from argparse import ArgumentParser, Namespace

from m2t_ros.cli.answering import (
    add_request_arguments,
    add_settings_arguments,
    create_request_settings,
    parse_pose,
    print_answer,
)
from m2t_ros.cli.arguments import add_json_argument, add_map_argument
from m2t_ros.cli.map_loading import open_map
from m2t_ros.reasoning.answer import Answer, Status
from m2t_ros.reasoning.formatting import format_point


def add_arguments(parser: ArgumentParser) -> None:
    add_map_argument(parser)
    parser.add_argument("description", nargs="+", help='The object to find, such as "the chair nearest the door".')
    add_request_arguments(parser)
    add_settings_arguments(parser)
    add_json_argument(parser)


def run_command(arguments: Namespace) -> int:
    reasoner, _ = open_map(arguments.map, arguments.robot_radius)
    settings = create_request_settings(arguments)
    answer = reasoner.find(" ".join(arguments.description), parse_pose(arguments.pose), arguments.timeout, settings)
    return print_answer(answer, arguments.json, _format_ranking(answer) if answer.status is Status.OK else "")


def _format_ranking(answer: Answer) -> str:
    return "\n".join(
        f"{confidence:.2f}  {map_object.label} #{map_object.id} at {format_point(*map_object.box.center)}"
        for map_object, confidence in zip(answer.objects, answer.confidences, strict=True)
    )
