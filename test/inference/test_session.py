"""The real runtimes of this machine. Tests of unavailable runtimes are skipped."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from m2t_ros.config import ModelConfig
from m2t_ros.errors import ModelError
from m2t_ros.inference.builder import build_engine, compute_relative_error
from m2t_ros.inference.engines import active_engines, ensure_engine
from m2t_ros.inference.runtimes import REFERENCE_RUNTIME, RUNTIMES, list_usable_runtimes, load_runtime
from m2t_ros.inference.session import InferenceSession, load_sample_inputs
from m2t_ros.perception.images import load_sample_image
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.taxonomy.vocabulary import Vocabulary


def make_runtime_params(*names):
    usable = list_usable_runtimes("auto")
    return [pytest.param(name, marks=pytest.mark.skipif(name not in usable, reason=f"no {name}")) for name in names]


@pytest.mark.parametrize("runtime", make_runtime_params(*RUNTIMES))
def test_outputs_are_ordered_thread_safe_and_usable_on_device(graph, runtime):
    network, other, reference = (
        InferenceSession(graph, runtime),
        InferenceSession(graph, runtime),
        InferenceSession(graph, REFERENCE_RUNTIME),
    )
    input_sets = np.random.default_rng(1).normal(size=(8, 2, 8, 256)).astype(np.float32)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda inputs: network(*inputs), input_sets))
    assert (
        max(
            compute_relative_error(result, reference(*inputs))
            for result, inputs in zip(results, input_sets, strict=True)
        )
        < 0.02
    )
    with network.run_on_device(*input_sets[0]) as outputs:
        for consumer in (other, reference):
            assert compute_relative_error(consumer(*outputs), reference(*results[0])) < 0.02


@pytest.mark.parametrize("runtime", make_runtime_params(*RUNTIMES))
def test_corrupt_engine_error_names_the_file(graph, runtime):
    engine_path = ensure_engine(graph, runtime).path
    engine_path.write_text("not a network")
    with pytest.raises(ModelError, match=rf"{engine_path.name}.*delete its directory"):
        InferenceSession(graph, runtime)


@pytest.mark.parametrize("runtime", make_runtime_params("openvino"))
def test_int8_is_used_only_where_it_is_allowed(graph, runtime):
    inputs = load_sample_inputs(graph)
    assert (
        compute_relative_error(
            InferenceSession(graph, runtime, "int8")(*inputs), InferenceSession(graph, REFERENCE_RUNTIME)(*inputs)
        )
        < 0.2
    )
    assert ensure_engine(graph, runtime, "int8").path != ensure_engine(graph, runtime).path
    assert ensure_engine(graph, runtime).precision != "int8"


@pytest.mark.parametrize("runtime", make_runtime_params("openvino"))
def test_fp32_engine_does_not_use_bf16(graph, runtime, tmp_path):
    build_engine(graph, tmp_path, load_runtime(runtime), ["fp32"])
    assert json.loads((tmp_path / "report.json").read_text())["deviation"] < 1e-5


@pytest.mark.parametrize("runtime", make_runtime_params("tensorrt", "cuda"))
def test_gpu_detections_match_the_cpu_with_the_real_models(runtime):
    image, vocabulary = (
        np.ascontiguousarray(load_sample_image()[:, ::-1]),
        Vocabulary(),
    )  # differs from the validation input
    cpu = InstanceSegmenter(ModelConfig(runtime=REFERENCE_RUNTIME))
    expected = cpu.detect_instances(image, vocabulary, (120, 160))
    active_engines.clear()
    gpu = InstanceSegmenter(ModelConfig(runtime=runtime))
    actual = gpu.detect_instances(image, vocabulary, (120, 160))
    assert {engine.runtime for engine in active_engines.values()} == {runtime}
    for box, scores, mask in list(zip(expected.boxes, expected.scores, expected.masks, strict=True))[:3]:
        match_index = np.abs(actual.boxes - box).max(axis=1).argmin()
        assert actual.scores[match_index] == pytest.approx(scores, abs=0.03)
        assert (actual.masks[match_index] & mask).sum() > 0.85 * (actual.masks[match_index] | mask).sum()
        assert (
            compute_relative_error([gpu.classifier.embed_crop(image, box)], [cpu.classifier.embed_crop(image, box)])
            < 0.05
        )
