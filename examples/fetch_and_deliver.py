"""Fetches and delivers an object with Nav2: python3 fetch_and_deliver.py take the mug from the table to the sofa

m2t provides every pose and point. Replace the body of `run_manipulator` with calls to your arm.
"""

import argparse
import sys

import rclpy
from m2t_msgs.msg import Leg
from nav2_simple_commander.robot_navigator import BasicNavigator, TaskResult
from rclpy.signals import SignalHandlerOptions

from m2t_ros.nodes.client import NoGoalError, SpatialClient


def run_manipulator(leg: Leg) -> None:
    """Pick, place or hand over the object, according to `leg.action`."""
    point = leg.point.point
    print(f"{leg.action} at {point.x:.2f} {point.y:.2f} {point.z:.2f}" if leg.has_point else leg.action)


def execute_legs(navigator: BasicNavigator, legs: list[Leg]) -> TaskResult:
    """Drive to each goal and perform its action. Stop at the first drive that does not succeed."""
    for leg in legs:
        navigator.goToPose(leg.goal)
        while not navigator.isTaskComplete():
            pass
        result = navigator.getResult()
        if result != TaskResult.SUCCEEDED:
            return result
        if leg.action != Leg.GO:
            run_manipulator(leg)
    return TaskResult.SUCCEEDED


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="+")
    parser.add_argument("--namespace", default="", help="namespace of both m2t and Nav2")
    parser.add_argument("--reach", type=float, default=0, metavar="METRES", help="overrides the reach_m parameter")
    parser.add_argument("--wait", type=float, default=10, metavar="SECONDS", help="timeout for m2t to start")
    arguments = parser.parse_args()
    try:
        with SpatialClient(arguments.namespace) as client:
            client.wait(arguments.wait)
            legs = client.plan_legs(" ".join(arguments.command), reach_m=arguments.reach)
    except (NoGoalError, TimeoutError) as error:
        print(error, file=sys.stderr)
        return 1

    # Without rclpy's signal handler, the context is still valid after Ctrl-C, so the goal can be cancelled.
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    navigator = BasicNavigator(namespace=arguments.namespace)
    try:
        result = execute_legs(navigator, legs)
    except KeyboardInterrupt:
        navigator.cancelTask()
        result = TaskResult.CANCELED
    print(result.name)
    navigator.destroy_node()
    rclpy.shutdown()
    return int(result != TaskResult.SUCCEEDED)


if __name__ == "__main__":
    sys.exit(main())
