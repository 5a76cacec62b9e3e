"""Applies the dialogue context to a query, and derives the next context from its answer."""

from dataclasses import replace
from typing import Any

from m2t_ros.cogmap.model import MapObject
from m2t_ros.reasoning.answer import RefusalError
from m2t_ros.reasoning.dialogue import DialogueContext
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.query import IT, OTHER, Clarify, Count, Find, Query, Ref, iterate_refs, transform_nodes
from m2t_ros.reasoning.spatial.scene_index import SceneIndex

MAX_CONTEXT_IDS = 100


def apply_clarification(query: Query, dialogue: DialogueContext) -> Query:
    """Return the previous query with the clarified reference, or a `Find` without one. Other queries are unchanged."""
    if not isinstance(query.question, Clarify):
        return query
    target = query.question.target
    replaced = dialogue.replaceable_ref
    if dialogue.query is None or replaced is None:
        return replace(query, question=Find(target))

    def replace_ref(node: Any) -> Any:
        if isinstance(node, Ref) and replace(node, number=replaced.number) == replaced:
            return replace(target, part=target.part or replaced.part)
        return node

    clarified: Query = transform_nodes(dialogue.query, replace_ref)
    return clarified


def bind_pronouns(resolver: ReferenceResolver, query: Query) -> Query:
    """Return `query` with each pronoun that denotes exactly one object replaced by that object's id."""
    if not resolver.dialogue.focus_ids:
        return query

    def bind_pronoun(node: Any) -> Any:
        if not _is_pronoun(node):
            return node
        try:
            matches = resolver.resolve_all(replace(node, part=None))
        except RefusalError:  # the solver reports it
            return node
        objects = resolver.scene.get_objects(matches.rows)
        return Ref(objects[0].label, part=node.part, id=objects[0].id) if len(objects) == 1 else node

    bound: Query = transform_nodes(query, bind_pronoun)
    return bound


def create_answer_context(
    scene: SceneIndex, previous: DialogueContext, query: Query, objects: tuple[MapObject, ...]
) -> DialogueContext:
    """Return the context after an answer about `objects`. "It" becomes the first, or all of them after a plural."""
    if not objects:
        return DialogueContext()
    target = getattr(query.question, "target", None)
    if isinstance(query.question, Count) or (target and target.number in ("all", "every")):
        return _create_context(_get_ids(objects), _get_ids(objects), query, target)
    focus = objects[0]
    alternative_ids = previous.alternative_ids
    if focus.id not in alternative_ids or not (target and target.id is not None):
        alternative_ids = _get_ids(scene.get_objects(scene.rows_by_label[focus.label][:MAX_CONTEXT_IDS]))
    return _create_context((focus.id,), alternative_ids, query, target)


def create_ambiguity_context(query: Query, error: RefusalError) -> DialogueContext:
    """Return the context in which a clarification selects one of `error.candidates`."""
    return _create_context(_get_ids(error.candidates), _get_ids(error.candidates), query, error.ref)


def _create_context(
    focus_ids: tuple[int, ...], alternative_ids: tuple[int, ...], query: Query, replaceable_ref: Ref | None
) -> DialogueContext:
    """The query is omitted if it has another pronoun, whose meaning would change with the context."""
    if any(_is_pronoun(ref) and ref != replaceable_ref for ref in iterate_refs(query)):
        return DialogueContext(focus_ids, alternative_ids)
    return DialogueContext(focus_ids, alternative_ids, query, replaceable_ref)


def _is_pronoun(node: Any) -> bool:
    return isinstance(node, Ref) and node.noun in (IT.noun, OTHER.noun)


def _get_ids(objects: tuple[MapObject, ...]) -> tuple[int, ...]:
    return tuple(map_object.id for map_object in objects[:MAX_CONTEXT_IDS])
