"""`m2t view`: writes or serves an HTML page that shows a map in 3D, with answers drawn on it."""

import math
import sys
import webbrowser
from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress
from dataclasses import replace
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
from m2t_ros.cli.arguments import add_map_argument
from m2t_ros.cli.export import write_output_file
from m2t_ros.cli.map_loading import open_map
from m2t_ros.cogmap.edits import EDIT_SYNTAX, edit_from_arguments, edit_map_file
from m2t_ros.errors import InputError, MapFileError
from m2t_ros.prompting.request import Request
from m2t_ros.viewer.page import GENERATOR_TAG, AnsweredQuestion, answer_to_json, editable_content_to_json, render_page
from m2t_ros.viewer.server import JsonObject, ViewerServer
from m2t_ros.vlm.assistant import Assistant


def add_arguments(parser: ArgumentParser) -> None:
    add_map_argument(parser)
    parser.add_argument("-o", "--output", type=Path, help="Write this .html file (default: next to the map).")
    parser.add_argument(
        "--ask",
        action="append",
        default=[],
        metavar="QUESTION",
        help="Draw the answer to this question. May be repeated.",
    )
    parser.add_argument("--open", action="store_true", help="Open the page in the browser.")
    parser.add_argument(
        "--serve", action="store_true", help="Serve the page on this machine, with a question box and map editing."
    )
    parser.add_argument("--port", type=int, default=0, help="With --serve, listen on this port (default: a free one).")
    add_request_arguments(parser)
    add_settings_arguments(parser, with_context=False)
    add_mode_argument(parser)
    add_vlm_arguments(parser)


def run_command(arguments: Namespace) -> int:
    if arguments.serve and arguments.output:
        raise InputError("--serve writes no file. Give either --serve or -o.")
    if arguments.port and not arguments.serve:
        raise InputError("--port applies only with --serve.")
    with closing(create_assistant(arguments)) as assistant:
        session = _ViewSession(arguments, assistant)
        if arguments.serve:
            _serve_page(session, arguments)
        else:
            _write_page(session, arguments)
    return 0


class _ViewSession:
    """The open map, and the actions of its page."""

    def __init__(self, arguments: Namespace, assistant: Assistant) -> None:
        self._arguments = arguments
        self._assistant = assistant
        self._settings = create_request_settings(arguments)
        self._pose = parse_pose(arguments.pose)
        if self._pose and not all(map(math.isfinite, self._pose)):
            raise InputError(f"--pose must be three finite numbers, but is {self._pose}.")
        self._reload_map()

    def render_page(self) -> bytes:
        """Return the page with the answers to --ask. A served page shows the map as it is on disk now."""
        arguments = self._arguments
        if arguments.serve:
            self._reload_map()
        answers = self._assistant.ask_batch([self._create_request(question) for question in arguments.ask])
        answered_questions = list(map(AnsweredQuestion, arguments.ask, answers))
        cogmap = self._reasoner.cogmap
        return render_page(
            cogmap, self._imagery, arguments.map.stem, answered_questions, self._pose, is_served=arguments.serve
        )

    def answer_question(self, body: JsonObject) -> JsonObject:
        question = body.get("question")
        context = body.get("context", "")
        if not isinstance(question, str) or not isinstance(context, str):
            raise InputError('"question" and "context" must be strings.')
        return answer_to_json(question, self._assistant.ask(self._create_request(question, context)))

    def apply_edit(self, body: JsonObject) -> JsonObject:
        edit_arguments = body.get("arguments")
        if not isinstance(edit_arguments, list) or not all(isinstance(word, str) for word in edit_arguments):
            raise InputError(f'"arguments" must be a list of strings: {EDIT_SYNTAX}.')
        edit_map_file(self._arguments.map, edit_from_arguments(edit_arguments))
        self._reload_map()
        return editable_content_to_json(self._reasoner.cogmap)

    def _reload_map(self) -> None:
        self._reasoner, self._imagery = open_map(self._arguments.map, self._arguments.robot_radius)

    def _create_request(self, question: str, context: str = "") -> Request:
        arguments = self._arguments
        settings = replace(self._settings, context=context)
        return Request(
            self._reasoner, self._imagery, question, (), self._pose, arguments.timeout, arguments.mode, settings
        )


def _write_page(session: _ViewSession, arguments: Namespace) -> None:
    output_path = arguments.output or _get_default_output_path(arguments.map)
    if output_path.suffix.lower() not in (".html", ".htm"):
        raise MapFileError(f"Cannot write a page to {output_path}. Its name must end in .html.")
    write_output_file(output_path, session.render_page())
    print(output_path)
    if arguments.open and not webbrowser.open(output_path.resolve().as_uri()):
        raise InputError("No browser could be started. Copy the page to a computer that has one.")


def _serve_page(session: _ViewSession, arguments: Namespace) -> None:
    actions = {"ask": session.answer_question, "edit": session.apply_edit}
    with ViewerServer(arguments.port, session.render_page, actions) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        print(f"Edits are saved to {arguments.map} at once. Press Ctrl-C to stop.", file=sys.stderr)
        if arguments.open and not webbrowser.open(server.url):
            print("No browser could be started. Open the URL in one.", file=sys.stderr)
        server.serve_forever()


def _get_default_output_path(map_path: Path) -> Path:
    output_path = map_path.with_suffix(".html")
    if output_path.is_file() and GENERATOR_TAG not in output_path.read_bytes():
        raise MapFileError(f"{output_path} exists, and m2t did not write it. Choose a name with -o.")
    return output_path
