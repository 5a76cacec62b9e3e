"""Select a runtime and cache its engine: a graph compiled for one runtime and device, and validated."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path

from m2t_ros.errors import ModelError
from m2t_ros.inference.cache import compute_cache_key, ensure_cache_entry
from m2t_ros.inference.runtimes import REFERENCE_RUNTIME, list_usable_runtimes, load_runtime

BUILDER_MODULE = "m2t_ros.inference.builder"
REPORT_FILE = "report.json"
PRECISIONS = ("int8", "bf16", "fp16", "fp32")  # the lowest first

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Engine:
    path: Path
    runtime: str
    precision: str
    relative_error: float  # against the graph in FP32, on its sample inputs


active_engines: dict[Path, Engine] = {}  # the engines that this process selected, by graph path


def ensure_engine(graph_path: Path, runtime: str, min_precision: str = "bf16") -> Engine:
    """Return an engine of at least min_precision, building it if it is not cached.

    With runtime="auto", the engine is that of the fastest runtime that passes validation.
    Raises ModelError if no runtime has a valid engine.
    """
    engine = _select_engine(graph_path, runtime, min_precision)
    active_engines[graph_path] = engine
    return engine


def describe_active_runtimes() -> str:
    """Return the runtimes and precisions of active_engines, such as "tensorrt (fp16, fp32)"."""
    precisions_by_runtime: dict[str, set[str]] = {}
    for engine in list(active_engines.values()):
        precisions_by_runtime.setdefault(engine.runtime, set()).add(engine.precision)
    return ", ".join(
        f"{runtime} ({', '.join(sorted(precisions))})" for runtime, precisions in precisions_by_runtime.items()
    )


def get_engine_path(directory: Path, precision: str) -> Path:
    """Return the path of the engine for `precision` in `directory`."""
    return directory / f"{precision}.engine"


def format_graph_name(graph_path: Path) -> str:
    """Return the model and graph names without the cache key, such as "owlvit-base-patch32 image"."""
    model_name = graph_path.parent.name.rpartition("-")[0]
    return f"{model_name} {graph_path.stem}"


def _select_engine(graph_path: Path, runtime: str, min_precision: str) -> Engine:
    *faster_runtimes, slowest_runtime = list_usable_runtimes(runtime)
    for runtime_name in faster_runtimes:
        try:
            return _ensure_runtime_engine(graph_path, runtime_name, min_precision)
        except ModelError as error:
            log.warning("%s. Falling back to a slower runtime.", error)
    return _ensure_runtime_engine(graph_path, slowest_runtime, min_precision)


def _ensure_runtime_engine(graph_path: Path, runtime_name: str, min_precision: str) -> Engine:
    if runtime_name == REFERENCE_RUNTIME:
        return Engine(graph_path, runtime_name, "fp32", 0.0)
    runtime = load_runtime(runtime_name)
    allowed_precisions = PRECISIONS[PRECISIONS.index(min_precision) :]
    precisions = [precision for precision in runtime.list_precisions() if precision in allowed_precisions]
    platform = runtime.describe_platform()
    directory = graph_path.with_name(f"{graph_path.stem}-{runtime_name}-{compute_cache_key(platform, precisions)}")
    description = f"{format_graph_name(graph_path)} for {platform}"
    ensure_cache_entry(directory, description, BUILDER_MODULE, str(graph_path), runtime_name, *precisions)
    try:
        report = json.loads((directory / REPORT_FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot read {REPORT_FILE} in {directory}; delete the directory to rebuild it") from error
    rejections = "; ".join(f"in {precision}, {reason}" for precision, reason in report["refused"].items())
    precision = report["precision"]
    if not precision:
        raise ModelError(f"Not using {description}: {rejections}. Delete {directory} to retry")
    if rejections:
        log.info("Using %s in %s, because %s", description, precision, rejections)
    return Engine(get_engine_path(directory, precision), runtime_name, precision, report["deviation"])
