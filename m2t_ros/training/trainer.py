"""LoRA fine-tuning, in one process or in those of `accelerate launch`."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from datasets import Dataset
from peft import LoraConfig
from transformers import get_cosine_schedule_with_warmup

from m2t_ros.errors import InputError, ModelError
from m2t_ros.prompting.prompt import Prompt
from m2t_ros.training.checkpoint import Checkpoint
from m2t_ros.training.config import TrainingConfig
from m2t_ros.training.samples import TrainingSample, sample_from_row
from m2t_ros.vlm.network import AdapterMetadata, VisionLanguageModel

log = logging.getLogger(__name__)

MAX_VALIDATION_SAMPLES = 200
MAX_GRADIENT_NORM = 1.0


class Trainer:
    """Trains an adapter, and resumes from the checkpoint in `output_directory` if there is one.

    All randomness is drawn in the constructor, so a resumed run equals an uninterrupted one. The constructor raises
    ModelError if the model does not fit `config`, and InputError if `data` or the checkpoint is unusable.
    """

    def __init__(self, config: TrainingConfig, data: Dataset, output_directory: Path) -> None:
        self.accelerator = Accelerator(cpu=not torch.cuda.is_available())
        self._config = config
        self._data = data
        self._output_directory = output_directory
        set_seed(config.seed)
        metadata = AdapterMetadata(processor=config.processor, fusion=config.fusion)
        self._vlm = VisionLanguageModel(config.model, metadata, self.accelerator.device)
        self._weights = self._attach_adapter()
        self._batches = self._schedule_batches()
        self.step_count = len(self._batches)
        self._optimizer = torch.optim.AdamW(self._weights.values(), config.learning_rate, weight_decay=0.0, fused=True)
        warmup_steps = round(config.warmup * self.step_count)
        self._scheduler = get_cosine_schedule_with_warmup(self._optimizer, warmup_steps, self.step_count)
        run_identity = format_run_identity(config, data)
        self._checkpoint = Checkpoint(output_directory, run_identity, self._weights, self._optimizer, self._scheduler)
        self.losses = self._checkpoint.restore_state()

    def run_steps(self, until: int | None = None) -> Iterator[float]:
        """Train up to step `until`, or to the end, and yield each step's loss. Each checkpoint also saves the adapter.

        Raises ModelError if the gradients are not finite, and OSError if a file cannot be written.
        """
        last_step = min(until or self.step_count, self.step_count)
        for batch in self._batches[len(self.losses) : last_step]:
            self.losses.append(self._run_step(batch))
            step = len(self.losses)
            is_checkpoint_due = step % self._config.checkpoint_steps == 0 or step == last_step
            if is_checkpoint_due and self.accelerator.is_main_process:
                self._checkpoint.save_state(self.losses)
                self._vlm.save_adapter(self._output_directory)
            yield self.losses[-1]

    @torch.no_grad()
    def compute_validation_loss(self, data: Dataset) -> float:
        """Return the mean loss on a fixed random subset of at most MAX_VALIDATION_SAMPLES rows of `data`."""
        indices = self._find_rows_within_token_limit(data)
        indices = Random(0).sample(indices, min(MAX_VALIDATION_SAMPLES, len(indices)))
        samples = [sample_from_row(data[index]) for index in indices]
        return sum(map(float, self._compute_micro_batch_losses(samples))) / max(len(samples), 1)

    def _attach_adapter(self) -> dict[str, torch.nn.Parameter]:
        if self._config.gradient_checkpointing:
            self._vlm.model.gradient_checkpointing_enable({"use_reentrant": False})
            self._vlm.model.train()
        lora = self._config.lora
        lora_config = LoraConfig(r=lora.rank, lora_alpha=lora.alpha, target_modules=lora.modules)
        try:
            return self._vlm.attach_trainable_adapter(lora_config)
        except ValueError as error:
            raise ModelError(f"lora.modules='{lora.modules}' does not fit {self._config.model}: {error}") from error

    def _schedule_batches(self) -> list[list[int]]:
        """Return the row indices of each step, for all epochs."""
        config = self._config
        indices = self._find_rows_within_token_limit(self._data)
        if not indices:
            raise InputError(f"Every sample is longer than max_tokens={config.max_tokens}.")
        skipped_count = len(self._data) - len(indices)
        if skipped_count:
            log.info("Skipping %d of %d samples over max_tokens=%d.", skipped_count, len(self._data), config.max_tokens)
        rng = Random(config.seed)
        indices = rng.sample(indices, max(1, round(config.fraction * len(indices))))
        order = [index for _ in range(config.epochs) for index in rng.sample(indices, len(indices))]
        return [order[start : start + config.batch_size] for start in range(0, len(order), config.batch_size)]

    def _find_rows_within_token_limit(self, data: Dataset) -> list[int]:
        return [
            index
            for index, row in enumerate(data.select_columns(["prompt", "reply"]))
            if self._vlm.count_tokens(row["prompt"] + row["reply"]) <= self._config.max_tokens
        ]

    def _run_step(self, batch: list[int]) -> float:
        """Run one optimizer step on the rows in `batch`, and return their mean loss."""
        local_indices = batch[self.accelerator.process_index :: self.accelerator.num_processes]
        local_samples = [sample_from_row(self._data[index]) for index in local_indices]
        local_loss = torch.zeros(1, device=self.accelerator.device)
        for loss in self._compute_micro_batch_losses(local_samples):
            torch.autograd.backward(loss / len(batch))
            local_loss += loss.detach() / len(batch)
        total_loss = self._reduce_loss_and_gradients(local_loss)
        gradient_norm = torch.nn.utils.clip_grad_norm_(self._weights.values(), MAX_GRADIENT_NORM)
        if not gradient_norm.isfinite():
            raise ModelError(f"The gradients are not finite. Lower learning_rate={self._config.learning_rate:g}.")
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._scheduler.step()
        return total_loss

    def _reduce_loss_and_gradients(self, local_loss: torch.Tensor) -> float:
        """Sum the gradients over all processes in place, and return the summed loss.

        A DDP wrapper cannot do this, because the processes may run different numbers of forward passes.
        """
        weights = list(self._weights.values())
        local_gradients = [
            (torch.zeros_like(weight) if weight.grad is None else weight.grad).flatten() for weight in weights
        ]
        summed = self.accelerator.reduce(torch.cat([local_loss, *local_gradients]), "sum")
        total_loss, *gradients = summed.split([1, *map(len, local_gradients)])
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient.view_as(weight)
        return float(total_loss)

    def _compute_micro_batch_losses(self, samples: Sequence[TrainingSample]) -> Iterator[torch.Tensor]:
        """Yield each forward pass's sum of per-sample mean losses, so short and long replies have equal weight."""
        prompts = [sample.prompt for sample in samples]
        texts = [self._vlm.apply_chat_template(sample.prompt, sample.reply) for sample in samples]
        for batch in self._vlm.group_into_batches(prompts, texts, self._config.batch_tokens):
            batch_prompts = [prompts[index] for index in batch]
            batch_texts = [texts[index] for index in batch]
            yield compute_reply_losses(self._vlm, batch_prompts, batch_texts).sum()


