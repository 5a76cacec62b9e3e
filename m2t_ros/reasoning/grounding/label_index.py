"""Looks up the objects and rooms of a map that a noun denotes."""

import re
from collections import defaultdict
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from m2t_ros.cogmap.model import Place
from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.config import ReasoningConfig
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.lexicon.nouns import (
    ROOM_CONCEPTS,
    LexicalRelation,
    canonicalize_noun,
    get_hypernyms,
    get_lexical_relation,
    is_abbreviated_label,
    is_known_noun,
    split_words,
    strip_first_modifier,
)
from m2t_ros.reasoning.lexicon.word_lists import APPEARANCE_MODIFIERS
from m2t_ros.reasoning.query import ROOM, WHOLE_MAP
from m2t_ros.reasoning.spatial.relations import MATCH_DEGREE
from m2t_ros.reasoning.spatial.scene_index import SceneIndex


class LabelScores(NamedTuple):
    """The initial degree and weight of a candidate."""

    degree: float
    weight: float


SCORES_BY_RELATION = {
    LexicalRelation.EXACT: LabelScores(1.0, 1.0),
    LexicalRelation.SYNONYM: LabelScores(1.0, 0.5),
    LexicalRelation.HYPONYM: LabelScores(0.95, 0.15),
    LexicalRelation.HYPERNYM: LabelScores(0.45, 0.04),
    LexicalRelation.SIMILAR: LabelScores(0.3, 0.02),
    LexicalRelation.HOLONYM: LabelScores(0.2, 0.005),
}
GIVEN_NAME_SCORES = LabelScores(1.0, 100.0)  # a name that is also a label outweighs the other objects with that label


class NounMatch(NamedTuple):
    """The objects whose labels are related to a noun."""

    candidates: Candidates
    unmatched_words: str  # the leading words that were removed from an unknown compound noun
    substitute_confidence: Array  # for each candidate, the confidence factor if it substitutes for the noun, or 0

    @property
    def is_complete(self) -> bool:
        """Whether all words are matched, apart from those that describe appearance."""
        return APPEARANCE_MODIFIERS.issuperset(self.unmatched_words.split())


class LabelIndex:
    """Cached noun lookups on one scene."""

    def __init__(self, scene: SceneIndex, config: ReasoningConfig) -> None:
        self.scene = scene
        self._config = config
        self._vocabulary_concepts = frozenset().union(*map(get_hypernyms, scene.cogmap.vocabulary))
        self._room_indices: dict[str, list[int]] = defaultdict(list)
        for index, region in enumerate(scene.cogmap.floor.regions):
            unnumbered_name = re.sub(r" \d+$", "", region.name)
            for concept in {canonicalize_noun(region.name), canonicalize_noun(unnumbered_name)}:
                self._room_indices[concept].append(index)
        self._rows_by_name = {
            _normalize_name(map_object.name): row
            for row, map_object in enumerate(scene.cogmap.objects)
            if map_object.name
        }
        self._places_by_name = {_normalize_name(place.name): place for place in scene.cogmap.places}
        self.find_objects = lru_cache(maxsize=512)(self._find_objects)

    def has_object(self, noun: str) -> bool:
        """Return whether a label on the map matches `noun`."""
        match = self.find_objects(noun)
        return bool(match.candidates.is_match.any()) and match.is_complete

    def is_in_vocabulary(self, noun: str) -> bool:
        """Return whether the mapper looked for `noun`. An imported map without a vocabulary covers all known nouns."""
        if self._vocabulary_concepts:
            is_listed = canonicalize_noun(noun) in self._vocabulary_concepts
        else:
            is_listed = is_known_noun(noun)
        return is_listed or not noun or self.has_object(noun)

    def find_room_indices(self, noun: str) -> list[int]:
        """Return the indices of the regions named `noun`. "bedroom" also matches "bedroom 2"."""
        return self._room_indices.get(canonicalize_noun(noun), [])

    def is_room_noun(self, noun: str) -> bool:
        """Return whether `noun` denotes a room, on this map or in general, or the whole map."""
        concept = canonicalize_noun(noun)
        if noun in (ROOM.noun, WHOLE_MAP.noun) or concept in self._room_indices:
            return True
        return concept in ROOM_CONCEPTS and not self.find_place(noun)

    def find_place(self, noun: str) -> Place | None:
        """Return the place that was given the name `noun`, or None."""
        return self._places_by_name.get(_normalize_name(noun)) if self._places_by_name else None

    @cached_property
    def _secondary_label_scores(self) -> dict[str, dict[int, float]]:
        """For each concept, the rows whose `label_scores` include it, with that score."""
        scores: dict[str, dict[int, float]] = defaultdict(dict)
        for row, map_object in enumerate(self.scene.cogmap.objects):
            for label, score in map_object.label_scores.items():
                if score >= self._config.min_secondary_label_score:
                    scores[canonicalize_noun(label)][row] = score
        return scores

    def _find_objects(self, noun: str) -> NounMatch:
        """Match primary labels. If none matches, retry without the first word, and then add secondary labels."""
        degree, weight, substitute_confidence = self._score_primary_labels(noun)
        if not (degree >= MATCH_DEGREE).any():
            head_noun = strip_first_modifier(noun)
            if head_noun and len(self.find_objects(head_noun).candidates):
                head_match = self.find_objects(head_noun)
                return head_match._replace(unmatched_words=f"{noun.split()[0]} {head_match.unmatched_words}".strip())
            for row, score in self._secondary_label_scores.get(canonicalize_noun(noun), {}).items():
                degree[row] = SCORES_BY_RELATION[LexicalRelation.HYPERNYM].degree
                weight[row] = score
                substitute_confidence[row] = min(2 * score, self._config.substitute_label_factor)
        rows = np.flatnonzero(weight)
        candidates = Candidates(rows, self.scene.boxes[rows], degree[rows], weight[rows])
        return NounMatch(candidates, "", substitute_confidence[rows])

    def _score_primary_labels(self, noun: str) -> tuple[Array, Array, Array]:
        """Return the degree, weight and substitute confidence of every row. An empty noun matches any object."""
        degree, weight, substitute_confidence = np.zeros((3, len(self.scene.labels)))
        if not noun:
            degree[self.scene.non_structural_rows] = 1.0
            weight[self.scene.non_structural_rows] = 1.0
            return degree, weight, substitute_confidence
        for label, rows in self.scene.rows_by_label.items():
            relation = get_lexical_relation(noun, label)
            if relation in SCORES_BY_RELATION:
                degree[rows], weight[rows] = SCORES_BY_RELATION[relation]
                if relation is LexicalRelation.HYPERNYM and is_abbreviated_label(noun, label):
                    substitute_confidence[rows] = self._config.substitute_label_factor
        named_row = self._rows_by_name.get(_normalize_name(noun))
        if named_row is not None:
            degree[named_row], weight[named_row] = GIVEN_NAME_SCORES
        return degree, weight, substitute_confidence


def _normalize_name(name: str) -> str:
    return " ".join(split_words(name))
