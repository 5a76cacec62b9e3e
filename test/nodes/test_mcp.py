"""The MCP server on a live `spatial_qa` node."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters

from m2t_ros.nodes.client import SpatialClient

from ros_graph import TIMEOUT_S

ROOM = {
    "objects": [
        {"id": 1, "label": "sofa", "center": [3, 0, 0.4], "size": [1, 2, 0.8]},
        {"id": 2, "label": "desk", "center": [-2, 2, 0.4], "size": [1, 1, 0.8]},
    ]
}


def test_live_server_answers_lists_and_edits(graph, tmp_path):
    (tmp_path / "room.json").write_text(json.dumps(ROOM))
    graph.start_node("spatial_qa", "-r", "__ns:=/robot1", map_file=tmp_path / "room.json")
    with SpatialClient("robot1") as spatial_client:
        spatial_client.wait(TIMEOUT_S)
    script = "import sys; from m2t_ros.cli.main import main; sys.exit(main())"
    arguments = ["-c", script, "mcp", "--namespace", "robot1", "--allow-edits", "--pose", "-1", "0", "0"]

    async def run_session():
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:

            async def get_result(name, **tool_arguments):
                result = await client.call_tool(name, tool_arguments)
                assert not result.is_error, result.content
                return result.structured_content

            assert (await get_result("list_objects"))["label_counts"] == {"sofa": 1, "desk": 1}
            assert (await get_result("ask_question", question="how far is the sofa"))["answer"] == "3.50 m"
            reply = await get_result("plan_goal", command="go to the sofa")
            assert reply["goal"] and 1.5 < reply["goal"][0] < 2.5, reply["trace"]
            await get_result("edit_map", words=["relabel", 1, "bed"])
            assert (await get_result("find_objects", description="the bed"))["object_ids"] == [1]
            assert (await get_result("list_edits"))["edits"] == ["relabel #1 as 'bed'"]

    asyncio.run(run_session())
