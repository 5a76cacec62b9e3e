"""`m2t doctor`: checks a live ROS graph or a recording, and reports what to fix."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from m2t_ros.cli.arguments import add_input_arguments, add_namespace_argument, load_config_from_arguments
from m2t_ros.diagnostics.check_result import CheckResult
from m2t_ros.diagnostics.networks import check_networks
from m2t_ros.diagnostics.recording import check_recording
from m2t_ros.diagnostics.stream_sample import StreamSample

LIVE_DURATION_S = 10.0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, nargs="?", help="The recording to check (default: the live ROS graph).")
    add_input_arguments(parser)
    add_namespace_argument(parser)
    parser.add_argument(
        "--base-frame", default="base_link", help="Set the live robot's base frame (default: %(default)s)."
    )
    parser.add_argument(
        "--seconds",
        type=float,
        help=f"Check this much input (default: {LIVE_DURATION_S:g} live, all of a recording).",
    )
    parser.add_argument("--no-models", action="store_true", help="Do not download or load the networks.")


def run_command(arguments: Namespace) -> int:
    has_failure = False
    for result in _run_checks(arguments):
        print(result, flush=True)
        has_failure |= result.level == "FAIL"
    return int(has_failure)


def _run_checks(arguments: Namespace) -> Iterator[CheckResult]:
    config = load_config_from_arguments(arguments)
    sample = StreamSample(config)
    if arguments.input:
        yield from check_recording(arguments.input, config, arguments.seconds or math.inf, sample)
    else:
        from m2t_ros.nodes.doctor import check_graph  # imports rclpy, which a recording does not need

        duration_s = arguments.seconds or LIVE_DURATION_S
        yield from check_graph(config, arguments.namespace, arguments.base_frame, duration_s, sample)
    if not arguments.no_models:
        yield from check_networks(config, sample)
