"""Resolves map names to files, within the only directory that the services may access."""

import os
import time
from pathlib import Path

from m2t_ros.cogmap.store import MAP_FILE_SUFFIX
from m2t_ros.errors import MapFileError

MAX_NAME_BYTES = 200


class MapDirectory:
    """Takes the node parameters `map_folder` and `map_file`, either of which may be empty.

    The directory defaults to the parent of `map_file`, or to $ROS_HOME/m2t if both are empty.
    Raises MapFileError if `map_file` is not directly inside `map_folder`.
    """

    def __init__(self, map_folder: str, map_file: str) -> None:
        default_directory = "." if map_file else Path(os.environ.get("ROS_HOME") or "~/.ros", "m2t")
        self.path = Path(map_folder or default_directory).expanduser().resolve()
        if map_file:
            self.initial_map_path = (self.path / Path(map_file).expanduser()).resolve()
        else:
            self.initial_map_path = self.make_unique_path(str(os.getpid()))
        if map_folder and self.initial_map_path.parent != self.path:
            raise MapFileError(f"map_file {self.initial_map_path} is not in map_folder {self.path}.")
        self.path = self.initial_map_path.parent

    def resolve_name(self, name: str) -> Path:
        """Return the path of the map `name`. Raise MapFileError if it is invalid or resolves outside the directory."""
        name = name.strip()
        if not 0 < len(name.encode()) <= MAX_NAME_BYTES or not name.isprintable() or name[0] == "." or "/" in name:
            raise MapFileError(
                f"name must identify a map in {self.path}: 1 to {MAX_NAME_BYTES} bytes of printable text, "
                "without a slash or a leading dot."
            )
        path = self.path / f"{name.removesuffix(MAP_FILE_SUFFIX)}{MAP_FILE_SUFFIX}"
        if path.resolve().parent != self.path:
            raise MapFileError(f"{path} is a symbolic link to a file outside map_folder {self.path}.")
        return path.resolve()

    def resolve_existing_name(self, name: str) -> Path:
        """Like `resolve_name`, but also raise MapFileError if the file does not exist."""
        path = self.resolve_name(name)
        if not path.is_file():
            names = sorted(map_path.stem for map_path in self.path.glob(f"*{MAP_FILE_SUFFIX}"))
            raise MapFileError(f"The map {path} does not exist. Available maps: {', '.join(names) or 'none'}.")
        return path

    def make_unique_path(self, label: str) -> Path:
        """Return a path that does not exist, named after the current time and `label`."""
        stem = f"{time.strftime('%Y-%m-%d-%H-%M-%S')}-{label}"
        path = self.path / f"{stem}{MAP_FILE_SUFFIX}"
        collision_count = 0
        while os.path.lexists(path):
            collision_count += 1
            path = self.path / f"{stem}-{collision_count}{MAP_FILE_SUFFIX}"
        return path
