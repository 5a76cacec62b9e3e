"""The standard `qos_overrides` parameters, for every topic of a node.

rclpy's implementation fixes all policies at a topic's first subscription. The camera subscriptions have to change
their policies when the driver's change, so only the policies that the user sets are overridden here.
"""

import re
from copy import copy
from typing import Any, Literal

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy

from m2t_ros.errors import ConfigError

QOS_OVERRIDE_PREFIX = "qos_overrides."
PARAMETER_NAME_PATTERN = re.compile(
    rf"{QOS_OVERRIDE_PREFIX}/\S+\.(publisher|subscription)\.(?P<policy>depth|durability|history|reliability)"
)
POLICY_VALUES = {
    "durability": {"volatile": DurabilityPolicy.VOLATILE, "transient_local": DurabilityPolicy.TRANSIENT_LOCAL},
    "history": {"keep_last": HistoryPolicy.KEEP_LAST, "keep_all": HistoryPolicy.KEEP_ALL},
    "reliability": {"reliable": ReliabilityPolicy.RELIABLE, "best_effort": ReliabilityPolicy.BEST_EFFORT},
}


def validate_qos_override(name: str, value: Any) -> None:
    """Raise ConfigError unless `name` is a QoS override parameter and `value` is valid for its policy."""
    match = PARAMETER_NAME_PATTERN.fullmatch(name)
    if not match:
        raise ConfigError(
            f"There is no parameter '{name}'. The format is {QOS_OVERRIDE_PREFIX}/TOPIC.ENDPOINT.POLICY, where "
            "ENDPOINT is publisher or subscription, and POLICY is depth, durability, history or reliability."
        )
    if match["policy"] == "depth":
        if type(value) is not int or value <= 0:
            raise ConfigError(f"The parameter '{name}' cannot be {value!r}: it must be a positive integer.")
        return
    valid_values = POLICY_VALUES[match["policy"]]
    if str(value).lower() not in valid_values:
        raise ConfigError(f"The parameter '{name}' cannot be {value!r}: it must be {' or '.join(valid_values)}.")


def apply_qos_overrides(
    node: Node, topic: str, endpoint: Literal["publisher", "subscription"], qos: QoSProfile | int
) -> QoSProfile:
    """Return a copy of `qos` with the node's overrides for `topic` and `endpoint`."""
    profile = QoSProfile(depth=qos) if isinstance(qos, int) else copy(qos)
    prefix = f"{QOS_OVERRIDE_PREFIX}{node.resolve_topic_name(topic)}.{endpoint}"
    for policy, parameter in node.get_parameters_by_prefix(prefix).items():
        value = parameter.value if policy == "depth" else POLICY_VALUES[policy][parameter.value.lower()]
        setattr(profile, policy, value)
    return profile
