import subprocess
import sys

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from m2t_ros.config import ModelConfig
from m2t_ros.errors import ModelError
from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.perception.depth.completion import complete_depth
from m2t_ros.perception.depth.network_loader import load_depth_network

ROWS, COLUMNS = np.indices((120, 160), np.float32)
TRUE_DEPTH = np.where((COLUMNS > 90) & (ROWS > 50), 1.2, 1 / (0.25 + 0.003 * ROWS + 0.001 * COLUMNS)).astype(np.float32)
SPARSE_DEPTH = TRUE_DEPTH * ((ROWS // 8 + COLUMNS // 8) % 3 == 0)


@settings(max_examples=25)
@given(st.floats(0.5, 2), st.floats(-0.4, 0.4), st.integers(0, 99))
def test_completion_tolerates_scale_shift_noise_and_outliers(scale, shift, seed):
    rng = np.random.default_rng(seed)
    predicted = (scale * TRUE_DEPTH + shift).repeat(2, 0).repeat(2, 1) * rng.normal(1, 0.02, (240, 320))
    triangulated = SPARSE_DEPTH * np.where(
        rng.random(TRUE_DEPTH.shape) < 0.1, 1.8, rng.normal(1, 0.02, TRUE_DEPTH.shape)
    )
    result = complete_depth(triangulated.astype(np.float32), predicted.astype(np.float32))
    errors = (result / TRUE_DEPTH - 1)[(SPARSE_DEPTH == 0) & (result > 0)]
    assert (result > 0).mean() > 0.98
    assert abs(errors.mean()) < 0.01
    assert errors.std() < 0.04


def test_prediction_is_rejected_where_it_contradicts_triangulation():
    is_corrupted = (COLUMNS < 50) & (ROWS < 60)
    result = complete_depth(SPARSE_DEPTH, np.where(is_corrupted, 0.6 * TRUE_DEPTH, TRUE_DEPTH))
    assert np.array_equal(result[:50, :40], SPARSE_DEPTH[:50, :40])
    assert result[:, 70:] == pytest.approx(TRUE_DEPTH[:, 70:], rel=0.01)


@pytest.mark.parametrize(
    ("triangulated", "predicted"),
    [
        (SPARSE_DEPTH, 6 - TRUE_DEPTH),
        (SPARSE_DEPTH, np.full_like(TRUE_DEPTH, 2)),
        (SPARSE_DEPTH, 0 * TRUE_DEPTH),
        (0 * TRUE_DEPTH, TRUE_DEPTH),
    ],
    ids=["inverted", "constant", "empty", "no triangulation"],
)
def test_unsupported_prediction_fills_no_holes(triangulated, predicted):
    assert np.array_equal(complete_depth(triangulated, predicted), triangulated)


def test_points_at_one_depth_constrain_only_the_scale():
    assert complete_depth(TRUE_DEPTH * (TRUE_DEPTH == 1.2), 1.5 * TRUE_DEPTH) == pytest.approx(TRUE_DEPTH, rel=0.01)


@pytest.fixture
def isolated_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("M2T_CACHE", str(tmp_path / "cache"))


def test_moge_point_map_yields_metric_depth_and_focal_length(tmp_path, isolated_cache):
    """A fake model with MoGe-2's inputs and outputs, which reads its affine points from the image's colours."""
    graph = """<ir_version: 8, opset_import: ["" : 14]>
        moge (float[1,3,H,W] image, int64 num_tokens)
        => (float[1,H,W,3] points, float[1,H,W,3] normal, float[1,H,W] mask, float[1] scale)
        <float[3] centre = {0.5, 0.5, -0.5}, float[1] metres = {5}, int64 blue = {2}, float ten = {10}> {
            pixels = Transpose <perm = [0, 2, 3, 1]> (image)
            points = Sub(pixels, centre)
            normal = Identity(pixels)
            z = Gather <axis = 1> (image, blue)
            mask = Mul(z, ten)
            scale = Identity(metres)
        }"""
    model_directory = tmp_path / "model"
    model_directory.mkdir()
    onnx.save(onnx.parser.parse_model(graph), model_directory / "model.onnx")
    camera = PinholeCamera(560, 420, 600, 600, 279.5, 209.5)
    true_depth = (1 / (0.25 + np.indices((420, 560)).sum(axis=0) / 3000)).astype(np.float32)
    image = np.rint(255 * (camera.unproject_depth(true_depth) / 5 + (0.5, 0.5, -0.2))).astype(np.uint8)
    image[:50, :50] = 0
    network = load_depth_network(ModelConfig(depth=str(model_directory), runtime="onnxruntime"))
    for known_camera in (camera, None):
        prediction = network.predict_depth(image, known_camera)
        assert not prediction.depth[:50, :50].any()
        assert np.abs(prediction.depth / true_depth - 1)[50:].max() < 0.02
        assert prediction.camera.fx == pytest.approx(600, rel=0.01)


def test_exported_depth_model_matches_transformers(tmp_path, isolated_cache):
    import torch
    import transformers as hf

    torch.manual_seed(0)
    layers = {"num_hidden_layers": 1, "num_attention_heads": 1, "out_indices": [1], "reshape_hidden_states": False}
    config = hf.DepthAnythingConfig(
        backbone_config=hf.Dinov2Config(image_size=56, patch_size=14, hidden_size=8, **layers),
        reassemble_hidden_size=8,
        reassemble_factors=[1],
        neck_hidden_sizes=[8],
        fusion_hidden_size=8,
        depth_estimation_type="metric",
        max_depth=20,
        initializer_range=0.2,
    )
    model = hf.DepthAnythingForDepthEstimation(config).eval()
    processor = hf.DPTImageProcessorPil(size={"height": 42, "width": 42}, keep_aspect_ratio=True, ensure_multiple_of=14)
    for part in (model, processor):
        part.save_pretrained(tmp_path / "model")
    network = load_depth_network(ModelConfig(depth=str(tmp_path / "model"), runtime="onnxruntime"))
    landscape_image = np.dstack([ROWS, COLUMNS, 60 * TRUE_DEPTH]).astype(np.uint8)
    for image in (landscape_image, np.ascontiguousarray(landscape_image.swapaxes(0, 1))):
        expected = model(**processor(image, return_tensors="pt")).predicted_depth[0].detach().numpy()
        assert np.abs(network.predict_depth(image).depth - expected).mean() < 0.1 * expected.std()


def test_invalid_configured_model_raises_model_error(tmp_path, isolated_cache):
    (tmp_path / "model.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(ModelError, match="Cannot load the model"):
        load_depth_network(ModelConfig(depth=str(tmp_path)))


def test_unavailable_default_network_logs_once_and_falls_back_to_stereo(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    program = """
import sys
from m2t_ros.config import Config
from m2t_ros.perception.depth.estimator import create_depth_estimator
print(create_depth_estimator(Config()).name, create_depth_estimator(Config()).name, "torch" in sys.modules)"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert result.stdout.split() == ["stereo", "stereo", "False"]
    (line,) = result.stderr.splitlines()
    assert ModelConfig().depth in line and "stereo alone" in line
