"""The back end that runs the model in this process."""

import threading
import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import torch
from peft import PeftModel

from m2t_ros.errors import ModelError
from m2t_ros.prompting.prompt import Prompt
from m2t_ros.vlm.model import Reply
from m2t_ros.vlm.network import MAX_ERROR_LENGTH, VisionLanguageModel
from m2t_ros.vlm.settings import VlmSettings

MAX_BATCH_TOKENS = 8000


class InProcessBackend:
    def __init__(self, settings: VlmSettings) -> None:
        self._settings = settings
        self._vlm: VisionLanguageModel | None = None
        self._lock = threading.Lock()  # disabling the adapter would affect another thread's prompt

    def generate(self, prompts: Sequence[Prompt], timeout_s: float) -> list[Reply]:
        """Implement `Model.generate`. The time that the model takes to load does not count towards `timeout_s`."""
        with self._lock:
            vlm = self._vlm or _load_model(self._settings)
            self._vlm = vlm
            return _generate_replies(vlm, prompts, timeout_s)

    def close(self) -> None:
        self._vlm = None


def _load_model(settings: VlmSettings) -> VisionLanguageModel:
    adapter = settings.resolved_adapter
    adapter_directory = Path(adapter).expanduser() if adapter else None
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    return VisionLanguageModel.from_pretrained(settings.model, adapter_directory, device)


def _generate_replies(vlm: VisionLanguageModel, prompts: Sequence[Prompt], timeout_s: float) -> list[Reply]:
    deadline = time.monotonic() + timeout_s
    texts = [vlm.apply_chat_template(prompt) for prompt in prompts]
    replies: dict[int, Reply] = {}
    for batch in vlm.group_into_batches(prompts, texts, MAX_BATCH_TOKENS):
        batch_prompts = [prompts[index] for index in batch]
        batch_texts = [texts[index] for index in batch]
        try:
            batch_replies = _generate_batch(vlm, batch_prompts, batch_texts, deadline)
        except (RuntimeError, ValueError) as error:  # usually out of memory
            raise ModelError(f"The VLM failed: {str(error)[:MAX_ERROR_LENGTH]}") from error
        if time.monotonic() > deadline:
            raise TimeoutError(f"The VLM did not finish in time (timeout_s={timeout_s:.3g}).")
        replies.update(zip(batch, batch_replies, strict=True))
    return [replies[index] for index in range(len(prompts))]


def _generate_batch(
    vlm: VisionLanguageModel, prompts: Sequence[Prompt], texts: Sequence[str], deadline: float
) -> list[Reply]:
    """Return the replies of one batch. They are truncated if `deadline` passes."""
    tokenizer = vlm.processor.tokenizer
    token_probabilities: list[torch.Tensor] = []

    def record_probabilities(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        token_probabilities.append(logits.softmax(-1).amax(-1))
        return logits

    disables_adapter = isinstance(vlm.model, PeftModel) and not prompts[0].use_adapter
    adapter_context = vlm.model.disable_adapter() if disables_adapter else nullcontext()
    with adapter_context, vlm.prepare_inputs(prompts, texts) as inputs:
        sequences = vlm.model.generate(
            **inputs,
            max_new_tokens=prompts[0].max_tokens,
            max_time=max(deadline - time.monotonic(), 0.0),
            do_sample=False,
            logits_processor=[record_probabilities],
            pad_token_id=tokenizer.pad_token_id,
        )
    reply_tokens = sequences[:, inputs["input_ids"].shape[1] :]
    is_padding = reply_tokens == tokenizer.pad_token_id
    probabilities = torch.stack(token_probabilities, 1).masked_fill(is_padding, 1).prod(1).tolist()
    reply_texts = tokenizer.batch_decode(reply_tokens, skip_special_tokens=True)
    return [Reply(text.strip(), probability) for text, probability in zip(reply_texts, probabilities, strict=True)]
