"""The interface of an inference runtime, and detection of the runtimes that work on this machine."""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

from m2t_ros.errors import ModelError


class RuntimeSpec(NamedTuple):
    module: str  # implements Runtime; relative to this package
    packages: tuple[str, ...]  # the module needs one of these distributions or importable packages


# The fastest first. The keys are the values of models.runtime, and appear in cache directory names.
RUNTIMES = {
    "tensorrt": RuntimeSpec(".tensorrt", ("tensorrt", "tensorrt_rtx", "tensorrt_rtx_bindings")),
    "cuda": RuntimeSpec(".cuda", ("onnxruntime-gpu",)),
    "openvino": RuntimeSpec(".openvino", ("openvino",)),
    "onnxruntime": RuntimeSpec(".onnxruntime", ("onnxruntime",)),
}
REFERENCE_RUNTIME = "onnxruntime"  # runs the exported graph without building an engine

# Maps the graph's inputs to its outputs, both in graph order. Each output must support `np.asarray`.
EngineFunction = Callable[..., Sequence[Any]]

log = logging.getLogger(__name__)


class Runtime(Protocol):
    """The functions of a runtime module. The reference runtime has only load_engine."""

    def describe_platform(self) -> str:
        """Return the runtime version and the device, which form the engine's cache key. Raises if it cannot run."""

    def list_precisions(self) -> tuple[str, ...]:
        """Return the supported precisions, the fastest first."""

    def build_engine(self, graph_path: Path, engine_path: Path) -> None:
        """Compile the graph to engine_path, whose stem is the precision."""

    def load_engine(self, engine_path: Path) -> EngineFunction:
        """Return a function that runs the engine."""


def load_runtime(name: str) -> Runtime:
    """Import and return the module of the runtime name, a key of RUNTIMES."""
    return cast(Runtime, import_module(RUNTIMES[name].module, __name__))


@cache
def list_usable_runtimes(requested: str) -> tuple[str, ...]:
    """Return (requested,), or for "auto" every runtime that works on this machine, the fastest first.

    Raises ModelError if the requested runtime is not installed or cannot run.
    """
    if requested != "auto":
        _validate_runtime(requested)
        return (requested,)
    usable_names = []
    for name in filter(_is_installed, RUNTIMES):
        try:
            _validate_runtime(name)
        except ModelError as error:
            log.warning("%s. Skipping this runtime.", error)
        else:
            usable_names.append(name)
    return tuple(usable_names) or list_usable_runtimes(REFERENCE_RUNTIME)


def summarize_error(error: Exception) -> str:
    """Return the last line of the message of error, or its type name if the message is empty."""
    return str(error).strip().rpartition("\n")[2] or type(error).__name__


def _is_installed(name: str) -> bool:
    return any(find_spec(package) or any(distributions(name=package)) for package in RUNTIMES[name].packages)


def _validate_runtime(name: str) -> None:
    if not _is_installed(name):
        package = RUNTIMES[name].packages[0]
        raise ModelError(f"The runtime {name} is not installed; install it with: pip install {package}")
    if name == REFERENCE_RUNTIME:
        return
    try:
        load_runtime(name).describe_platform()
    except Exception as error:  # a missing library, driver or device
        raise ModelError(f"The runtime {name} cannot run on this machine: {summarize_error(error)}") from error
