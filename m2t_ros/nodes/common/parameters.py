"""ROS parameters generated from a pydantic model. The fields of a nested model get dotted names."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from m2t_ros.errors import ConfigError
from m2t_ros.nodes.common.qos import QOS_OVERRIDE_PREFIX, validate_qos_override

MIN_MISSPELLING_SIMILARITY = 0.85

Settings = TypeVar("Settings", bound=BaseModel)


def iterate_parameters(defaults: BaseModel, prefix: str = "") -> Iterator[tuple[str, FieldInfo, Any]]:
    """Yield the name, the pydantic field and the default value of each parameter."""
    for name, field in type(defaults).model_fields.items():
        value = getattr(defaults, name)
        if isinstance(value, BaseModel):
            yield from iterate_parameters(value, f"{prefix}{name}.")
        elif isinstance(value, tuple):
            yield prefix + name, field, list(value) or [""]  # ROS cannot infer the type of an empty list
        else:
            yield prefix + name, field, value


def declare_parameters(node: Node, settings_type: type[BaseModel]) -> None:
    """Declare the parameters of `settings_type` and the QoS overrides.

    Raise ConfigError if the node was started with a misspelled parameter or an invalid QoS override.
    """
    for name, field, default in iterate_parameters(settings_type()):
        # pydantic validates the types, because ROS would reject 6 for a float parameter.
        descriptor = ParameterDescriptor(
            description=field.description or "",
            additional_constraints=", ".join(map(repr, field.metadata)),
            dynamic_typing=True,
        )
        node.declare_parameter(name, default, descriptor)
    declared_names = list(node.get_parameters_by_prefix(""))
    for name in node._parameter_overrides.keys() - declared_names:
        if name.startswith(QOS_OVERRIDE_PREFIX):
            value = node._parameter_overrides[name].value
            validate_qos_override(name, value)
            node.declare_parameter(name, value, ParameterDescriptor(description="A QoS override", read_only=True))
            continue
        similar_names = get_close_matches(name, declared_names, n=1, cutoff=MIN_MISSPELLING_SIMILARITY)
        if similar_names:
            raise ConfigError(f"There is no parameter '{name}'. Did you mean '{similar_names[0]}'?")
        node.get_logger().warning(f"Ignoring the unknown parameter '{name}'")  # it may be intended for another node


def read_parameters(node: Node, settings_type: type[Settings], changes: Mapping[str, Any] | None = None) -> Settings:
    """Return the node's parameters with `changes` applied. Raise ConfigError for an invalid value."""
    nested_values: dict[str, Any] = {}
    for name, _, default in iterate_parameters(settings_type()):
        value = (changes or {}).get(name, node.get_parameter(name).value)
        if isinstance(default, list) and isinstance(value, list | None):
            value = [element for element in value or () if element != ""]  # [""] represents the empty list
        *section_names, key = name.split(".")
        section = nested_values
        for section_name in section_names:
            section = section.setdefault(section_name, {})
        section[key] = value
    try:
        return settings_type.model_validate(nested_values)
    except ValidationError as error:
        details = error.errors()[0]
        name = ".".join(map(str, details["loc"]))
        raise ConfigError(f"The parameter '{name}' cannot be {details['input']!r}: {details['msg']}.") from error
