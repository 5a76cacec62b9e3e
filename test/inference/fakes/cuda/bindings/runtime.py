"""A fake of the CUDA calls that m2t makes, using host memory."""

import ctypes
import os
from enum import IntEnum
from types import SimpleNamespace

cudaError_t = IntEnum("cudaError_t", {"cudaSuccess": 0, "cudaErrorNoDevice": 100})
cudaMemcpyKind = IntEnum("cudaMemcpyKind", ["cudaMemcpyHostToDevice", "cudaMemcpyDeviceToHost"])
cudaStreamPerThread = 2
OK = cudaError_t.cudaSuccess

memory = {}
copies = []


def cudaGetDeviceProperties(device):
    name = os.environ.get("FAKE_GPU", "Orin")
    if not name:
        return cudaError_t.cudaErrorNoDevice, None
    return OK, SimpleNamespace(name=name.encode(), major=8, minor=7, multiProcessorCount=8)


def cudaMalloc(size):
    block = ctypes.create_string_buffer(size)
    memory[ctypes.addressof(block)] = block
    return OK, ctypes.addressof(block)


def cudaFree(address):
    del memory[address]
    return (OK,)


def cudaMemcpyAsync(target, source, count, kind, stream):
    assert count == len(memory[target if kind is cudaMemcpyKind.cudaMemcpyHostToDevice else source])
    copies.append(kind.name)
    ctypes.memmove(target, source, count)
    return (OK,)


def cudaStreamSynchronize(stream):
    return (OK,)
