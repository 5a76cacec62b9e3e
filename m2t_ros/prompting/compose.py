"""One prompt with the parts of both papers: Struct2D's section 3.1 and Map2Thought's appendices B and C.

The shipped adapter was trained on these prompts. A change to their text or images requires training it again.
"""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from m2t_ros.cogmap.grid import build_metric_cogmap
from m2t_ros.cogmap.imagery import Snapshot
from m2t_ros.cogmap.model import CogMap, MapObject
from m2t_ros.prompting.bev import draw_bev, transform_to_viewpoint_frame
from m2t_ros.prompting.marks import MAX_TILES, tile_snapshots
from m2t_ros.prompting.prompt import Prompt, PromptPart, to_compact_json
from m2t_ros.prompting.request import Request
from m2t_ros.prompting.tasks import ORDER, classify_task
from m2t_ros.reasoning.answer import Answer, Pose2D, Status
from m2t_ros.reasoning.lexicon.mentions import find_mentioned_names
from m2t_ros.reasoning.lexicon.nouns import LexicalRelation, get_lexical_relation
from m2t_ros.reasoning.query import ME, Query, View, iterate_refs
from m2t_ros.reasoning.solvers.multiple_choice import index_options_by_letter
from m2t_ros.reasoning.trace import extract_steps

MAX_OBJECTS = 40  # each takes about 75 tokens
# For each part of the Metric-CogMap: its keys in the prompt, and the corresponding keys of build_metric_cogmap.
COGMAP_KEYS_BY_PART: dict[PromptPart, dict[str, str]] = {
    "grid": {"cognitive_map": "grid_position", "cognitive_box_map": "grid_box_position"},
    "metric": {"box_centroid": "centroid", "box_size": "bounding_box_size"},
}


def compose_prompt(request: Request, geometric_answer: Answer, without: Collection[PromptPart] = ()) -> Prompt:
    """Return the prompt for `request`, omitting the parts in `without`. The evidence comes from `geometric_answer`.

    Raises TimeoutError or M2TError if `request.imagery` cannot provide the images.
    """
    deadline = time.monotonic() + request.timeout_s
    reasoner = request.reasoner
    cogmap = reasoner.cogmap
    question, options = request.question_and_options
    query = reasoner.parse_question(question)
    task = classify_task(query)
    viewpoint = reasoner.resolve_viewpoint(query.view if query else View(), request.pose)
    reference_pose = None if "rotation" in without else viewpoint
    lettered_options = [f"{letter}. {text.strip()}" for letter, text in index_options_by_letter(options).items()]

    mentioned_objects = _find_mentioned_objects(cogmap, " ".join([question, *lettered_options]), query)
    relevant_objects = list(cogmap.objects) if "filter" in without else mentioned_objects
    listed_objects = sorted(relevant_objects, key=lambda map_object: map_object not in mentioned_objects)[:MAX_OBJECTS]

    images = []
    if "bev" not in without:
        cloud = request.imagery.get_point_cloud(deadline - time.monotonic()) if request.imagery else None
        images.append(draw_bev(cogmap, cloud, listed_objects, viewpoint, rotate=bool(reference_pose)))
    snapshots = []
    if "keyframes" not in without and task.needs_keyframes:
        snapshots = _get_snapshots(request, mentioned_objects, reference_pose, deadline)
    if snapshots:
        images.append(tile_snapshots(snapshots))

    sections = {
        "Objects": "" if "metadata" in without else _format_objects(listed_objects, reference_pose, task is ORDER),
        "Objects left out": str(len(relevant_objects) - len(listed_objects) or ""),
        "Metric-CogMap": _format_metric_cogmap(cogmap, listed_objects, without),
        "Question": " ".join(question.split()),
        "Options": " ".join(lettered_options),
        "Guide": "" if "guide" in without else task.guide,
        "Task": "" if "instruction" in without else task.instruction,
        "Evidence": format_evidence(geometric_answer, without),
    }
    lines = [f"{name}: {text}" for name, text in sections.items() if text]
    lines.append("Put the right option in <answer> tags." if options else "Put a short answer in <answer> tags.")
    return Prompt("\n".join(lines), tuple(images), tuple(snapshots))


