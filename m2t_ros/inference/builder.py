"""Build the engine of a graph in the fastest precision that passes validation. Runs as a subprocess.

A runtime can return wrong values without raising an error. Each engine is therefore run on the sample inputs that were
exported with its graph, and its outputs are compared with those of ONNX Runtime in FP32 on the CPU.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass

from m2t_ros.inference.engines import REPORT_FILE, get_engine_path
from m2t_ros.inference.fp16 import convert_to_fp16
from m2t_ros.inference.int8 import quantize_to_int8
from m2t_ros.inference.runtimes import REFERENCE_RUNTIME, Runtime, load_runtime, summarize_error
from m2t_ros.inference.session import load_sample_inputs

CONVERTERS = {"fp16": convert_to_fp16, "int8": quantize_to_int8}
MAX_RELATIVE_ERRORS = {"fp32": 0.02, "fp16": 0.05, "bf16": 0.15, "int8": 0.1}  # a GPU computes FP32 as TF32


def build_engine(graph_path: Path, output_directory: Path, runtime: Runtime, precisions: Sequence[str]) -> None:
    """Write a report, and the engine for the first of precisions that passes validation, to output_directory.

    A failed validation is deterministic, so it is recorded in the report and not retried. An exception in the last
    precision is raised, because its cause (such as insufficient memory) may be temporary.
    """
    inputs = load_sample_inputs(graph_path)
    run_reference = load_runtime(REFERENCE_RUNTIME).load_engine(graph_path)
    expected_outputs = [np.asarray(output) for output in run_reference(*inputs)]
    del run_reference  # frees its weights before the build
    converted_path = output_directory / "graph.onnx"
    rejection_reasons: dict[str, str] = {}
    report: dict[str, Any] = {"precision": None, "refused": rejection_reasons}
    for precision in precisions:
        engine_path = get_engine_path(output_directory, precision)
        try:
            convert_graph(graph_path, precision, converted_path)
            runtime.build_engine(converted_path, engine_path)
            relative_error = compute_relative_error(runtime.load_engine(engine_path)(*inputs), expected_outputs)
        except Exception as error:  # each runtime has its own exception types
            if precision == precisions[-1]:
                raise
            rejection_reasons[precision] = f"the build failed ({summarize_error(error)})"
            engine_path.unlink(missing_ok=True)
            continue
        if relative_error <= MAX_RELATIVE_ERRORS[precision]:
            report |= {"precision": precision, "deviation": relative_error}
            break
        if np.isfinite(relative_error):
            rejection_reasons[precision] = f"the relative error of its outputs is {relative_error:.0%}"
        else:
            rejection_reasons[precision] = "its outputs are not finite or have the wrong shape"
        engine_path.unlink()
    converted_path.unlink(missing_ok=True)
    (output_directory / REPORT_FILE).write_text(json.dumps(report))


def convert_graph(graph_path: Path, precision: str, output_path: Path) -> None:
    """Write the graph in precision as a single file, with input and output names that sort in graph order."""
    model = ir.external_data.load_to_model(ir.load(graph_path))
    if precision in CONVERTERS:
        CONVERTERS[precision](model.graph)
        RemoveUnusedNodesPass()(model)
    for index, value in enumerate([*model.graph.inputs, *model.graph.outputs]):
        value.name = f"m2t_port_{index:02}"
    ir.save(model, output_path)


def compute_relative_error(actual_outputs: Sequence[Any], expected_outputs: Sequence[Any]) -> float:
    """Return the largest relative L2 error of any output, or infinity if shapes or non-finite positions differ."""
    relative_errors = []
    for output, expected in zip(actual_outputs, expected_outputs, strict=True):
        actual = np.asarray(output, float)
        is_finite = np.isfinite(expected)
        if actual.shape != expected.shape or (np.isfinite(actual) != is_finite).any():
            return np.inf
        absolute_error = np.linalg.norm(actual[is_finite] - expected[is_finite])
        relative_errors.append(absolute_error / (np.linalg.norm(expected[is_finite]) + 1e-12))
    return float(max(relative_errors))


def main() -> None:
    graph_path, output_directory, runtime_name, *precisions = sys.argv[1:]
    try:
        build_engine(Path(graph_path), Path(output_directory), load_runtime(runtime_name), precisions)
    except Exception as error:
        sys.exit(summarize_error(error))


if __name__ == "__main__":
    main()
