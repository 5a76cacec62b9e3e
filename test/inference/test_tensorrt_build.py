"""Builds every default network in FP16 with NVIDIA's ONNX parser and engine builder, which need no GPU."""

import onnx
import pytest

from m2t_ros.config import ModelConfig
from m2t_ros.inference.builder import convert_graph
from m2t_ros.inference.cache import ensure_exported
from m2t_ros.inference.runtimes import load_runtime
from m2t_ros.perception.export import CLASSIFIER_EXPORTER, DETECTOR_EXPORTER, SEGMENTER_EXPORTER

MODELS = ModelConfig()
DEFAULT_GRAPHS = {
    "detector image": (MODELS.detector, DETECTOR_EXPORTER, "image.onnx"),
    "detector text": (MODELS.detector, DETECTOR_EXPORTER, "text.onnx"),
    "segmenter encoder": (MODELS.segmenter, SEGMENTER_EXPORTER, "encoder.onnx"),
    "segmenter decoder": (MODELS.segmenter, SEGMENTER_EXPORTER, "decoder.onnx"),
    "classifier image": (MODELS.classifier, CLASSIFIER_EXPORTER, "image.onnx"),
    "classifier text": (MODELS.classifier, CLASSIFIER_EXPORTER, "text.onnx"),
}
UNSUPPORTED_GRAPH = """<ir_version: 10, opset_import: ["" : 20]>
graph (float[2, 2] matrix) => (float determinant) { determinant = Det(matrix) }"""


@pytest.mark.parametrize("name", DEFAULT_GRAPHS)
def test_default_graph_builds_in_fp16(name, tmp_path):
    model, exporter, file_name = DEFAULT_GRAPHS[name]
    graph_path = ensure_exported(model, exporter) / file_name
    converted_path = tmp_path / "graph.onnx"
    engine_path = tmp_path / "fp16.engine"
    convert_graph(graph_path, "fp16", converted_path)
    load_runtime("tensorrt").build_engine(converted_path, engine_path)
    fp32_size = graph_path.with_suffix(".onnx.data").stat().st_size
    assert 0.4 * fp32_size < engine_path.stat().st_size < 1.05 * fp32_size
    converted_path.unlink()
    engine_path.unlink()


def test_failure_reports_the_message_of_tensorrt(tmp_path):
    onnx.save(onnx.parser.parse_model(UNSUPPORTED_GRAPH), tmp_path / "graph.onnx")
    with pytest.raises(RuntimeError, match=r"(?i)det|unsupported"):
        load_runtime("tensorrt").build_engine(tmp_path / "graph.onnx", tmp_path / "fp32.engine")
