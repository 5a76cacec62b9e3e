"""A latched publisher that builds its messages on a dedicated thread, and only while it has subscribers."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from m2t_ros.nodes.common.interfaces import make_latched_qos
from m2t_ros.nodes.common.lifecycle_node import ManagedNode
from m2t_ros.sensors.messages import Message

POLL_PERIOD_S = 0.1
IDLE_TIME_RATIO = 9  # idle time over CPU time, which limits a topic to 10% of a core

MessageFactory = Callable[[], Message | None]


class LazyPublisher:
    """Closing `cleanup` stops the thread and destroys the publisher."""

    def __init__(self, node: ManagedNode[Any], message_type: Any, topic: str, cleanup: ExitStack) -> None:
        self._node = node
        self._publisher = node.create_publisher(message_type, topic, make_latched_qos())
        self._factory: MessageFactory | None = None
        self._stop_event = threading.Event()
        thread = threading.Thread(target=self._run_loop, name=topic, daemon=True)
        thread.start()
        cleanup.callback(node.destroy_publisher, self._publisher)
        cleanup.callback(thread.join)
        cleanup.callback(self._stop_event.set)

    def set_message_factory(self, factory: MessageFactory) -> None:
        """Replace the pending factory, without blocking. It is called at most once; None is not published."""
        self._factory = factory

    def _run_loop(self) -> None:
        last_factory = None
        idle_time_s = 0.0
        while not self._stop_event.wait(POLL_PERIOD_S + idle_time_s):
            start_cpu_time_s = time.thread_time()
            factory = self._factory
            if factory and factory is not last_factory and self._publisher.get_subscription_count():
                last_factory = factory
                self._publish_message(factory)
            idle_time_s = IDLE_TIME_RATIO * (time.thread_time() - start_cpu_time_s)

    def _publish_message(self, factory: MessageFactory) -> None:
        try:
            message = factory()
            if message is not None:
                self._publisher.publish(message)
        except Exception as error:  # a failed visualization must not stop the node
            self._node.log_error(error)
