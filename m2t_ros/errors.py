"""Errors that a user can act on. The CLI and the nodes print them as one line, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class M2TError(Exception):
    """Base class. The message names the cause and, where there is one, the fix."""


class ConfigError(M2TError):
    """A setting is unknown or out of range."""


class InputError(M2TError):
    """A recording, message or batch file cannot be used."""


class MapFileError(M2TError):
    """A map cannot be read or written."""


class ModelError(M2TError):
    """A network cannot be downloaded, exported or run."""


@contextmanager
def require_extra(name: str) -> Iterator[None]:
    """Convert a failed import in the block to an InputError that says how to install the package extra `name`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f'The module {error.name} is not installed. In the m2t source directory, run: pip install ".[{name}]"'
        ) from error
