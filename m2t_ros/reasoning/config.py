"""The thresholds that decide refusals, and the confidence model of answers."""

from dataclasses import dataclass

MAX_REQUEST_DISTANCE_M = 5.0


@dataclass(frozen=True)
class ReasoningConfig:
    """Settings of a `Reasoner`. This is a dataclass because importing pydantic would slow the start of `m2t ask`.

    The confidence of an answer is the product of the solver's own confidence, the lowest confidence among the
    answer's objects, and one factor for each uncertain step of the trace. The `*_factor` fields are those factors.
    """

    min_alternative_weight: float = 0.45
    """Weight, relative to the best candidate, from which another candidate is an alternative for "the X"."""

    unconditional_alternative_confidence: float = 0.87
    """Object confidence from which all matches of "the X" are equally probable. Below it, their odds are compared."""

    min_approximate_degree: float = 0.2
    """Degree from which "the table behind me" accepts an approximate match when no candidate matches."""

    max_bindings: int = 16
    """Number of combinations of alternatives that are solved. A question with more is refused as ambiguous."""

    measurement_tolerance: float = 0.05
    """Relative difference up to which the measurements under two bindings count as the same answer."""

    min_counted_confidence: float = 0.5
    """Object confidence below which an object is not counted."""

    min_relative_confidence: float = 2 / 3
    """An object below `min_counted_confidence` stays a candidate from this fraction of the best one's confidence."""

    min_secondary_label_score: float = 0.1
    """Label score from which an object can substitute for a noun that no primary label matches."""

    min_search_confidence: float = 0.25
    """Confidence from which a detection of the open-vocabulary search is used."""

    min_search_confidence_in_vocabulary: float = 0.1
    """The same for a noun of the map's vocabulary, for which the search returns fewer false positives."""

    min_coverage_for_absence: float = 0.7
    """Mapped fraction of the input below which "0" and "no" are refused for a category without any instance."""

    min_complete_coverage: float = 0.95
    """Mapped fraction of the input below which it multiplies the confidence of counts and of "no"."""

    max_picked_size_m: float = 1.3
    """Longest side above which an order to pick up or carry an object is refused."""

    min_goal_confidence: float = 0.7
    """Answer confidence below which no goal is given. From 0.7, nine in ten human descriptions match correctly."""

    approximate_match_factor: float = 0.7
    """No candidate matches, and the closest one is used."""

    skipped_constraint_factor: float = 0.7
    """A constraint of a description could not be evaluated."""

    partial_command_factor: float = 0.6
    """A description is a command with skipped words, as in "go past the sofa". It is under `min_goal_confidence`."""

    unchecked_word_factor: float = 0.9
    """Applied once for each word that boxes cannot confirm, for up to 4 words."""

    substitute_label_factor: float = 0.75
    """A hypernym substitutes for the noun. This is also the maximum for a secondary label."""

    related_label_factor: float = 0.5
    """A description is matched with a label that is only related to its noun."""

    inferred_room_factor: float = 0.8
    """The map has no rooms, and a room is located by its typical objects."""

    room_rectangle_factor: float = 0.8
    """The length or width of a room is taken from its bounding rectangle."""

    assumed_viewpoint_factor: float = 0.8
    """Neither the question nor a pose gives the viewer's position."""

    ignored_viewpoint_factor: float = 0.6
    """The viewpoint of a description could not be resolved."""

    missing_landmark_factor: float = 0.6
    """A landmark of a route is not on the map."""

    missing_choice_factor: float = 0.6
    """One of the listed choices is not on the map. It multiplies the fraction of the choices that are."""

    missing_sighting_factor: float = 0.75
    """A category of an appearance order was never observed."""

    spelling_correction_factor: float = 0.85
    """Applied once for each word whose spelling was corrected."""

    map_warning_factor: float = 0.8
    """The map has warnings about its input. It is applied once, however many there are."""

    transient_object_factor: float = 0.8
    """A count of people, animals or other categories that only the search finds, which is a lower bound."""

    typical_size_factor: float = 0.85
    """The fit of "a laptop" is tested with the typical size of its category."""

    hidden_interior_factor: float = 0.6
    """An object fits into a container by their outer sizes, but the container's contents are unknown."""

    best_effort_factor: float = 0.6
    """A best-effort answer replaces a refusal. It is below `min_goal_confidence`, so a guess never has a goal."""

    counted_object_factor: float = 0.9
    """Applied once for each counted object of a built map, since the detector misses and duplicates objects."""

    unexplored_factor: float = 0.5
    """A count or a "no" about an unexplored area. The factor rises linearly to 1 with the explored fraction."""

    box_relative_error: float = 0.1
    """Relative standard deviation of the sides of a detected box with a confidence of 1, from sensor depth."""

    doubtful_box_relative_error: float = 0.2
    """What is added to `box_relative_error` as the object's confidence falls to 0."""

    estimated_depth_error_ratio: float = 1.3
    """Ratio of the box errors with estimated depth to those with sensor depth."""

    box_position_error_m: float = 0.04
    """Standard deviation of the position of a detected box."""

    inferred_extent_error_ratio: float = 0.5
    """Standard deviation of the part of a measurement that comes from a size prior, as a fraction of that part."""

    room_relative_error: float = 0.06
    """Relative standard deviation of the sides of a fully explored room on a built map."""

    correct_relative_error: float = 0.25
    """The confidence of a measurement is the probability that its relative error is at most this."""


DEFAULT_REASONING_CONFIG = ReasoningConfig()


@dataclass(frozen=True)
class RequestSettings:
    """Settings of one request."""

    best_effort: bool = False
    """Answer every question that was understood, with a guess and a low confidence in place of a refusal."""

    context: str = ""
    """The `context` of the previous answer, which resolves "it", "the red one" and "the other one"."""

    reach_m: float = 0.8
    """The largest horizontal distance from the robot's rim to a point at which it picks or places."""

    standoff_m: float = 0.3
    """The preferred gap between the robot's rim and the object at a goal."""

    def validate_values(self) -> None:
        """Raise ValueError if `reach_m` or `standoff_m` is out of range."""
        if not 0 < self.reach_m <= MAX_REQUEST_DISTANCE_M:
            raise ValueError(f"reach_m={self.reach_m} must be above 0 and at most {MAX_REQUEST_DISTANCE_M}.")
        if not 0 <= self.standoff_m <= MAX_REQUEST_DISTANCE_M:
            raise ValueError(f"standoff_m={self.standoff_m} must be from 0 to {MAX_REQUEST_DISTANCE_M}.")


DEFAULT_REQUEST_SETTINGS = RequestSettings()
