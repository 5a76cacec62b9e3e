"""A MapBackend on a map file or a map JSON."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from m2t_ros.cogmap.edits import edit_map_file, list_edits
from m2t_ros.cogmap.imagery import ImageryProvider, Snapshot
from m2t_ros.cogmap.model import CogMap, Edit, MapObject
from m2t_ros.files import wrap_read_errors
from m2t_ros.prompting.request import Request
from m2t_ros.reasoning.answer import Pose2D
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.vlm.assistant import Assistant

OpenedMap = tuple[Reasoner, ImageryProvider | None]


class FileBackend:
    """Answers from `path`, which it opens again with `open_map` whenever the file has changed."""

    def __init__(
        self, path: Path, open_map: Callable[[Path], OpenedMap], assistant: Assistant, mode: str, timeout_s: float
    ) -> None:
        self._path = path
        self._open_map = open_map
        self._assistant = assistant
        self._mode = mode
        self._timeout_s = timeout_s
        self._lock = threading.Lock()
        self._file_version: tuple[int, ...] | None = self._read_file_version()
        self._opened_map = open_map(path)

    def ask_question(
        self, question: str, options: Sequence[str], pose: Pose2D | None, settings: RequestSettings
    ) -> dict[str, Any]:
        reasoner, imagery = self._open_latest_map()
        request = Request(reasoner, imagery, question, options, pose, self._timeout_s, self._mode, settings)
        return self._assistant.ask(request).to_json()

    def find_objects(self, description: str, pose: Pose2D | None, settings: RequestSettings) -> dict[str, Any]:
        reasoner, _ = self._open_latest_map()
        return reasoner.find(description, pose, self._timeout_s, settings).to_json()

    def get_map(self) -> CogMap:
        reasoner, _ = self._open_latest_map()
        return reasoner.cogmap

    def get_snapshots(self, objects: Sequence[MapObject]) -> Sequence[Snapshot]:
        _, imagery = self._open_latest_map()
        return imagery.get_snapshots(objects, self._timeout_s) if imagery else ()

    def edit_map(self, edit: Edit) -> None:
        with self._lock:
            edit_map_file(self._path, edit)
            self._file_version = None  # the modification time may be too coarse to show this write

    def list_edits(self) -> list[str]:
        return list_edits(self.get_map())

    def _open_latest_map(self) -> OpenedMap:
        with self._lock:
            file_version = self._read_file_version()
            if file_version != self._file_version:
                self._opened_map = self._open_map(self._path)
                self._file_version = file_version
            return self._opened_map

    def _read_file_version(self) -> tuple[int, ...]:
        with wrap_read_errors(self._path):
            status = self._path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
