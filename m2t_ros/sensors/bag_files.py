"""Reads the messages of a ROS 1 or ROS 2 bag: a directory or a single file, complete or truncated."""

import io
import logging
import re
import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mcap import records
from mcap.exceptions import EndOfFile
from mcap.stream_reader import StreamReader
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from m2t_ros.errors import InputError
from m2t_ros.sensors.messages import TF_MESSAGE_TYPE, Message

logger = logging.getLogger(__name__)

MCAP_MAGIC = b"\x89MCAP0\r\n"
BAG_SUFFIXES = (".mcap", ".db3", ".bag")
LEGACY_TF_MESSAGE_TYPE = "tf/msg/tfMessage"
SPLIT_SUFFIX_PATTERN = re.compile(r"(_\d{4}(-\d\d){5})?(_\d+)?$")  # the date and index in the names of a split bag


class BagReader:
    """Construction and reading raise InputError if the bag is missing, empty or damaged."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topic_types: dict[str, str] = {}  # of the topics that have messages
        self.message_counts: Counter[str] = Counter()
        # The files stay open for the reader's lifetime, because opening a compressed bag decompresses it.
        open_files = ExitStack()
        weakref.finalize(self, open_files.close)
        with self._wrap_bag_errors():
            self._storages = [_open_storage(storage_path, open_files) for storage_path in _list_storage_paths(path)]
            for storage in self._storages:
                for topic, message_type, message_count in storage.list_topics():
                    if message_count:
                        self._register_topic(_normalize_topic(topic), message_type, message_count)
            if not self.message_counts:
                raise ValueError("it holds no messages")

    def read_messages(self, topics: Collection[str]) -> Iterator[tuple[str, Message]]:
        """Yield (topic, message) for `topics`, in recording order."""
        with self._wrap_bag_errors():
            for storage in self._storages:
                for topic, data in storage.read_serialized(topics):
                    yield topic, storage.deserialize(data, self.topic_types[topic])

    def _register_topic(self, topic: str, message_type: str, message_count: int) -> None:
        self.topic_types[topic] = TF_MESSAGE_TYPE if message_type == LEGACY_TF_MESSAGE_TYPE else message_type
        self.message_counts[topic] += message_count

    @contextmanager
    def _wrap_bag_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a damaged bag raises the errors of SQLite, zstd, lz4, struct and others
            reason = getattr(error, "strerror", None) or str(error) or "it is damaged"
            raise InputError(f"Cannot read the bag {self.path}: {reason}") from error


class _IndexedStorage:
    """A complete bag, read through its index."""

    def __init__(self, reader: rosbag1.Reader | rosbag2.Reader) -> None:
        self._reader = reader
        if isinstance(reader, rosbag1.Reader):
            typestore = get_typestore(Stores.ROS1_NOETIC)
            typestore.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF_MESSAGE_TYPE))
            self.deserialize = typestore.deserialize_ros1
        else:
            self.deserialize = get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr

    def list_topics(self) -> list[tuple[str, str, int]]:
        """Return (topic, message type, message count) for each connection."""
        return [(connection.topic, connection.msgtype, connection.msgcount) for connection in self._reader.connections]

    def read_serialized(self, topics: Collection[str]) -> Iterator[tuple[str, bytes]]:
        connections = [
            connection for connection in self._reader.connections if _normalize_topic(connection.topic) in topics
        ]
        if not connections:  # rosbags would take an empty list as "all topics"
            return
        for connection, _, data in self._reader.messages(connections):
            yield _normalize_topic(connection.topic), data


class _TruncatedMcapStorage:
    """An MCAP file without an index, read sequentially up to its last complete record."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.deserialize = get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr
        self._counts = Counter((topic, message_type) for topic, message_type, _ in self._scan_messages())
        logger.warning("%s is truncated; reading its %d complete messages", path.name, self._counts.total())

    def list_topics(self) -> list[tuple[str, str, int]]:
        """Return (topic, message type, message count) for each channel."""
        return [(topic, message_type, count) for (topic, message_type), count in self._counts.items()]

    def read_serialized(self, topics: Collection[str]) -> Iterator[tuple[str, bytes]]:
        for topic, _, data in self._scan_messages():
            if topic in topics:
                yield topic, data

    def _scan_messages(self) -> Iterator[tuple[str, str, bytes]]:
        schema_names = {}
        channels = {}
        with _ExactReader(self._path) as file, suppress(EndOfFile):
            for record in StreamReader(file).records:
                if isinstance(record, records.Schema):
                    schema_names[record.id] = record.name
                elif isinstance(record, records.Channel):
                    channels[record.id] = record.topic, schema_names.get(record.schema_id, "")
                elif isinstance(record, records.Message):
                    topic, message_type = channels[record.channel_id]
                    yield topic, message_type, record.data


class _ExactReader(io.BufferedReader):
    """Raises EndOfFile on a short read, which the MCAP reader would accept as a complete record."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if len(data) < (size or 0):
            raise EndOfFile
        return data


def _list_storage_paths(path: Path) -> list[Path]:
    """Return the paths to open, in order. A killed recorder leaves no metadata.yaml, so each file is opened alone."""
    path.stat()  # raises if `path` does not exist
    directory = path.parent if path.name == "metadata.yaml" else path
    if not directory.is_dir():
        if path.suffix not in BAG_SUFFIXES:
            raise ValueError("it is not a bag; give a ROS 2 bag directory, or a .mcap, .db3 or .bag file")
        return [path]
    files = [file for file in directory.iterdir() if file.suffix in BAG_SUFFIXES and not file.name.startswith(".")]
    if (directory / "metadata.yaml").exists() and not any(map(_is_truncated_mcap, files)):
        return [directory]
    if not files:
        raise ValueError("the directory holds no metadata.yaml, and no .mcap, .db3 or .bag file")
    if len({SPLIT_SUFFIX_PATTERN.sub("", file.stem) for file in files}) > 1:
        file_names = ", ".join(sorted(file.name for file in files))
        raise ValueError(f"the directory holds several bags; choose one of {file_names}")
    return sorted(files, key=lambda file: [int(number) for number in re.findall(r"\d+", file.stem)])


def _open_storage(path: Path, open_files: ExitStack) -> _IndexedStorage | _TruncatedMcapStorage:
    if _is_truncated_mcap(path):
        return _TruncatedMcapStorage(path)
    if path.suffix == ".bag" and path.is_file():
        return _IndexedStorage(open_files.enter_context(rosbag1.Reader(path)))
    return _IndexedStorage(open_files.enter_context(rosbag2.Reader(path)))


def _is_truncated_mcap(path: Path) -> bool:
    if path.suffix != ".mcap" or path.is_dir():
        return False
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(MCAP_MAGIC)))
        return file.read() != MCAP_MAGIC


def _normalize_topic(topic: str) -> str:
    return "/" + topic.lstrip("/")
