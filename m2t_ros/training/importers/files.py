"""Finds and reads the files of a data set."""

import json
import os
from pathlib import Path
from typing import Any

from m2t_ros.errors import InputError


def list_files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Return the sorted files with one of `suffixes` below the directory `path`, or [path] if it is a file.

    Raises InputError if `path` does not exist.
    """
    if not path.exists():
        raise InputError(f"Cannot read {path}: No such file or directory")
    if not path.is_dir():
        return [path]
    # Data sets are often assembled from symbolic links to directories, which Path.rglob does not follow.
    files = (Path(root, name) for root, _, names in os.walk(path, followlinks=True) for name in names)
    return sorted(file for file in files if file.suffix.lower() in suffixes)


def read_json(path: Path) -> Any:
    """Return the JSON value in `path`, or the list of values in a .jsonl file. Raises OSError or ValueError."""
    content = path.read_bytes()
    text = content.decode(json.detect_encoding(content))
    if path.suffix.lower() == ".jsonl":
        text = "[" + ",\n".join(line for line in text.split("\n") if line.strip()) + "]"
    return json.loads(text)
