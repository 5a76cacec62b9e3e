"""`m2t bench`: measures the latency of the networks on each runtime of this device."""

from argparse import ArgumentParser, Namespace
from functools import partial

from m2t_ros.cli.arguments import add_config_argument
from m2t_ros.config import ModelConfig, read_config
from m2t_ros.errors import ModelError
from m2t_ros.inference.engines import active_engines, describe_active_runtimes
from m2t_ros.inference.runtimes import list_usable_runtimes
from m2t_ros.perception.depth.network_loader import load_depth_network
from m2t_ros.perception.images import load_sample_image
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.perception.timing import create_timed_stages, measure_median_ms

REPEAT_COUNT = 9


def add_arguments(parser: ArgumentParser) -> None:
    add_config_argument(parser)
    parser.add_argument("--depth", action="store_true", help="Also measure the depth network.")


def run_command(arguments: Namespace) -> int:
    models = read_config(arguments.config, {}).models
    latencies_by_runtime = {}
    error_messages = []
    for runtime in list_usable_runtimes(models.runtime):
        active_engines.clear()
        try:
            latencies_ms = _measure_latencies_ms(models.model_copy(update={"runtime": runtime}), arguments.depth)
            latencies_by_runtime[describe_active_runtimes()] = latencies_ms
        except ModelError as error:
            error_messages.append(str(error))
    if latencies_by_runtime:
        _print_latencies(latencies_by_runtime)
    if error_messages:
        raise ModelError("\n".join(dict.fromkeys(error_messages)))
    return 0


def _measure_latencies_ms(models: ModelConfig, include_depth: bool) -> dict[str, float]:
    stages = create_timed_stages(InstanceSegmenter(models))
    depth_network = load_depth_network(models) if include_depth else None
    if depth_network:
        stages["depth"] = partial(depth_network.predict_depth, load_sample_image())
    return {name: measure_median_ms(run_stage, REPEAT_COUNT) for name, run_stage in stages.items()}


def _print_latencies(latencies_by_runtime: dict[str, dict[str, float]]) -> None:
    name_width = max(map(len, latencies_by_runtime))
    stage_names = next(iter(latencies_by_runtime.values()))
    print(f"Median milliseconds of {REPEAT_COUNT} runs on a 640 x 480 image. A keyframe runs each stage once.")
    print(f"{'':{name_width}}", *(f"{name:>9}" for name in stage_names), " keyframes/s")
    for runtime, latencies_ms in latencies_by_runtime.items():
        rate_hz = 1000 / sum(latencies_ms.values())
        print(f"{runtime:{name_width}}", *(f"{value:9.1f}" for value in latencies_ms.values()), f"{rate_hz:12.1f}")
