"""The task types, each with Struct2D's guide to the image and Map2Thought's instruction for the calculation."""

from dataclasses import dataclass

from m2t_ros.reasoning import query as queries


@dataclass(frozen=True)
class PromptTask:
    guide: str
    instruction: str
    needs_reasoning: bool = False  # the reply contains the steps, unless the prompt has them as evidence
    needs_keyframes: bool = False


COUNT = PromptTask("Count the marks.", "Count the instances of the category.")
SIZE = PromptTask("Find the marked object.", "Take the side that is asked for from its box size.")
ROOM_SIZE = PromptTask("Look at the whole floor.", "Give the floor area.")
DISTANCE = PromptTask(
    "Judge the gap between the marks.",
    "Subtract the half sizes from the centroids' difference.",
    needs_reasoning=True,
)
COMPARISON = PromptTask("Compare the marks in turn.", "Measure each candidate, then rank them.", needs_reasoning=True)
DIRECTION = PromptTask(
    "Stand at the arrow, face along it and find the target.",
    "Dot(f, t) > 0 is front, Cross(f, t) > 0 is left.",
    needs_reasoning=True,
)
ROUTE = PromptTask(
    "Follow the marks in turn, keeping track of your heading.",
    "At each stop, compare the next leg with the heading.",
    needs_reasoning=True,
)
ORDER = PromptTask("Find each marked object.", "Sort them by when they were first seen.", needs_reasoning=True)
LOCATION = PromptTask(
    "Find the mark and what is around it.", "Compare its centroid with the others.", needs_reasoning=True
)
APPEARANCE = PromptTask("Look at the marked objects.", "Answer briefly.", needs_keyframes=True)


def classify_task(query: queries.Query | None) -> PromptTask:
    """Return the task type of `query`. APPEARANCE is the default, also for a question that was not parsed."""
    match query and query.question:
        case queries.Count():
            return COUNT
        case queries.Measure(target=queries.Ref(noun=queries.ROOM.noun | queries.WHOLE_MAP.noun)):
            return ROOM_SIZE
        case queries.Measure():
            return SIZE
        case queries.Distance():
            return DISTANCE
        case queries.Choose() | queries.Difference() | queries.CountTest():
            return COMPARISON
        case queries.Direction():
            return DIRECTION
        case queries.Route():
            return ROUTE
        case queries.Order():
            return ORDER
        case queries.Find() | queries.Identify() | queries.Tell(what="location" | "room"):
            return LOCATION
    return APPEARANCE
