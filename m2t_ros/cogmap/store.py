"""The map file: a SQLite database of checksummed records. Each save is one transaction that writes only changes."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from zlib import crc32

from m2t_ros.cogmap.json_format import MAX_OBJECTS, map_from_json, map_to_json
from m2t_ros.cogmap.model import CogMap
from m2t_ros.errors import MapFileError
from m2t_ros.files import remove_partial_writes, write_atomically

MAP_FILE_SUFFIX = ".m2t"
FORMAT_VERSION = 1
MAX_JSON_MB = 100
MAX_JSON_VALUES = 100 * MAX_OBJECTS  # bounds the memory that parsing needs
FILE_MODE = 0o600  # a map file holds photographs of the mapped rooms
LOCK_TIMEOUT_S = 60  # for another process to finish its transaction
APPLICATION_ID = int.from_bytes(b"m2tm", "big")
SQLITE_MAGIC = b"SQLite format 3\0"
SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE records (kind TEXT, id INTEGER, data BLOB NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (kind, id));
"""

RecordKey = tuple[str, int]  # kind and id


def is_map_file(path: Path) -> bool:
    """Return whether `path` is named as a map file, which holds keyframes. A map JSON holds none."""
    return path.suffix == MAP_FILE_SUFFIX


def load_map(path: Path) -> CogMap:
    """Return the map in a map file or a map JSON. Raises MapFileError if it is unreadable or invalid."""
    with _wrap_map_errors(path, "read"):
        with path.open("rb") as file:
            is_database = file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
        if is_database:
            return MapFile(path).load_map()
        if path.stat().st_size > MAX_JSON_MB * 10**6:
            raise ValueError(f"it is not a map file, and a map JSON may have at most {MAX_JSON_MB} MB")
        content = path.read_bytes()
        if sum(map(content.count, (b",", b"[", b"{"))) > MAX_JSON_VALUES:
            raise ValueError(f"it has more than {MAX_JSON_VALUES:,} JSON values; the limit is {MAX_OBJECTS:,} objects")
        try:
            data = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is neither a map file nor valid JSON ({error})") from error
        return map_from_json(data)


@contextmanager
def lock_map_file(path: Path) -> Iterator[None]:
    """Hold the exclusive write lock of `path`. Raises MapFileError at once if it is locked or cannot be written."""
    from filelock import FileLock, Timeout  # slow to import, and not needed to answer questions

    lock = FileLock(path.parent / f".{path.name}.lock", timeout=0)
    with _wrap_map_errors(path, "write"):
        if path.is_dir():
            raise ValueError("it is a directory")
        try:
            lock.acquire()
        except Timeout as error:
            raise MapFileError(f"Another mapper is writing {path}. Stop it, or give another file.") from error
    try:
        with _wrap_map_errors(path, "write"):
            remove_partial_writes(path)
        yield
    finally:
        lock.release()


