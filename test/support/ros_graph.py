"""An isolated ROS graph for a test: the m2t nodes as processes, and one in-process node as robot and client."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from unittest import mock

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from m2t_msgs.srv import SpatialQA
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile

from m2t_ros.nodes.common.interfaces import SERVICE_QOS
from m2t_ros.nodes.common.service_client import probe_service

from camera_messages import TYPESTORE
from waiting import TIMEOUT_S, run_periodically, wait_until

CLONE_NEWNET = 0x40000000
LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# If a new process reuses the shared-memory port of a killed one, Fast DDS writers can keep writing to the dead queue
# (eProsima/Fast-DDS#5053). Each process therefore gets a unique participant id, which determines its port.
FASTDDS_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<participant profile_name="node" is_default_profile="true"><rtps><participantID>{}</participantID></rtps></participant>
</profiles>"""
PARTICIPANT_IDS = range(4, 32)  # the test process uses the lower ids, and discovery ignores higher ones


@contextmanager
def use_loopback_network():
    """Move this thread and its future children into a loopback-only network namespace, if permitted."""
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open("rb") as original_namespace:
        if libc.unshare(CLONE_NEWNET):
            yield
            return
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            libc.setns(original_namespace.fileno(), CLONE_NEWNET)


class NodeProcess(subprocess.Popen):
    def __init__(self, arguments, log_file, command_prefix, participant_id):
        self._log_file = log_file
        profile = log_file.with_suffix(".xml")
        profile.write_text(FASTDDS_PROFILE.format(participant_id))
        command = [*command_prefix, sys.executable, *arguments]
        environment = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(profile), **os.environ}
        with log_file.open("w") as log:
            super().__init__(command, stdout=log, stderr=log, cwd=log_file.parent, env=environment)

    @property
    def log(self):
        return self._log_file.read_text()

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log or self.poll() is not None)
        assert text in self.log
        return self

    def interrupt(self):
        """Send SIGINT and return the exit code."""
        self.send_signal(signal.SIGINT)
        return self.wait(TIMEOUT_S)

    def kill(self):
        super().kill()
        self.wait()

    def wait_for_error_exit(self):
        """Assert that the process exits with code 1 and logs exactly one error, and return that line."""
        assert self.wait(TIMEOUT_S) == 1
        assert "Traceback" not in self.log
        (line,) = [line for line in self.log.splitlines() if "[ERROR]" in line]
        return line


class RosGraph(ExitStack):
    def __init__(self, directory, network_factory=use_loopback_network):
        super().__init__()
        self._directory = directory
        self._processes = []
        self._publishers = {}
        self._clients = {}
        self.enter_context(mock.patch.dict(os.environ))
        os.environ.update(
            ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(1 + os.getpid() % 100), ROS_HOME=str(directory)
        )
        self.network = self.enter_context(network_factory())
        context = rclpy.Context()
        context.init()
        self.callback(context.shutdown)
        self.node = rclpy.create_node("robot", context=context)
        self.callback(self.node.destroy_node)
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(self.node)
        self.callback(executor.shutdown)

        def spin_once():
            with suppress(InvalidHandle):  # raised if the test thread has just destroyed a publisher
                executor.spin_once(0.05)

        self.enter_context(run_periodically(spin_once))

    def start_node(self, name, *ros_arguments, command_prefix=(), **parameters):
        """Start the m2t node `name`, or the script of that name in this directory, and return its process."""
        script = Path(__file__).with_name(f"{name}.py")
        program = [script] if script.exists() else ["-m", f"m2t_ros.nodes.{name}.node"]
        values = [
            part for key, value in parameters.items() for part in ("-p", f"{key}:={json.dumps(value, default=str)}")
        ]
        process = NodeProcess(
            [*program, "--ros-args", *map(str, ros_arguments), *values],
            self._directory / f"{name}-{len(self._processes)}.log",
            command_prefix,
            PARTICIPANT_IDS[len(self._processes) % len(PARTICIPANT_IDS)],
        )
        self._processes.append(process)
        self.callback(lambda: print(process.log))  # pytest shows it after a failure
        self.callback(process.kill)
        self.callback(process.wait, TIMEOUT_S)
        self.callback(process.terminate)
        return process

    def create_publishers(self, stream, qos=10):
        for topic, message in stream:
            if topic not in self._publishers:
                package, _, name = message.__msgtype__.split("/")
                ros_type = getattr(import_module(f"{package}.msg"), name)
                is_static = topic.endswith("tf_static")
                self._publishers[topic] = self.node.create_publisher(ros_type, topic, LATCHED_QOS if is_static else qos)

    def publish_messages(self, stream, qos=10):
        """Wait until each topic has a subscriber, then publish the (topic, message) pairs."""
        self.create_publishers(stream, qos)
        for topic, _ in stream:
            wait_until(self._publishers[topic].get_subscription_count)
        self.publish_without_waiting(stream, qos)

    def publish_without_waiting(self, stream, qos=10):
        """Publish (topic, message) pairs. The messages have rosbags types."""
        self.create_publishers(stream, qos)
        for topic, message in stream:
            self._publishers[topic].publish(bytes(TYPESTORE.serialize_cdr(message, message.__msgtype__)))

    def destroy_publishers(self):
        while self._publishers:
            self.node.destroy_publisher(self._publishers.popitem()[1])

    def collect_messages(self, ros_type, topic, qos=LATCHED_QOS):
        """Subscribe, and return the list to which received messages are appended."""
        messages = []
        self.node.create_subscription(ros_type, topic, messages.append, qos)
        return messages

    def collect_diagnostics(self, node="/mapper"):
        statuses = []

        def store_statuses(array):
            statuses.extend(status for status in array.status if status.name == node)

        self.node.create_subscription(DiagnosticArray, "/diagnostics", store_statuses, 10)
        return statuses

    def get_client(self, ros_type, service):
        """Return a client that has probed the server since the last process started, so that no request is lost."""
        key = service, len(self._processes)
        if key not in self._clients:
            self._clients[key] = self.connect_client(ros_type, service)
        return self._clients[key]

    def connect_client(self, ros_type, service):
        client = self.node.create_client(ros_type, service, qos_profile=SERVICE_QOS)
        assert client.wait_for_service(TIMEOUT_S), f"{service} has no server"
        assert probe_service(client, TIMEOUT_S), f"{service} did not respond"
        return client

    def send_request(self, ros_type, service, /, **fields):
        """Return a function that waits for the response."""
        future = self.get_client(ros_type, service).call_async(ros_type.Request(**fields))
        done_event = threading.Event()
        future.add_done_callback(lambda _: done_event.set())

        def wait_for_response():
            assert done_event.wait(TIMEOUT_S), f"{service} did not respond"
            return future.result()

        return wait_for_response

    def call_service(self, ros_type, service, /, **fields):
        return self.send_request(ros_type, service, **fields)()

    def ask_question(self, question, **fields):
        return self.call_service(SpatialQA, "/spatial_qa", question=question, **fields)
