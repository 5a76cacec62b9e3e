"""The JSON form of a `Query`.

The decoder does not use pydantic: importing it and building the validator adds about 0.18 s to `m2t ask`.
"""

import math
from dataclasses import MISSING, Field, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from m2t_ros.reasoning import query


class _JsonFormat(NamedTuple):
    tag: str | None  # the value of "type"; None for a class that never shares a union with another class
    keys: tuple[str, ...]  # in the order of the dataclass's fields


# The tags and keys are a public format, and trained adapters emit them. They do not follow from Python names.
FORMATS: dict[Any, _JsonFormat] = {
    query.Query: _JsonFormat(None, ("question", "view", "unit")),
    query.View: _JsonFormat(None, ("at", "facing", "turn_deg")),
    query.Ref: _JsonFormat(None, ("noun", "where", "number", "count", "part", "id", "xy")),
    query.Step: _JsonFormat(None, ("until", "passing", "metres", "turn")),
    query.Relation: _JsonFormat("relation", ("kind", "anchor", "second", "metres")),
    query.Bearing: _JsonFormat("bearing", ("side", "anchor")),
    query.Clock: _JsonFormat("clock", ("hour", "anchor")),
    query.Lane: _JsonFormat("lane", ("side",)),
    query.Rank: _JsonFormat("rank", ("scale", "most", "position", "anchor", "vague")),
    query.Compare: _JsonFormat("compare", ("scale", "more", "than", "anchor")),
    query.Color: _JsonFormat("color", ("name",)),
    query.Trait: _JsonFormat("trait", ("name",)),
    query.Group: _JsonFormat("group", ("size",)),
    query.AnyCategory: _JsonFormat("any_category", ("names",)),
    query.Unchecked: _JsonFormat("unchecked", ("words",)),
    query.Not: _JsonFormat("not", ("constraint",)),
    query.AnyOf: _JsonFormat("any_of", ("alternatives",)),
    query.Find: _JsonFormat("find", ("target",)),
    query.Identify: _JsonFormat("identify", ("target",)),
    query.Count: _JsonFormat("count", ("target",)),
    query.CountTest: _JsonFormat("count_test", ("target", "test", "than")),
    query.Measure: _JsonFormat("measure", ("target", "dimension")),
    query.Distance: _JsonFormat("distance", ("target", "origin", "centers", "along_path")),
    query.Difference: _JsonFormat("difference", ("target", "comparison")),
    query.Direction: _JsonFormat("direction", ("target", "choices", "form", "origin", "back_deg")),
    query.Choose: _JsonFormat("choose", ("candidates", "where")),
    query.Check: _JsonFormat("check", ("target", "where")),
    query.Either: _JsonFormat("either", ("target", "alternatives")),
    query.Tell: _JsonFormat("tell", ("target", "what")),
    query.Order: _JsonFormat("order", ("targets", "only")),
    query.Route: _JsonFormat("route", ("steps", "destination")),
    query.Changes: _JsonFormat("changes", ("target", "only_gone", "yes_no")),
    query.Transport: _JsonFormat("transport", ("target", "destination")),
    query.Fit: _JsonFormat("fit", ("kind", "anchor", "target", "second", "width_m")),
    query.Placement: _JsonFormat("placement", ("target", "surface")),
    query.Clarify: _JsonFormat("clarify", ("target",)),
    query.Teach: _JsonFormat("teach", ("action", "target", "text")),
}
_MAX_DEPTH = 40
_MAX_MAGNITUDE = 1e9
VALUE_RANGES = {"hour": (1, 12), "position": (1, 1000), "count": (1, 1000), "size": (1, 1000), "back_deg": (0, 180)}
NON_EMPTY_KEYS = ("candidates", "alternatives", "targets", "steps", "names")
_SCALAR_NAMES = {str: "a string", bool: "true or false", int: "an integer", float: "a number", NoneType: "null"}