class MapFile:
    """Reads and writes the records of one map file. Every method raises MapFileError on failure.

    With `new`, the first save replaces the file at `path` atomically. Until then, an existing file is unchanged.
    """

    def __init__(self, path: Path, *, new: bool = False) -> None:
        self.path = path
        self._is_new = new
        self._saved_checksums: dict[RecordKey, int] = {}  # of the "map" and "object" records
        self._snapshot: sqlite3.Connection | None = None

    @contextmanager
    def read_snapshot(self) -> Iterator[None]:
        """Make all reads in the block see one revision. A save by another process waits until the block ends."""
        outer_snapshot = self._snapshot
        with self._begin_read() as self._snapshot:
            try:
                yield
            finally:
                self._snapshot = outer_snapshot

    def load_map(self) -> CogMap:
        """Return the stored map, without reading its keyframes."""
        with self._begin_read() as database:
            headers = [json.loads(data) for _, data in _select_records(database, "map")]
            if not headers:
                raise ValueError("it holds no map")
            objects = [json.loads(data) for _, data in _select_records(database, "object")]
            if [entry["id"] for entry in objects] != headers[0].get("object_ids"):
                raise ValueError("it is damaged (objects are missing)")
            return map_from_json(headers[0] | {"objects": objects})

    def read_records(self, kind: str, record_id: int | None = None) -> dict[int, bytes]:
        """Return the records of `kind` by id: all of them, or only `record_id`."""
        with self._begin_read() as database:
            return dict(_select_records(database, kind, record_id))

    def save_map(self, cogmap: CogMap, records: Mapping[RecordKey, bytes | None]) -> None:
        """Store `cogmap` and the additional `records` in one transaction. A value of None deletes that record."""
        map_records = _map_to_records(cogmap)
        checksums = {key: crc32(data) for key, data in map_records.items()}
        changed_records = {
            key: data for key, data in map_records.items() if checksums[key] != self._saved_checksums.get(key)
        }
        with self._begin_write() as database:
            stored_keys = database.execute("SELECT kind, id FROM records WHERE kind = 'object'").fetchall()
            deleted_records = dict.fromkeys(set(stored_keys) - map_records.keys())
            for key, data in {**deleted_records, **changed_records, **records}.items():
                if data is None:
                    database.execute("DELETE FROM records WHERE kind = ? AND id = ?", key)
                else:
                    database.execute("REPLACE INTO records VALUES (?, ?, ?, ?)", (*key, data, crc32(data)))
        self._saved_checksums = checksums

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy of the file to `path`, atomically. Raises MapFileError."""
        with self._open_database("read") as database, _create_database_atomically(path) as copy:
            database.backup(copy)

    def move_to(self, path: Path) -> None:
        """Rename the file to `path`. Raises MapFileError."""
        with _wrap_map_errors(path, "write"):
            self.path.rename(path)

    @contextmanager
    def _open_database(self, action: str) -> Iterator[sqlite3.Connection]:
        """Yield a connection inside a transaction. `action` is the verb for error messages."""
        # Mode "rw" never creates a file, can roll back an interrupted save, and also opens read-only files.
        uri = f"{self.path.resolve().as_uri()}?mode=rw"
        with (
            _wrap_map_errors(self.path, action),
            closing(sqlite3.connect(uri, timeout=LOCK_TIMEOUT_S, uri=True)) as database,
            database,
        ):
            database.execute("BEGIN")
            if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise ValueError("it is a database, but not a map; `m2t map` makes a map from a bag")
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise ValueError(f"it has format {version}, and this m2t reads up to {FORMAT_VERSION}; upgrade m2t")
            yield database

    def _begin_read(self) -> AbstractContextManager[sqlite3.Connection]:
        return nullcontext(self._snapshot) if self._snapshot else self._open_database("read")

    @contextmanager
    def _begin_write(self) -> Iterator[sqlite3.Connection]:
        if self._is_new:
            with _create_database_atomically(self.path) as database:
                database.executescript(SCHEMA)
                yield database
            self._is_new = False
        else:
            with self._open_database("write") as database:
                yield database


def _map_to_records(cogmap: CogMap) -> dict[RecordKey, bytes]:
    """Return one "object" record for each object, and one "map" record for the other fields."""
    header = map_to_json(cogmap)
    records = {("object", entry["id"]): json.dumps(entry).encode() for entry in header.pop("objects")}
    header["object_ids"] = sorted(map_object.id for map_object in cogmap.objects)
    records["map", 0] = json.dumps(header).encode()
    return records


@contextmanager
def _create_database_atomically(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield an empty database, which replaces `path` if the block succeeds."""
    with _wrap_map_errors(path, "write"), write_atomically(path) as temporary_path:
        temporary_path.touch(FILE_MODE)
        with closing(sqlite3.connect(temporary_path)) as database, database:
            yield database
        # SQLite would otherwise roll the journal of an interrupted save back into the new file.
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)


def _select_records(database: sqlite3.Connection, kind: str, only_id: int | None = None) -> Iterator[tuple[int, bytes]]:
    """Yield (id, data) in id order. Raises ValueError if a checksum does not match."""
    id_range = (-(2**63), 2**63 - 1) if only_id is None else (only_id, only_id)
    query = "SELECT id, data, checksum FROM records WHERE kind = ? AND id BETWEEN ? AND ? ORDER BY id"
    for record_id, data, checksum in database.execute(query, (kind, *id_range)):
        if not isinstance(data, bytes) or crc32(data) != checksum:
            raise ValueError(f"it is damaged ({kind} {record_id} fails its checksum)")
        yield record_id, data


@contextmanager
def _wrap_map_errors(path: Path, action: str) -> Iterator[None]:
    """Convert file system, SQLite and validation errors to a MapFileError that names `path`."""
    try:
        yield
    except OSError as error:
        raise MapFileError(f"Cannot {action} the map {path}: {error.strerror}") from error
    except (ValueError, sqlite3.OperationalError) as error:
        raise MapFileError(f"Cannot {action} the map {path}: {error}") from error
    except sqlite3.Error as error:
        raise MapFileError(f"Cannot {action} the map {path}: it is damaged ({error})") from error
