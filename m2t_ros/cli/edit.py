"""`m2t edit`: corrects and names the objects of a map, and adds places."""

from argparse import ArgumentParser, Namespace

from m2t_ros.cli.arguments import add_map_argument
from m2t_ros.cogmap.edits import EDIT_SYNTAX, describe_edit, edit_from_arguments, edit_map_file, list_edits
from m2t_ros.cogmap.store import load_map


def add_arguments(parser: ArgumentParser) -> None:
    add_map_argument(parser)
    parser.add_argument(
        "edit",
        nargs="+",
        help=f"One of: {EDIT_SYNTAX} | list. Quote a label or name of several words. X and Y are in metres, and YAW "
        "is in radians. `m2t find` prints the ids of objects.",
    )


def run_command(arguments: Namespace) -> int:
    if arguments.edit == ["list"]:
        descriptions = list_edits(load_map(arguments.map))
        lines = [f"{number}. {description}" for number, description in enumerate(descriptions, 1)]
        print("\n".join(lines) or f"{arguments.map} has no edits.")
        return 0
    edit = edit_from_arguments(arguments.edit)
    edit_map_file(arguments.map, edit)
    print(f"Saved {arguments.map}: {describe_edit(edit)}.")
    return 0
