"""Flags that select a map, a configuration or a sensor input, and the settings that they override."""

import re
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from m2t_ros.config import Config


def add_map_argument(parser: ArgumentParser) -> Action:
    """Add the positional argument `map`, and return it."""
    return parser.add_argument("map", type=Path, help="The map to read: a .m2t file or a map JSON.")


def add_json_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print the complete result as JSON.")


def add_seed_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="Seed the random choices (default: %(default)s).")


def add_namespace_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--namespace", type=_parse_namespace, default="", help="Set the live robot's ROS namespace.")


def add_config_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, help="Read the mapping settings from this YAML file or ROS parameter file."
    )


def add_input_arguments(parser: ArgumentParser) -> None:
    """Add the flags that `load_config_from_arguments` reads."""
    add_config_argument(parser)
    parser.add_argument("--color-topic", help="Read colour images from this topic, if there are several cameras.")
    parser.add_argument("--depth-topic", help="Read depth images from this topic, if there are several.")
    parser.add_argument(
        "--no-depth",
        dest="use_depth",
        action="store_false",
        default=None,
        help="Ignore the depth images, and estimate depth from colour.",
    )
    parser.add_argument(
        "--no-poses",
        dest="use_poses",
        action="store_false",
        default=None,
        help="Ignore TF, and estimate the camera's poses from its images.",
    )
    parser.add_argument("--map-frame", help="Build the map in this fixed frame (default: map).")


def load_config_from_arguments(arguments: Namespace, **overrides: Any) -> "Config":
    """Return the settings of --config, overridden by the input flags and by `overrides` that are not None.

    Raises ConfigError if the file cannot be read or a setting is invalid.
    """
    from m2t_ros.config import read_config  # imports pydantic, which `m2t ask` must not load

    overrides |= {
        "color_topic": arguments.color_topic,
        "depth_topic": arguments.depth_topic,
        "use_depth": arguments.use_depth,
        "use_poses": arguments.use_poses,
        "map_frame": arguments.map_frame,
    }
    return read_config(arguments.config, {name: value for name, value in overrides.items() if value is not None})


def _parse_namespace(text: str) -> str:
    namespace = f"/{text.strip('/')}".rstrip("/")
    if not re.fullmatch(r"(/[A-Za-z_]\w*)*", namespace, re.ASCII):
        raise ArgumentTypeError(f"may contain only letters, digits, underscores and slashes, but is {text!r}")
    return namespace
