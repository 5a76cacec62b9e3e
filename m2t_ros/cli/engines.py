"""`m2t engines`: builds every network's engine for this device, so that the robot starts quickly and offline."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from m2t_ros.cli.arguments import add_config_argument
from m2t_ros.config import Config, read_config
from m2t_ros.errors import ModelError
from m2t_ros.inference.engines import active_engines, format_graph_name
from m2t_ros.perception.depth.network_loader import load_depth_network
from m2t_ros.perception.images import load_sample_image, resize_to_input
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.taxonomy.vocabulary import Vocabulary


def add_arguments(parser: ArgumentParser) -> None:
    add_config_argument(parser)
    parser.add_argument(
        "--depth",
        type=_parse_image_size,
        metavar="WIDTHxHEIGHT",
        help="Also build the depth network, for a colour-only camera with this image size.",
    )


def run_command(arguments: Namespace) -> int:
    config = read_config(arguments.config, {})
    _build_segmentation_engines(config)
    if arguments.depth:
        _build_depth_engine(config, *arguments.depth)
    _print_engines()
    return 0


def _build_segmentation_engines(config: Config) -> None:
    """Load the networks and run them once, which also caches the text embeddings of the vocabulary."""
    image = load_sample_image()
    segmenter = InstanceSegmenter(config.models)
    prompts = Vocabulary(config.extra_labels).prompts
    proposals, _ = segmenter.detector.detect_boxes(image, prompts)
    segmenter.classifier.compute_logits(segmenter.classifier.embed_crop(image, proposals.boxes[0]), prompts)


def _build_depth_engine(config: Config, width: int, height: int) -> None:
    network = load_depth_network(config.models)
    if not network:
        raise ModelError(f"The depth network models.depth={config.models.depth!r} is not available.")
    network.predict_depth(resize_to_input(load_sample_image(), width, height)[0])


def _print_engines() -> None:
    name_width = max(len(format_graph_name(graph_path)) for graph_path in active_engines)
    print(f"{'network':{name_width}}  runtime      precision  off FP32 by")
    for graph_path, engine in active_engines.items():
        name = format_graph_name(graph_path)
        print(f"{name:{name_width}}  {engine.runtime:11}  {engine.precision:9}  {engine.relative_error:11.1%}")
    print(f"The engines are cached in {next(iter(active_engines)).parent.parent}.")


def _parse_image_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([1-9]\d{1,3})\s*[x\u00d7]\s*([1-9]\d{1,3})\s*", text.lower())
    if not match:
        raise ArgumentTypeError(f"must be the camera's image size, such as 640x480, but is {text!r}")
    return int(match[1]), int(match[2])
