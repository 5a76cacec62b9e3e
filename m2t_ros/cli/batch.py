"""`m2t ask --batch`: answers a JSON Lines file of requests, one output line for each input line."""

import json
import logging
import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from m2t_ros.cli.answering import create_assistant, create_request_settings, parse_pose
from m2t_ros.cli.map_loading import open_map
from m2t_ros.cogmap.imagery import ImageryProvider
from m2t_ros.errors import InputError, MapFileError
from m2t_ros.files import wrap_read_errors
from m2t_ros.prompting.request import Request
from m2t_ros.reasoning.answer import Answer, Status, make_refusal
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.vlm.assistant import Assistant

log = logging.getLogger(__name__)

MAX_OPEN_MAPS = 64
LINES_PER_CHUNK = 256  # the assistant batches the VLM calls within a chunk

SETTING_TYPES: dict[str, tuple[tuple[type, ...], str]] = {  # the keys of a line that override a flag
    "best_effort": ((bool,), "true or false"),
    "context": ((str,), "text"),
    "reach_m": ((int, float), "a number"),
    "standoff_m": ((int, float), "a number"),
}

MapOpener = Callable[[str], tuple[Reasoner, ImageryProvider | None]]


def answer_batch_file(arguments: Namespace) -> None:
    """Print one answer for each non-blank line of --batch. Raises InputError if the file cannot be read."""

    @lru_cache(maxsize=MAX_OPEN_MAPS)
    def open_named_map(name: str) -> tuple[Reasoner, ImageryProvider | None]:
        return open_map(arguments.batch.parent / Path(name).expanduser(), arguments.robot_radius)

    create_request_settings(arguments)  # an invalid flag fails once, not on every line
    numbered_lines = _read_numbered_lines(arguments.batch)
    assistant = create_assistant(arguments)
    for start in range(0, len(numbered_lines), LINES_PER_CHUNK):
        chunk = numbered_lines[start : start + LINES_PER_CHUNK]
        requests = [_prepare_line(line_number, line, open_named_map, arguments) for line_number, line in chunk]
        for answer in _answer_chunk(assistant, requests):
            print(json.dumps(answer.to_json()))


def _answer_chunk(assistant: Assistant, requests: Sequence[Request | Answer]) -> list[Answer]:
    """Return one answer for each request. After an exception, they are asked one by one to isolate its cause."""
    try:
        return assistant.ask_batch(requests)
    except Exception as error:
        if len(requests) == 1:
            return [_make_failure(error)]
    return [answer for request in requests for answer in _answer_chunk(assistant, [request])]


def _make_failure(error: Exception) -> Answer:
    message = f"The request failed with {type(error).__name__}: {error}"
    log.warning("%s", message)
    return make_refusal(Status.FAILED, message)


def _read_numbered_lines(path: Path) -> list[tuple[int, str]]:
    with wrap_read_errors(path):
        content = path.read_bytes()
    text = content.decode(json.detect_encoding(content), errors="replace")
    lines = re.split(r"\r\n?|\n", text)  # str.splitlines also splits at U+2028, which JSON allows inside a string
    return [(line_number, line) for line_number, line in enumerate(lines, 1) if line.strip()]


def _prepare_line(line_number: int, line: str, open_named_map: MapOpener, arguments: Namespace) -> Request | Answer:
    """Return the line's request, or its answer if it needs no assistant or is invalid."""
    try:
        return _parse_line(line, open_named_map, arguments)
    except InputError as error:
        return make_refusal(Status.NOT_UNDERSTOOD, f"Line {line_number}: {error}")
    except MapFileError as error:
        return make_refusal(Status.NO_MAP, str(error))
    except Exception as error:  # one line must not end the batch
        return _make_failure(error)


def _parse_line(line: str, open_named_map: MapOpener, arguments: Namespace) -> Request | Answer:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error}).") from error
    request_keys = [key for key in ("question", "find") if isinstance(record, dict) and record.get(key) is not None]
    if len(request_keys) != 1 or not isinstance(record.get("map"), str):
        raise InputError('it needs "map", and either "question" or "find".')
    request_key = request_keys[0]
    content = record[request_key]
    options = record.get("options") or []
    if not isinstance(content, str | dict) or not isinstance(options, list):
        raise InputError(f'"{request_key}" must be text or a query, and "options" a list.')
    text = content if isinstance(content, str) else json.dumps(content)
    pose = parse_pose(record.get("pose") or arguments.pose)
    settings = _override_settings(create_request_settings(arguments), record)
    reasoner, imagery = open_named_map(record["map"])
    if request_key == "find":
        return reasoner.find(text, pose, arguments.timeout, settings)
    return Request(reasoner, imagery, text, list(map(str, options)), pose, arguments.timeout, arguments.mode, settings)


def _override_settings(settings: RequestSettings, record: dict[str, Any]) -> RequestSettings:
    overrides = {key: record[key] for key in SETTING_TYPES if record.get(key) is not None}
    for key, value in overrides.items():
        allowed_types, description = SETTING_TYPES[key]
        if type(value) not in allowed_types:
            raise InputError(f'"{key}" must be {description}.')
    return replace(settings, **overrides)
