"""Specialize MoGe-2's official ONNX graph to one image size and to the outputs points, mask and scale."""

import sys
from pathlib import Path

import onnx
import onnxruntime
from onnx import TensorProto, helper
from onnx.utils import Extractor

from m2t_ros.inference.session import save_sample_inputs
from m2t_ros.perception.images import load_sample_image, resize_to_input


def export_moge(model_directory: Path, output_directory: Path, width: int, height: int, token_count: int) -> None:
    """Write depth.onnx to output_directory. Exits with a message if the model is not MoGe-2."""
    model = onnx.load(model_directory / "model.onnx")
    input_names = [value.name for value in model.graph.input]
    output_names = [value.name for value in model.graph.output]
    if input_names != ["image", "num_tokens"] or len(output_names) < 3:
        sys.exit("it is not MoGe-2 with the inputs 'image' and 'num_tokens'")
    # Outputs are selected by position: the normals are optional, and the name of the scale differs between releases.
    model = Extractor(model).extract_model(input_names, [output_names[0], *output_names[-2:]])
    sample_image = resize_to_input(load_sample_image(), width, height)
    _replace_inputs(model.graph, sample_image.shape, token_count)
    graph_path = output_directory / "depth.onnx"
    _save_with_folded_constants(model, graph_path)
    save_sample_inputs(graph_path, sample_image)


def _replace_inputs(graph: onnx.GraphProto, image_shape: tuple[int, ...], token_count: int) -> None:
    """Make a channels-last uint8 image the only input, as in the other graphs."""
    preprocessing_nodes = [
        helper.make_node("Cast", ["m2t_bytes"], ["m2t_floats"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["m2t_floats"], ["m2t_planes"], perm=(0, 3, 1, 2)),
        helper.make_node("Div", ["m2t_planes", "m2t_white"], ["image"]),
    ]
    for node in reversed(preprocessing_nodes):
        graph.node.insert(0, node)
    graph.initializer.append(helper.make_tensor("m2t_white", TensorProto.FLOAT, (), [255]))
    graph.initializer.append(helper.make_tensor("num_tokens", TensorProto.INT64, (), [token_count]))
    del graph.input[:]
    del graph.value_info[:]
    graph.input.append(helper.make_tensor_value_info("m2t_bytes", TensorProto.UINT8, image_shape))


def _save_with_folded_constants(model: onnx.ModelProto, path: Path) -> None:
    options = onnxruntime.SessionOptions()
    # Higher levels insert operators that only ONNX Runtime supports.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    onnx.shape_inference.infer_shapes_path(path)


if __name__ == "__main__":
    export_moge(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
