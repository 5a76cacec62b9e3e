"""Atomic writes, and the conversion of read errors to InputError."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

from m2t_ros.errors import InputError

STAGING_SUFFIX = ".part"


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, at which the caller creates a file or a directory, and then rename it to `path`.

    The content is flushed to disk before the rename. If the block raises, `path` is left unchanged.
    Threads and processes may write to the same `path` concurrently. Raises OSError if the write fails.
    """
    with TemporaryDirectory(
        prefix=_get_staging_prefix(path), suffix=STAGING_SUFFIX, dir=path.parent, ignore_cleanup_errors=True
    ) as staging_directory:
        temporary_path = Path(staging_directory, "content")
        yield temporary_path
        for file_path in filter(Path.is_file, Path(staging_directory).rglob("*")):
            with file_path.open("rb") as file:
                os.fsync(file.fileno())
        temporary_path.replace(path)


def remove_partial_writes(path: Path) -> None:
    """Delete the temporary files that killed writers of `path` left. The caller must hold a lock on `path`."""
    for staging_directory in path.parent.glob(f"{_get_staging_prefix(path)}*{STAGING_SUFFIX}"):
        shutil.rmtree(staging_directory, ignore_errors=True)


@contextmanager
def wrap_read_errors(path: Path, expected_format: str = "") -> Iterator[None]:
    """Convert the errors of reading and parsing `path` to an InputError that names it and `expected_format`."""
    prefix = f"Cannot read {path} as {expected_format}" if expected_format else f"Cannot read {path}"
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror or error}") from error
    except KeyError as error:
        raise InputError(f"{prefix}: {error} is missing.") from error
    except (ValueError, TypeError, IndexError, AttributeError, RecursionError) as error:
        raise InputError(f"{prefix}: {error}") from error


def _get_staging_prefix(path: Path) -> str:
    """Return a prefix of fixed length, because `path.name` may already have the maximum length."""
    return f".m2t-{crc32(os.fsencode(path.name)):08x}-"
