"""Keeps the work of a long offline run: periodic saves, and a Ctrl-C that waits for a consistent state."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from m2t_ros.cogmap.store import APPLICATION_ID, SQLITE_MAGIC, MapFile
from m2t_ros.config import Config
from m2t_ros.errors import MapFileError
from m2t_ros.files import wrap_read_errors
from m2t_ros.mapping.serialization import MapSerializer, ModelProvenance
from m2t_ros.mapping.state import MapState

CHECKPOINT_KEYFRAME_COUNT = 100  # a count, not a period, so that the map does not depend on the machine's speed
APPLICATION_ID_OFFSET = 68  # in the header of a SQLite file

logger = logging.getLogger(__name__)


class CheckpointWriter:
    """Saves a new map to `path` repeatedly. Without a path, it does nothing.

    Raises MapFileError if `path` exists, unless `overwrite` is set and it is a map file or empty.
    """

    def __init__(self, path: Path | None, config: Config, *, overwrite: bool) -> None:
        if path and path.exists():
            if not overwrite:
                raise MapFileError(f"{path} exists. Give another name, or overwrite=True to replace it.")
            if not _is_replaceable(path):
                raise MapFileError(f"{path} exists and is not a map file, so it is not replaced. Give another name.")
        self._serializer = MapSerializer(MapFile(path, new=True)) if path else None
        self._provenance = ModelProvenance.from_config(config)
        self._next_checkpoint_id = CHECKPOINT_KEYFRAME_COUNT
        self._description = ""

    def is_checkpoint_due(self, next_keyframe_id: int) -> bool:
        """Return whether CHECKPOINT_KEYFRAME_COUNT keyframes have been fused since the latest save."""
        return self._serializer is not None and next_keyframe_id >= self._next_checkpoint_id

    def save_state(self, state: MapState) -> None:
        """Save `state`. On failure, raise a MapFileError that says what the file still holds."""
        if self._serializer is None:
            return
        try:
            self._serializer.save_state(state, self._provenance)
        except MapFileError as error:
            raise MapFileError(f"{str(error).rstrip('.')}. {self._description or 'Nothing was saved.'}") from error
        keyframes = state.fusion.keyframes
        self._next_checkpoint_id = max(keyframe.id for keyframe in keyframes) + 1 + CHECKPOINT_KEYFRAME_COUNT
        self._description = (
            f"{self._serializer.file.path} holds the part that was mapped: "
            f"{len(state.cogmap.objects)} objects from {len(keyframes)} keyframes."
        )

    def describe_saved_map(self) -> str:
        """Return a sentence about the latest successful save, or an empty string if there was none."""
        return self._description


@contextmanager
def defer_interrupt() -> Iterator[threading.Event]:
    """Yield an event that the first Ctrl-C sets instead of raising KeyboardInterrupt. A second one raises it."""
    interrupted = threading.Event()
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield interrupted  # Ctrl-C does not raise KeyboardInterrupt here
        return

    def handle_interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupted.set()
        logger.warning("Finishing the frames that have been read. Press Ctrl-C again to abort.")

    signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_replaceable(path: Path) -> bool:
    """Test only the header, so that a damaged map can be replaced too."""
    with wrap_read_errors(path), path.open("rb") as file:
        header = file.read(APPLICATION_ID_OFFSET + 4)
    application_id = int.from_bytes(header[APPLICATION_ID_OFFSET:], "big")
    return not header or (header.startswith(SQLITE_MAGIC) and application_id == APPLICATION_ID)
