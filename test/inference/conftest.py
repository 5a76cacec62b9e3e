import numpy as np
import onnx
import pytest

from m2t_ros.inference.session import save_sample_inputs

WIDTH = 256
MLP_BLOCK = f"""<ir_version: 10, opset_import: ["" : 20]>
block (float[8,{WIDTH}] tokens, float[8,{WIDTH}] extra) => (float[8,{WIDTH}] stream, float[8,{WIDTH}] hidden) {{
    normed = LayerNormalization(tokens, gain)
    wide = MatMul(normed, first)
    hidden = Gelu(wide)
    change = MatMul(hidden, second)
    changed = Add(tokens, change)
    stream = Sub(changed, extra)
}}"""


@pytest.fixture
def graph(tmp_path):
    """The path of a transformer MLP block with one outlier channel, as in real models."""
    rng = np.random.default_rng(0)
    model = onnx.parser.parse_model(MLP_BLOCK)
    first, second = rng.normal(0, WIDTH**-0.5, (2, WIDTH, WIDTH)).astype(np.float32)
    gain = np.ones(WIDTH, np.float32)
    gain[0] = 60
    first[0] /= 60
    weights = {"gain": gain, "first": first, "second": second}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    path = tmp_path / "block-0" / "graph.onnx"
    path.parent.mkdir()
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
    save_sample_inputs(path, *rng.normal(size=(2, 8, WIDTH)).astype(np.float32))
    return path
