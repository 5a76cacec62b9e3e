"""Reads a benchmark file, and selects the questions to ask."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path
from random import Random

from m2t_ros.errors import InputError
from m2t_ros.evaluation.vsi import get_task_name, read_vsi_questions
from m2t_ros.training.importers.questions import ImportedQuestion, read_questions

log = logging.getLogger(__name__)


def read_benchmark(path: Path, as_captions: bool) -> list[ImportedQuestion]:
    """Return the questions of `path`. Raises InputError unless they are of one benchmark and have answers."""
    rows = read_vsi_questions(path) or read_questions(path, as_captions)
    if len({(row.task, bool(row.question_type)) for row in rows}) != 1:
        raise InputError(f"{path} must hold at least one question, and only questions of one benchmark.")
    if not all(row.answers or row.task == "ground" for row in rows):
        raise InputError(f"{path} has questions without answers, as test splits do. Give the validation split.")
    return rows


def select_questions(
    rows: Sequence[ImportedQuestion],
    task_names: Collection[str],
    scene_names: Collection[str],
    sample_size: int | None,
    seed: int,
) -> list[ImportedQuestion]:
    """Return a sample of the rows of `task_names` (all tasks if empty) and `scene_names`, in their original order.

    Raises InputError if a task is unknown, or if none of the rows' scenes is in `scene_names`.
    """
    known_tasks = sorted({get_task_name(row) for row in rows if row.question_type})
    unknown_tasks = set(task_names) - set(known_tasks)
    if unknown_tasks:
        raise InputError(f"There is no task '{min(unknown_tasks)}'. This set has: {', '.join(known_tasks) or 'none'}.")
    requested_rows = [row for row in rows if not task_names or get_task_name(row) in task_names]
    available_rows = [row for row in requested_rows if row.scene in scene_names]
    missing_scenes = {row.scene for row in requested_rows} - set(scene_names)
    if missing_scenes and not available_rows:
        raise InputError(f"None of the questions' scenes was found. One of them is {min(missing_scenes)}.")
    if missing_scenes:
        log.warning(
            "%d questions are skipped: %d scenes are missing, such as %s.",
            len(requested_rows) - len(available_rows),
            len(missing_scenes),
            min(missing_scenes),
        )
    row_count = len(available_rows)
    indices = Random(seed).sample(range(row_count), min(sample_size or row_count, row_count))
    return [available_rows[index] for index in sorted(indices)]
