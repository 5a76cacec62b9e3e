"""`m2t eval`: scores answers on a benchmark, next to the baseline of always giving its most frequent answer."""

import json
import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from m2t_ros.cli.answering import (
    add_best_effort_argument,
    add_mode_argument,
    add_timeout_argument,
    add_vlm_arguments,
    create_assistant,
)
from m2t_ros.cli.arguments import add_config_argument, add_json_argument, add_seed_argument
from m2t_ros.cli.map_loading import open_map
from m2t_ros.cogmap.store import is_map_file
from m2t_ros.config import read_config
from m2t_ros.errors import InputError, require_extra
from m2t_ros.evaluation.provenance import check_map_settings
from m2t_ros.evaluation.runner import BenchmarkRunner, OpenedScene, to_prediction
from m2t_ros.evaluation.scenes import GroundTruthScenes, find_videos, map_videos
from m2t_ros.evaluation.scoring import predict_most_frequent, score_predictions
from m2t_ros.evaluation.selection import read_benchmark, select_questions
from m2t_ros.reasoning.answer import Answer, Status
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.training.importers.questions import ImportedQuestion
from m2t_ros.training.importers.scenes import find_scenes

QUESTION_TIMEOUT_S = 1800.0  # long, because a timeout aborts the whole run


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "questions", type=Path, help="A file of VSI-Bench, VLM-3R, ScanQA, SQA3D, ScanRefer, Multi3DRefer or Scan2Cap."
    )
    parser.add_argument(
        "--scenes",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="Read the ground-truth boxes from these annotations, maps or VSI-Bench meta_info files. May be repeated.",
    )
    parser.add_argument(
        "--maps", type=Path, metavar="DIRECTORY", help="Answer from these built maps, each named after its scene."
    )
    parser.add_argument(
        "--videos", type=Path, metavar="DIRECTORY", help="First map those of these videos that --maps lacks."
    )
    add_config_argument(parser)
    parser.add_argument("--captions", action="store_true", help="Read a ScanRefer file as Scan2Cap.")
    parser.add_argument(
        "--task", action="append", default=[], help="Ask only this task, such as object_counting. May be repeated."
    )
    parser.add_argument("--sample", type=int, metavar="N", help="Ask only this many questions, drawn at random.")
    add_seed_argument(parser)
    add_mode_argument(parser)
    add_best_effort_argument(parser)
    add_timeout_argument(parser, QUESTION_TIMEOUT_S)
    parser.add_argument(
        "--answers",
        type=Path,
        metavar="FILE.jsonl",
        help="Write each question with its ground truth and reply to this new file.",
    )
    add_json_argument(parser)
    add_vlm_arguments(parser)


@require_extra("eval")
def run_command(arguments: Namespace) -> int:
    all_rows = read_benchmark(arguments.questions, arguments.captions)
    _validate_arguments(arguments, all_rows[0])
    assistant = create_assistant(arguments)
    config = read_config(arguments.config, {})
    truth = GroundTruthScenes(arguments.scenes, in_scan_frame=bool(arguments.maps))
    video_paths = find_videos(arguments.videos) if arguments.videos else {}
    map_paths = find_scenes(arguments.maps) if arguments.maps and not arguments.videos else {}
    scene_names = {*video_paths, *map_paths} if arguments.maps else truth.names
    if arguments.scenes:
        scene_names = scene_names & truth.names
    rows = select_questions(all_rows, arguments.task, scene_names, arguments.sample, arguments.seed)
    # Scored before the slow steps, so that invalid ground truth fails early.
    baseline_scores = score_predictions(rows, predict_most_frequent(rows, all_rows, truth), truth)
    if video_paths:
        map_paths = map_videos({row.scene: video_paths[row.scene] for row in rows}, arguments.maps, config)
    elif map_paths:
        used_paths = sorted({map_paths[row.scene] for row in rows})
        check_map_settings(used_paths, config, must_match=bool(arguments.config))

    def open_scene(name: str) -> OpenedScene | None:
        if arguments.maps:
            return open_map(map_paths[name]) if name in map_paths else None
        if name in truth.files and is_map_file(truth.files[name]):
            return open_map(truth.files[name])
        return Reasoner(truth.get_map(name)), None

    rows.sort(key=lambda row: row.scene)
    with closing(assistant):
        settings = RequestSettings(best_effort=arguments.best_effort)
        runner = BenchmarkRunner(assistant, open_scene, truth, arguments.mode, arguments.timeout, settings)
        answers = _collect_answers(runner, rows, arguments.answers)
    scores = score_predictions(rows, list(map(to_prediction, rows, answers)), truth)
    _print_report(arguments, len(all_rows), answers, scores, baseline_scores)
    return 0


