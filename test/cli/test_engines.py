import os
import subprocess
import sys

import pytest

from m2t_ros.cli.main import main
from m2t_ros.inference.runtimes import list_usable_runtimes

STARTUP_SCRIPT = """
import sys
from m2t_ros.config import ModelConfig
from m2t_ros.perception.images import load_sample_image
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.taxonomy.vocabulary import Vocabulary
def report_event(event, arguments):  # exports and builds are Python subprocesses; the search for CUDA runs ldconfig
    if event == "socket.connect" or (event == "subprocess.Popen" and arguments[0] == sys.executable):
        print(event)
sys.addaudithook(report_event)
detections = InstanceSegmenter(ModelConfig()).detect_instances(load_sample_image(), Vocabulary(), (120, 160))
print(detections.masks.any(), {"torch", "transformers", "onnx"} & set(sys.modules))
"""


def test_startup_after_engines_needs_no_network_torch_or_build(capsys):
    assert main(["engines"]) == 0
    listing = capsys.readouterr().out
    assert all(f"{name} " in listing for name in ("patch32 image", "patch32 text", "encoder", "decoder", "224 image"))
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    result = subprocess.run(
        [sys.executable, "-c", STARTUP_SCRIPT], env=environment, capture_output=True, text=True, check=True
    )
    assert result.stdout == "True set()\n"


def test_bench_prints_stage_latencies_and_rate(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr("m2t_ros.cli.bench.REPEAT_COUNT", 1)
    runtime = list_usable_runtimes("auto")[0]
    (tmp_path / "m2t.yaml").write_text(f"models.runtime: {runtime}")
    assert main(["bench", "--config", str(tmp_path / "m2t.yaml")]) == 0
    *_, header, row = capsys.readouterr().out.splitlines()
    *times_ms, rate_hz = map(float, row.split()[-4:])
    assert "detector" in header and row.startswith(runtime) and min(times_ms) > 0
    assert rate_hz == pytest.approx(1000 / sum(times_ms), abs=0.06, rel=0.05)


@pytest.mark.skipif("tensorrt" in list_usable_runtimes("auto"), reason="TensorRT runs here")
@pytest.mark.parametrize("command", ["engines", "bench"])
def test_explicit_runtime_has_no_fallback(command, capsys, tmp_path):
    (tmp_path / "m2t.yaml").write_text("models.runtime: tensorrt")
    assert main([command, "--config", str(tmp_path / "m2t.yaml")]) == 1
    assert "The runtime tensorrt" in capsys.readouterr().err
