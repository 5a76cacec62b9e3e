"""Owns the current mapping session and its file lock, and implements the save, load, reset and vocabulary services."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from m2t_ros.cogmap.store import MapFile, lock_map_file
from m2t_ros.config import Config
from m2t_ros.errors import ConfigError, InputError, MapFileError
from m2t_ros.mapping.session import MappingSession
from m2t_ros.nodes.mapper.map_directory import MapDirectory
from m2t_ros.nodes.mapper.respawn_record import RespawnRecord
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.taxonomy.vocabulary import normalize_label

MAX_NOUN_LENGTH = 200
MAX_EXTRA_LABELS = 500

logger = logging.getLogger(__name__)


class MapManager:
    """Call the methods on the mapping thread.

    Each returns a description of its result, or raises M2TError and leaves the map unchanged.
    With `respawn_record`, the map that it names is resumed if possible, and it is kept up to date.
    """

    session: MappingSession

    def __init__(self, config: Config, directory: MapDirectory, respawn_record: RespawnRecord | None = None) -> None:
        self._config = config
        self._directory = directory
        self._respawn_record = respawn_record
        self._segmenter: InstanceSegmenter | None = None
        self._file_lock = ExitStack()
        if not self._resume_after_respawn():
            self._open_session(directory.initial_map_path)

    def close(self) -> None:
        """Release the lock on the map file, without saving."""
        self._file_lock.close()

    def save_map(self, name: str, overwrite: bool) -> str:
        """Save the map, and copy it to the map `name` unless that is empty."""
        path = self.session.map_file
        copy_path = self._directory.resolve_name(name) if name else path
        self.session.save_map()
        if not path.exists():
            raise MapFileError("Nothing has been mapped yet.")
        if copy_path == path:
            return f"Saved {path}."
        with lock_map_file(copy_path):
            if copy_path.exists() and not overwrite:
                raise MapFileError(f"{copy_path} exists. Use another name, or set overwrite to replace it.")
            MapFile(path).copy_to(copy_path)
        return f"Saved {path}, and a copy as {copy_path}."

    def load_map(self, name: str) -> str:
        """Save the current map, and resume the map `name`."""
        path = self._directory.resolve_existing_name(name)
        if path != self.session.map_file:
            self._finish_session()
            self._open_session(path)
        return f"Continuing {path}."

    def reset_map(self) -> str:
        """Move the map to a backup file and start an empty one at the same path, which a restart then resumes."""
        path = self.session.map_file
        self._finish_session()
        config = self._config.model_copy(update={"extra_labels": self.session.extra_labels})
        empty_session = MappingSession(config, path, self._segmenter)
        message = f"Started a new map in {path}."
        if path.exists():
            backup_path = self._directory.make_unique_path(path.stem)
            with lock_map_file(backup_path):
                MapFile(path).move_to(backup_path)
            message += f" The previous map was moved to {backup_path}."
        self.session = empty_session
        return message

    def change_vocabulary(self, add: Sequence[str], remove: Sequence[str]) -> str:
        """Add and remove extra labels."""
        current_labels = tuple(dict.fromkeys(map(normalize_label, self.session.extra_labels)))
        added_labels = [normalize_label(validate_noun(label)) for label in add]
        removed_labels = set(map(normalize_label, remove))
        unknown_labels = removed_labels.difference(current_labels)
        if unknown_labels:
            raise ConfigError(
                f"'{min(unknown_labels)}' cannot be removed, because it is not an extra label. "
                f"{_format_extra_labels(current_labels)}"
            )
        all_labels = dict.fromkeys([*current_labels, *added_labels])
        labels = tuple(label for label in all_labels if label and label not in removed_labels)
        if added_labels and len(labels) > MAX_EXTRA_LABELS:
            raise ConfigError(f"The request gives {len(labels)} extra labels, and the limit is {MAX_EXTRA_LABELS}.")
        if labels != current_labels:
            self.session.set_extra_labels(labels)
        return _format_extra_labels(labels)

    def _resume_after_respawn(self) -> bool:
        """Open the map that the respawn record names, and return whether that succeeded."""
        map_name = self._respawn_record.read_map_name() if self._respawn_record else ""
        if not map_name:
            return False
        try:
            self._open_session(self._directory.resolve_name(map_name))
        except (ConfigError, MapFileError) as error:
            logger.warning("Starting a new map, because that of the previous process cannot be resumed. %s", error)
            return False
        return True

    def _open_session(self, path: Path) -> None:
        """Lock `path` and make it the current map, which is resumed if it exists."""
        with ExitStack() as file_lock:
            file_lock.enter_context(lock_map_file(path))
            if self._segmenter is None:
                if path.exists():
                    MapFile(path).load_map()  # rejects a damaged file before the models load, which is slow
                logger.info("Loading the models to %s the map %s", "continue" if path.exists() else "build", path)
                self._segmenter = InstanceSegmenter(self._config.models, self._config.detection)
            session = MappingSession(self._config, path, self._segmenter, resume=True)
            if self._respawn_record:
                self._respawn_record.write_map_name(path.name)
            self.session = session
            self._file_lock.close()
            self._file_lock = file_lock.pop_all()

    def _finish_session(self) -> None:
        """Map the frames that are buffered for pose or depth estimation, and save."""
        with suppress(InputError):  # an unusable frame must not prevent the save
            self.session.mapper.flush_frames()
        self.session.save_map()


def validate_noun(noun: str) -> str:
    """Return `noun` without surrounding whitespace. Raise ConfigError if it is empty or too long."""
    length = len(normalize_label(noun))
    if not 0 < length <= MAX_NOUN_LENGTH:
        raise ConfigError(f"A noun must have from 1 to {MAX_NOUN_LENGTH} characters, not {length}.")
    return noun.strip()


def _format_extra_labels(labels: Sequence[str]) -> str:
    return f"The extra labels are: {', '.join(labels) or 'none'}."
