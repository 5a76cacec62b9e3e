"""`m2t dataset`: generates questions, prompts and replies for fine-tuning a VLM."""

import logging
from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from pathlib import Path

from tqdm import tqdm

from m2t_ros.cli.arguments import add_seed_argument
from m2t_ros.config import read_section
from m2t_ros.errors import InputError, require_extra
from m2t_ros.training.importers.questions import ImportedQuestion, read_questions
from m2t_ros.training.importers.scenes import find_scenes
from m2t_ros.vlm.settings import VlmSettings

log = logging.getLogger(__name__)

MAX_SIMULATED_ROOMS = 10_000  # also the stride between the room seeds of consecutive values of --seed


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "scenes", type=Path, nargs="*", help="Map files, map JSON, or ScanNet, ScanNet++ or ARKitScenes directories."
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIRECTORY", help="Write to this new or empty directory."
    )
    parser.add_argument("--simulated", type=int, default=0, metavar="ROOMS", help="Add this many simulated rooms.")
    parser.add_argument(
        "--questions",
        type=int,
        default=30,
        metavar="N",
        help="Generate this many questions with answers for each room (default: %(default)s).",
    )
    parser.add_argument(
        "--rewrites",
        type=int,
        default=30,
        metavar="N",
        help="Generate this many questions with their queries for each room (default: %(default)s).",
    )
    parser.add_argument(
        "--import",
        type=Path,
        action="append",
        default=[],
        dest="imports",
        metavar="FILE",
        help="Add the questions of this published data set. May be repeated.",
    )
    parser.add_argument(
        "--captions",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="Add this ScanRefer file as Scan2Cap captions. May be repeated.",
    )
    parser.add_argument(
        "--validation",
        type=float,
        default=0.1,
        metavar="FRACTION",
        help="Hold out this fraction of the rooms for validation (default: %(default)s).",
    )
    parser.add_argument("--short-answers", action="store_true", help="Omit the Cog-CoT reasoning from all replies.")
    parser.add_argument(
        "--reword",
        nargs=2,
        metavar=("URL", "MODEL"),
        help="Paraphrase half of the questions with this OpenAI-compatible server and model.",
    )
    add_seed_argument(parser)


def run_command(arguments: Namespace) -> int:
    with require_extra("train"):
        from m2t_ros.training.dataset import DatasetConfig, SceneSource, build_dataset

    _validate_arguments(arguments)
    scene_files = {name: file for path in arguments.scenes for name, file in find_scenes(path).items()}
    questions_by_scene = _import_questions(arguments, set(scene_files))
    first_seed = arguments.seed * MAX_SIMULATED_ROOMS
    sources = [SceneSource(name, file, questions_by_scene[name]) for name, file in scene_files.items()]
    sources += [SceneSource(f"simulated {seed}", seed) for seed in range(first_seed, first_seed + arguments.simulated)]
    config = DatasetConfig(
        arguments.output,
        arguments.questions,
        arguments.rewrites,
        arguments.validation,
        arguments.short_answers,
        arguments.seed,
        _load_rewording_settings(arguments),
    )
    sample_counts: Counter[tuple[str, str]] = Counter()
    try:
        for room_counts in tqdm(build_dataset(config, sources), total=len(sources), unit="room", disable=None):
            sample_counts += room_counts
    except OSError as error:
        raise InputError(f"Cannot write to {arguments.output}: {error}") from error
    print(f"{'':14}{'train':>8}{'validation':>12}")
    for category in sorted({category for _, category in sample_counts}):
        print(f"{category:14}{sample_counts['train', category]:8}{sample_counts['validation', category]:12}")
    return 0


def _validate_arguments(arguments: Namespace) -> None:
    if min(arguments.simulated, arguments.questions, arguments.rewrites, arguments.seed) < 0:
        raise InputError("--simulated, --questions, --rewrites and --seed cannot be negative.")
    if not arguments.scenes and not arguments.simulated:
        raise InputError("Give maps or annotated scenes, or --simulated ROOMS.")
    if not 0 <= arguments.validation < 1:
        raise InputError(f"--validation must be a fraction in [0, 1), but is {arguments.validation:g}.")
    if arguments.simulated > MAX_SIMULATED_ROOMS:
        raise InputError(f"--simulated must be at most {MAX_SIMULATED_ROOMS}, but is {arguments.simulated}.")
    if arguments.output.is_file() or any(arguments.output.glob("*")):
        raise InputError(f"{arguments.output} is not an empty directory. Give a new one.")


def _load_rewording_settings(arguments: Namespace) -> VlmSettings | None:
    if not arguments.reword:
        return None
    url, model = arguments.reword
    return read_section(VlmSettings, None, {"url": url, "model": model})


def _import_questions(arguments: Namespace, scene_names: set[str]) -> defaultdict[str, list[ImportedQuestion]]:
    """Return the answerable questions of --import and --captions, by scene name."""
    files = [(path, False) for path in arguments.imports] + [(path, True) for path in arguments.captions]
    questions_by_scene = defaultdict(list)
    for path, as_captions in files:
        rows = read_questions(path, as_captions)
        usable_rows = [row for row in rows if row.scene in scene_names and (row.answers or row.task == "ground")]
        if not usable_rows:
            raise InputError(f"None of the questions in {path} has both its answer and one of the given scenes.")
        skipped_count = len(rows) - len(usable_rows)
        if skipped_count:
            log.warning("%d questions of %s lack their answer or scene, and are left out.", skipped_count, path)
        for row in usable_rows:
            questions_by_scene[row.scene].append(row)
    return questions_by_scene
