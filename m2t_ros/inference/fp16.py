"""Convert a graph to mixed FP16 precision. TensorRT 11 takes the precision only from the graph's own types.

Operations that would overflow or lose accuracy stay in FP32: normalizations, reductions, residual additions,
coordinates, the narrow output layers for boxes and scores, and the graph's inputs and outputs.
"""

import numpy as np
import onnx_ir as ir

from m2t_ros.inference.graph_editor import GraphEditor, get_constant

MATRIX_OPERATIONS = {"MatMul", "Gemm", "Conv", "ConvTranspose"}
# These run in FP16 if their inputs already are, which avoids casts inside an attention block or an MLP.
PROPAGATING_OPERATIONS = {"Add", "Mul", "Gelu", "Relu", "Sigmoid", "Softmax", "MaxPool"}
PROPAGATING_OPERATIONS |= {"Reshape", "Transpose", "Slice", "Split", "Squeeze", "Unsqueeze"}
MIN_LAYER_WIDTH = 16
FP16_MAX = float(np.finfo(np.float16).max)
MASKED_LOGIT = -FP16_MAX / 2  # leaves room for the logit that it is added to


def convert_to_fp16(graph: ir.Graph) -> None:
    """Convert graph in place. Every converted node gets a cast back to FP32; the caller removes the unused ones."""
    editor = GraphEditor(graph)
    for node in list(graph):
        if node.op_type == "Softmax":
            _saturate_attention_mask(editor, node)
    fp16_by_fp32: dict[ir.Value, ir.Value] = {}  # the input of each cast to FP32, by its output
    for node in list(graph):
        float_inputs = [value for value in node.inputs if value and value.dtype == ir.DataType.FLOAT]
        if not _is_safe_in_fp16(node, float_inputs, fp16_by_fp32):
            continue
        editor.set_insertion_point(node)
        inputs = [
            (fp16_by_fp32.get(value) or _cast_to_fp16(editor, value)) if value in float_inputs else value
            for value in node.inputs
        ]
        fp16_outputs = editor.copy_node(node, inputs)
        fp32_outputs = [editor.add_node("Cast", output, to=ir.DataType.FLOAT) for output in fp16_outputs]
        editor.replace_node(node, *fp32_outputs)
        fp16_by_fp32.update(zip(fp32_outputs, fp16_outputs, strict=True))


def _saturate_attention_mask(editor: GraphEditor, softmax: ir.Node) -> None:
    """Clip a constant mask of the logits to the FP16 range, and bypass the NaN guard that a finite mask does not need.

    The whole attention block then has one precision. TensorRT fails to fuse one that changes precision at its softmax.
    """
    addition = softmax.inputs[0].producer() if softmax.inputs[0] else None
    if addition is None or addition.op_type != "Add" or (mask := get_constant(addition.inputs[1])) is None:
        return
    addition.replace_input_with(1, editor.add_constant(np.maximum(mask, np.float32(MASKED_LOGIT))))
    weights = softmax.outputs[0]
    for nan_test in [node for node in weights.consumers() if node.op_type == "IsNaN"]:
        for guard in nan_test.outputs[0].consumers():
            if guard.op_type == "Where" and guard.inputs[2] is weights:
                guard.outputs[0].replace_all_uses_with(weights)


def _is_safe_in_fp16(node: ir.Node, float_inputs: list[ir.Value], fp16_by_fp32: dict[ir.Value, ir.Value]) -> bool:
    constants = [array for array in map(get_constant, float_inputs) if array is not None]
    variables = [value for value in float_inputs if value.const_value is None]
    if not float_inputs or any(value and value.dtype is None for value in node.inputs):
        return False
    if any(np.abs(array).max(initial=0) > FP16_MAX for array in constants):
        return False
    if node.op_type in MATRIX_OPERATIONS:
        return all(min(array.shape) >= MIN_LAYER_WIDTH for array in constants if array.ndim == 2)
    is_residual = node.op_type == "Add" and len(variables) > 1
    has_fp16_inputs = bool(variables) and all(value in fp16_by_fp32 for value in variables)
    return node.op_type in PROPAGATING_OPERATIONS and not is_residual and has_fp16_inputs


def _cast_to_fp16(editor: GraphEditor, value: ir.Value) -> ir.Value:
    array = get_constant(value)
    if array is not None:
        return editor.add_constant(array.astype(np.float16))
    return editor.add_node("Cast", value, to=ir.DataType.FLOAT16)
