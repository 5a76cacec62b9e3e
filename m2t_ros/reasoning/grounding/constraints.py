"""Dispatches a constraint to its evaluator."""

import numpy as np

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_constraint
from m2t_ros.reasoning.grounding.attributes import evaluate_color, evaluate_trait
from m2t_ros.reasoning.grounding.bearings import evaluate_bearing, evaluate_clock, evaluate_lane
from m2t_ros.reasoning.grounding.candidates import MIN_CONSTRAINT_WEIGHT, Candidates, ConstraintScores
from m2t_ros.reasoning.grounding.comparatives import apply_ranks, evaluate_comparison
from m2t_ros.reasoning.grounding.context import GroundingContext
from m2t_ros.reasoning.grounding.group_constraints import evaluate_group_size
from m2t_ros.reasoning.grounding.spatial_constraints import evaluate_relation
from m2t_ros.reasoning.query import (
    AnyCategory,
    AnyOf,
    Bearing,
    Clock,
    Color,
    Compare,
    Constraint,
    Group,
    Lane,
    Not,
    Rank,
    Ref,
    Relation,
    Trait,
)
from m2t_ros.reasoning.spatial.scene_index import NO_ROW


def evaluate_constraint(
    context: GroundingContext, constraint: Constraint, candidates: Candidates, bind_anchors: bool
) -> ConstraintScores:
    """Return the scores of `candidates` under `constraint`. Raises RefusalError if it cannot be evaluated."""
    if context.strict and has_universal_anchor(constraint):
        reason = f'I can check "{format_constraint(constraint)}" only in a yes-or-no question. Ask about each in turn.'
        raise RefusalError(Status.NOT_UNDERSTOOD, reason)
    match constraint:
        case Relation():
            return evaluate_relation(context, constraint, candidates, bind_anchors)
        case Bearing():
            return evaluate_bearing(context, constraint, candidates, bind_anchors)
        case Clock():
            return evaluate_clock(context, constraint, candidates, bind_anchors)
        case Lane():
            return evaluate_lane(context, constraint, candidates)
        case Compare():
            return evaluate_comparison(context, constraint, candidates, bind_anchors)
        case Color():
            return evaluate_color(context, constraint, candidates)
        case Trait():
            return evaluate_trait(context, constraint, candidates)
        case Group(size):
            return evaluate_group_size(candidates, size)
        case AnyCategory(names):
            is_member = context.scene.get_category_mask(*names)[candidates.rows] & (candidates.rows != NO_ROW)
            return ConstraintScores(is_member.astype(float), is_member + 1e-9)
        case Rank():
            ranked = apply_ranks(context, candidates, [constraint], Ref(), bind_anchors)
            return ConstraintScores(np.where(ranked.is_match, 0.9, 0.1))
        case AnyOf(alternatives):
            degrees = [evaluate_constraint(context, option, candidates, bind_anchors).degree for option in alternatives]
            return ConstraintScores(np.max(degrees, axis=0))
        case Not(negated):
            scores = evaluate_constraint(context, negated, candidates, bind_anchors)
            # The offset keeps a constraint and its negation from both matching at a degree of exactly 0.5.
            return scores._replace(degree=1 - scores.degree - 1e-9, weight=1 - scores.degree + MIN_CONSTRAINT_WEIGHT)
    raise RefusalError(Status.NOT_UNDERSTOOD, f'I cannot check "{format_constraint(constraint)}" on a map of boxes.')


def has_universal_anchor(constraint: Constraint) -> bool:
    """Return whether `constraint` is like "next to every chair". "Far from" is evaluated for all anchors anyway."""
    match constraint:
        case Relation("far"):
            return False
        case (
            Relation(anchor=Ref(number="every"))
            | Bearing(anchor=Ref(number="every"))
            | Clock(anchor=Ref(number="every"))
        ):
            return True
    return False