def query_to_json(value: Any) -> Any:
    """Return a query, or a part of one, as JSON-compatible data. Fields at their default value are omitted."""
    if isinstance(value, tuple):
        return [query_to_json(element) for element in value]
    node_class: type = type(value)
    if node_class not in FORMATS:
        return value
    tag = FORMATS[node_class].tag
    data = {"type": tag} if tag else {}
    for key, field in get_fields_by_key(node_class).items():
        field_value = getattr(value, field.name)
        if field_value != field.default:
            data[key] = query_to_json(field_value)
    return data


def query_from_json(data: Any) -> query.Query:
    """Return the query that `data` encodes.

    Raises ValueError, with the JSON path of the invalid value, if `data` is not a valid query.
    """
    decoded: query.Query = _decode_value(data, query.Query, "query")
    return decoded


def _decode_value(data: Any, annotation: Any, json_path: str) -> Any:
    if json_path.count(".") > _MAX_DEPTH:
        raise ValueError(f"the query nests deeper than {_MAX_DEPTH} levels")
    allowed_types = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    for allowed_type in allowed_types:
        if get_origin(allowed_type) is Literal and data in get_args(allowed_type):
            return data
        if get_origin(allowed_type) is tuple and isinstance(data, list):
            element_type = get_args(allowed_type)[0]
            return tuple(
                _decode_value(element, element_type, f"{json_path}[{index}]") for index, element in enumerate(data)
            )
        if allowed_type is float:
            if type(data) in (int, float) and abs(data) < _MAX_MAGNITUDE and math.isfinite(data):
                return float(data)
        elif type(data) is allowed_type:
            return data
        if allowed_type in FORMATS and isinstance(data, dict):
            tag = FORMATS[allowed_type].tag
            if tag is None or data.get("type") == tag:
                return _decode_object(data, allowed_type, json_path)
    raise ValueError(f"{json_path} must be {' or '.join(map(_describe_type, allowed_types))}")


def _decode_object(data: dict[str, Any], node_class: Any, json_path: str) -> Any:
    fields_by_key = get_fields_by_key(node_class)
    allowed_keys = {*fields_by_key, "type"} if FORMATS[node_class].tag else set(fields_by_key)
    unknown_keys = sorted(data.keys() - allowed_keys)
    if unknown_keys:
        raise ValueError(f"{json_path} has no field '{unknown_keys[0]}'; its fields are {', '.join(fields_by_key)}")
    missing_keys = [key for key, field in fields_by_key.items() if field.default is MISSING and key not in data]
    if missing_keys:
        raise ValueError(f"{json_path} needs '{missing_keys[0]}'")
    field_types = get_field_types(node_class)
    arguments = {}
    for key, field in fields_by_key.items():
        if key in data:
            arguments[field.name] = _decode_value(data[key], field_types[field.name], f"{json_path}.{key}")
            _validate_value(key, arguments[field.name], json_path)
    return node_class(**arguments)


def _validate_value(key: str, value: Any, json_path: str) -> None:
    if key in VALUE_RANGES and value is not None:
        minimum, maximum = VALUE_RANGES[key]
        if not minimum <= value <= maximum:
            raise ValueError(f"{json_path}.{key} must be from {minimum} to {maximum}")
    if key == "xy" and len(value) not in (0, 2):
        raise ValueError(f"{json_path}.xy must be a list of 2 numbers")
    if key == "width_m" and value is not None and value <= 0:
        raise ValueError(f"{json_path}.width_m must be positive")
    if key in NON_EMPTY_KEYS and not value:
        raise ValueError(f"{json_path}.{key} must not be empty")


@cache
def get_fields_by_key(node_class: type) -> dict[str, Field[Any]]:
    """Return the dataclass fields of `node_class` by their JSON key."""
    return dict(zip(FORMATS[node_class].keys, fields(node_class), strict=True))


@cache
def get_field_types(node_class: type) -> dict[str, Any]:
    """Return the resolved type annotations of `node_class` by field name."""
    return get_type_hints(node_class)


def _describe_type(allowed_type: Any) -> str:
    if get_origin(allowed_type) is Literal:
        return "one of " + ", ".join(get_args(allowed_type))
    if allowed_type in FORMATS:
        tag = FORMATS[allowed_type].tag
        return f'{{"type": "{tag}"}}' if tag else "an object"
    return _SCALAR_NAMES.get(allowed_type, "a list")
