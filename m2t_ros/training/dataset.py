"""Builds a Struct2D-Set: one Parquet file for each room, in the directory of its split."""

import multiprocessing
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import get_args
from zlib import crc32

from datasets import disable_progress_bars

from m2t_ros.prompting.compose import compose_prompt, format_evidence
from m2t_ros.prompting.prompt import Prompt, PromptPart
from m2t_ros.prompting.request import Request
from m2t_ros.prompting.tasks import classify_task
from m2t_ros.reasoning.lexicon.mentions import find_mentioned_names
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.reasoning.solvers.multiple_choice import index_options_by_letter
from m2t_ros.training.importers.questions import ImportedQuestion
from m2t_ros.training.question_generation import GeneratedQuestion, generate_question
from m2t_ros.training.rewrite_generation import generate_rewrite_samples
from m2t_ros.training.rooms import TrainingRoom, add_mapping_noise, load_room, simulate_room, strip_to_boxes
from m2t_ros.training.samples import TrainingSample, write_samples
from m2t_ros.vlm.backends.factory import create_backend
from m2t_ros.vlm.settings import VlmSettings

TIMEOUT_S = 600.0
NOISE_PROBABILITY = 0.7  # that a question is asked on a map with mapping noise
BOXES_ONLY_PROBABILITY = 0.4  # that it is asked on a map without imagery, colours and walls
PART_DROPOUT_PROBABILITIES: dict[PromptPart, float] = dict.fromkeys(get_args(PromptPart), 0.08)
PART_DROPOUT_PROBABILITIES |= {"evidence": 0.55, "filter": 0.01}
PARAPHRASE_PROBABILITY = 0.5
PARAPHRASE_INSTRUCTION = "Reword this question. Keep its meaning, names and units. Reply with the question alone.\n"
MAX_PARAPHRASE_TOKENS = 160

RoomQuestion = tuple[TrainingRoom, GeneratedQuestion]

_get_paraphrase_backend = cache(create_backend)


@dataclass(frozen=True)
class DatasetConfig:
    output_directory: Path
    questions_per_room: int
    rewrites_per_room: int
    validation_fraction: float  # of the rooms
    short_answers: bool  # omit the reasoning steps from every reply
    seed: int
    paraphrase_model: VlmSettings | None


@dataclass(frozen=True)
class SceneSource:
    name: str
    origin: Path | int  # a file, or the seed of a simulated room
    imported_questions: Sequence[ImportedQuestion] = ()


def build_dataset(config: DatasetConfig, sources: Sequence[SceneSource]) -> Iterator[Counter[tuple[str, str]]]:
    """Write the samples of `sources` in parallel, and yield each room's sample counts by (split, category).

    Raises OSError if a file cannot be written, and M2TError if a source or the paraphrase model is unusable.
    """
    worker_count = min(len(sources), len(os.sched_getaffinity(0)))
    with ProcessPoolExecutor(worker_count, multiprocessing.get_context("spawn"), disable_progress_bars) as pool:
        try:
            yield from pool.map(partial(_write_room, config), sources)
        finally:
            pool.shutdown(cancel_futures=True)


def _write_room(config: DatasetConfig, source: SceneSource) -> Counter[tuple[str, str]]:
    rng = Random(f"{config.seed} {source.name}")
    room = simulate_room(source.origin) if isinstance(source.origin, int) else load_room(source.origin)
    questions = list(_generate_questions(rng, room, config.questions_per_room))
    questions += [(room, _convert_imported_question(imported, room)) for imported in source.imported_questions]
    if config.paraphrase_model:
        _paraphrase_questions(rng, questions, config.paraphrase_model)
    samples = [_build_sample(rng, variant, question, config.short_answers) for variant, question in questions]
    samples += islice(generate_rewrite_samples(rng), config.rewrites_per_room)

    split = _choose_split(source.name, config.validation_fraction)
    if samples:
        split_directory = config.output_directory / split
        split_directory.mkdir(parents=True, exist_ok=True)
        write_samples(split_directory / f"room-{crc32(source.name.encode()):08x}.parquet", source.name, samples)
    return Counter((split, sample.category) for sample in samples)


