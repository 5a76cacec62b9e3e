"""The MCP server, driven by the SDK's own client."""

import asyncio
import json
import os
import sys
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from mcp import Client, StdioServerParameters
from PIL import Image

from m2t_ros.cli.main import main
from m2t_ros.cli.map_loading import open_map
from m2t_ros.cogmap.store import load_map
from m2t_ros.mcp_server.file_backend import FileBackend
from m2t_ros.mcp_server.server import create_server
from m2t_ros.mcp_server.tools import MapTools
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.vlm.assistant import Assistant

STORED_MAP_PATH = Path(__file__).parents[1] / "mapping" / "formats" / "1.m2t"
REMOVAL = {"kind": "removed", "object_id": 9, "label": "bin", "origin": [1, 1, 0.2], "last_seen": 1, "noticed": 2}
ROOM = {
    "objects": [
        {"id": 1, "label": "sofa", "center": [3, 0, 0.4], "size": [1, 2, 0.8]},
        {"id": 2, "label": "chair", "center": [0, 2, 0.4], "size": [0.5, 0.5, 0.8]},
        {"id": 3, "label": "chair", "center": [-2, -2, 0.4], "size": [0.5, 0.5, 0.8]},
    ],
    "changes": [REMOVAL | {"destination": None}],
}


@pytest.fixture
def map_path(tmp_path):
    (tmp_path / "room.json").write_text(json.dumps(ROOM))
    return tmp_path / "room.json"


def create_file_server(path, allow_edits=False):
    backend = FileBackend(path, open_map, Assistant(), "geometry", 60)
    return create_server(MapTools(backend, (0, 0, 0), RequestSettings()), allow_edits=allow_edits)


def call_tool(server, name, **arguments):
    async def connect_and_call():
        async with Client(server) as client:
            return await client.call_tool(name, arguments)

    return asyncio.run(connect_and_call())


def get_result(server, name, **arguments):
    result = call_tool(server, name, **arguments)
    assert not result.is_error, result.content
    return result.structured_content


def test_command_serves_questions_but_no_edits_on_stdio(map_path):
    script = "import sys; from m2t_ros.cli.main import main; sys.exit(main())"
    arguments = ["-c", script, "mcp", str(map_path), "--pose", "-1", "0", "0"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def run_session():
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            assert len(tools) == 9 and all(tool.annotations.read_only_hint for tool in tools)
            result = await client.call_tool("ask_question", {"question": "how far is the sofa"})
            assert result.structured_content["answer"] == "3.50 m"
            assert (await client.call_tool("edit_map", {"words": ["delete", 1]})).is_error

    asyncio.run(run_session())
    assert json.loads(map_path.read_text()) == ROOM


def test_ambiguous_command_gets_a_goal_after_a_follow_up(map_path):
    server = create_file_server(map_path)
    refusal = get_result(server, "plan_goal", command="go to the chair")
    assert (refusal["status"], refusal["goal"]) == ("ambiguous", None)
    assert {candidate["id"] for candidate in refusal["objects"]} == {2, 3}
    reply = get_result(server, "plan_goal", command="chair #3", context=refusal["context"])
    assert np.linalg.norm(np.subtract(reply["legs"][0]["goal"][:2], (-2, -2))) < 1.2


def test_queries_descriptions_and_lists(map_path):
    server = create_file_server(map_path)
    query = {"question": {"type": "count", "target": {"noun": "chair"}}}
    for question in (query, json.dumps(query)):
        assert get_result(server, "ask_question", question=question)["value"] == 2
    assert get_result(server, "get_query_schema")["examples"]
    ranking = get_result(server, "find_objects", description="the nearest chair", pose=[-2, -1, 0])
    assert ranking["objects"][0]["center"] == [-2, -2, 0.4]
    listing = get_result(server, "list_objects", label="Chair", offset=1)
    assert (listing["total"], [entry["id"] for entry in listing["objects"]]) == (2, [3])
    assert get_result(server, "list_changes")["changes"] == ROOM["changes"]


def test_edits_of_the_client_and_of_another_writer_are_served(map_path):
    server = create_file_server(map_path, allow_edits=True)
    get_result(server, "edit_map", words=["relabel", 2, "stool"])
    assert get_result(server, "list_objects")["label_counts"] == {"sofa": 1, "stool": 1, "chair": 1}
    assert main(["edit", str(map_path), "delete", "3"]) == 0
    assert get_result(server, "list_edits")["edits"] == ["relabel #2 as 'stool'", "delete #3"]


def test_pictures_are_returned_as_images():
    server = create_file_server(STORED_MAP_PATH)
    top_view = call_tool(server, "get_top_view").content[0]
    assert Image.open(BytesIO(b64decode(top_view.data))).format == "PNG"
    snapshot = call_tool(server, "get_object_image", object_id=load_map(STORED_MAP_PATH).objects[0].id).content[0]
    pixels = np.asarray(Image.open(BytesIO(b64decode(snapshot.data))), int)
    assert (pixels[..., 0] - pixels[..., 1:].max(axis=-1)).max() > 150  # the red box


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("edit_map", {"words": ["delete", 7]}, "no object with id 7"),
        ("get_object_image", {"object_id": 7}, "no object with id 7"),
        ("get_object_image", {"object_id": 1}, "no camera image"),
        ("ask_question", {"question": "how far is the sofa", "pose": [0, 0]}, "at least 3"),
    ],
)
def test_invalid_call_reports_its_cause(map_path, name, arguments, message):
    result = call_tool(create_file_server(map_path, allow_edits=True), name, **arguments)
    assert result.is_error and message in result.content[0].text


@pytest.mark.parametrize(
    ("arguments", "message"), [(["missing.m2t"], "missing.m2t"), (["--robot-radius", "0.6"], "spatial_qa's parameters")]
)
def test_invalid_command_line_fails_before_serving(arguments, message, capsys):
    assert main(["mcp", *arguments]) == 1
    assert message in capsys.readouterr().err
