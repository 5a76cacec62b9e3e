"""The FP16 and INT8 graphs, run by ONNX Runtime."""

import numpy as np
import onnx
import pytest

from m2t_ros.config import ModelConfig
from m2t_ros.inference.builder import MAX_RELATIVE_ERRORS, compute_relative_error, convert_graph
from m2t_ros.inference.cache import ensure_exported
from m2t_ros.inference.runtimes import REFERENCE_RUNTIME
from m2t_ros.inference.session import InferenceSession, load_sample_inputs
from m2t_ros.perception.export import SEGMENTER_EXPORTER


def measure_conversion_error(precision, graph, output_path, inputs):
    convert_graph(graph, precision, output_path)
    onnx.checker.check_model(output_path, full_check=True)  # no node mixes types, which TensorRT rejects
    return compute_relative_error(
        InferenceSession(output_path, REFERENCE_RUNTIME)(*inputs), InferenceSession(graph, REFERENCE_RUNTIME)(*inputs)
    )


def test_fp16_halves_the_weights_and_keeps_the_residual_stream_in_fp32(graph, tmp_path):
    tokens, extra = load_sample_inputs(graph)
    assert measure_conversion_error("fp16", graph, tmp_path / "half.onnx", [1e6 * tokens, extra]) < 0.002
    assert (tmp_path / "half.onnx").stat().st_size < 0.55 * graph.stat().st_size


@pytest.mark.parametrize("factor", [0, 1, 1000])
def test_int8_quarters_the_weights_and_tolerates_an_outlier_channel(graph, tmp_path, factor):
    tokens, extra = load_sample_inputs(graph)
    assert measure_conversion_error("int8", graph, tmp_path / "bytes.onnx", [factor * tokens, extra]) < 0.1
    assert (tmp_path / "bytes.onnx").stat().st_size < 0.3 * graph.stat().st_size


@pytest.mark.parametrize("name", ["encoder", "decoder"])
def test_the_real_segmenter_passes_in_fp16(name, tmp_path):
    graph = ensure_exported(ModelConfig().segmenter, SEGMENTER_EXPORTER) / f"{name}.onnx"
    assert (
        0
        < measure_conversion_error("fp16", graph, tmp_path / "half.onnx", load_sample_inputs(graph))
        < MAX_RELATIVE_ERRORS["fp16"]
    )


@pytest.mark.parametrize("actual", [[1, np.nan, -np.inf], [1, 2, 0], [1, 2], [1, np.inf, -np.inf]])
def test_non_finite_values_and_wrong_shapes_have_infinite_error(actual):
    expected = [np.array([1, 2, -np.inf])]
    assert compute_relative_error(expected, expected) == 0
    assert compute_relative_error([np.array(actual)], expected) == np.inf
