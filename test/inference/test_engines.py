"""Runtime selection, the engine cache and validation, across processes, with a fake TensorRT."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from waiting import wait_until

PYTHON_PATH = os.pathsep.join([str(Path(__file__).parent / "fakes"), str(Path(__file__).parents[2])])
PROGRAM = """
import logging, sys
from pathlib import Path
from cuda.bindings.runtime import copies
from m2t_ros.inference.engines import describe_active_runtimes
from m2t_ros.inference.session import InferenceSession, load_sample_inputs
logging.basicConfig(level=logging.INFO)
graph, runtime = Path(sys.argv[1]), sys.argv[2]
first, second = InferenceSession(graph, runtime), InferenceSession(graph, runtime)
with first.run_on_device(*load_sample_inputs(graph)) as outputs:
    second(*outputs)
print(describe_active_runtimes(), len(copies), "torch" in sys.modules, sep="\\n")
"""


@pytest.fixture
def start_process(graph, tmp_path):
    def start_process(runtime="auto", **fake_settings):
        settings = {
            f"FAKE_{name}": str(value) for name, value in (fake_settings | {"BUILDS": tmp_path / "log"}).items()
        }
        environment = os.environ | settings | {"PYTHONPATH": PYTHON_PATH}
        command = [sys.executable, "-c", PROGRAM, graph, runtime]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    return start_process


@pytest.fixture
def read_build_log(tmp_path):
    return lambda: (tmp_path / "log").read_text().split()


def wait_for_result(process):
    """Return the runtimes that process selected, and its log."""
    output, log = process.communicate(timeout=300)
    return output.partition("\n")[0], log


def test_engine_is_built_once_per_version_and_gpu_and_outputs_stay_on_device(start_process, read_build_log):
    assert start_process().communicate()[0].splitlines() == [
        "tensorrt (fp16)",
        "4",
        "False",
    ]  # 2 uploads and 2 downloads
    for overrides in ({}, {"VERSION": "11.0.0.114"}, {"GPU": "Thor"}, {}):
        assert wait_for_result(start_process(**overrides))[0] == "tensorrt (fp16)"
    assert read_build_log() == ["10.3.0", "11.0.0.114", "10.3.0"]


def test_failed_fp16_validation_falls_back_to_fp32(start_process):
    runtimes, log = wait_for_result(start_process(WRONG="fp16"))
    assert runtimes == "tensorrt (fp32)" and "in fp16, the relative error of its outputs is 100%" in log


def test_engine_that_fails_every_validation_is_neither_used_nor_rebuilt(start_process, read_build_log, graph):
    runtimes, log = wait_for_result(start_process(WRONG="fp16 fp32"))
    assert runtimes and "tensorrt" not in runtimes and "Not using block graph for TensorRT 10.3.0 on Orin" in log
    runtimes, log = wait_for_result(start_process("tensorrt"))
    assert not runtimes and "ModelError: Not using" in log
    assert len(read_build_log()) == 2 and not list(graph.parent.glob("*tensorrt*/*.engine"))


@pytest.mark.parametrize(
    ("overrides", "expected_reason"), [({"GPU": ""}, "cudaErrorNoDevice"), ({"VERSION": "8.6.2"}, "older than")]
)
def test_unusable_tensorrt_is_skipped_with_a_logged_reason(start_process, overrides, expected_reason):
    runtimes, log = wait_for_result(start_process(**overrides))
    assert runtimes and "tensorrt" not in runtimes and expected_reason in log


def test_killed_build_leaves_no_entry_and_concurrent_processes_build_once(
    start_process, read_build_log, graph, tmp_path
):
    barrier_path = tmp_path / "barrier"
    killed_process = start_process(HOLD=barrier_path)
    wait_until(barrier_path.exists)
    killed_process.kill()
    killed_process.wait()
    assert [path.suffix for path in graph.parent.iterdir() if path.is_dir()] == [".part"]
    concurrent_processes = start_process(), start_process()
    wait_until(lambda: len(read_build_log()) == 2)
    barrier_path.unlink()  # the orphaned builder subprocess continues concurrently with the new one
    assert [wait_for_result(process)[0] for process in concurrent_processes] == ["tensorrt (fp16)"] * 2
    assert len(read_build_log()) == 2
    killed_process.communicate()
