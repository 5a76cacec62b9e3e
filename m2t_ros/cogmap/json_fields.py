"""Validated reads of JSON fields. Each raises KeyError if a required key is missing, and ValueError for a bad value.

Every `m2t ask` loads a map, and importing pydantic would add about a third to its start-up time.
"""

import math
from typing import Any

import numpy as np

from m2t_ros.geometry.pose import Array

Json = dict[str, Any]


def is_finite_number(value: Any) -> bool:
    """Return whether `value` is a finite number. A boolean is not a number."""
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def read_number(data: Json, key: str) -> float:
    """Return the number `data[key]`. Raises ValueError if it is not a finite number."""
    if not is_finite_number(data[key]):
        raise ValueError(f"'{key}' must be a number, not {data[key]!r}")
    return float(data[key])


def read_optional_number(data: Json, key: str) -> float | None:
    """Return None if `key` is missing or null."""
    return None if data.get(key) is None else read_number(data, key)


def read_vector(data: Json, key: str, length: int) -> Array:
    """Return the list `data[key]` as an array. Raises ValueError unless it has `length` finite numbers."""
    values = data[key]
    if not isinstance(values, list) or len(values) != length or not all(map(is_finite_number, values)):
        raise ValueError(f"'{key}' must be {length} numbers, not {values!r}")
    return np.array(values, float)


def read_array(data: Json, key: str, entry_shape: tuple[int, ...]) -> Array:
    """Return an array of shape (n, *entry_shape). It is empty if `key` is missing or null."""
    array = np.array(data.get(key) or np.empty((0, *entry_shape)), float)
    if array.shape[1:] != entry_shape or not np.isfinite(array).all():
        raise ValueError(f"each entry of '{key}' must be {' by '.join(map(str, entry_shape))} numbers")
    return array