def format_evidence(geometric_answer: Answer, without: Collection[PromptPart]) -> str:
    """Return the solver's steps, or "" if `without` omits them or the question was not understood."""
    if "evidence" in without or geometric_answer.status is Status.NOT_UNDERSTOOD:
        return ""
    return extract_steps(geometric_answer.trace)


def _find_mentioned_objects(cogmap: CogMap, text: str, query: Query | None) -> list[MapObject]:
    """Return the objects that `text` or `query` refers to, in the order of their mention."""
    nouns = find_mentioned_names(text, {map_object.label for map_object in cogmap.objects})
    nouns += [ref.noun for ref in iterate_refs(query) if ref.noun not in ("", ME.noun)]
    matches = (
        map_object
        for noun in nouns
        for map_object in cogmap.objects
        if get_lexical_relation(noun, map_object.label) >= LexicalRelation.HYPONYM
    )
    return list(dict.fromkeys(matches))


def _get_snapshots(
    request: Request, objects: Sequence[MapObject], reference_pose: Pose2D | None, deadline: float
) -> list[Snapshot]:
    """Return up to MAX_TILES keyframes that show `objects`, with their points in the frame of `reference_pose`."""
    if not request.imagery or not objects:
        return []
    snapshots = request.imagery.get_snapshots(objects[:MAX_OBJECTS], deadline - time.monotonic())
    return [
        replace(snapshot, points=transform_to_viewpoint_frame(reference_pose, snapshot.points))
        for snapshot in snapshots[:MAX_TILES]
    ]


def _format_objects(objects: Sequence[MapObject], reference_pose: Pose2D | None, include_times: bool) -> str:
    stamps = [map_object.first_seen for map_object in objects if map_object.first_seen is not None]
    start_stamp = min(stamps, default=0.0)
    entries = []
    for map_object in objects:
        entry = f"{map_object.label} #{map_object.id} {_format_position(map_object, reference_pose)}"
        if include_times and map_object.first_seen is not None:
            entry += f" first seen at {map_object.first_seen - start_stamp:.1f} s"
        entries.append(entry)
    return "; ".join(entries)


def _format_position(map_object: MapObject, reference_pose: Pose2D | None) -> str:
    position = transform_to_viewpoint_frame(reference_pose, map_object.box.center)
    x, y, z = (position.round(1) + 0.0).tolist()  # adding 0.0 turns -0.0 into 0.0
    if not reference_pose:
        return f"({x}, {y}, {z})"
    lateral = "left" if x < 0 else "right"
    longitudinal = "back" if y < 0 else "front"
    return f"({abs(x)} {lateral}, {abs(y)} {longitudinal}, {z} up)"


def _format_metric_cogmap(cogmap: CogMap, objects: Sequence[MapObject], without: Collection[PromptPart]) -> str:
    """Return the Metric-CogMap of `objects` as JSON, or "" if `without` omits all of its parts."""
    keys = [pair for part, pairs in COGMAP_KEYS_BY_PART.items() if part not in without for pair in pairs.items()]
    if not keys:
        return ""
    metric_cogmap = build_metric_cogmap(cogmap, {map_object.label for map_object in objects})
    object_ids = {map_object.id for map_object in objects}
    content: dict[str, Any] = {"room_size": metric_cogmap["room_size"]}
    if cogmap.floor.area_m2 is not None:
        content["floor_area"] = round(cogmap.floor.area_m2, 2)
    if objects:
        for prompt_key, instance_key in keys:
            content[prompt_key] = {
                label: [instance[instance_key] for instance in instances if instance["instance_id"] in object_ids]
                for label, instances in metric_cogmap["objects"].items()
            }
    return to_compact_json(content)
