"""`m2t map`: builds a map file from a recording."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from m2t_ros.cli.arguments import add_input_arguments, load_config_from_arguments
from m2t_ros.cogmap.model import CogMap
from m2t_ros.cogmap.store import MAP_FILE_SUFFIX
from m2t_ros.errors import MapFileError
from m2t_ros.mapping.mapper import build_map
from m2t_ros.sensors.inputs import open_input


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "input", type=Path, help="The recording: a ROS bag, a video, a directory of images, or a TUM or ScanNet scene."
    )
    parser.add_argument("-o", "--output", type=Path, help="Write this map file (default: the input's name with .m2t).")
    parser.add_argument("--force", action="store_true", help="Replace the output if it is an existing map file.")
    add_input_arguments(parser)
    parser.add_argument(
        "--camera-height",
        dest="camera_height_m",
        type=float,
        metavar="METRES",
        help="Give the camera's typical height above the floor, which scales a map built from colour alone.",
    )
    parser.add_argument(
        "--label",
        dest="extra_labels",
        action="append",
        metavar="NOUN",
        help="Detect this category in addition to the built-in vocabulary. May be repeated.",
    )
    parser.add_argument(
        "--room",
        dest="rooms",
        action="append",
        metavar="'NAME: X, Y'",
        help="Name the room that contains this point. May be repeated.",
    )


def run_command(arguments: Namespace) -> int:
    config = load_config_from_arguments(
        arguments, camera_height_m=arguments.camera_height_m, extra_labels=arguments.extra_labels, rooms=arguments.rooms
    )
    output_path = arguments.output or Path(arguments.input.resolve().stem + MAP_FILE_SUFFIX)
    if output_path.exists() and arguments.input.exists() and output_path.samefile(arguments.input):
        raise MapFileError(f"{output_path} is the recording itself. Choose another name with -o.")
    if output_path.exists() and not arguments.force:
        raise MapFileError(f"{output_path} exists. Give another name, or --force to replace it.")
    frames, map_frame = open_input(arguments.input, config)
    cogmap = build_map(
        frames, config.model_copy(update={"map_frame": map_frame}), output_path, overwrite=arguments.force
    )
    _print_summary(cogmap, output_path)
    return 0


def _print_summary(cogmap: CogMap, output_path: Path) -> None:
    label_counts = Counter(map_object.label for map_object in cogmap.objects)
    print(f"{output_path}: {len(cogmap.objects)} objects from {len(cogmap.trajectory)} keyframes")
    print(", ".join(f"{count} {label}" for label, count in label_counts.most_common()))
    sources = cogmap.sources
    if not sources.is_metric:
        print("The scale could not be estimated, so lengths are unknown. Give --camera-height, and film the floor.")
    elif sources.scale_uncertainty:
        print(f"The scale is from the {sources.scale}, and is uncertain by {sources.scale_uncertainty:.0%}.")
    if sources.coverage < 1:
        print(f"The map covers {sources.coverage:.0%} of the recording.")
    for warning in cogmap.warnings:
        print(f"Warning ({warning.code}): {warning.message}")
