"""Resolves the references of one question to objects, and records each step in the trace."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_nominal, format_noun_phrase, format_point, format_xy
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.comparatives import apply_ranks, to_rank
from m2t_ros.reasoning.grounding.constraints import evaluate_constraint
from m2t_ros.reasoning.grounding.context import GroundingContext
from m2t_ros.reasoning.grounding.noun_matching import match_noun, skip_unchecked_words
from m2t_ros.reasoning.grounding.parts import ROOM_PARTS, extract_unique_part, split_repeated_part
from m2t_ros.reasoning.grounding.rooms import find_room_indicators, resolve_room_indices
from m2t_ros.reasoning.grounding.viewer import Viewer, create_viewer
from m2t_ros.reasoning.lexicon.categories import is_unmapped_category
from m2t_ros.reasoning.lexicon.nouns import canonicalize_noun
from m2t_ros.reasoning.query import IT, ME, OTHER, Constraint, Ref, Unchecked, View
from m2t_ros.reasoning.spatial.box_array import compute_footprint_overlap, compute_height_gap
from m2t_ros.reasoning.spatial.relations import MATCH_DEGREE
from m2t_ros.reasoning.spatial.scene_index import NO_ROW

MIN_DUPLICATE_OVERLAP = 0.6  # of a footprint with that of a more confident match
MIN_RANKED_WEIGHT = 0.05  # relative to the best, below which a candidate of a description is dropped


@dataclass
class ReferenceResolver(GroundingContext):
    """Resolves references under one binding of the ambiguous ones.

    `alternatives` collects the objects that each singular reference can denote. `bindings` selects one of them by
    index, by default the first. `solvers.disambiguation` solves a question once for each binding.
    """

    bindings: dict[Ref, int] = field(default_factory=dict)
    alternatives: dict[Ref, Candidates] = field(default_factory=dict)

    def resolve_unique(self, ref: Ref) -> Candidates:
        if ref not in self.alternatives:
            matches = self.resolve_all(replace(ref, number="the")).sort_by_weight()
            matches = matches[matches.relative_weight >= self.config.min_alternative_weight]
            self.alternatives[ref] = self._drop_weak_alternatives(ref, matches)
        selected = self.alternatives[ref][[self.bindings.get(ref, 0)]]
        return replace(selected, weight=np.ones(1))

    def resolve_all(self, ref: Ref) -> Candidates:
        candidates = self.score_candidates(ref)
        min_degree = MATCH_DEGREE if ref.number == "any" else self.config.min_approximate_degree
        if self.is_relaxed and len(candidates):
            min_degree = min(min_degree, candidates.degree.max())
        if not len(candidates) or (self.strict and candidates.degree.max() < min_degree):
            raise self.make_not_found_error(ref)
        if not self.strict:
            return candidates[candidates.relative_weight > MIN_RANKED_WEIGHT]
        match_count = int(candidates.is_match.sum())
        if ref.count and match_count < ref.count and not self.is_relaxed:  # "both mugs" presupposes two
            reason = f"That needs {ref.count} of {format_nominal(ref)}, and the map has {match_count}."
            raise RefusalError(Status.NOT_FOUND, reason)
        if match_count:
            return candidates[candidates.is_match]
        step = f"Nothing is quite {format_noun_phrase(ref)}; what comes closest is taken."
        self.trace.add_uncertain_step(step, self.config.approximate_match_factor)
        return candidates[candidates.degree >= min_degree]

    def resolve_anchors(self, ref: Ref, bind_anchors: bool) -> Candidates:
        if ref.number == "any" and self.strict and not self.label_index.find_place(ref.noun):
            anchors = self.score_candidates(ref)
            self.require_in_vocabulary(ref)
            anchors = anchors[anchors.is_match]
        elif bind_anchors and ref.number == "the" and canonicalize_noun(ref.noun) not in ("wall", "floor"):
            anchors = self.resolve_unique(ref)
        else:
            anchors = self.resolve_all(ref)
        return split_repeated_part(anchors, ref.part)

    def resolve_by_number(self, ref: Ref) -> Candidates:
        """Return one object for "the chair", and all matches for "a chair", "the chairs" and "the wall".

        Raises RefusalError if there is none.
        """
        if ref.number == "the" and ref.noun != "wall":
            return self.resolve_unique(ref)
        # A bare noun is resolved as a definite one, which allows a substitute label.
        return self.resolve_all(ref if ref.where else replace(ref, number="the"))

    def resolve_subjects(self, ref: Ref) -> Candidates:
        """Return one object for "the X", and otherwise all matches, best first. Raises RefusalError for none."""
        return self.resolve_unique(ref) if ref.number == "the" else self.resolve_all(ref).sort_by_weight()

    def score_candidates(self, ref: Ref, *, bind_anchors: bool = False) -> Candidates:
        """Return all objects of `ref.noun`, scored by its constraints, including those that do not match.

        Raises RefusalError if the noun or a constraint cannot be evaluated.
        """
        candidates = self._score_whole_candidates(ref, bind_anchors)
        if not ref.part or not len(candidates):
            return candidates
        if candidates.rows[0] == NO_ROW and not (self.label_index.is_room_noun(ref.noun) and ref.part in ROOM_PARTS):
            skip_unchecked_words(self, f"the {ref.part} of", Ref(number="any"))
            return candidates
        return extract_unique_part(self.scene, candidates, ref.part)

    def sort_by_distance(self, candidates: Candidates) -> Candidates:
        """Return `candidates` with the nearest to the viewer first, or unchanged without a viewer."""
        if self.viewer is None:
            return candidates
        return candidates[np.argsort(candidates.boxes.compute_distance(self.viewer.xy))]

    def apply_constraints(
        self, candidates: Candidates, constraints: Sequence[Constraint], ref: Ref, *, bind_anchors: bool = False
    ) -> Candidates:
        """Return `candidates` scored by `constraints`. Superlatives come last, as they compare the remaining matches.

        Raises RefusalError if `strict` and a constraint cannot be evaluated.
        """
        if not len(candidates):
            return candidates
        ranks = []
        for constraint in constraints:
            rank = to_rank(self, constraint, ref)
            if rank:
                ranks.append(rank)
            elif isinstance(constraint, Unchecked):
                skip_unchecked_words(self, constraint.words, ref)
            else:
                candidates = self._apply_constraint(candidates, constraint, bind_anchors)
        return apply_ranks(self, candidates, ranks, ref, bind_anchors) if ranks else candidates

    def apply_view(self, view: View) -> None:
        """Move the viewer as `view` describes. Raises RefusalError if one of its references cannot be resolved."""
        if view == View():
            return
        location = self.resolve_unique(view.at) if view.at and view.at != ME else None
        faced = None
        if view.facing:
            faced = self.resolve_all(view.facing) if view.facing.number == "all" else self.resolve_unique(view.facing)
        viewer = create_viewer(self.scene, self.viewer, location, faced, view.turn_deg)
        self.viewer = viewer
        if viewer is None:
            return
        step = "Viewpoint: assumed at" if viewer.is_position_assumed else "Viewpoint: at"
        if viewer.row != NO_ROW:
            step += f" {self.scene.format_name(viewer.row)}"
        step += f" {format_xy(viewer.xy)}"
        if faced:
            step += f", facing {self.scene.format_names(faced.rows)} {format_xy(faced.boxes.xy.mean())}"
        if view.turn_deg:
            step += f", turned {view.turn_deg:g}° to the left"
        confidence_factor = self.config.assumed_viewpoint_factor if viewer.is_position_assumed else 1.0
        self.trace.add_uncertain_step(f"{step}.", confidence_factor)

    def make_not_found_error(self, ref: Ref) -> RefusalError:
        """Return the refusal for a reference without a match. It mentions the last removal of such an object."""
        if ref.noun in (IT.noun, OTHER.noun):
            description = format_nominal(replace(ref, noun="other one" if ref.noun == OTHER.noun else "one"))
            return RefusalError(Status.NOT_FOUND, f"There is no {description} among the objects of the last answer.")
        reason = f"The map has no {format_nominal(ref)}."
        if is_unmapped_category(ref.noun) and not self.label_index.has_object(ref.noun):
            reason = f'The map does not keep track of "{ref.noun}".'
        removals = [
            change
            for change in self.scene.cogmap.changes
            if change.kind == "removed" and canonicalize_noun(change.label) == canonicalize_noun(ref.noun)
        ]
        if removals:
            reason += f" One was at {format_point(*removals[-1].origin)}, and is gone from there."
        return RefusalError(Status.NOT_FOUND, reason, ref=ref)

    def _apply_constraint(self, candidates: Candidates, constraint: Constraint, bind_anchors: bool) -> Candidates:
        try:
            scores = evaluate_constraint(self, constraint, candidates, bind_anchors)
        except RefusalError as error:
            self.skip_constraint_or_raise(error, constraint)
            return candidates
        self.trace_scores(constraint, candidates, scores)
        return candidates.apply_scores(scores)

    def _drop_weak_alternatives(self, ref: Ref, matches: Candidates) -> Candidates:
        """Drop the matches that are probably false or duplicate detections, given that `ref` presupposes only one.

        If exactly one match is real, the probability of each is proportional to the odds of its confidence.
        """
        if len(matches) == 1 or matches.rows[0] == NO_ROW:
            return matches
        confidence = self.scene.confidence[matches.rows]
        capped_confidence = np.minimum(confidence, self.config.unconditional_alternative_confidence)
        odds = capped_confidence / (1 - capped_confidence) + 1e-9
        best_box = matches.boxes[[int(confidence.argmax())]]
        overlap = compute_footprint_overlap(matches.boxes, best_box) * (
            compute_height_gap(matches.boxes, best_box) == 0
        )
        is_duplicate = (overlap > MIN_DUPLICATE_OVERLAP) & (confidence < confidence.max())
        is_kept = (odds >= self.config.min_alternative_weight * odds.max()) & ~is_duplicate
        if not is_kept.all():
            step = f"Too doubtful to be {format_noun_phrase(ref)}: {self.scene.format_names(matches.rows[~is_kept])}."
            self.trace.add_uncertain_step(step, float(odds[is_kept].sum() / odds[~is_duplicate].sum()))
        return matches[is_kept]

    def _score_whole_candidates(self, ref: Ref, bind_anchors: bool) -> Candidates:
        if ref.noun == ME.noun:
            return self.require_viewer().body
        if not self.strict:
            room_indicators = find_room_indicators(self, ref)
            if room_indicators:
                return room_indicators
        if self.label_index.is_room_noun(ref.noun):
            return Candidates.from_boxes(self.scene.rooms[resolve_room_indices(self, ref)])
        place = self.label_index.find_place(ref.noun)
        if ref.xy or place:
            xy = complex(place.x, place.y) if place else complex(*ref.xy)
            candidates = Viewer.from_position(self.scene, xy, None).body
        else:
            candidates = match_noun(self, ref)
        return self.apply_constraints(candidates, ref.where, ref, bind_anchors=bind_anchors)
