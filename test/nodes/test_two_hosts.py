"""The mapper on one host; the camera and the service on another."""

import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from subprocess import PIPE

import pytest
from m2t_msgs.srv import GetCloud

from ros_graph import RosGraph, use_loopback_network, wait_until
from touring_robot import TouringRobot

HOST_ADDRESSES = "192.0.2.1", "192.0.2.2"


@contextmanager
def create_two_hosts():
    """Connect two network namespaces by a veth pair, and yield the command prefix that enters the second."""
    os.environ["ROS_STATIC_PEERS"] = ";".join(HOST_ADDRESSES)
    with (
        use_loopback_network(),
        subprocess.Popen(["unshare", "--net", "cat"], stdin=PIPE, stdout=PIPE) as namespace_process,
    ):
        namespace_process.stdin.write(b"\n")
        namespace_process.stdin.flush()
        namespace_process.stdout.readline()  # the echo shows that the namespace exists
        remote_prefix = ["nsenter", f"--net=/proc/{namespace_process.pid}/ns/net"]
        subprocess.run(f"ip link add veth0 type veth peer name veth0 netns {namespace_process.pid}".split(), check=True)
        for prefix, address in zip(([], remote_prefix), HOST_ADDRESSES, strict=True):
            commands = f"address add {address}/24 dev veth0\nlink set veth0 up\nlink set lo up\n"
            subprocess.run([*prefix, "ip", "-batch", "-"], input=commands, text=True, check=True)
        for prefix in ([], remote_prefix):  # Fast DDS uses only the links that are running when it starts
            wait_until(partial(is_link_up, prefix))
        yield remote_prefix


def is_link_up(prefix):
    return b"state UP" in subprocess.check_output([*prefix, "ip", "link", "show", "veth0"])


def map_and_ask(directory):
    with RosGraph(directory, create_two_hosts) as graph:
        nodes = graph.start_node("oracle_mapper", command_prefix=graph.network), graph.start_node("spatial_qa")
        TouringRobot(graph).drive_until(lambda: graph.ask_question("How many chairs are there?").value > 0)
        assert graph.call_service(GetCloud, "/cogmap/get_cloud", timeout_s=60.0).cloud.width > 1000
        assert len({Path(f"/proc/{node.pid}/ns/net").readlink() for node in nodes}) == 2


def test_nodes_communicate_across_two_network_namespaces(tmp_path):
    """Runs in a subprocess, because Fast DDS enumerates the network interfaces once per process."""
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        pytest.skip("Making a network namespace needs root")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, __file__, tmp_path], env=environment, check=True)


if __name__ == "__main__":
    map_and_ask(Path(sys.argv[1]))
