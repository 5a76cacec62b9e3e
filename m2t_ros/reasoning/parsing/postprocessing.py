"""Rewrites a parsed query where the grammar lacks the context: anaphora resolution and modifier reattachment."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any, cast

from m2t_ros.reasoning.lexicon.nouns import is_in_category
from m2t_ros.reasoning.parsing.fragment_merging import ObjectCounter
from m2t_ros.reasoning.parsing.rules.core import ONE, OTHER_MARKER, POSTURES, SURFACES, Constraints
from m2t_ros.reasoning.query import (
    IT,
    ME,
    OTHER,
    ROOM,
    AnyCategory,
    Bearing,
    Check,
    Choose,
    Clock,
    Constraint,
    Identify,
    Not,
    Query,
    Rank,
    Ref,
    Relation,
    Side,
    Unchecked,
    iterate_refs,
    transform_nodes,
)

# Categories with an upright pose, of which "lying" is a claim that a bounding box cannot confirm.
_UPRIGHT_CATEGORIES = ("furniture", "appliance", "container", "bottle", "cup", "light", "plant", "person", "screen")
_POSTURE_MARKERS = tuple(map(Unchecked, POSTURES))


def postprocess_question(query: Query) -> Query:
    """Return the query of a question or a command, with its placeholders and pronouns resolved."""
    refs = list(iterate_refs(query))
    if not getattr(query.question, "where", ()) and not any(ref.where or ref.noun in (IT.noun, ONE) for ref in refs):
        return query
    if any(ref.noun == ONE for ref in refs):
        query = transform_nodes(query, lambda node: _resolve_one(node, query))
    if any(
        isinstance(constraint, Unchecked)
        for node in (*refs, query.question)
        for constraint in getattr(node, "where", ())
    ):
        named_query = query
        query = transform_nodes(query, lambda node: _remove_postures(_resolve_other(node, named_query)))
    return postprocess_query(query)


def _resolve_one(node: Any, query: Query) -> Any:
    """Resolve "the red one" to a preceding noun or one of the view, or else to the objects of the previous answer."""
    if not isinstance(node, Ref) or node.noun != ONE:
        return node
    preceding_refs = takewhile(lambda ref: ref.noun != ONE, iterate_refs(query.question))
    refs = (*preceding_refs, *iterate_refs(query.view))
    antecedent = next((ref.noun for ref in refs if ref.noun not in (IT.noun, ONE, ME.noun, ROOM.noun, "")), None)
    if antecedent:
        return replace(node, noun=antecedent)
    if OTHER_MARKER in node.where:
        return replace(_remove_constraints(node, OTHER_MARKER), noun=OTHER.noun)
    return replace(node, noun="" if isinstance(query.question, Identify) else IT.noun)


def _resolve_other(node: Any, query: Query) -> Any:
    """Replace "other" and "else" by the exclusion of an object that the sentence or the previous answer names."""
    if not isinstance(node, Ref) or OTHER_MARKER not in node.where:
        return node
    ref = _remove_constraints(node, OTHER_MARKER)
    peers = [
        other
        for other in iterate_refs(query)
        if OTHER_MARKER not in other.where and other.noun and (not ref.noun or is_in_category(other.noun, ref.noun))
    ]
    has_exclusion = any(_excludes_category(constraint, ref.noun) for constraint in _iterate_constraints(ref))
    is_anchor_of_peer = any(node in iterate_refs(peer.where) for peer in peers)
    if has_exclusion or is_anchor_of_peer:  # a relation never pairs an object with itself
        return ref
    if ref.noun and peers and peers[0].number == "the":
        return ref.with_constraints(Not(Relation("is", peers[0])))
    if ref.noun and ref.number == "the":
        return replace(ref, noun=OTHER.noun).with_constraints(AnyCategory((ref.noun,)))
    return node


def _iterate_constraints(ref: Ref) -> Iterator[Constraint]:
    """Yield the constraints of `ref` and of its anchors."""
    for inner_ref in iterate_refs(ref):
        yield from inner_ref.where


def _excludes_category(constraint: Constraint, noun: str) -> bool:
    match constraint:
        case Not(Relation("is", Ref(excluded_noun))):
            return not noun or is_in_category(excluded_noun, noun)
    return False


def _remove_postures(node: Any) -> Any:
    """Remove "lying" where it only means "located": in "the book lying on the desk", but not of a chair."""
    subject = node.target if isinstance(node, Check) else node
    if isinstance(node, Choose) or (
        isinstance(subject, Ref) and not is_in_category(subject.noun, *_UPRIGHT_CATEGORIES)
    ):
        return _remove_constraints(node, *_POSTURE_MARKERS)
    return node


def _remove_constraints(node: Any, *constraints: Constraint) -> Any:
    return replace(node, where=tuple(constraint for constraint in node.where if constraint not in constraints))


def postprocess_query(query: Query, count_objects: ObjectCounter | None = None) -> Query:
    """Return `query` with its pronouns resolved and its modifiers reattached.

    With `count_objects`, a selective modifier of a noun that is unique on the map moves to the enclosing noun.
    """
    refs = list(iterate_refs(query))
    if any(ref.noun in (IT.noun, ONE) for ref in refs):
        query = transform_nodes(query, lambda node: _resolve_pronoun(node, refs, query))
    if len(refs) > 1 and (any(ref.where for ref in refs) or len(getattr(query.question, "where", ())) > 1):
        query = transform_nodes(query, lambda node: _reattach_constraints(node, count_objects))
    return query


def _resolve_pronoun(node: Any, refs: list[Ref], query: Query) -> Any:
    """Resolve "one" to the first noun, and "it" to the object of the view or else to the preceding noun."""
    if not isinstance(node, Ref) or node.noun not in (IT.noun, ONE):
        return node
    named_refs = [ref for ref in refs if ref.noun not in (IT.noun, ONE, ME.noun, ROOM.noun, "")]
    if node.noun == ONE:
        return replace(node, noun=named_refs[0].noun if named_refs else "")
    if node.where:  # "the red one", which the previous answer resolves
        return node
    view_ref = query.view.facing or query.view.at
    if view_ref and view_ref != IT:
        return view_ref
    pronoun_index = refs.index(IT) if IT in refs else 0
    antecedents = [ref for ref in refs[1:pronoun_index] if ref in named_refs]
    return Ref(antecedents[-1].noun) if antecedents else node


def _reattach_constraints(node: Any, count_objects: ObjectCounter | None) -> Any:
    if not getattr(node, "where", None):
        return node
    where = [hoisted for constraint in node.where for hoisted in _hoist_constraints(constraint, count_objects)]
    return replace(node, where=_merge_diagonal_bearings(_anchor_ordinal(where)))


def _hoist_constraints(constraint: Constraint, count_objects: ObjectCounter | None) -> Constraints:
    """Return `constraint`, followed by those constraints of its anchor that describe the target instead.

    In "the picture on the wall to my left", "to my left" describes the picture.
    """
    anchor = getattr(constraint, "anchor", None)
    if anchor is None or not anchor.where:
        return (constraint,)
    is_on_surface = (
        anchor.noun in SURFACES and isinstance(constraint, Relation) and constraint.kind in ("on", "touching")
    )
    is_unique = is_on_surface or bool(count_objects and anchor.noun and count_objects(anchor.noun) < 2)
    hoisted = tuple(
        inner
        for inner in anchor.where
        if _is_exclusion_of_other_category(inner, anchor)
        or (is_unique and _is_selective(inner))
        or (is_on_surface and _is_locative(inner))
    )
    new_anchor = replace(anchor, where=tuple(inner for inner in anchor.where if inner not in hoisted))
    return (replace(constraint, anchor=new_anchor), *hoisted)


def _is_exclusion_of_other_category(constraint: Constraint, ref: Ref) -> bool:
    """Match "besides the laptop" in "on the desk, besides the laptop"."""
    match constraint:
        case Not(Relation("is", Ref(noun))):
            return not is_in_category(noun, ref.noun)
    return False


def _is_selective(constraint: Constraint) -> bool:
    """Return whether `constraint` is only meaningful as a choice among several objects."""
    match constraint:
        case Rank(anchor=Ref()) | Bearing(anchor=None) | Not():
            return True
    return False


def _is_locative(constraint: Constraint) -> bool:
    return isinstance(constraint, Bearing | Clock) or (isinstance(constraint, Relation) and constraint.kind != "with")


def _is_bare_ordinal(constraint: Constraint) -> bool:
    return (
        isinstance(constraint, Rank) and constraint.scale == "distance" and constraint.vague and not constraint.anchor
    )


def _anchor_ordinal(where: list[Constraint]) -> list[Constraint]:
    """Anchor a bare ordinal at the first bearing: "the second chair left of the table" counts from the table."""
    bearing = next((constraint for constraint in where if isinstance(constraint, Bearing)), None)
    ordinal = next(filter(_is_bare_ordinal, where), None)
    if not bearing or not bearing.anchor or not isinstance(ordinal, Rank):
        return where
    anchored_ordinal = replace(ordinal, anchor=bearing.anchor, vague=False)
    return [anchored_ordinal if constraint is ordinal else constraint for constraint in where]


def _merge_diagonal_bearings(where: list[Constraint]) -> Constraints:
    """Merge "behind me, to the left" into the single bearing back-left."""
    bearings = [
        constraint for constraint in where if isinstance(constraint, Bearing) and constraint.anchor in (ME, None)
    ]
    longitudinal = next((bearing for bearing in bearings if bearing.side in ("front", "back")), None)
    lateral = next((bearing for bearing in bearings if bearing.side in ("left", "right")), None)
    if not longitudinal or not lateral or ME not in (longitudinal.anchor, lateral.anchor):
        return tuple(where)
    diagonal = Bearing(cast(Side, f"{longitudinal.side}-{lateral.side}"), ME)
    return (diagonal, *(constraint for constraint in where if constraint not in (longitudinal, lateral)))
