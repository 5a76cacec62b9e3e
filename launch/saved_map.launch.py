"""Answers questions from a saved map, without a camera. Accepts all arguments of m2t.launch.py."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource


def generate_launch_description() -> LaunchDescription:
    m2t_source = PythonLaunchDescriptionSource(str(Path(__file__).with_name("m2t.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument("map_file", description="Path of a .m2t map file or a map JSON"),
            GroupAction([IncludeLaunchDescription(m2t_source, launch_arguments=[("mapping", "false")])]),
        ]
    )
