"""Directory names and files of existing model caches. A robot that is offline cannot start if one of them changes."""

import json
from importlib.util import find_spec
from types import SimpleNamespace
from typing import get_args

import pytest

from m2t_ros.config import ModelConfig
from m2t_ros.inference import engines
from m2t_ros.inference.cache import ensure_exported
from m2t_ros.inference.runtimes import RUNTIMES
from m2t_ros.perception import export
from m2t_ros.perception.detectors import loader


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("M2T_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return tmp_path


@pytest.mark.parametrize(
    ("model", "exporter", "options", "expected_name"),
    [
        ("google/owlvit-base-patch32", export.DETECTOR_EXPORTER, (), "owlvit-base-patch32-36f6df20c252"),
        ("facebook/sam2.1-hiera-tiny", export.SEGMENTER_EXPORTER, (), "sam2.1-hiera-tiny-b664d6c020ae"),
        ("google/siglip-base-patch16-224", export.CLASSIFIER_EXPORTER, (), "siglip-base-patch16-224-3dfcf5015dfb"),
        ("Intel/zoedepth-nyu", export.DEPTH_EXPORTER, (), "zoedepth-nyu-19a1c8b22720"),
        ("models/moge", export.MOGE_EXPORTER, ("560", "420", "1200"), "moge-01a9f20a661f"),
    ],
)
def test_existing_export_directory_is_reused(cache_directory, model, exporter, options, expected_name):
    (cache_directory / expected_name).mkdir()
    assert ensure_exported(model, exporter, *options) == cache_directory / expected_name
    assert find_spec(exporter.module)


@pytest.mark.parametrize(
    ("settings", "class_name", "expected_arguments"),
    [
        ({"module": "owl", "size": 768, "pads": False}, "OwlDetector", (768, False)),
        (
            {"module": "grounding_dino", "width": 1024, "height": 768, "length": 256},
            "GroundingDinoDetector",
            (1024, 768, 256),
        ),
    ],
)
def test_existing_settings_select_the_detector(cache_directory, monkeypatch, settings, class_name, expected_arguments):
    directory = cache_directory / "owlvit-base-patch32-36f6df20c252"
    directory.mkdir()
    (directory / "settings.json").write_text(json.dumps(settings))
    monkeypatch.setattr(loader, class_name, lambda *arguments: arguments)
    assert loader.load_detector("google/owlvit-base-patch32", "auto") == (directory, "auto", *expected_arguments)


def test_existing_engine_directory_is_reused(cache_directory, monkeypatch):
    device = "OpenVINO 2025.4.0 on Example CPU"
    runtime = SimpleNamespace(describe_platform=lambda: device, list_precisions=lambda: ("int8", "fp32"))
    monkeypatch.setattr(engines, "load_runtime", lambda _: runtime)
    monkeypatch.setattr(engines, "list_usable_runtimes", lambda name: (name,))
    monkeypatch.setattr(engines, "active_engines", {})
    directory = cache_directory / "image-openvino-f9d3caa26fdb"
    directory.mkdir()
    (directory / "report.json").write_text('{"precision": "int8", "refused": {}, "deviation": 0.05}')
    engine = engines.ensure_engine(cache_directory / "image.onnx", "openvino", "int8")
    assert engine == engines.Engine(directory / "int8.engine", "openvino", "int8", 0.05)


def test_runtime_names_are_the_documented_values_of_the_setting():
    expected = ("auto", "tensorrt", "cuda", "openvino", "onnxruntime")
    assert ("auto", *RUNTIMES) == get_args(ModelConfig.model_fields["runtime"].annotation) == expected
    assert all(find_spec(spec.module, "m2t_ros.inference.runtimes") for spec in RUNTIMES.values())
