"""Merges the partial parses of a free-form description into one referring expression and one view."""

from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.lexicon.nouns import is_in_category, is_known_noun
from m2t_ros.reasoning.lexicon.word_lists import NEGATING_WORDS
from m2t_ros.reasoning.parsing.rules.core import ONE
from m2t_ros.reasoning.parsing.rules.descriptions import Fragment
from m2t_ros.reasoning.parsing.rules.views import merge_views
from m2t_ros.reasoning.query import IT, ME, ROOM, Constraint, Group, Not, Ref, Relation, Unchecked, View, iterate_refs

ObjectCounter = Callable[[str], int]  # returns the number of map objects that a noun matches
_REFERRING_ROLES = ("target", "mention", "context")
_INVALID_ANTECEDENTS = (ONE, "", IT.noun, ME.noun, ROOM.noun, "wall")
_NEGATIONS = ("not", "no", "never")


def merge_fragments(fragments: tuple[Fragment, ...], count_objects: ObjectCounter) -> tuple[Ref, View]:
    """Return the described object, with the constraints of all `fragments`, and the view that they specify.

    Raises RefusalError if the description only says which object is not meant.
    """
    view = merge_views(tuple(fragment.value for fragment in fragments if fragment.role == "view"))
    target_fragment = min(
        filter(_is_object_reference, fragments),
        key=lambda fragment: _rank_as_target(fragment, count_objects),
        default=None,
    )
    _reject_negated_target(fragments, target_fragment)
    target: Ref = target_fragment.value if target_fragment else Ref(ONE)
    if target.noun in (ONE, ""):
        target = replace(target, noun=_find_antecedent(fragments, view, target, count_objects))
    # In "facing the chairs, the left one", the viewer faces whichever group contains the target.
    if view.facing and not view.at and view.facing.number == "all" and _is_same_category(view.facing, target):
        target = _add_mention(target, view.facing)
        view = View()
    other_fragments = [fragment for fragment in fragments if fragment is not target_fragment]
    return _apply_fragments(target, other_fragments, count_objects), view


def _reject_negated_target(fragments: tuple[Fragment, ...], target_fragment: Fragment | None) -> None:
    """Raise RefusalError for "do not go to the sofa", "not the sofa" and "I never want the sofa"."""
    if target_fragment is None:
        is_negated = any(
            fragment.role == "prohibited" or (fragment.role == "rejected" and not fragment.value.where)
            for fragment in fragments
        )
    else:
        preceding = fragments[: fragments.index(target_fragment)]
        clause = takewhile(lambda fragment: fragment.role in ("skipped", "filler"), reversed(preceding))
        is_negated = any(fragment.value in NEGATING_WORDS for fragment in clause)
    if is_negated:
        raise RefusalError(Status.NOT_UNDERSTOOD, "That says which object to avoid. Name the object that is meant.")


def _is_object_reference(fragment: Fragment) -> bool:
    return fragment.role in _REFERRING_ROLES and fragment.value not in (IT, ME, ROOM)


def _rank_as_target(fragment: Fragment, count_objects: ObjectCounter) -> tuple[bool, ...]:
    """Return a sort key that is lowest for the likeliest target: a noun with several instances on the map."""
    ref = fragment.value
    object_count = 2 if ref.noun in (ONE, "") else count_objects(ref.noun)
    return (
        not object_count and not is_known_noun(ref.noun),
        ref.noun == "wall",
        object_count == 1,
        fragment.role == "context" or bool(ref.count),
        fragment.role != "target",
    )


def _find_antecedent(fragments: tuple[Fragment, ...], view: View, target: Ref, count_objects: ObjectCounter) -> str:
    """Return the noun that "the one" refers to, or "". "The thing" only takes a plural antecedent."""
    end = next((index + 1 for index, fragment in enumerate(fragments) if fragment.value == target), len(fragments))
    anchors = set(iterate_refs(target.where))
    preceding_refs = iterate_refs(tuple(fragment.value for fragment in fragments[:end]))
    refs = [*(ref for ref in preceding_refs if ref not in anchors), *iterate_refs(view)]
    candidates = [ref for ref in refs if ref.noun not in _INVALID_ANTECEDENTS and count_objects(ref.noun)]
    antecedent = min(candidates, key=lambda ref: (count_objects(ref.noun) < 2, ref.number != "all"), default=None)
    return antecedent.noun if antecedent and (target.noun == ONE or antecedent.number == "all") else ""


def _apply_fragments(target: Ref, fragments: list[Fragment], count_objects: ObjectCounter) -> Ref:
    unparsed_words: list[str] = []
    for fragment in fragments:
        value = fragment.value
        if fragment.role == "skipped":
            unparsed_words.append(value)
        elif fragment.role == "modifier":
            is_negated = bool(unparsed_words) and unparsed_words[-1] in _NEGATIONS
            if is_negated:
                unparsed_words.pop()
            for constraint in value:
                target = _add_constraint(target, Not(constraint) if is_negated else constraint)
        elif fragment.role in ("rejected", "prohibited"):
            target = _add_exclusion(target, value)
        elif _is_object_reference(fragment):
            if _is_same_category(value, target) or count_objects(value.noun):
                target = _add_mention(target, value)
            else:  # the noun matches no object, so it may be an unknown verb, whose complements describe the target
                target = target.with_constraints(*(inner for inner in value.where if getattr(inner, "anchor", None)))
            if not _is_same_category(value, target):
                unparsed_words.append(value.noun)
    return target.with_constraints(Unchecked(" ".join(unparsed_words))) if unparsed_words else target


def _add_constraint(target: Ref, constraint: Constraint) -> Ref:
    match constraint:
        case Relation("in" | "on", Ref() as anchor) if _is_same_category(anchor, target):  # "in the row of tables"
            return _add_mention(target, anchor)
    return target.with_constraints(constraint)


def _add_exclusion(target: Ref, rejected: Ref) -> Ref:
    if _is_same_category(rejected, target) and (rejected.where or rejected.noun == target.noun):
        return target.with_constraints(*map(Not, rejected.where))
    return target.with_constraints(Not(Relation("is", rejected)))


def _add_mention(target: Ref, mention: Ref) -> Ref:
    """Merge a mention of the same category into `target`. Any other mentioned object is assumed to be near it."""
    if not _is_same_category(mention, target):
        return target.with_constraints(Relation("near", mention))
    group = [Group(mention.count)] if mention.count else []
    return target.with_constraints(*group, *mention.where)


def _is_same_category(ref: Ref, target: Ref) -> bool:
    return ref.noun in (ONE, "") or is_in_category(target.noun, ref.noun) or is_in_category(ref.noun, target.noun)
