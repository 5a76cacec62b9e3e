"""The ROS 2 nodes, which connect the library to topics and services."""

from importlib.util import find_spec


def _require_module(module_name: str, advice: str) -> None:
    spec = find_spec(module_name)
    if spec is None or spec.origin is None:  # an unbuilt source directory is a namespace package, without an origin
        raise SystemExit(f"m2t: {module_name} is missing. {advice}")


_require_module("rclpy", "Source ROS 2 first, for example: source /opt/ros/jazzy/setup.bash")
_require_module(
    "m2t_msgs",
    "It is nested in the m2t_ros package, where colcon does not search by default. In the workspace, run:\n"
    "  colcon build --base-paths src src/*/m2t_msgs && source install/setup.bash",
)
