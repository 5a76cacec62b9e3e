"""OpenVINO on the CPU, in bf16 if the processor supports it."""

import io
import mmap
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from m2t_ros.inference.runtimes import EngineFunction

# Importing openvino sends a usage event, unless its telemetry package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

CORE = openvino.Core()
# Unpinned threads let the scheduler share the cores with the robot's other processes.
THREAD_PROPERTIES = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False, "ENABLE_HYPER_THREADING": True}


def describe_platform() -> str:
    version = openvino.__version__.partition("-")[0]
    processor = CORE.get_property("CPU", "FULL_DEVICE_NAME").strip()
    suffix = " with bf16" if _has_bf16() else ""
    return f"OpenVINO {version} on {processor}{suffix}"


def list_precisions() -> tuple[str, ...]:
    return ("int8", "bf16", "fp32") if _has_bf16() else ("int8", "fp32")


def build_engine(graph_path: Path, engine_path: Path) -> None:
    stream = io.BytesIO()
    CORE.compile_model(graph_path, "CPU", _get_properties(engine_path)).export_model(stream)
    engine_path.write_bytes(stream.getbuffer())


def load_engine(engine_path: Path) -> EngineFunction:
    return _OpenVinoEngine(engine_path)


class _OpenVinoEngine:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._memory_map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        # The blob must outlive the model.
        self._blob = openvino.Tensor(np.frombuffer(self._memory_map, np.uint8), shared_memory=True)
        self._request = CORE.import_model(self._blob, "CPU", _get_properties(path)).create_infer_request()
        self._release_pages()
        self._has_run = False

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        arrays = [np.asarray(values) for values in inputs]
        outputs: Sequence[Any] = self._request.infer(arrays, share_inputs=True).to_tuple()
        if not self._has_run:
            self._release_pages()
            self._has_run = True
        return outputs

    def _release_pages(self) -> None:
        """Loading and the first run read all weights and repack most of them. The others are paged in on demand."""
        self._memory_map.madvise(mmap.MADV_DONTNEED)


def _get_properties(engine_path: Path) -> dict[str, Any]:
    """An exported model does not store its precision, so building and loading both take it from the file name."""
    precision = "bf16" if engine_path.stem != "fp32" and _has_bf16() else "f32"
    return THREAD_PROPERTIES | {"INFERENCE_PRECISION_HINT": precision}


def _has_bf16() -> bool:
    return "BF16" in CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
