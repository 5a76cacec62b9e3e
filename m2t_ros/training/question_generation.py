"""Generates questions about a map in Struct2D-Set's eight categories, with the solvers' answers."""

import cmath
import math
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, product
from random import Random
from string import ascii_uppercase

from m2t_ros.cogmap.grid import compute_plan_bounds
from m2t_ros.reasoning.answer import Answer, Pose2D, Status
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.reasoning.trace import extract_steps
from m2t_ros.training.rewrite_generation import NOUNS, generate_unanswerable_question
from m2t_ros.training.templates import expand_template, load_templates, sample_intent, sample_slots

ROUTE_PROBABILITY = 0.04
REFUSAL_PROBABILITY = 0.04
RANDOM_LABEL_PROBABILITY = 0.15  # that a verification question names a label which need not be in the map
KEEP_TWO_OPTIONS_PROBABILITY = 0.7  # otherwise a binary question is asked without options
OMIT_POSE_PROBABILITY = 0.8  # for a question that needs no pose
MAX_ATTEMPTS = 12
MAX_ROUTE_SEGMENTS = 3
MAX_DISTRACTORS = 3
TURN_ANGLES_DEG = {"Turn Left": 90, "Turn Right": -90, "Turn Back": 180}
TURN_TOLERANCE_DEG = 40


@dataclass(frozen=True)
class GeneratedQuestion:
    category: str
    question: str
    answer: str  # an option's text and not its letter, which a small model finds harder to produce
    options: tuple[str, ...] = ()
    pose: Pose2D | None = None
    steps: str = ""


def generate_question(rng: Random, reasoner: Reasoner) -> GeneratedQuestion | None:
    """Return a random question about the map of `reasoner`, or None if MAX_ATTEMPTS attempts yield none."""
    selector = rng.random()
    if selector < ROUTE_PROBABILITY:
        generate_candidate = _generate_route_question
    elif selector < ROUTE_PROBABILITY + REFUSAL_PROBABILITY:
        generate_candidate = _generate_refused_question
    else:
        generate_candidate = _generate_template_question
    for _ in range(MAX_ATTEMPTS):
        question = generate_candidate(rng, reasoner)
        if question:
            return question
    return None


def _generate_template_question(rng: Random, reasoner: Reasoner) -> GeneratedQuestion | None:
    cogmap = reasoner.cogmap
    intent = sample_intent(rng, [intent for intent in load_templates().intents if intent.category])
    category = str(intent.category)
    names = _shuffle_unique_labels(rng, reasoner)
    if category == "counting" and cogmap.objects:
        names = list(dict.fromkeys([rng.choice(cogmap.objects).label, *names]))
    elif category == "verification" and rng.random() < RANDOM_LABEL_PROBABILITY:
        names.insert(0, rng.choice(cogmap.vocabulary or NOUNS))
    slots = sample_slots(rng, names, intent)
    try:
        question = expand_template(rng, rng.choice(intent.canonical), slots)
        choices = [choice for option in intent.options for choice in expand_template(rng, option, slots).split(";")]
    except KeyError:  # the map has too few unique labels
        return None
    keeps_options = len(choices) > 2 or rng.random() < KEEP_TWO_OPTIONS_PROBABILITY
    options = _shuffle_into_options(rng, choices if keeps_options else [])
    pose = _sample_pose(rng, reasoner)
    answer = reasoner.ask(question, options)
    if answer.status is not Status.NO_POSE and rng.random() < OMIT_POSE_PROBABILITY:
        return _attach_answer(category, question, options, None, answer)
    return _attach_answer(category, question, options, pose, reasoner.ask(question, options, pose))


