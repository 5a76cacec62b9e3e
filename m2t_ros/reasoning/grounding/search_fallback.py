"""Runs the open-vocabulary search for the nouns of a question that the map lacks, and caches its results."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from m2t_ros.cogmap.model import CogMap, MapObject, ObjectSearch
from m2t_ros.errors import M2TError
from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.config import ReasoningConfig
from m2t_ros.reasoning.grounding.label_index import LabelIndex
from m2t_ros.reasoning.lexicon.categories import is_unmapped_category
from m2t_ros.reasoning.lexicon.nouns import (
    PART_CONCEPTS,
    LexicalRelation,
    canonicalize_noun,
    get_lexical_relation,
    is_in_category,
    is_known_noun,
    singularize_name,
)
from m2t_ros.reasoning.query import (
    IT,
    ME,
    OTHER,
    Choose,
    Fit,
    Identify,
    Order,
    Placement,
    Query,
    Ref,
    Transport,
    iterate_refs,
)
from m2t_ros.reasoning.spatial.scene_index import SceneIndex
from m2t_ros.reasoning.trace import Trace

MAX_CACHED_SEARCHES = 256

SearchResults = tuple[tuple[str, tuple[MapObject, ...]], ...]  # each noun with its detections


class SearchFallback:
    """Provides the label index for each question. Detections extend the map for that question only."""

    def __init__(self, cogmap: CogMap, search: ObjectSearch | None, config: ReasoningConfig) -> None:
        self._cogmap = cogmap
        self._search = search
        self._config = config
        self._detections_by_noun: dict[str, Sequence[MapObject]] = {}
        self._get_extended_index = lru_cache(maxsize=8)(self._build_extended_index)

    @cached_property
    def base_index(self) -> LabelIndex:
        """The index of the map without search results."""
        return LabelIndex(SceneIndex(self._cogmap), self._config)

    def build_label_index(self, query: Query, timeout_s: float, trace: Trace, *, best_effort: bool) -> LabelIndex:
        """Search for up to `timeout_s`, and return the index with the detections added.

        Raises RefusalError if a search fails or times out. With `best_effort`, it does so only for a `timeout_s` of 0,
        with which a caller probes whether a search is needed.
        """
        if self._search is None:
            return self.base_index
        deadline = time.monotonic() + timeout_s
        nouns = {singularize_name(ref.noun) for ref in iterate_refs(query) if self._needs_search(ref, query)}
        results = []
        for noun in sorted(nouns):
            try:
                detections = self._search_noun(self._search, noun, deadline)
            except (TimeoutError, M2TError) as error:
                reason = f'Looking for "{noun}" in the stored views did not finish. {error}'.strip()
                if not best_effort or (isinstance(error, TimeoutError) and timeout_s <= 0):
                    status = Status.TIMEOUT if isinstance(error, TimeoutError) else Status.FAILED
                    raise RefusalError(status, reason) from error
                trace.add_step(reason)
            else:
                trace.add_step(f'Looked for "{noun}" in the stored views, and found {len(detections)}.')
                results.append((noun, tuple(detections)))
        return self._get_extended_index(tuple(results)) if results else self.base_index

    def _needs_search(self, ref: Ref, query: Query) -> bool:
        """Return whether to search. "The backpack" presupposes one, so it is searched for even if in the vocabulary."""
        index = self.base_index
        noun = ref.noun
        if noun in ("", IT.noun, OTHER.noun, ME.noun) or ref.id is not None or ref.xy or index.find_place(noun):
            return False
        if canonicalize_noun(noun) in PART_CONCEPTS or index.is_room_noun(noun):
            return False
        if isinstance(query.question, Fit | Placement) and ref == query.question.target and ref.number == "any":
            return False  # "room for a laptop" needs no mapped laptop
        if any(is_in_category(change.label, noun) for change in self._cogmap.changes):
            return False  # old keyframes show the object at its former position
        if isinstance(query.question, Identify) and ref == query.question.target and not is_known_noun(noun):
            return False  # "what is the weather?"
        is_presupposed = ref.number == "the" or isinstance(query.question, Choose | Order | Transport)
        if is_presupposed or is_unmapped_category(noun):
            return not index.has_object(noun)
        return not index.is_in_vocabulary(noun)

    def _search_noun(self, search: ObjectSearch, noun: str, deadline: float) -> Sequence[MapObject]:
        detections = self._detections_by_noun.get(noun)
        if detections is not None:
            return detections
        if self.base_index.is_in_vocabulary(noun):
            min_confidence = self._config.min_search_confidence_in_vocabulary
        else:
            min_confidence = self._config.min_search_confidence
        timeout_s = max(deadline - time.monotonic(), 0)
        detections = [
            detection
            for detection in search(noun, timeout_s)
            if detection.confidence >= min_confidence and not self._contradicts_map(detection, noun)
        ]
        if len(self._detections_by_noun) >= MAX_CACHED_SEARCHES:
            self._detections_by_noun = {}
        self._detections_by_noun[noun] = detections
        return detections

    def _contradicts_map(self, detection: MapObject, noun: str) -> bool:
        """Return whether `detection` relabels a more confident object, whose label the mapper preferred to `noun`."""
        index = self.base_index
        for mapped in index.scene.get_objects(index.scene.find_rows([detection.id])):
            is_unrelated = get_lexical_relation(noun, mapped.label) is LexicalRelation.UNRELATED
            was_compared = bool(self._cogmap.vocabulary) and index.is_in_vocabulary(noun)
            return is_unrelated and was_compared and mapped.confidence >= detection.confidence
        return False

    def _build_extended_index(self, results: SearchResults) -> LabelIndex:
        """Relabel the mapped objects that were detected again, and add the new ones under unique ids."""
        objects = {map_object.id: map_object for map_object in self._cogmap.objects}
        mapped_ids = set(objects)
        for noun, detections in results:
            for detection in detections:
                has_id_conflict = detection.id in objects and detection.id not in mapped_ids
                object_id = max(objects) + 1 if has_id_conflict else detection.id
                objects[object_id] = replace(detection, id=object_id, label=noun)
        vocabulary = (*self._cogmap.vocabulary, *(noun for noun, _ in results))
        extended_map = replace(self._cogmap, objects=tuple(objects.values()), vocabulary=vocabulary)
        return LabelIndex(SceneIndex(extended_map), self._config)
