"""The runtime-independent interface for running a network."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from m2t_ros.errors import ModelError
from m2t_ros.inference.engines import ensure_engine
from m2t_ros.inference.runtimes import load_runtime, summarize_error


class InferenceSession:
    """Runs one graph. Inputs have fixed shapes; inputs and outputs are in graph order. A lock serializes calls."""

    def __init__(self, graph_path: Path, runtime: str, min_precision: str = "bf16") -> None:
        """Raises ModelError if the engine cannot be built or loaded."""
        engine = ensure_engine(graph_path, runtime, min_precision)
        self._lock = threading.Lock()
        try:
            self._run_engine = load_runtime(engine.runtime).load_engine(engine.path)
        except Exception as error:  # each runtime has its own exception types
            raise ModelError(
                f"{engine.runtime} cannot load {engine.path} ({summarize_error(error)}); "
                "delete its directory to rebuild it"
            ) from error

    def __call__(self, *inputs: Any) -> list[NDArray[Any]]:
        """Return the outputs in host memory."""
        with self.run_on_device(*inputs) as outputs:
            return [np.asarray(output) for output in outputs]

    @contextmanager
    def run_on_device(self, *inputs: Any) -> Iterator[Sequence[Any]]:
        """Yield the outputs in device memory, as inputs for another session. They are valid inside the block."""
        with self._lock:
            yield self._run_engine(*inputs)


def save_sample_inputs(graph_path: Path, *inputs: NDArray[Any]) -> None:
    """Store the inputs on which the engines of the graph are validated."""
    np.savez(graph_path.with_suffix(".npz"), *inputs)


def load_sample_inputs(graph_path: Path) -> list[NDArray[Any]]:
    """Return the sample input arrays that were stored beside the graph at `graph_path`."""
    with np.load(graph_path.with_suffix(".npz"), allow_pickle=False) as arrays:
        return list(arrays.values())