def _generate_route_question(rng: Random, reasoner: Reasoner) -> GeneratedQuestion | None:
    """Ask for the turns of the planner's path between two objects. The route solver must find the same turns."""
    labels = _shuffle_unique_labels(rng, reasoner)
    if len(labels) < 2:
        return None
    start, destination = labels[:2]
    start_pose = reasoner.ask(f"Go to the {start}.").goal
    if not start_pose:
        return None
    waypoints = [complex(*point) for point in reasoner.ask(f"Go to the {destination}.", pose=start_pose).path]
    segments = [after - before for before, after in pairwise(waypoints)]
    headings = [cmath.rect(1, start_pose[2]), *segments]
    turns = [_classify_turn(before, after) for before, after in pairwise(headings)]
    if not 0 < len(segments) <= MAX_ROUTE_SEGMENTS or None in turns:
        return None

    question = _format_route_question(start, destination, segments)
    expected_answer = ", ".join(map(str, turns))
    distractors = [", ".join(other) for other in product(TURN_ANGLES_DEG, repeat=len(turns)) if list(other) != turns]
    distractors = rng.sample(distractors, min(MAX_DISTRACTORS, len(distractors)))
    options = _shuffle_into_options(rng, [expected_answer, *distractors])
    generated = _attach_answer("navigation", question, options, None, reasoner.ask(question, options))
    return generated if generated and generated.answer == expected_answer else None


def _format_route_question(start: str, destination: str, segments: list[complex]) -> str:
    moves = [f"Go forward {abs(segment):.1f} m." for segment in segments[:-1]]
    moves.append(f"Go forward until the {destination}.")
    steps = " ".join(f"{2 * index + 1}. [please fill in] {2 * index + 2}. {move}" for index, move in enumerate(moves))
    return (
        f"You are a robot beginning at the {start} and facing the {start}. You want to navigate to the {destination}. "
        f"You will perform the following actions: {steps} You have reached the final destination."
    )


def _generate_refused_question(rng: Random, reasoner: Reasoner) -> GeneratedQuestion | None:
    name = rng.choice([rng.choice(NOUNS), *(map_object.label for map_object in reasoner.cogmap.objects[:3])])
    question = rng.choice((f"How tall is the {name}?", f"Where is the {name}?", generate_unanswerable_question(rng)))
    answer = reasoner.ask(question)
    if answer.status in (Status.NOT_FOUND, Status.AMBIGUOUS, Status.NOT_UNDERSTOOD):
        return GeneratedQuestion("refusal", question, answer.status.value)
    return None


def _attach_answer(
    category: str, question: str, options: tuple[str, ...], pose: Pose2D | None, answer: Answer
) -> GeneratedQuestion | None:
    """Return the question with the text and steps of `answer`, or None if `answer` is a refusal."""
    if answer.status is not Status.OK:
        return None
    text = answer.answer
    if options:
        text = options[ascii_uppercase.index(answer.answer)].removeprefix(f"{answer.answer}. ")
    return GeneratedQuestion(category, question, text, options, pose, extract_steps(answer.trace))


def _shuffle_unique_labels(rng: Random, reasoner: Reasoner) -> list[str]:
    """Return the labels that exactly one object has, in random order."""
    label_counts = Counter(map_object.label for map_object in reasoner.cogmap.objects)
    labels = [label for label, count in label_counts.items() if count == 1]
    return rng.sample(labels, len(labels))


def _shuffle_into_options(rng: Random, choices: list[str]) -> tuple[str, ...]:
    shuffled = rng.sample(choices, len(choices))
    return tuple(f"{letter}. {text}" for letter, text in zip(ascii_uppercase, shuffled, strict=False))


def _sample_pose(rng: Random, reasoner: Reasoner) -> Pose2D:
    low, high = compute_plan_bounds(reasoner.cogmap)
    x, y = (low + (high - low) * (rng.uniform(0.2, 0.8), rng.uniform(0.2, 0.8))).tolist()
    return x, y, rng.uniform(-math.pi, math.pi)


def _classify_turn(heading: complex, next_heading: complex) -> str | None:
    """Return the name of the turn between two headings, or None if none is within TURN_TOLERANCE_DEG."""
    angle_deg = math.degrees(cmath.phase(next_heading / heading))
    for name, turn_deg in TURN_ANGLES_DEG.items():
        if abs(math.remainder(angle_deg - turn_deg, 360)) < TURN_TOLERANCE_DEG:
            return name
    return None
