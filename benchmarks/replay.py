"""Maps recordings through a cache of the expensive stages, scores their questions and names the stage of each loss.

    python benchmarks/replay.py RECORDING... --cache DIRECTORY -o OUTPUT_DIRECTORY

Beside a recording NAME or NAME.mp4, NAME.truth.json holds its true map. Its questions are the rows of
NAME.questions.jsonl, or the rows of questions.jsonl whose "map" is NAME.m2t. A row has "question", "type", "truth" and
optionally "options". The maps are written to OUTPUT_DIRECTORY as NAME.m2t and NAME.json.
"""

import argparse
import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from loss_attribution import STAGES, LossAttribution
from stage_cache import cache_stages

from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.cogmap.model import CogMap
from m2t_ros.cogmap.store import load_map
from m2t_ros.config import Config
from m2t_ros.evaluation.vsi import compute_vsi_scores, grade_answer
from m2t_ros.mapping.mapper import build_map
from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.sensors.frame import Frame
from m2t_ros.sensors.inputs import open_input
from m2t_ros.training.importers.questions import ImportedQuestion


def map_recording(path: Path, cache_directory: Path, output_directory: Path) -> CogMap:
    def open_frames() -> Iterable[Frame]:
        return open_input(path, Config())[0]

    with cache_stages(cache_directory, path.stem, open_frames):
        cogmap = build_map(open_frames(), Config(), output_directory / f"{path.stem}.m2t", overwrite=True)
    (output_directory / f"{path.stem}.json").write_text(json.dumps(map_to_json(cogmap)))
    return cogmap


def read_questions(recording_path: Path) -> list[ImportedQuestion]:
    name = recording_path.stem
    own_path = recording_path.with_name(f"{name}.questions.jsonl")
    path = own_path if own_path.exists() else recording_path.with_name("questions.jsonl")
    return [
        ImportedQuestion(
            name, "answer", row["question"], (row["truth"],), tuple(row.get("options", ())), question_type=row["type"]
        )
        for row in map(json.loads, path.read_text().splitlines())
        if Path(row.get("map", name)).stem == name
    ]


def ask_question(row: ImportedQuestion, settings: RequestSettings, reasoner: Reasoner) -> str:
    answer = reasoner.ask(row.question, row.options, settings=settings)
    return answer.answer if answer.status is Status.OK else ""


def grade_question(row: ImportedQuestion, settings: RequestSettings, reasoner: Reasoner) -> float:
    return grade_answer(row, ask_question(row, settings, reasoner))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--best-effort", action="store_true")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    settings = RequestSettings(best_effort=arguments.best_effort)
    all_rows: list[ImportedQuestion] = []
    all_texts: list[str] = []
    losses = dict.fromkeys(STAGES, 0.0)
    for path in arguments.recordings:
        cogmap = map_recording(path, arguments.cache, arguments.output)
        attribution = LossAttribution(cogmap, load_map(path.with_name(f"{path.stem}.truth.json")))
        reasoner = Reasoner(cogmap)
        rows = read_questions(path)
        texts = [ask_question(row, settings, reasoner) for row in rows]
        for row, text in zip(rows, texts, strict=True):
            if loss := 1 - grade_answer(row, text):
                stage = attribution.find_stage(row.question, row.options, partial(grade_question, row, settings))
                losses[stage] += loss
                print(f"  {stage:<10}{loss:.1f}  {text or 'refused'} for {row.answers[0]}: {row.question[:110]!r}")
        warnings = [warning.code for warning in cogmap.warnings]
        print(
            f"{path.stem}: task mean {100 * compute_vsi_scores(rows, texts)['overall']:.1f}, "
            f"coverage {cogmap.sources.coverage:.0%}, scale ratio {attribution.scale_ratio or 1:.2f}, "
            f"{len(cogmap.changes)} changes, warnings {warnings}"
        )
        all_rows += rows
        all_texts += texts
    print(json.dumps({task: round(100 * score, 1) for task, score in compute_vsi_scores(all_rows, all_texts).items()}))
    print(f"Of {len(all_rows)} questions, lost to", ", ".join(f"{stage} {loss:.1f}" for stage, loss in losses.items()))


if __name__ == "__main__":
    main()
