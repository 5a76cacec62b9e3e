"""TensorRT 10.3 to 11, or TensorRT for RTX, which has the same API.

Networks have fixed shapes and are strongly typed, so the graph determines the precision.
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from m2t_ros.inference.gpu import STREAM, DeviceBuffer, describe_gpu, synchronize_stream
from m2t_ros.inference.runtimes import RUNTIMES, EngineFunction

MIN_VERSION = (10, 3)  # of TensorRT. TensorRT for RTX has version numbers of its own.

trt: Any = import_module(next(filter(find_spec, RUNTIMES["tensorrt"].packages)))


class _ErrorLog(trt.ILogger):  # type: ignore[misc]
    """Collects TensorRT's error messages, because its calls report a failure only by returning None or False."""

    def __init__(self) -> None:
        super().__init__()
        self._messages: list[str] = []

    def log(self, severity: Any, message: str) -> None:
        if severity in (trt.ILogger.INTERNAL_ERROR, trt.ILogger.ERROR):
            self._messages.append(" ".join(message.split()))

    def create_error(self, action: str) -> RuntimeError:
        """Return an error with the first message since the previous call, which names the cause."""
        cause = self._messages[0] if self._messages else "it gave no reason"
        self._messages.clear()
        return RuntimeError(f"TensorRT could not {action}: {cause}")


LOGGER = _ErrorLog()


def describe_platform() -> str:
    if trt.__name__ != "tensorrt":
        return f"TensorRT for RTX {trt.__version__} on {describe_gpu()}"
    version = tuple(int(part) for part in trt.__version__.split(".")[:2])
    if version < MIN_VERSION:
        raise RuntimeError(f"TensorRT {trt.__version__} is older than {MIN_VERSION[0]}.{MIN_VERSION[1]}")
    return f"TensorRT {trt.__version__} on {describe_gpu()}"


def list_precisions() -> tuple[str, ...]:
    return "fp16", "fp32"


def build_engine(graph_path: Path, engine_path: Path) -> None:
    builder = trt.Builder(LOGGER)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse_from_file(str(graph_path)):
        raise RuntimeError("; ".join(str(parser.get_error(index)) for index in range(parser.num_errors)))
    plan = builder.build_serialized_network(network, builder.create_builder_config())
    if plan is None:
        raise LOGGER.create_error("build the engine")
    engine_path.write_bytes(plan)


def load_engine(engine_path: Path) -> EngineFunction:
    return _TensorRtEngine(engine_path)


class _TensorRtEngine:
    """Outputs stay in GPU memory, and are valid until the next call."""

    def __init__(self, path: Path) -> None:
        self._runtime = trt.Runtime(LOGGER)  # must outlive the engine, which must outlive the context
        self._engine = self._runtime.deserialize_cuda_engine(path.read_bytes())
        context = None if self._engine is None else self._engine.create_execution_context()
        if context is None:
            raise LOGGER.create_error("load the engine")
        self._context = context
        self._input_buffers = self._allocate_buffers(trt.TensorIOMode.INPUT)
        self._output_buffers = self._allocate_buffers(trt.TensorIOMode.OUTPUT)
        for name, buffer in self._output_buffers.items():
            context.set_tensor_address(name, buffer.address)

    def __call__(self, *inputs: Any) -> list[DeviceBuffer]:
        for (name, buffer), values in zip(self._input_buffers.items(), inputs, strict=True):
            self._context.set_tensor_address(name, buffer.upload_values(values).address)
        if not self._context.execute_async_v3(STREAM):
            raise LOGGER.create_error("run the engine")
        synchronize_stream()
        return list(self._output_buffers.values())

    def _allocate_buffers(self, mode: Any) -> dict[str, DeviceBuffer]:
        engine = self._engine
        # The builder names the tensors so that they sort in graph order.
        names = sorted(engine.get_tensor_name(index) for index in range(engine.num_io_tensors))
        return {
            name: DeviceBuffer(tuple(engine.get_tensor_shape(name)), trt.nptype(engine.get_tensor_dtype(name)))
            for name in names
            if engine.get_tensor_mode(name) == mode
        }
