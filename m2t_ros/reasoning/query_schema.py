"""The JSON Schema of a query, for planners and for constrained decoding."""

import inspect
from dataclasses import MISSING
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from m2t_ros.reasoning.parsing.parser import QueryParser
from m2t_ros.reasoning.query import Query
from m2t_ros.reasoning.query_json import (
    FORMATS,
    NON_EMPTY_KEYS,
    VALUE_RANGES,
    get_field_types,
    get_fields_by_key,
    query_to_json,
)

EXAMPLE_REQUESTS = (
    "How many red chairs are near the table?",
    "How far is the tv from the sofa, in cm?",
    "Standing by the bed and facing the tv, is the door left or right?",
    "Go to chair #3.",
    "Go to (1.5, -2).",
    "Take the mug from the table to the sofa.",
    "Will a 70 cm robot fit through the door?",
    "Where can I put the mug?",
)
_SCALAR_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", NoneType: "null"}


def build_query_schema() -> dict[str, Any]:
    """Return the JSON Schema (draft 2020-12) of the data that `query_from_json` reads.

    Its "examples" are the queries of `EXAMPLE_REQUESTS`.
    """
    parser = QueryParser()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "m2t query",
        **_build_object_schema(Query),
        "$defs": {
            node_class.__name__: _build_object_schema(node_class) for node_class in FORMATS if node_class is not Query
        },
        "examples": [query_to_json(parser.parse_question(text).query) for text in EXAMPLE_REQUESTS],
    }


def _build_object_schema(node_class: type) -> dict[str, Any]:
    tag = FORMATS[node_class].tag
    properties: dict[str, Any] = {"type": {"const": tag}} if tag else {}
    required_keys = list(properties)
    for key, field in get_fields_by_key(node_class).items():
        properties[key] = _build_type_schema(get_field_types(node_class)[field.name]) | _get_value_limits(key)
        if field.default is MISSING:
            required_keys.append(key)
        elif field.default not in (None, ()):
            properties[key]["default"] = query_to_json(field.default)
    return {
        "description": inspect.getdoc(node_class),
        "type": "object",
        "properties": properties,
        "required": required_keys,
        "additionalProperties": False,
    }


def _build_type_schema(annotation: Any) -> dict[str, Any]:
    origin = get_origin(annotation)
    if origin in (Union, UnionType):
        return {"anyOf": [_build_type_schema(member) for member in get_args(annotation)]}
    if origin is Literal:
        return {"enum": list(get_args(annotation))}
    if origin is tuple:
        return {"type": "array", "items": _build_type_schema(get_args(annotation)[0])}
    if annotation in FORMATS:
        return {"$ref": f"#/$defs/{annotation.__name__}"}
    return {"type": _SCALAR_TYPES[annotation]}


def _get_value_limits(key: str) -> dict[str, Any]:
    if key in VALUE_RANGES:
        minimum, maximum = VALUE_RANGES[key]
        return {"minimum": minimum, "maximum": maximum}
    if key in NON_EMPTY_KEYS:
        return {"minItems": 1}
    limits: dict[str, dict[str, Any]] = {"xy": {"minItems": 2, "maxItems": 2}, "width_m": {"exclusiveMinimum": 0}}
    return limits.get(key, {})
