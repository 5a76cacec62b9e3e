"""Registers the tools with the MCP SDK."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from m2t_ros.errors import M2TError
from m2t_ros.mcp_server.tools import MapTools

INSTRUCTIONS = (
    "A robot's map of the objects around it. Lengths are in metres and angles in radians, in the map frame, with z up. "
    "A reply whose `status` is not `ok` is a refusal, and its `answer` gives the reason. "
    "`confidence` is a probability. Refer to an object by its id, as in 'chair #3'."
)


def create_server(tools: MapTools, *, allow_edits: bool) -> MCPServer:
    """Return a server with the read-only tools, and with `edit_map` if `allow_edits` is set."""
    server = MCPServer("m2t", instructions=INSTRUCTIONS)
    read_only_tools: list[Callable[..., Any]] = [
        tools.ask_question,
        tools.find_objects,
        tools.plan_goal,
        tools.list_objects,
        tools.list_changes,
        tools.list_edits,
        tools.get_top_view,
        tools.get_object_image,
        tools.get_query_schema,
    ]
    for tool in read_only_tools:
        server.add_tool(_wrap_tool_errors(tool), annotations=ToolAnnotations(read_only_hint=True))
    if allow_edits:
        server.add_tool(_wrap_tool_errors(tools.edit_map), annotations=ToolAnnotations(read_only_hint=False))
    return server


def _wrap_tool_errors(tool: Callable[..., Any]) -> Callable[..., Any]:
    """The SDK passes only a ToolError's message on to the client."""

    @wraps(tool)
    def call_tool(**arguments: Any) -> Any:
        try:
            return tool(**arguments)
        except (M2TError, TimeoutError) as error:
            raise ToolError(str(error)) from error

    return call_tool
