"""`m2t export`: writes a map as JSON, or its top view as a PNG image."""

import json
import os
from argparse import ArgumentParser, Namespace
from io import BytesIO
from pathlib import Path
from typing import get_args

from m2t_ros.cli.arguments import add_map_argument
from m2t_ros.cogmap.grid import build_metric_cogmap
from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.cogmap.model import CogMap
from m2t_ros.cogmap.store import load_map
from m2t_ros.errors import InputError, MapFileError
from m2t_ros.files import write_atomically
from m2t_ros.viewer.layers import Layer, ObjectFilter
from m2t_ros.viewer.top_view import draw_top_view


def add_arguments(parser: ArgumentParser) -> None:
    add_map_argument(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="Write this .json or .png file.")
    group = parser.add_argument_group("objects in a PNG (by default furniture, and small objects of a sparse map)")
    group.add_argument(
        "--show",
        action="append",
        default=[],
        choices=[*get_args(Layer), "all"],
        metavar="LAYER",
        help="Also draw this layer. May be repeated. The layers are: %(choices)s.",
    )
    group.add_argument(
        "--label", action="append", default=[], help="Draw only objects of this label or category. May be repeated."
    )
    group.add_argument(
        "--min-confidence", type=float, default=0.0, metavar="FRACTION", help="Omit objects of lower confidence."
    )


def run_command(arguments: Namespace) -> int:
    object_filter = _parse_object_filter(arguments)
    cogmap = load_map(arguments.map)
    if os.path.realpath(arguments.output) == os.path.realpath(arguments.map):
        raise MapFileError(f"{arguments.output} is the map itself. Choose another name with -o.")
    export_map(cogmap, arguments.output, arguments.map.stem, object_filter)
    return 0


def export_map(cogmap: CogMap, path: Path, title: str, object_filter: ObjectFilter | None = None) -> None:
    """Write `cogmap` in the format of the suffix of `path`, with `object_filter` for a PNG. Raises MapFileError."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        document = map_to_json(cogmap) | {"metric_cogmap": build_metric_cogmap(cogmap)}
        write_output_file(path, json.dumps(document).encode() + b"\n")
    elif suffix == ".png":
        buffer = BytesIO()
        draw_top_view(cogmap, title, object_filter).save(buffer, "PNG")
        write_output_file(path, buffer.getvalue())
    else:
        raise MapFileError(f"The output format of {path} is unknown. Its name must end in .json or .png.")


def write_output_file(path: Path, content: bytes) -> None:
    """Replace `path` atomically. Raises MapFileError, and leaves `path` unchanged, if the write fails."""
    try:
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)
    except OSError as error:
        raise MapFileError(f"Cannot write {path}: {error.strerror}") from error


def _parse_object_filter(arguments: Namespace) -> ObjectFilter:
    if not 0 <= arguments.min_confidence <= 1:
        raise InputError(f"--min-confidence must be between 0 and 1, but is {arguments.min_confidence:g}.")
    has_filter_flags = arguments.show or arguments.label or arguments.min_confidence
    if has_filter_flags and arguments.output.suffix.lower() != ".png":
        raise InputError(f"--show, --label and --min-confidence apply only to a PNG, not to {arguments.output}.")
    layers = get_args(Layer) if "all" in arguments.show else arguments.show
    return ObjectFilter(layers, arguments.label, arguments.min_confidence)
