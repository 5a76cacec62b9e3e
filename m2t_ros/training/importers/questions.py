"""Reads the question files of VLM-3R, ScanQA, SQA3D, ScanRefer, Multi3DRefer and Scan2Cap, detected by their keys."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from m2t_ros.files import wrap_read_errors
from m2t_ros.geometry.pose import get_yaw, rotation_from_quaternion
from m2t_ros.reasoning.answer import Pose2D
from m2t_ros.training.importers.files import read_json

EXPECTED_FORMAT = "questions of VLM-3R, ScanQA, SQA3D, ScanRefer, Multi3DRefer or Scan2Cap"
VLM3R_BOILERPLATE_PATTERN = re.compile(
    r"^\s*(<image>\s*)?(These are frames of a video\.)?"
    r"|(Please answer the question using a single word or phrase|Answer with the option's letter[^\n]*)\.\s*$"
)

JsonObject = dict[str, Any]


@dataclass(frozen=True)
class ImportedQuestion:
    scene: str
    task: Literal["answer", "ground", "caption"]
    question: str  # for the task "ground", a description
    answers: tuple[str, ...]  # all are correct; letters if there are options; empty for "ground", or if withheld
    options: tuple[str, ...] = ()
    object_ids: tuple[int, ...] = ()  # the objects to ground or caption, or those that the question is about
    pose: Pose2D | None = None  # in the frame of `load_scene`
    question_type: str = ""  # as the data set names it; among descriptions, only those of Multi3DRefer have one


def read_questions(path: Path, captions: bool = False) -> list[ImportedQuestion]:
    """Return the questions in `path`. Raises InputError if it is unreadable or has none of the supported formats.

    Scan2Cap uses ScanRefer's files. With `captions`, they are read as Scan2Cap, with one entry for each object.
    """
    with wrap_read_errors(path, EXPECTED_FORMAT):
        match read_json(path):
            case {"questions": list(questions)}:
                annotations_path = _get_sqa3d_sibling(path, "questions", "sqa_annotations")
                return _parse_sqa3d(questions, read_json(annotations_path)["annotations"])
            case {"annotations": list(annotations)}:
                questions_path = _get_sqa3d_sibling(path, "sqa_annotations", "questions")
                return _parse_sqa3d(read_json(questions_path)["questions"], annotations)
            case dict(scenes):  # Scan2Cap's organised file is nested by scene, object and annotation
                objects = [annotations for scene in scenes.values() for annotations in scene.values()]
                return _parse_captions([row for annotations in objects for row in annotations.values()])
            case rows:
                return _parse_captions(rows) if captions else [_parse_row(row) for row in rows]


def _parse_row(row: JsonObject) -> ImportedQuestion:
    if "conversations" in row:
        return _parse_vlm3r_row(row)
    if "description" in row:
        return _parse_grounding_row(row)
    return _parse_scanqa_row(row)


def _parse_scanqa_row(row: JsonObject) -> ImportedQuestion:
    answers = _parse_answers(row.get("answers", []))
    object_ids = tuple(map(int, row.get("object_ids", ())))
    return ImportedQuestion(row["scene_id"], "answer", row["question"].strip(), answers, object_ids=object_ids)


def _parse_grounding_row(row: JsonObject) -> ImportedQuestion:
    is_multi3drefer = "object_ids" in row
    object_ids = row["object_ids"] if is_multi3drefer else [row["object_id"]]
    return ImportedQuestion(
        row["scene_id"],
        "ground",
        row["description"].strip(),
        answers=(),
        object_ids=tuple(map(int, object_ids)),
        question_type=row["eval_type"] if is_multi3drefer else "",
    )


def _parse_vlm3r_row(row: JsonObject) -> ImportedQuestion:
    prompt, reply = (turn["value"] for turn in row["conversations"])
    question, _, options = VLM3R_BOILERPLATE_PATTERN.sub("", prompt).partition("\nOptions:\n")
    return ImportedQuestion(
        str(row["scene_name"]),
        "answer",
        question.strip(),
        answers=_parse_answers([reply]),
        options=tuple(options.strip().splitlines()),
        question_type=row.get("question_type", ""),
    )


def _parse_sqa3d(questions: list[JsonObject], annotations: list[JsonObject]) -> list[ImportedQuestion]:
    """The annotated pose replaces the sentence that describes the viewer's situation."""
    annotations_by_id = {annotation["question_id"]: annotation for annotation in annotations}
    imported = []
    for row in questions:
        annotation = annotations_by_id[row["question_id"]]
        answers = _parse_answers([entry["answer"] for entry in annotation["answers"]])
        rotation = rotation_from_quaternion([annotation["rotation"][f"_{axis}"] for axis in "xyzw"])
        yaw = math.remainder(get_yaw(rotation) + math.pi, math.tau)  # SQA3D's viewer looks along -x
        pose = float(annotation["position"]["x"]), float(annotation["position"]["y"]), yaw
        imported.append(ImportedQuestion(row["scene_id"], "answer", row["question"].strip(), answers, pose=pose))
    return imported


def _parse_captions(rows: list[JsonObject]) -> list[ImportedQuestion]:
    descriptions_by_object = defaultdict(list)
    for row in rows:
        descriptions_by_object[row["scene_id"], int(row["object_id"]), row["object_name"]].append(row["description"])
    imported = []
    for (scene, object_id, name), descriptions in descriptions_by_object.items():
        question = f"Describe the {name.replace('_', ' ')}."
        answers = _parse_answers(descriptions)
        imported.append(ImportedQuestion(scene, "caption", question, answers, object_ids=(object_id,)))
    return imported


def _get_sqa3d_sibling(path: Path, marker: str, sibling_marker: str) -> Path:
    """Return the other file of an SQA3D pair, whose name has `sibling_marker` in place of `marker`."""
    if marker not in path.name:
        raise ValueError(f'SQA3D\'s two files are paired by their names, and this name lacks "{marker}"')
    return path.with_name(path.name.replace(marker, sibling_marker))


def _parse_answers(values: Any) -> tuple[str, ...]:
    if not isinstance(values, list):
        raise ValueError(f"answers must be a list, not {values!r}")
    return tuple(str(value).strip() for value in values)
