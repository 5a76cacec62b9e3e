"""Starts Nav2 and m2t in one namespace with one clock. Accepts all arguments of m2t.launch.py."""

from pathlib import Path

from ament_index_python import get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource


def generate_launch_description() -> LaunchDescription:
    m2t_source = PythonLaunchDescriptionSource(str(Path(__file__).with_name("m2t.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument("map", default_value="", description="Nav2's map.yaml; if empty, Nav2 runs SLAM"),
            DeclareLaunchArgument("nav2_params_file", default_value="", description="Replaces Nav2's parameter file"),
            OpaqueFunction(function=include_nav2),
            IncludeLaunchDescription(m2t_source),
        ]
    )


def include_nav2(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    nav2_arguments = {
        "map": arguments["map"] and str(Path(arguments["map"]).expanduser()),
        "slam": str(not arguments["map"]),
        "namespace": arguments.get("namespace", ""),
        "use_namespace": str(bool(arguments.get("namespace"))),
        "use_sim_time": arguments.get("use_sim_time") or "false",
    }
    if arguments["nav2_params_file"]:
        nav2_arguments["params_file"] = str(Path(arguments["nav2_params_file"]).expanduser())
    bringup = PythonLaunchDescriptionSource(str(get_package_share_path("nav2_bringup") / "launch/bringup_launch.py"))
    include = IncludeLaunchDescription(bringup, launch_arguments=nav2_arguments.items())
    # forwarding=False keeps m2t's params_file and autostart from overriding Nav2's arguments of the same names.
    return [GroupAction([include], forwarding=False)]
