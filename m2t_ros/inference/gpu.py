"""NVIDIA GPU memory, through the official CUDA Python bindings."""

import math
import weakref
from typing import Any

import numpy as np
from cuda.bindings import runtime as cudart

STREAM: int = cudart.cudaStreamPerThread  # lets threads use the GPU concurrently


def describe_gpu() -> str:
    """Return the name, compute capability and SM count of device 0. All Orin models report the same name."""
    properties = _check_status(cudart.cudaGetDeviceProperties(0))
    name = properties.name.partition(b"\0")[0].decode()
    return f"{name} (sm_{properties.major}{properties.minor}, {properties.multiProcessorCount} SMs)"


def synchronize_stream() -> None:
    """Block until all work on the CUDA stream has finished."""
    _check_status(cudart.cudaStreamSynchronize(STREAM))


class DeviceBuffer:
    """An array in GPU memory. `np.asarray` copies it to the host."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.shape = shape
        self.dtype = np.dtype(dtype)
        self._byte_count = math.prod(shape) * self.dtype.itemsize
        self.address: int = _check_status(cudart.cudaMalloc(self._byte_count))
        weakref.finalize(self, cudart.cudaFree, self.address)

    def upload_values(self, values: Any) -> "DeviceBuffer":
        """Return values if it is a DeviceBuffer; otherwise copy it into this buffer and return self.

        It does not wait: CUDA stages pageable memory before the call returns.
        Raises ValueError if its shape or dtype differs from this buffer's.
        """
        source = values if isinstance(values, DeviceBuffer) else np.asarray(values, order="C")
        if (source.shape, source.dtype) != (self.shape, self.dtype):
            raise ValueError(f"Expected {self.dtype} {self.shape}, got {source.dtype} {source.shape}")
        if isinstance(source, DeviceBuffer):
            return source
        self._copy_bytes(self.address, source.ctypes.data, cudart.cudaMemcpyKind.cudaMemcpyHostToDevice)
        return self

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        array = np.empty(self.shape, self.dtype)
        self._copy_bytes(array.ctypes.data, self.address, cudart.cudaMemcpyKind.cudaMemcpyDeviceToHost)
        synchronize_stream()
        return np.asarray(array, dtype)

    def _copy_bytes(self, target_address: int, source_address: int, direction: Any) -> None:
        _check_status(cudart.cudaMemcpyAsync(target_address, source_address, self._byte_count, direction, STREAM))


def _check_status(result: tuple[Any, ...]) -> Any:
    """Return the value of a CUDA call's (status, value) tuple. Raises RuntimeError if the status is an error."""
    status = result[0]
    if status != cudart.cudaError_t.cudaSuccess:
        raise RuntimeError(f"CUDA returned {status.name}")
    return result[-1]