def _choose_split(room_name: str, validation_fraction: float) -> str:
    """The split depends only on `room_name`, so adding other rooms does not change it."""
    is_scannet_scan = room_name.startswith("scene") and "_" in room_name
    seed = room_name.rpartition("_")[0] if is_scannet_scan else room_name  # rescans of a room share this prefix
    return "validation" if Random(seed).random() < validation_fraction else "train"


def _generate_questions(rng: Random, room: TrainingRoom, question_count: int) -> Iterator[RoomQuestion]:
    """Yield up to `question_count` questions, each with the randomly degraded variant of `room` that it is about."""
    for _ in range(question_count):
        variant = room
        if rng.random() < NOISE_PROBABILITY:
            variant = add_mapping_noise(rng, variant)
        if rng.random() < BOXES_ONLY_PROBABILITY:
            variant = strip_to_boxes(variant)
        question = generate_question(rng, Reasoner(variant.cogmap))
        if question:
            yield variant, question


def _convert_imported_question(imported: ImportedQuestion, room: TrainingRoom) -> GeneratedQuestion:
    targets = [map_object for map_object in room.cogmap.objects if map_object.id in imported.object_ids]
    names = [f"{target.label} #{target.id}" for target in targets]
    if imported.task == "ground":
        answer = ", ".join(names) or "not_found"
        return GeneratedQuestion("grounding", f"Which object is this? {imported.question}", answer)
    answer = imported.answers[0]
    if imported.task == "caption" and names:
        return GeneratedQuestion("caption", f"Describe the {names[0]}.", answer)
    answer = index_options_by_letter(imported.options).get(answer, answer)
    return GeneratedQuestion("imported", imported.question, answer, imported.options, imported.pose)


def _paraphrase_questions(rng: Random, questions: list[RoomQuestion], settings: VlmSettings) -> None:
    """Replace a random subset of `questions` with their valid paraphrases, in place."""
    selected = {index: entry for index, entry in enumerate(questions) if rng.random() < PARAPHRASE_PROBABILITY}
    prompts = [
        Prompt(PARAPHRASE_INSTRUCTION + generated.question, max_tokens=MAX_PARAPHRASE_TOKENS, use_adapter=False)
        for _, generated in selected.values()
    ]
    replies = _get_paraphrase_backend(settings).generate(prompts, TIMEOUT_S)
    for (index, (room, generated)), reply in zip(selected.items(), replies, strict=True):
        if _is_valid_paraphrase(reply.text, generated.question, room):
            questions[index] = room, replace(generated, question=reply.text)


def _is_valid_paraphrase(paraphrase: str, question: str, room: TrainingRoom) -> bool:
    """Return whether `paraphrase` names the same objects as `question` and does not parse to a different query."""
    labels = {map_object.label for map_object in room.cogmap.objects}
    has_same_names = sorted(find_mentioned_names(paraphrase, labels)) == sorted(find_mentioned_names(question, labels))
    if not paraphrase or not has_same_names:
        return False
    reasoner = Reasoner(room.cogmap)
    return reasoner.parse_question(paraphrase) in (None, reasoner.parse_question(question))


def _build_sample(rng: Random, room: TrainingRoom, generated: GeneratedQuestion, short_answers: bool) -> TrainingSample:
    """Omit prompt parts at random, so that one model serves every ablation. A reply never repeats the evidence."""
    without = [part for part, probability in PART_DROPOUT_PROBABILITIES.items() if rng.random() < probability]
    if generated.category in ("grounding", "caption"):
        without.append("evidence")
    reasoner = Reasoner(room.cogmap)
    request = Request(reasoner, room.imagery, generated.question, generated.options, generated.pose, TIMEOUT_S)
    geometric_answer = request.solve_by_geometry()
    query = reasoner.parse_question(generated.question)
    needs_reasoning = query is None or classify_task(query).needs_reasoning
    reply = f"<answer>{generated.answer}</answer>"
    if generated.steps and needs_reasoning and not short_answers and not format_evidence(geometric_answer, without):
        reply = f"<think>\n{generated.steps}\n</think>\n{reply}"
    return TrainingSample(generated.category, compose_prompt(request, geometric_answer, without), reply)