def format_run_identity(config: TrainingConfig, data: Dataset) -> str:
    """Return the text that a checkpoint stores to recognise its run. The keys are those of the training YAML."""
    return f"{config.model_dump_json(exclude={'checkpoint_steps'})} {len(data)} {data[0]['prompt']}"


def compute_reply_losses(vlm: VisionLanguageModel, prompts: Sequence[Prompt], texts: Sequence[str]) -> torch.Tensor:
    """Return, for each of `texts`, the mean cross-entropy of the tokens that follow its prompt."""
    reply_lengths = [
        vlm.count_tokens(text) - vlm.count_tokens(vlm.apply_chat_template(prompt))
        for prompt, text in zip(prompts, texts, strict=True)
    ]
    with vlm.prepare_inputs(prompts, texts) as inputs:
        tokens = inputs["input_ids"]
        offsets_from_end = torch.arange(tokens.shape[1], 0, -1, device=vlm.device)  # the padding is on the left
        is_reply_token = offsets_from_end <= torch.tensor(reply_lengths, device=vlm.device)[:, None]
        predicts_reply_token = is_reply_token.roll(-1, 1)
        head = vlm.model.get_output_embeddings()  # the most expensive layer, so it receives only those positions
        with head.register_forward_pre_hook(lambda _, states: states[0][predicts_reply_token]):
            logits = vlm.model(**inputs, use_cache=False).logits
    token_losses = torch.nn.functional.cross_entropy(logits.float(), tokens[is_reply_token], reduction="none")
    return torch.stack([losses.mean() for losses in torch.split(token_losses, reply_lengths)])
