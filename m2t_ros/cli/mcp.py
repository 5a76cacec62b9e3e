"""`m2t mcp`: serves a map file or the live nodes to an MCP client on standard input and output."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from m2t_ros.cli.answering import (
    add_mode_argument,
    add_request_arguments,
    add_settings_arguments,
    add_vlm_arguments,
    create_assistant,
    create_request_settings,
    parse_pose,
)
from m2t_ros.cli.arguments import add_namespace_argument
from m2t_ros.cli.map_loading import open_map
from m2t_ros.errors import InputError, require_extra
from m2t_ros.mcp_server.backend import MapBackend
from m2t_ros.mcp_server.file_backend import FileBackend
from m2t_ros.reasoning.spatial.robot import DEFAULT_ROBOT_RADIUS_M


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "map", type=Path, nargs="?", help="The map file or map JSON to serve (default: the live nodes)."
    )
    parser.add_argument("--allow-edits", action="store_true", help="Let the client edit and save the map.")
    add_namespace_argument(parser)
    add_mode_argument(parser)
    add_request_arguments(parser)
    add_settings_arguments(parser, with_context=False)
    add_vlm_arguments(parser)
    parser.set_defaults(mode="geometry")  # the client's own model can reword a refused question


def run_command(arguments: Namespace) -> int:
    with require_extra("mcp"):
        from m2t_ros.mcp_server.server import create_server
        from m2t_ros.mcp_server.tools import MapTools

    settings = create_request_settings(arguments)
    with ExitStack() as stack:
        backend = _open_file_backend(arguments, stack) if arguments.map else _open_live_backend(arguments, stack)
        tools = MapTools(backend, parse_pose(arguments.pose), settings)
        create_server(tools, allow_edits=arguments.allow_edits).run("stdio")
    return 0


def _open_file_backend(arguments: Namespace, stack: ExitStack) -> MapBackend:
    assistant = stack.enter_context(closing(create_assistant(arguments)))
    open_served_map = partial(open_map, robot_radius_m=arguments.robot_radius)
    return FileBackend(arguments.map, open_served_map, assistant, arguments.mode, arguments.timeout)


def _open_live_backend(arguments: Namespace, stack: ExitStack) -> MapBackend:
    vlm_flags = arguments.vlm, arguments.adapter, arguments.vlm_url, arguments.without, arguments.save_prompts
    if any(vlm_flags) or arguments.robot_radius != DEFAULT_ROBOT_RADIUS_M:
        raise InputError(
            "--robot-radius and the VLM flags need a map. For the live nodes, set spatial_qa's parameters."
        )
    try:
        from m2t_ros.mcp_server.live_backend import LiveBackend
        from m2t_ros.nodes.client import SpatialClient
    except ImportError as error:
        raise InputError(f"Serving the live nodes needs ROS ({error}). Source the workspace, or give a map.") from error
    return LiveBackend(stack.enter_context(SpatialClient(arguments.namespace)), arguments.mode, arguments.timeout)
