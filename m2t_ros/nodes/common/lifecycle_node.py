"""Base class of both nodes: lifecycle, parameters, diagnostics, threaded services and shutdown."""

import logging
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Generic, TypeVar

import rclpy
from pydantic import Field
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.service import Service
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from m2t_ros.config import StrictModel
from m2t_ros.errors import ConfigError, M2TError
from m2t_ros.nodes.common.diagnostics import WARN, DiagnosticsPublisher, DiagnosticState
from m2t_ros.nodes.common.interfaces import SERVICE_QOS
from m2t_ros.nodes.common.parameters import declare_parameters, read_parameters
from m2t_ros.nodes.common.qos import apply_qos_overrides
from m2t_ros.sensors.messages import Message

REQUEST_THREAD_COUNT = 32
SUCCESS = TransitionCallbackReturn.SUCCESS


class NodeSettings(StrictModel):
    autostart: bool = Field(True, description="Configure and activate without waiting for a lifecycle manager")


Settings = TypeVar("Settings", bound=NodeSettings)


class ManagedNode(LifecycleNode, Generic[Settings]):
    """A lifecycle node whose parameters are the fields of `settings_type`.

    A subclass acquires resources in `configure_node` and `activate_node`, and registers their release on the
    `cleanup` stack. The stack is closed by the opposite transition, or immediately if the method raises.
    """

    settings: Settings

    def __init__(self, name: str, settings_type: type[Settings]) -> None:
        super().__init__(name)
        self._settings_type = settings_type
        self._configure_cleanup = ExitStack()
        self._activate_cleanup = ExitStack()
        self._is_autostarting = False
        self._is_configuring = False
        self._is_configured = False
        self._is_active = False
        self._has_failed = False
        self._stop_signal: int | None = None
        self._stop_event = threading.Event()
        self._request_pool = ThreadPoolExecutor(REQUEST_THREAD_COUNT)
        self._service_change_state.callback = partial(_try_change_state, self._service_change_state.callback)
        library_logger = logging.getLogger("m2t_ros")
        library_logger.addHandler(_RosLogHandler(self.get_logger()))
        library_logger.setLevel(logging.INFO)
        library_logger.propagate = False

    @property
    def may_be_respawned(self) -> bool:
        """Whether the node is stopping for an error or SIGTERM. `ros2 launch` and Ctrl-C stop it with SIGINT."""
        return self._has_failed or self._stop_signal == signal.SIGTERM

    def configure_node(self, cleanup: ExitStack) -> None:
        """Acquire the resources of the configured state, and register their release on `cleanup`."""
        raise NotImplementedError

    def activate_node(self, cleanup: ExitStack) -> None:
        """Acquire the resources of the active state, and register their release on `cleanup`."""
        raise NotImplementedError

    def get_status(self) -> DiagnosticState:
        """Return the state of the active node. The diagnostics thread calls this."""
        raise NotImplementedError

    def create_publisher(self, msg_type: Any, topic: str, qos_profile: Any, **options: Any) -> Any:
        """Return a publisher with the node's QoS overrides applied."""
        profile = apply_qos_overrides(self, topic, "publisher", qos_profile)
        return super().create_publisher(msg_type, topic, profile, **options)

    def create_subscription(self, msg_type: Any, topic: str, callback: Any, qos_profile: Any, **options: Any) -> Any:
        """Return a subscription with the node's QoS overrides applied."""
        profile = apply_qos_overrides(self, topic, "subscription", qos_profile)
        return super().create_subscription(msg_type, topic, callback, profile, **options)

    def create_threaded_service(
        self,
        service_type: Any,
        name: str,
        handler: Callable[[Message], Message],
        nonblocking_handler: Callable[[Message], Message | None] = lambda _: None,
    ) -> Service:
        """Create a service whose `handler` runs in a thread pool, so that a slow request does not block the executor.

        `nonblocking_handler` runs first, on the executor thread. It returns None to pass the request to `handler`.
        """

        async def handle_request(request: Message, _: Message) -> Message:
            response = nonblocking_handler(request)
            if response is not None:
                return response
            executor = self.executor
            executor_future = Future(executor=executor)

            def wake_executor(_: object) -> None:
                executor_future.set_result(None)
                executor.wake()

            pool_future = self._request_pool.submit(handler, request)
            pool_future.add_done_callback(wake_executor)
            await executor_future
            return pool_future.result()

        return self.create_service(
            service_type, name, handle_request, qos_profile=SERVICE_QOS, callback_group=ReentrantCallbackGroup()
        )

    def create_steady_timer(self, period_s: float, callback: Callable[[], None], cleanup: ExitStack) -> None:
        """Create a timer on the steady clock, because simulated time may never advance."""
        timer = self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))
        cleanup.callback(self.destroy_timer, timer)

    def log_error(self, error: Exception) -> None:
        """Log the message of an M2TError, or the traceback of any other exception."""
        message = str(error) if isinstance(error, M2TError) else "".join(traceback.format_exception(error))
        self.get_logger().error(message)

    def stop_with_error(self, error: Exception) -> None:
        """Log `error` and make the process exit with code 1. Thread-safe."""
        self.log_error(error)
        self._has_failed = True
        self._stop_event.set()

    def spin_until_stopped(self) -> int:
        """Run the node until a signal or a fatal error, release its resources, and return the exit code."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        diagnostics = None
        try:
            # A Python signal handler would not run until a network has finished compiling.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            declare_parameters(self, self._settings_type)
            diagnostics = DiagnosticsPublisher(self, self._get_diagnostic_state, self.stop_with_error)
            self.add_on_set_parameters_callback(self._validate_parameter_changes)
            self._apply_autostart()
            # From here on there may be unsaved data, and a second signal must not interrupt the final save.
            for signal_number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(signal_number, self._handle_stop_signal)
            while not self._stop_event.is_set():
                executor.spin_once(timeout_sec=0.1)
        except Exception as error:
            self.stop_with_error(error)
        if diagnostics:
            diagnostics.stop_thread()
        if self._run_transition(self._release_resources) != SUCCESS:
            self._has_failed = True
        self._request_pool.shutdown(wait=False, cancel_futures=True)
        return int(self._has_failed)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._is_configuring = True
        result = self._run_transition(self._enter_configured_state)
        self._is_configuring = False
        return result

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._run_transition(self._enter_active_state)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._run_transition(self._activate_cleanup.close)
        return SUCCESS  # the node is inactive even if a cleanup step, such as the final save, failed

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._run_transition(self._configure_cleanup.close)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._run_transition(self._release_resources)

    def _handle_stop_signal(self, signal_number: int, _: object) -> None:
        self._stop_signal = self._stop_signal or signal_number  # launch escalates to SIGTERM during a slow shutdown
        self._stop_event.set()

    def _enter_configured_state(self) -> None:
        self.settings = read_parameters(self, self._settings_type)
        with ExitStack() as cleanup:
            self.configure_node(cleanup)
            self._is_configured = True
            cleanup.callback(setattr, self, "_is_configured", False)
            self._configure_cleanup = cleanup.pop_all()

    def _enter_active_state(self) -> None:
        with ExitStack() as cleanup:
            self.activate_node(cleanup)
            self._is_active = True
            cleanup.callback(setattr, self, "_is_active", False)
            self._activate_cleanup = cleanup.pop_all()

    def _release_resources(self) -> None:
        with self._configure_cleanup:
            self._activate_cleanup.close()

    def _run_transition(self, transition: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            transition()
        except Exception as error:  # rclpy would discard it without logging
            self.log_error(error)
            return TransitionCallbackReturn.FAILURE
        return SUCCESS

    def _apply_autostart(self) -> None:
        if not read_parameters(self, self._settings_type).autostart:
            return
        self._is_autostarting = True
        if self.trigger_configure() != SUCCESS or self.trigger_activate() != SUCCESS:
            self._has_failed = True
            self._stop_event.set()
        self._is_autostarting = False

    def _get_diagnostic_state(self) -> DiagnosticState:
        if self._is_active:
            return self.get_status()
        if self._is_configuring or self._is_autostarting:
            message = "Starting. The first start downloads and prepares the models, which takes minutes."
            return DiagnosticState(message, WARN)
        transition = "activate" if self._is_configured else "configure"
        return DiagnosticState(f"Not active. Waiting for the transition '{transition}'.", WARN)

    def _validate_parameter_changes(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters if parameter.name != "use_sim_time"}
        try:
            read_parameters(self, self._settings_type, changes)
        except ConfigError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if changes and self._is_configured:
            reason = f"Deactivate and clean up the node before setting {', '.join(changes)}."
            return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)


def run_node(node_factory: Callable[[], ManagedNode[Any]]) -> int:
    """Initialize ROS, run a node until it stops, and return the exit code. Raise SystemExit for bad ROS arguments."""
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # invalid arguments, or a parameter file that ROS cannot parse
        raise SystemExit(f"m2t: {error}") from error
    node = node_factory()
    try:
        return node.spin_until_stopped()
    finally:
        node.destroy_node()
        rclpy.shutdown()


def _try_change_state(
    change_state: Callable[[Message, Message], Message], request: Message, response: Message
) -> Message:
    """Respond with success=False to a transition that is invalid in the current state, where rclpy would raise."""
    with suppress(rclpy_implementation.RCLError):
        return change_state(request, response)
    return response


class _RosLogHandler(logging.Handler):
    """Forwards the records of Python's `logging` to a ROS logger."""

    def __init__(self, ros_logger: Any) -> None:
        super().__init__()
        self._ros_logger = ros_logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy requires a separate call site for each severity.
        if record.levelno >= logging.ERROR:
            self._ros_logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._ros_logger.warning(self.format(record))
        else:
            self._ros_logger.info(self.format(record))
