"""ONNX Runtime on the CPU."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from m2t_ros.inference.runtimes import EngineFunction

VERSION: str = onnxruntime.__version__


class _DeviceOutput:
    """An output that stays in device memory until `np.asarray` reads it."""

    def __init__(self, ort_value: Any) -> None:
        self.ort_value = ort_value

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.ort_value.numpy(), dtype)


def load_engine(graph_path: Path, device: str = "cpu") -> EngineFunction:
    provider = f"{device.upper()}ExecutionProvider"
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the sessions share the same cores
    options.add_session_config_entry("session.x64quantprecision", "1")  # INT8 products saturate on AVX2 otherwise
    session = onnxruntime.InferenceSession(graph_path, options, providers=[provider])
    if provider not in session.get_providers():  # ONNX Runtime falls back to the CPU without an error
        raise RuntimeError(f"ONNX Runtime could not start its {provider}")
    input_names = [tensor.name for tensor in session.get_inputs()]
    output_names = [tensor.name for tensor in session.get_outputs()]

    def run_engine(*inputs: Any) -> list[_DeviceOutput]:
        binding = session.io_binding()
        for name, values in zip(input_names, inputs, strict=True):
            if isinstance(values, _DeviceOutput):
                binding.bind_ortvalue_input(name, values.ort_value)
            else:
                binding.bind_cpu_input(name, np.asarray(values, order="C"))
        for name in output_names:
            binding.bind_output(name, device)
        session.run_with_iobinding(binding)
        binding.synchronize_outputs()
        return [_DeviceOutput(output) for output in binding.get_outputs()]

    return run_engine
