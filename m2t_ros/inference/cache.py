"""The disk cache of exported graphs and engines. Each entry is a directory, created atomically under a file lock."""

import hashlib
import logging
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from m2t_ros.errors import ModelError
from m2t_ros.files import remove_partial_writes, write_atomically
from m2t_ros.model_hub import get_cache_directory

EXPORT_VERSION = 2  # increment when an exported graph changes
EXPORT_ENVIRONMENT = {"TRANSFORMERS_DISABLE_TORCH_CHECK": "1"}  # ONNX cannot express these assertions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exporter:
    """A program that converts a model to ONNX graphs."""

    cache_id: str  # part of the cache key: changing it invalidates every existing export
    module: str  # run as `python -m MODULE MODEL OUTPUT_DIRECTORY OPTIONS`


def ensure_exported(model: str, exporter: Exporter, *options: str) -> Path:
    """Return the cache directory of model (a hub name or a directory), running exporter if it does not exist.

    Raises ModelError if the export fails or the cache is not writable.
    """
    model_path = Path(model).expanduser()
    modification_times = [(path.resolve(), path.stat().st_mtime_ns) for path in sorted(model_path.glob("*"))]
    cache_key = compute_cache_key(model, exporter.cache_id, modification_times, EXPORT_VERSION, *options)
    entry_directory = get_cache_directory() / f"{model_path.name}-{cache_key}"
    ensure_cache_entry(entry_directory, f"the model {model}", exporter.module, str(model_path), *options)
    return entry_directory


def compute_cache_key(*parts: object) -> str:
    """Return a hash of repr(parts). Pass only built-in types and paths, whose repr contains no name of this package."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def ensure_cache_entry(directory: Path, description: str, module: str, source: str, *options: str) -> None:
    """Create directory with `python -m MODULE SOURCE DIRECTORY OPTIONS`, unless it exists.

    A subprocess returns its memory on exit, and its crash does not end the caller.
    Raises ModelError if the subprocess fails or the cache is not writable.
    """
    if directory.exists():
        return
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{directory}.lock"):
            if not directory.exists():
                _create_cache_entry(directory, description, module, source, *options)
    except OSError as error:
        raise ModelError(
            f"Cannot write to {directory.parent}: {error.strerror}; set M2T_CACHE to a writable directory"
        ) from error


def _create_cache_entry(directory: Path, description: str, module: str, source: str, *options: str) -> None:
    log.info("Preparing %s; this happens once, and may take minutes", description)
    remove_partial_writes(directory)
    with write_atomically(directory) as temporary_directory:
        temporary_directory.mkdir()
        command = [sys.executable, "-m", module, source, str(temporary_directory), *options]
        result = subprocess.run(command, env=os.environ | EXPORT_ENVIRONMENT, capture_output=True, text=True)
        if result.returncode < 0:
            raise ModelError(
                f"Cannot load {description}: the subprocess was killed by signal {-result.returncode}, "
                "possibly because memory ran out"
            )
        if result.returncode > 0:
            last_line = result.stderr.strip().rpartition("\n")[2]
            raise ModelError(f"Cannot load {description}: {last_line}")
