"""`m2t train`: fine-tunes a VLM with LoRA."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING

from tqdm import tqdm

from m2t_ros.config import read_section
from m2t_ros.errors import InputError, require_extra

if TYPE_CHECKING:
    from m2t_ros.training.trainer import Trainer

LOSS_WINDOW_STEPS = 10  # the printed loss is the mean of this many steps


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="The directory that m2t dataset wrote.")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIRECTORY",
        help="Write the adapter to this directory. If it holds a checkpoint, training resumes from there.",
    )
    parser.add_argument(
        "--recipe", type=Path, metavar="FILE.yaml", help="Read the training settings, as in config/training."
    )
    parser.add_argument("--fraction", type=float, help="Train on this fraction of the data, overriding the recipe.")
    parser.add_argument(
        "--until", type=int, metavar="STEP", help="Stop after this step. The same command without it resumes."
    )


def run_command(arguments: Namespace) -> int:
    with require_extra("train"):
        from datasets import disable_progress_bars

        from m2t_ros.training.checkpoint import CHECKPOINT_FILENAME
        from m2t_ros.training.config import TrainingConfig
        from m2t_ros.training.samples import load_split
        from m2t_ros.training.trainer import Trainer

    disable_progress_bars()
    overrides = {} if arguments.fraction is None else {"fraction": arguments.fraction}
    config = read_section(TrainingConfig, arguments.recipe, overrides)
    training_split = load_split(arguments.data, "train")
    if training_split is None:
        raise InputError(f"{arguments.data} has no train/*.parquet. Make it with m2t dataset.")
    output_directory = arguments.output
    has_checkpoint = (output_directory / CHECKPOINT_FILENAME).exists()
    if output_directory.is_file() or (any(output_directory.glob("adapter_*")) and not has_checkpoint):
        raise InputError(f"{output_directory} exists, and holds no run to resume. Give a new directory.")
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        trainer = Trainer(config, training_split, output_directory)
        _train_with_progress_bar(trainer, arguments.until)
    except OSError as error:
        raise InputError(f"Cannot write to {output_directory}: {error}") from error
    losses = trainer.losses
    if trainer.accelerator.is_main_process and losses:
        final_loss = mean(losses[-LOSS_WINDOW_STEPS:])
        print(f"Step {len(losses)} of {trainer.step_count}. The loss went from {losses[0]:.3f} to {final_loss:.3f}.")
        validation_split = load_split(arguments.data, "validation") if len(losses) == trainer.step_count else None
        if validation_split:
            print(f"On the validation rooms it is {trainer.compute_validation_loss(validation_split):.3f}.")
        print(f"Use it with: m2t ask --vlm {config.model} --adapter {output_directory}")
    return 0


def _train_with_progress_bar(trainer: "Trainer", last_step: int | None) -> None:
    is_main_process = trainer.accelerator.is_main_process
    if is_main_process and trainer.accelerator.num_processes > 1:
        print(f"Training in {trainer.accelerator.num_processes} processes.")
    with tqdm(
        total=trainer.step_count, initial=len(trainer.losses), unit="step", disable=not is_main_process, mininterval=5
    ) as progress_bar:
        for _ in trainer.run_steps(last_step):
            progress_bar.set_postfix_str(f"loss {mean(trainer.losses[-LOSS_WINDOW_STEPS:]):.3f}", refresh=False)
            progress_bar.update()
