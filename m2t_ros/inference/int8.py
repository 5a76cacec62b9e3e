"""Quantize the linear layers of a graph to INT8, without calibration data.

Activations are quantized dynamically, with one scale per token. Transformers have a few outlier channels, so
activations and weights are first rotated by a Hadamard matrix, which distributes the outliers over a block of channels
(QuaRot, Ashkboos et al., 2024).
"""

from functools import cache
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray
from scipy.linalg import hadamard

from m2t_ros.inference.graph_editor import GraphEditor, get_constant

BLOCK_SIZE = 32  # channels that are rotated together
MIN_LAYER_WIDTH = 192  # in a narrower layer, the scaling costs more than INT8 saves
HADAMARD_ROTATION = (hadamard(BLOCK_SIZE) / BLOCK_SIZE**0.5).astype(np.float32)
QUANTIZATION_STEP = np.float32(1 / 127)


def quantize_to_int8(graph: ir.Graph) -> None:
    """Quantize graph in place."""
    quantize_activations = cache(_quantize_activations)  # queries, keys and values share their input
    editor = GraphEditor(graph)
    for node in list(graph):
        weights = get_constant(node.inputs[1]) if node.op_type == "MatMul" else None
        if weights is None or not _is_quantizable(weights):
            continue
        editor.set_insertion_point(node)
        activations, token_scales = quantize_activations(editor, node.inputs[0])
        product = editor.add_node("MatMul", activations, _quantize_weights(editor, weights))
        editor.replace_node(node, editor.add_node("Mul", product, token_scales))


def _is_quantizable(weights: NDArray[Any]) -> bool:
    return weights.ndim == 2 and len(weights) % BLOCK_SIZE == 0 and min(weights.shape) >= MIN_LAYER_WIDTH


def _quantize_activations(editor: GraphEditor, activations: ir.Value) -> tuple[ir.Value, ir.Value]:
    """Return the rotated activations, quantized in the range -1 to 1, and the scale of each token."""
    blocks = editor.add_node("Reshape", activations, np.array([-1, BLOCK_SIZE]))
    rotated_blocks = editor.add_node("MatMul", blocks, HADAMARD_ROTATION)
    rotated = editor.add_node("Reshape", rotated_blocks, editor.add_node("Shape", activations))
    magnitudes = editor.add_node("ReduceMax", editor.add_node("Abs", rotated), np.array([-1]))
    token_scales = editor.add_node("Max", magnitudes, np.float32(1e-6))
    normalized = editor.add_node("Div", rotated, token_scales)
    zero_point = np.int8(0)
    quantized = editor.add_node("QuantizeLinear", normalized, QUANTIZATION_STEP, zero_point)
    return editor.add_node("DequantizeLinear", quantized, QUANTIZATION_STEP, zero_point), token_scales


def _quantize_weights(editor: GraphEditor, weights: NDArray[Any]) -> ir.Value:
    rotated = (HADAMARD_ROTATION @ weights.reshape(-1, BLOCK_SIZE, weights.shape[1])).reshape(weights.shape)
    channel_scales = np.maximum(np.abs(rotated).max(axis=0), 1e-9) * QUANTIZATION_STEP
    quantized = np.round(rotated / channel_scales).astype(np.int8)
    return editor.add_node("DequantizeLinear", quantized, channel_scales, axis=1)
