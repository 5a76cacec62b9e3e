"""Parses the command line, runs the subcommand and converts errors to an exit status."""

import logging
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from m2t_ros.errors import M2TError

EXIT_INTERRUPTED = 130  # 128 + SIGINT
EXIT_BROKEN_PIPE = 141  # 128 + SIGPIPE


class Subcommand(NamedTuple):
    module: str  # defines `add_arguments(parser)` and `run_command(arguments) -> exit status`
    summary: str


SUBCOMMANDS = {
    "map": Subcommand("m2t_ros.cli.map", "Build a map from a recording."),
    "ask": Subcommand("m2t_ros.cli.ask", "Answer a question about a map."),
    "find": Subcommand("m2t_ros.cli.find", "Rank the objects that match a description."),
    "edit": Subcommand("m2t_ros.cli.edit", "Correct or name an object of a map, or add a place."),
    "export": Subcommand("m2t_ros.cli.export", "Write a map as JSON, or its top view as a PNG image."),
    "view": Subcommand("m2t_ros.cli.view", "Write an HTML page that shows a map in 3D."),
    "schema": Subcommand("m2t_ros.cli.schema", "Print the JSON Schema of a query, with examples."),
    "mcp": Subcommand("m2t_ros.cli.mcp", "Serve a map or the live nodes to an MCP client on stdio."),
    "doctor": Subcommand("m2t_ros.cli.doctor", "Check a live ROS graph or a recording, and report what to fix."),
    "engines": Subcommand("m2t_ros.cli.engines", "Build the inference engines of the networks ahead of time."),
    "bench": Subcommand("m2t_ros.cli.bench", "Measure the latency of the networks on this device."),
    "dataset": Subcommand("m2t_ros.cli.dataset", "Generate questions and prompts for fine-tuning a VLM."),
    "train": Subcommand("m2t_ros.cli.train", "Fine-tune a VLM with LoRA."),
    "eval": Subcommand("m2t_ros.cli.eval", "Score answers on a benchmark."),
    "demo": Subcommand("m2t_ros.cli.demo", "Map a simulated room and answer questions about it."),
}


def create_parser(selected_name: str | None) -> ArgumentParser:
    """Return the parser. Only subcommand `selected_name` is imported, so that `m2t ask` does not load OpenCV."""
    parser = ArgumentParser(prog="m2t", description="Spatial understanding for robots.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, subcommand in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=subcommand.summary, description=subcommand.summary)
        if name == selected_name:
            module = import_module(subcommand.module)
            module.add_arguments(subparser)
            subparser.set_defaults(run_command=module.run_command)
    if selected_name not in SUBCOMMANDS:
        from importlib.metadata import version  # slow to import, and no subcommand needs it

        parser.add_argument("--version", action="version", version=f"m2t {version('m2t_ros')}")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the subcommand that `argv` names, and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    arguments = create_parser(argv[0] if argv else None).parse_args(argv)
    logging.basicConfig(format="m2t: %(message)s")
    logging.getLogger("m2t_ros").setLevel(logging.INFO)
    try:
        exit_status = int(arguments.run_command(arguments))
        sys.stdout.flush()
        return exit_status
    except M2TError as error:
        print(f"m2t: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        if interrupt.args:  # `build_map` reports what it has saved
            print(f"m2t: {interrupt}", file=sys.stderr)
        return EXIT_INTERRUPTED
    except BrokenPipeError:  # the reader has exited, as in `m2t ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_BROKEN_PIPE
