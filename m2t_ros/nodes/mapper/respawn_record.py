"""Lets a respawned mapper that has no `map_file` parameter resume the map of its predecessor."""

import json
import logging
import os
from pathlib import Path

from m2t_ros.files import write_atomically

logger = logging.getLogger(__name__)

BOOT_ID_PATH = Path("/proc/sys/kernel/random/boot_id")


class RespawnRecord:
    """A file in `directory` that names the current map of the node `node_name`, until the node is stopped on purpose.

    Only a child of the same parent process, such as `ros2 launch` or systemd, reads it back. A later, unrelated
    launch may be in another room or have another map origin, so it starts a new map.
    """

    def __init__(self, directory: Path, node_name: str) -> None:
        self._path = directory / f"{node_name.replace('/', '.')}.respawn"
        self._parent_id = f"{BOOT_ID_PATH.read_text().strip()}/{os.getppid()}"

    def read_map_name(self) -> str:
        """Return the file name of the predecessor's map, or an empty string if this process is not a respawn."""
        try:
            record = json.loads(self._path.read_text())
            return str(record["map"]) if record["parent"] == self._parent_id else ""
        except (OSError, ValueError, KeyError, TypeError):
            return ""

    def write_map_name(self, map_name: str) -> None:
        """Record `map_name` as the current map. A failure is logged."""
        try:
            with write_atomically(self._path) as temporary_path:
                temporary_path.write_text(json.dumps({"parent": self._parent_id, "map": map_name}))
        except OSError as error:
            logger.warning("Cannot write %s, so a respawn will start a new map: %s", self._path, error.strerror)

    def delete_file(self) -> None:
        """Delete the record, so that the next start creates a new map."""
        self._path.unlink(missing_ok=True)