def _validate_arguments(arguments: Namespace, first_row: ImportedQuestion) -> None:
    if not arguments.scenes and not arguments.maps:
        raise InputError("Give --scenes for the ground-truth boxes, or --videos and --maps.")
    if arguments.videos and not arguments.maps:
        raise InputError("--videos needs --maps, the directory in which their maps are stored.")
    needs_scan_frame = first_row.task != "answer" or first_row.pose
    if needs_scan_frame and (arguments.videos or not arguments.scenes):
        raise InputError("This benchmark's boxes or poses are in the scans' frames. Give --scenes, and not --videos.")
    if first_row.task == "ground" and arguments.mode == "vlm":
        raise InputError("Descriptions are matched by geometry. Omit --mode vlm.")
    if arguments.sample is not None and arguments.sample < 1:
        raise InputError(f"--sample must be 1 or more, but is {arguments.sample}.")
    if arguments.answers and arguments.answers.exists():
        raise InputError(f"{arguments.answers} exists. Give --answers another name.")


def _collect_answers(
    runner: BenchmarkRunner, rows: Sequence[ImportedQuestion], answers_path: Path | None
) -> list[Answer]:
    """Return the answers to `rows`, and append each to `answers_path` as it arrives."""
    try:
        answers_file = (answers_path or Path(os.devnull)).open("w", encoding="utf-8", buffering=1)
    except OSError as error:
        raise InputError(f"Cannot write {answers_path}: {error.strerror}") from error
    answers = []
    with answers_file:
        progress_bar = tqdm(rows, "Asking", unit=" questions", disable=None)
        for row, answer in zip(progress_bar, runner.ask_questions(rows), strict=True):
            print(json.dumps(_to_record(row, answer)), file=answers_file)
            answers.append(answer)
    return answers


def _to_record(row: ImportedQuestion, answer: Answer) -> dict[str, object]:
    """Return one line of the --answers file."""
    return {
        "scene": row.scene,
        "task": row.task,
        "question": row.question,
        "answers": row.answers,
        "options": row.options,
        "object_ids": row.object_ids,
        "pose": row.pose,
        "kind": row.question_type,
        "reply": answer.to_json(),
    }


def _print_report(
    arguments: Namespace,
    total_count: int,
    answers: Sequence[Answer],
    scores: dict[str, float],
    baseline_scores: dict[str, float],
) -> None:
    outcomes = Counter(answer.source if answer.status is Status.OK else answer.status.value for answer in answers)
    map_source = "built maps" if arguments.maps else "true boxes"
    if arguments.json:
        report = {
            "asked": len(answers),
            "in_file": total_count,
            "maps": map_source,
            "mode": arguments.mode,
            "best_effort": arguments.best_effort,
            "outcomes": outcomes,
            "scores": scores,
            "most_frequent": baseline_scores,
        }
        print(json.dumps(report))
        return
    effort = ", with --best-effort" if arguments.best_effort else ""
    print(f"{len(answers)} of {total_count} questions, on {map_source}, in mode {arguments.mode}{effort}")
    print(", ".join(f"{name}: {count}" for name, count in outcomes.most_common()), end="\n\n")
    name_width = max(map(len, scores))
    print(f"{'':{name_width}}    m2t  most frequent")
    for name, score in scores.items():
        print(f"{name:{name_width}} {score:6.1f} {baseline_scores[name]:14.1f}")
