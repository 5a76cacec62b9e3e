"""Starts the nodes and plays a bag once the mapper is ready. Accepts all arguments of m2t.launch.py."""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessIO
from launch.events.process import ProcessIO
from launch.launch_description_sources import PythonLaunchDescriptionSource

DISCOVERY_DELAY_S = "5"  # lets the mapper discover the bag's topics before playback


def generate_launch_description() -> LaunchDescription:
    m2t_source = PythonLaunchDescriptionSource(str(Path(__file__).with_name("m2t.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="Path of a ROS 2 bag"),
            DeclareLaunchArgument("rate", default_value="1.0", description="Playback rate; below 1, fewer frames drop"),
            OpaqueFunction(function=create_bag_player),
            GroupAction([IncludeLaunchDescription(m2t_source, launch_arguments=[("use_sim_time", "true")])]),
        ]
    )


def create_bag_player(context: LaunchContext) -> list[Action]:
    """Return an event handler that starts playback once, when the mapper logs "Ready"."""
    bag = Path(context.launch_configurations["bag"]).expanduser()
    rate = context.launch_configurations["rate"]
    if not bag.exists():
        raise FileNotFoundError(f"The bag {bag} does not exist")
    command = ["ros2", "bag", "play", str(bag.resolve()), "--clock", "--delay", DISCOVERY_DELAY_S, "--rate", rate]
    pending_actions = [ExecuteProcess(cmd=command, output="screen")]

    def start_when_ready(event: ProcessIO) -> Action | None:
        is_ready = event.process_name.startswith("mapper") and b"Ready" in event.text.split()
        return pending_actions.pop() if is_ready and pending_actions else None

    return [RegisterEventHandler(OnProcessIO(on_stdout=start_when_ready, on_stderr=start_when_ready))]
