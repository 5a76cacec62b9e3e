"""Starts `mapper` and `spatial_qa`, or only `spatial_qa` on a saved map."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG_DIRECTORY = Path(__file__).parent.parent / "config"
CAMERA_PRESETS = {path.stem: path for path in sorted((CONFIG_DIRECTORY / "cameras").glob("*.yaml"))}
# Name: (default value, description).
LAUNCH_ARGUMENTS = {
    "camera_preset": ("", f"Topics of a camera driver: {', '.join(CAMERA_PRESETS)}; discovered if empty"),
    "params_file": (str(CONFIG_DIRECTORY / "m2t.yaml"), "Parameter file of both nodes"),
    "namespace": ("", "Namespace of the robot; the TF topics are in it too, as in Nav2"),
    "mapping": ("true", "false serves map_file without a camera"),
    "use_respawn": ("false", "Restart a node when it exits; the mapper resumes its map"),
    "rviz": ("false", "Show the map in RViz"),
}
# Node parameters that are also launch arguments. An empty argument keeps the value of the parameter file.
PARAMETER_ARGUMENTS = {
    "color_topic": "Colour image topic; discovered if empty",
    "depth_topic": "Depth image topic; discovered if empty",
    "use_depth": "false estimates depth from the colour images",
    "use_poses": "false estimates the camera poses from the images",
    "map_frame": "Fixed frame, z up",
    "base_frame": "Robot base frame",
    "map_file": "Path of the map file; an existing map is resumed",
    "map_folder": "The only directory that the save and load services access",
    "use_sim_time": "Use /clock, from a simulator or `ros2 bag play --clock`",
    "autostart": "false waits for a lifecycle manager",
}
BOOLEAN_VALUES = {"true": True, "1": True, "false": False, "0": False}
TF_REMAPPINGS = [("/tf", "tf"), ("/tf_static", "tf_static")]


def generate_launch_description() -> LaunchDescription:
    arguments = LAUNCH_ARGUMENTS | {name: ("", description) for name, description in PARAMETER_ARGUMENTS.items()}
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    # The group scopes these defaults, because a parent may include Nav2, which has arguments of the same names.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=create_nodes)])])


def create_nodes(context: LaunchContext) -> list[Node]:
    """Return the node actions. Raises ValueError or FileNotFoundError for an invalid launch argument."""
    arguments = dict(context.launch_configurations)
    if parse_boolean(arguments, "mapping"):
        string_names = ("color_topic", "depth_topic", "map_frame", "map_file", "map_folder")
        nodes = [
            create_m2t_node(arguments, "mapper", string_names, ("use_depth", "use_poses")),
            create_m2t_node(arguments, "spatial_qa", ("base_frame",)),
        ]
    elif arguments["map_file"]:
        arguments["map_file"] = str(Path(arguments["map_folder"]) / Path(arguments["map_file"]).expanduser())
        nodes = [create_m2t_node(arguments, "spatial_qa", ("base_frame", "map_file"))]
    else:
        raise ValueError("mapping:=false requires map_file")
    if parse_boolean(arguments, "rviz"):
        nodes.append(create_rviz_node(arguments))
    return nodes


def create_m2t_node(
    arguments: dict[str, str], executable: str, string_names: tuple[str, ...], boolean_names: tuple[str, ...] = ()
) -> Node:
    """Return a node action that receives the named launch arguments, if they are not empty, as parameters."""
    overrides = {name: ParameterValue(arguments[name], value_type=str) for name in string_names if arguments[name]}
    for name in ("use_sim_time", "autostart", *boolean_names):
        if arguments[name]:
            overrides[name] = parse_boolean(arguments, name)
    return Node(
        package="m2t_ros",
        executable=executable,
        name=executable,
        # Pass an empty namespace too: only then do the overrides take precedence over wildcards in parameter files.
        namespace=arguments["namespace"],
        remappings=TF_REMAPPINGS,
        parameters=[*get_parameter_files(arguments), overrides],
        respawn=parse_boolean(arguments, "use_respawn"),
        respawn_delay=2.0,
        sigterm_timeout="30",  # long enough to finish a keyframe and save the map
        output="screen",
    )


def create_rviz_node(arguments: dict[str, str]) -> Node:
    overrides = [{"use_sim_time": parse_boolean(arguments, "use_sim_time")}] if arguments["use_sim_time"] else []
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=arguments["namespace"],
        remappings=TF_REMAPPINGS,
        arguments=["-d", str(CONFIG_DIRECTORY / "m2t.rviz"), "-f", arguments["map_frame"] or "map"],
        parameters=[*get_parameter_files(arguments), *overrides],
    )


def get_parameter_files(arguments: dict[str, str]) -> list[Path]:
    """Return the parameter files in order of increasing precedence."""
    params_file = Path(arguments["params_file"]).expanduser()
    if not params_file.is_file():
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    preset = arguments["camera_preset"].lower()
    if not preset:
        return [params_file]
    if preset not in CAMERA_PRESETS:
        raise ValueError(f"camera_preset must be one of {', '.join(CAMERA_PRESETS)}, not '{preset}'")
    return [CAMERA_PRESETS[preset], params_file]


def parse_boolean(arguments: dict[str, str], name: str) -> bool:
    value = arguments[name].lower()
    if value not in BOOLEAN_VALUES:
        raise ValueError(f"{name} must be true or false, not '{arguments[name]}'")
    return BOOLEAN_VALUES[value]
