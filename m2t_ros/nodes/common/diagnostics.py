"""Publishes a node's state on /diagnostics, and logs it while it is not OK."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from m2t_ros.cogmap.model import CogMap

OK = DiagnosticStatus.OK
WARN = DiagnosticStatus.WARN
ERROR = DiagnosticStatus.ERROR
PUBLISH_PERIOD_S = 0.5
LOG_THROTTLE_S = 30.0


@dataclass(frozen=True)
class DiagnosticState:
    message: str
    level: bytes = OK
    values: Mapping[str, object] = field(default_factory=dict)


def add_map_warnings(state: DiagnosticState, cogmap: CogMap | None) -> DiagnosticState:
    """Return `state` with the warnings of `cogmap` in its message and values, at level WARN or above."""
    if not (cogmap and cogmap.warnings):
        return state
    new_messages = [warning.message for warning in cogmap.warnings if warning.message not in state.message]
    return DiagnosticState(
        " ".join([f"{state.message.rstrip('.')}.", *new_messages]),
        max(state.level, WARN),
        {**state.values, "warnings": ", ".join(warning.code for warning in cogmap.warnings)},
    )


class DiagnosticsPublisher:
    """Polls `get_state` on a dedicated thread, because model loading blocks the executor."""

    def __init__(
        self, node: Node, get_state: Callable[[], DiagnosticState], on_error: Callable[[Exception], None]
    ) -> None:
        self._node = node
        self._get_state = get_state
        self._on_error = on_error
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 1)
        self._last_log_key = ""
        self._last_log_time = 0.0
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run_loop, name="diagnostics", daemon=True)
        self._thread.start()

    def stop_thread(self) -> None:
        """Stop publishing, and wait for the thread to exit."""
        self._stop_event.set()
        self._thread.join()

    def _run_loop(self) -> None:
        try:
            while not self._stop_event.wait(PUBLISH_PERIOD_S):
                state = self._get_state()
                self._publish_state(state)
                if state.level != OK:
                    self._log_throttled_warning(state.message)
        except Exception as error:
            self._on_error(error)

    def _publish_state(self, state: DiagnosticState) -> None:
        status = DiagnosticStatus(
            level=state.level,
            name=self._node.get_fully_qualified_name(),
            message=state.message,
            values=[KeyValue(key=key, value=str(value)) for key, value in state.values.items()],
        )
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(DiagnosticArray(header=header, status=[status]))

    def _log_throttled_warning(self, message: str) -> None:
        """Log `message`, unless only its numbers differ from the last one and that is recent."""
        key = re.sub(r"\d+", "", message)
        now = time.monotonic()
        if key != self._last_log_key or now > self._last_log_time + LOG_THROTTLE_S:
            self._node.get_logger().warning(message)
            self._last_log_key = key
            self._last_log_time = now
