"""The category taxonomy of vocabulary.yaml, and the detector vocabulary that is derived from it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import yaml

from m2t_ros.geometry.pose import Array

_DEFAULT_SIZE_SPREAD = 1.6
_MAX_SHEET_ASPECT_RATIO = 0.25  # thickness over the shorter of the other two sides
_MAX_FREE_ORIENTATION_SIZE_M = 0.6


@dataclass(frozen=True, eq=False)
class Category:
    """One entry of vocabulary.yaml, whose header documents the keys."""

    name: str
    family: str
    extra_prompts: tuple[str, ...] = ()
    size_m: list[float] | None = None
    size_spread: float = _DEFAULT_SIZE_SPREAD
    support: Literal["floor", "wall"] | None = None
    is_built_in: bool = False
    part_labels: tuple[str, ...] = ()
    role: Literal["object", "structure", "part", "passing"] = "object"
    is_detected: bool = True
    nouns: tuple[str, ...] = ()  # the main noun, followed by its synonyms
    hypernyms: tuple[str, ...] = ()
    similar_nouns: tuple[str, ...] = ()
    is_abstract: bool = False
    is_component: bool = False

    @property
    def is_vertical_sheet(self) -> bool:
        """Whether the category is thin and upright, like a door or a screen."""
        if self.size_m is None:
            return False
        length_m, width_m, height_m = self.size_m
        return width_m < min(length_m, height_m) * _MAX_SHEET_ASPECT_RATIO

    @property
    def is_horizontal_sheet(self) -> bool:
        """Whether the category is thin and level, like a counter top or a rug."""
        if self.size_m is None:
            return False
        length_m, width_m, height_m = self.size_m
        return height_m < min(length_m, width_m) * _MAX_SHEET_ASPECT_RATIO

    @property
    def has_free_orientation(self) -> bool:
        """Whether an instance is small enough to rest on any of its sides."""
        return self.size_m is not None and self.support is None and max(self.size_m) < _MAX_FREE_ORIENTATION_SIZE_M


class Vocabulary:
    """The categories that the detector scores: the built-in ones, followed by `extra_labels`."""

    def __init__(self, extra_labels: Iterable[str] = ()) -> None:
        categories = {category.name: category for category in load_taxonomy() if category.is_detected}
        for label in map(normalize_label, extra_labels):
            if label and label not in categories:
                _add_category(categories, label)
        self.categories = tuple(categories.values())
        self.index_by_name = {name: index for index, name in enumerate(categories)}
        self.object_names = tuple(category.name for category in self.categories if category.role == "object")
        self.family_indices = np.array([self.index_by_name[category.family] for category in self.categories])
        self.prompts = tuple(
            prompt for category in self.categories for prompt in (category.name, *category.extra_prompts)
        )
        self._first_prompt_indices = [self.prompts.index(name) for name in categories]

    def reduce_to_categories(self, prompt_scores: Array) -> Array:
        """Return scores of shape (..., categories): the maximum of `prompt_scores` over each category's prompts."""
        return np.maximum.reduceat(prompt_scores, self._first_prompt_indices, axis=-1)


def normalize_label(label: str) -> str:
    """Return `label` in lower case, with single spaces in place of underscores and runs of whitespace."""
    return " ".join(label.lower().replace("_", " ").split())


@cache
def load_taxonomy() -> tuple[Category, ...]:
    """Return all categories of vocabulary.yaml, the detected ones first."""
    # The base loader leaves scalars as strings. It is faster than the safe loader, and `m2t ask` reads this file.
    sections = yaml.load(Path(__file__).with_name("vocabulary.yaml").read_text(), yaml.CBaseLoader)
    return tuple(
        _parse_entry(name, entry, is_detected=section_name == "detected")
        for section_name, entries in sections.items()
        for name, entry in entries.items()
    )


def _parse_entry(name: str, entry: dict[str, Any], is_detected: bool) -> Category:
    main_noun = entry.get("noun", name)
    return Category(
        name=name,
        family=entry.get("family", name),
        extra_prompts=tuple(entry.get("also", ())),
        size_m=[float(length_m) for length_m in entry["size"]] if "size" in entry else None,
        size_spread=float(entry.get("spread", _DEFAULT_SIZE_SPREAD)),
        support=entry.get("stands"),
        is_built_in=entry.get("fitted") == "true",
        part_labels=tuple(entry.get("has", ())),
        role=entry.get("role", "object"),
        is_detected=is_detected,
        nouns=(main_noun, *entry.get("synonyms", ())) if main_noun else (),
        hypernyms=tuple(entry.get("is_a", ())),
        similar_nouns=tuple(entry.get("similar", ())),
        is_abstract=entry.get("abstract") == "true",
        is_component=entry.get("component") == "true",
    )


def _add_category(categories: dict[str, Category], label: str) -> None:
    """Add `label` to `categories`. If it is a prompt of a category, it is split off and inherits its priors."""
    parent = next((category for category in categories.values() if label in category.extra_prompts), None)
    if parent is None:
        categories[label] = Category(name=label, family=label)
        return
    remaining_prompts = tuple(prompt for prompt in parent.extra_prompts if prompt != label)
    categories[parent.name] = replace(parent, extra_prompts=remaining_prompts)
    categories[label] = replace(parent, name=label, extra_prompts=())
