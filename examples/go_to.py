"""Navigates with Nav2 to the object that a command names: python3 go_to.py go to the chair by the window"""

import argparse
import sys

import rclpy
from nav2_simple_commander.robot_navigator import BasicNavigator, TaskResult
from rclpy.signals import SignalHandlerOptions

from m2t_ros.nodes.client import NoGoalError, SpatialClient


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="+")
    parser.add_argument("--namespace", default="", help="namespace of both m2t and Nav2")
    parser.add_argument("--wait", type=float, default=10, metavar="SECONDS", help="timeout for m2t to start")
    arguments = parser.parse_args()
    try:
        with SpatialClient(arguments.namespace) as client:
            client.wait(arguments.wait)
            goal = client.goal(" ".join(arguments.command))
    except (NoGoalError, TimeoutError) as error:
        print(error, file=sys.stderr)
        return 1

    # Without rclpy's signal handler, the context is still valid after Ctrl-C, so the goal can be cancelled.
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    navigator = BasicNavigator(namespace=arguments.namespace)
    # waitUntilNav2Active is avoided because it can reset AMCL's pose to the origin. goToPose itself waits for Nav2.
    try:
        navigator.goToPose(goal)
        while not navigator.isTaskComplete():
            pass
        result = navigator.getResult()
    except KeyboardInterrupt:
        navigator.cancelTask()
        result = TaskResult.CANCELED
    print(result.name)
    navigator.destroy_node()
    rclpy.shutdown()
    return int(result != TaskResult.SUCCEEDED)


if __name__ == "__main__":
    sys.exit(main())
