"""A blocking service client that tolerates a server that is starting or restarting.

ROS sends a request only to the servers that it has discovered, and a killed server remains discovered for 20 s.
A service can therefore appear ready while its requests are lost. Every m2t service responds to an empty request
immediately, so the client first sends empty requests as a liveness probe.
"""

import threading
import time
from contextlib import ExitStack
from typing import Any

from rclpy.client import Client
from rclpy.node import Node
from rclpy.task import Future

from m2t_ros.nodes.common.interfaces import SERVICE_QOS
from m2t_ros.sensors.messages import Message

PROBE_PERIOD_S = 0.25
DISCOVERY_TIMEOUT_S = 5.0  # DDS discovery can take 3 s


class BlockingServiceClient:
    """Must not be called from the executor thread. `server_name` is the subject of its error messages."""

    def __init__(self, node: Node, service_type: Any, service_name: str, server_name: str) -> None:
        self._client = node.create_client(service_type, service_name, qos_profile=SERVICE_QOS)
        self._server_name = server_name

    def wait_for_server(self, timeout_s: float) -> None:
        """Block until a server responds. Raise TimeoutError after `timeout_s`."""
        if probe_service(self._client, timeout_s) is None:
            raise TimeoutError(f"{self._server_name} is not running.")

    def call_service(self, timeout_s: float, /, **fields: Any) -> Message:
        """Return the response to a request with `fields`. Raise TimeoutError after `timeout_s`.

        If the request has a `timeout_s` field that `fields` omits, it is set to the remaining time.
        """
        deadline = time.monotonic() + timeout_s
        if not self._client.wait_for_service(min(timeout_s, DISCOVERY_TIMEOUT_S)):
            raise TimeoutError(f"{self._server_name} is not running.")
        if probe_service(self._client, deadline - time.monotonic()) is not None:
            request = self._client.srv_type.Request(**fields)
            remaining_s = max(1e-3, deadline - time.monotonic())
            if hasattr(request, "timeout_s") and "timeout_s" not in fields:
                request.timeout_s = remaining_s
            response = _send_until_response(self._client, request, remaining_s, retry_period_s=remaining_s)
            if response is not None:
                return response
        raise TimeoutError(f"{self._server_name} did not respond within {timeout_s:.3g} s.")


def probe_service(client: Client, timeout_s: float) -> Message | None:
    """Send empty requests, and return the first response, or None after `timeout_s`."""
    return _send_until_response(client, client.srv_type.Request(), timeout_s, PROBE_PERIOD_S)


def _send_until_response(client: Client, request: Message, timeout_s: float, retry_period_s: float) -> Message | None:
    deadline = time.monotonic() + timeout_s
    response_event = threading.Event()
    futures: list[Future] = []
    with ExitStack() as cleanup:
        while time.monotonic() < deadline:
            future = client.call_async(request)
            futures.append(future)
            cleanup.callback(client.remove_pending_request, future)
            future.add_done_callback(lambda _: response_event.set())
            if response_event.wait(min(retry_period_s, deadline - time.monotonic())):
                return next(future.result() for future in futures if future.done())
    return None
