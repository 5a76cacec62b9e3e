"""VSI-Bench: readers for its published questions and ground-truth boxes, and its metric."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from m2t_ros.cogmap.model import CogMap, FloorPlan, MapObject
from m2t_ros.files import wrap_read_errors
from m2t_ros.training.importers.files import read_json
from m2t_ros.training.importers.questions import ImportedQuestion
from m2t_ros.training.importers.scenes import parse_oriented_box

# Computed as the authors do, because the floating-point rounding decides errors of exactly 10% or 20%.
RELATIVE_TOLERANCES = 1 - np.linspace(0.5, 0.95, 10)
QUESTION_LABELS = {"coat hanger": "coat rack"}  # annotation labels that the questions spell differently


def read_vsi_questions(path: Path) -> list[ImportedQuestion]:
    """Return the questions of `path`, or [] if it is not a VSI-Bench file. Raises InputError if it is invalid."""
    with wrap_read_errors(path, "questions"):
        match _read_parquet_records(path) if path.suffix == ".parquet" else read_json(path):
            case [{"ground_truth": _}, *_] as records:
                return [_parse_question(record) for record in records]
    return []


def read_meta_info(path: Path) -> dict[str, CogMap]:
    """Return the ground-truth map of each scene in a `*_meta_info_*.json` file. Raises InputError if it is invalid."""
    with wrap_read_errors(path, "VSI-Bench's meta information"):
        return {name: _parse_scene(record) for name, record in read_json(path).items()}


def get_task_name(row: ImportedQuestion) -> str:
    """Return the question type without its difficulty level."""
    return re.sub("_(easy|medium|hard)$", "", row.question_type)


def grade_answer(row: ImportedQuestion, text: str) -> float:
    """Return the score of the first word of `text`: exact match for a letter, mean relative accuracy for a number."""
    first_word = text.split(" ")[0].rstrip(".").strip()
    expected = row.answers[0]
    if row.options:
        return float(first_word.lower() == expected.lower())
    try:
        relative_error = abs(float(first_word) - float(expected)) / float(expected)
    except (ValueError, ZeroDivisionError):
        return 0.0
    return float(np.mean(relative_error <= RELATIVE_TOLERANCES))


def compute_vsi_scores(rows: Sequence[ImportedQuestion], texts: Sequence[str]) -> dict[str, float]:
    """Return the score of each task, and their mean as `overall`. A task's difficulty levels have equal weight."""
    grades: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row, text in zip(rows, texts, strict=True):
        grades[get_task_name(row)][row.question_type].append(grade_answer(row, text))
    task_scores = {task: fmean(map(fmean, levels.values())) for task, levels in sorted(grades.items())}
    return task_scores | {"overall": fmean(task_scores.values())}


def _read_parquet_records(path: Path) -> Any:
    from pyarrow.parquet import read_table  # installed by the extra "eval"

    with path.open("rb") as file:
        return read_table(file).to_pylist()


def _parse_question(record: dict[str, Any]) -> ImportedQuestion:
    return ImportedQuestion(
        scene=str(record["scene_name"]),
        task="answer",
        question=record["question"],
        answers=(str(record["ground_truth"]),),
        options=tuple(record.get("options") or ()),
        question_type=record["question_type"],
    )


def _parse_scene(record: dict[str, Any]) -> CogMap:
    objects: list[MapObject] = []
    for label, boxes in record["object_bbox"].items():
        for box in boxes:
            objects.append(MapObject(len(objects), QUESTION_LABELS.get(label, label), parse_oriented_box(box)))
    return CogMap(tuple(objects), FloorPlan(area_m2=float(record["room_size"])))
