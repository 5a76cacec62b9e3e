"""A fake of the TensorRT calls that m2t makes, implemented with ONNX Runtime. It tests m2t's code, not TensorRT.

FAKE_WRONG lists the precisions in which its engines return wrong values. With FAKE_HOLD, a build creates that file and
blocks until it is deleted. Each build appends a line to FAKE_BUILDS.
"""

import os
import time
from enum import Enum, IntEnum
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
from cuda.bindings.runtime import memory

__version__ = os.environ.get("FAKE_VERSION", "10.3.0")

NetworkDefinitionCreationFlag = IntEnum("NetworkDefinitionCreationFlag", {"STRONGLY_TYPED": 1})
TensorIOMode = Enum("TensorIOMode", ["INPUT", "OUTPUT"])
nptype = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8, "tensor(int64)": np.int64}.__getitem__


class ILogger:
    INTERNAL_ERROR = 0
    ERROR = 1


class Builder:
    def __init__(self, logger):
        pass

    def create_network(self, flags):
        assert flags == 2
        return SimpleNamespace()

    def create_builder_config(self):
        return object()

    def build_serialized_network(self, network, config):
        import onnx

        with Path(os.environ["FAKE_BUILDS"]).open("a") as builds:
            print(__version__, file=builds)
        hold = os.environ.get("FAKE_HOLD")
        if hold:
            Path(hold).touch()
            while Path(hold).exists():
                time.sleep(0.02)
        types = {tensor.data_type for tensor in onnx.load_from_string(network.graph).graph.initializer}
        is_wrong = ("fp16" if onnx.TensorProto.FLOAT16 in types else "fp32") in os.environ.get("FAKE_WRONG", "")
        return f"{__version__} {1 + is_wrong} ".encode() + network.graph


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse_from_file(self, path):
        self._network.graph = Path(path).read_bytes()
        return True


class Runtime:
    def __init__(self, logger):
        pass

    def deserialize_cuda_engine(self, plan):
        version, factor, graph = plan.split(b" ", 2)
        return _Engine(graph, int(factor)) if version.decode() == __version__ else None


class _Engine:
    """Also serves as the execution context. Lists its tensors in reverse, because TensorRT guarantees no order."""

    def __init__(self, graph, factor):
        self._session = onnxruntime.InferenceSession(graph)
        self._factor = factor
        self._addresses = {}
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._tensors = {
            tensor.name: tensor for tensor in [*self._session.get_inputs(), *self._session.get_outputs()][::-1]
        }
        self.num_io_tensors = len(self._tensors)

    def create_execution_context(self):
        return self

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def get_tensor_shape(self, name):
        return self._tensors[name].shape

    def get_tensor_dtype(self, name):
        return self._tensors[name].type

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name in self._inputs else TensorIOMode.OUTPUT

    def set_tensor_address(self, name, address):
        self._addresses[name] = address

    def execute_async_v3(self, stream):
        arrays = {
            name: np.frombuffer(memory[self._addresses[name]], nptype(tensor.type)).reshape(tensor.shape)
            for name, tensor in self._tensors.items()
        }
        inputs = {name: arrays.pop(name) for name in self._inputs}
        for target, result in zip(arrays.values(), self._session.run(list(arrays), inputs), strict=True):
            target[...] = self._factor * result
        return True
