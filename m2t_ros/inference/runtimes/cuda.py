"""ONNX Runtime on an NVIDIA GPU. The engine file is the ONNX graph in the validated precision."""

from pathlib import Path

from m2t_ros.inference.gpu import describe_gpu
from m2t_ros.inference.runtimes import EngineFunction, onnxruntime


def describe_platform() -> str:
    return f"ONNX Runtime {onnxruntime.VERSION} on {describe_gpu()}"


def list_precisions() -> tuple[str, ...]:
    return "fp16", "fp32"


def build_engine(graph_path: Path, engine_path: Path) -> None:
    graph_path.replace(engine_path)


def load_engine(engine_path: Path) -> EngineFunction:
    return onnxruntime.load_engine(engine_path, "cuda")
