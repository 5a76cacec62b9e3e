"""`m2t demo`: maps a simulated room with the real networks, and answers questions about it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from m2t_ros.cli.answering import format_answer
from m2t_ros.cli.arguments import add_seed_argument
from m2t_ros.cli.export import export_map
from m2t_ros.cogmap.model import CogMap
from m2t_ros.config import Config
from m2t_ros.errors import M2TError, MapFileError
from m2t_ros.mapping.mapper import build_map
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.sensors.frame import Frame

QUESTIONS = (
    "How many chairs are there?",
    "How long is the sofa?",
    "How big is this room?",
    "Which is closer to the sofa, the plant or the tv?",
    "If I stand by the sofa and face the tv, is the plant to my left or my right?",
    "How far is the sofa from the tv?",
)


@dataclass(frozen=True)
class _SizedFrames:
    """An iterator with a length for the progress bar. A list would keep every rendered image in memory."""

    frames: Iterator[Frame]
    frame_count: int

    def __iter__(self) -> Iterator[Frame]:
        return self.frames

    def __len__(self) -> int:
        return self.frame_count


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("demo"), help="Write to this directory (default: %(default)s)."
    )
    add_seed_argument(parser)


def run_command(arguments: Namespace) -> int:
    frames, ground_truth = _simulate_room(abs(arguments.seed))
    map_path = arguments.output / "simulated_room.m2t"
    image_path = map_path.with_suffix(".png")
    try:
        arguments.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MapFileError(f"Cannot create the directory {arguments.output}: {error.strerror}") from error
    print("The room is simulated. The models are real, and the first run downloads and prepares them.", flush=True)
    cogmap = build_map(frames, Config(), map_path, overwrite=True)
    export_map(cogmap, image_path, "The map of a simulated room")
    _print_answers(Reasoner(cogmap), Reasoner(ground_truth))
    print(f"\nSaved the map as {map_path} and its picture as {image_path}. Ask your own questions:")
    print(f'  m2t ask {map_path} "What is on the table?"')
    return 0


def _simulate_room(seed: int) -> tuple[_SizedFrames, CogMap]:
    """Return the frames of a tour of a generated room, and the room's ground-truth map."""
    try:
        from m2t_ros.simulation.building import generate_room
        from m2t_ros.simulation.film import film
        from m2t_ros.simulation.tour import tour
        from m2t_ros.simulation.truth import true_map
    except (ImportError, OSError) as error:
        raise M2TError(f"The demo needs Open3D ({error}). `make demo` in the m2t directory installs it.") from error
    scene = generate_room(seed)
    path = tour(scene, stops_per_room=3)
    return _SizedFrames(film(scene, path), len(path)), true_map(scene)


def _print_answers(reasoner: Reasoner, ground_truth_reasoner: Reasoner) -> None:
    for question in QUESTIONS:
        answer = reasoner.ask(question)
        expected_answer = ground_truth_reasoner.ask(question)
        print(f"\n{question}\n  {format_answer(answer)}  (on the true map: {format_answer(expected_answer)})")
    print(f"\nHow the last answer was computed:\n{answer.trace}")
