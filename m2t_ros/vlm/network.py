"""A transformers VLM with its adapter, shared by training and inference."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from pydantic import Field
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.utils.logging import disable_progress_bar

from m2t_ros.config import StrictModel
from m2t_ros.errors import ModelError
from m2t_ros.model_hub import resolve_model
from m2t_ros.prompting.prompt import Prompt
from m2t_ros.vlm.fusion import FusionSettings, GeometryCrossAttention, PatchEncoder

ADAPTER_CONFIG_FILENAME = "adapter_config.json"
ADAPTER_WEIGHTS_FILENAME = "adapter_model.safetensors"
FUSION_WEIGHTS_FILENAME = "fusion.safetensors"
METADATA_FILENAME = "m2t.json"
MAX_BATCH_PADDING_TOKENS = 200
MAX_ERROR_LENGTH = 300  # characters quoted from another library's error
DEFAULT_PROCESSOR_ARGUMENTS = {"do_image_splitting": False}  # SmolVLM would enlarge each image to 17 tiles


class AdapterMetadata(StrictModel):
    """The content of an adapter's m2t.json. The aliases are the stored keys."""

    processor: dict[str, Any] = Field({}, alias="processor", description="Keyword arguments of the model's processor")
    fusion: FusionSettings | None = Field(None, alias="fusion")
    fingerprint: int | None = Field(None, alias="fingerprint", description="CRC-32 of the base model's embeddings")

    def to_json(self) -> str:
        """Return the text of an adapter's m2t.json."""
        return self.model_dump_json(by_alias=True, indent=2) + "\n"


class VisionLanguageModel:
    """The base model `name` with its processor. The constructor raises ModelError if they cannot be loaded."""

    def __init__(self, name: str, metadata: AdapterMetadata, device: torch.device) -> None:
        disable_progress_bar()
        self.name = name
        self.metadata = metadata
        self.device = device
        self.fusion: GeometryCrossAttention | None = None
        is_cpu = device.type == "cpu"
        has_bf16 = torch.cpu._is_avx512_bf16_supported() if is_cpu else torch.cuda.is_bf16_supported()
        self.dtype = torch.bfloat16 if has_bf16 else torch.float32
        attention = "eager" if is_cpu else None  # the fused kernel takes twice as long on a CPU
        model_directory = resolve_model(name)
        try:
            self.processor = _load_processor(model_directory, metadata.processor)
            self._base_processor = _load_processor(model_directory, {}) if metadata.processor else self.processor
            self.model = AutoModelForImageTextToText.from_pretrained(
                model_directory, dtype=self.dtype, attn_implementation=attention, use_safetensors=True
            ).to(device)
        except (OSError, ValueError, ImportError) as error:
            cause = " ".join(str(error).split())[:MAX_ERROR_LENGTH]
            raise ModelError(f"Cannot load the VLM {name}: {cause}") from error
        self.model.name_or_path = name  # peft saves this with an adapter, which must not contain a cache path

    @classmethod
    def from_pretrained(cls, name: str, adapter_directory: Path | None, device: torch.device) -> "VisionLanguageModel":
        """Return the model `name` with its adapter. Raises ModelError if one is unreadable or they do not match."""
        if adapter_directory is None:
            return cls(name, AdapterMetadata(), device)
        try:
            if not (adapter_directory / ADAPTER_WEIGHTS_FILENAME).is_file():
                raise ValueError(f"it has no {ADAPTER_WEIGHTS_FILENAME}")
            adapter_config = json.loads((adapter_directory / ADAPTER_CONFIG_FILENAME).read_bytes())
            base_model_name = str(adapter_config["base_model_name_or_path"])
            vlm = cls(name, _read_metadata(adapter_directory), device)
            vlm._load_adapter(adapter_directory, base_model_name)
        except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
            cause = str(error)[:MAX_ERROR_LENGTH]
            raise ModelError(f"The adapter {adapter_directory} does not fit {name}: {cause}") from error
        return vlm

    def attach_trainable_adapter(self, lora: LoraConfig) -> dict[str, torch.nn.Parameter]:
        """Add a new adapter, and return its parameters by their names in a checkpoint.

        Raises ValueError if `lora.target_modules` matches no module.
        """
        self.model = get_peft_model(self.model, lora)
        modules = torch.nn.ModuleList([self.model])
        self._attach_fusion()
        if self.fusion:
            modules.append(self.fusion)
        return {name: weight for name, weight in modules.named_parameters() if weight.requires_grad}

    def save_adapter(self, output_directory: Path) -> None:
        """Write the files that `from_pretrained` reads. Raises OSError."""
        output_directory.mkdir(parents=True, exist_ok=True)
        self.model.active_peft_config.save_pretrained(output_directory)
        weights = get_peft_model_state_dict(self.model, save_embedding_layers=False)
        weights = {name: weight.bfloat16() for name, weight in weights.items()}
        save_file(weights, output_directory / ADAPTER_WEIGHTS_FILENAME)
        if self.fusion:
            save_file(self.fusion.state_dict(), output_directory / FUSION_WEIGHTS_FILENAME)
        metadata = self.metadata.model_copy(update={"fingerprint": self._compute_fingerprint()})
        (output_directory / METADATA_FILENAME).write_text(metadata.to_json())

    def apply_chat_template(self, prompt: Prompt, reply: str | None = None) -> str:
        """Return the model's input text for `prompt`, followed by `reply` or by the start of the model's turn."""
        text = prompt.text
        for token in self.processor.tokenizer.all_special_tokens:  # user text must not inject an image or a turn
            text = text.replace(token, f"{token[0]} {token[1:]}")
        content = [*({"type": "image"} for _ in prompt.images), {"type": "text", "text": text}]
        messages = [{"role": "user", "content": content}]
        if reply is not None:
            messages.append({"role": "assistant", "content": [{"type": "text", "text": reply}]})
        return str(self.processor.apply_chat_template(messages, add_generation_prompt=reply is None, tokenize=False))

    def count_tokens(self, text: str) -> int:
        """Return the number of tokens in `text`."""
        return len(self.processor.tokenizer(text).input_ids)

    def group_into_batches(
        self, prompts: Sequence[Prompt], texts: Sequence[str], max_tokens: int
    ) -> Iterator[list[int]]:
        """Yield the indices of prompts with equal settings and similar lengths, up to `max_tokens` in each batch."""
        lengths = [self.count_tokens(text) for text in texts]
        batch_keys = [self._get_batch_key(prompt, index) for index, prompt in enumerate(prompts)]
        batch: list[int] = []
        for index in sorted(range(len(prompts)), key=lambda index: (batch_keys[index], lengths[index])):
            padded_tokens = (len(batch) + 1) * lengths[index]
            padding_tokens = sum(lengths[index] - lengths[member] for member in batch)
            is_full = padded_tokens > max_tokens or padding_tokens > MAX_BATCH_PADDING_TOKENS
            if batch and (batch_keys[index] != batch_keys[batch[0]] or is_full):
                yield batch
                batch = []
            batch.append(index)
        if batch:
            yield batch

    @contextmanager
    def prepare_inputs(self, prompts: Sequence[Prompt], texts: Sequence[str]) -> Iterator[Any]:
        """Yield the input tensors of one batch. The model must run inside this context, which enables autocast."""
        first_prompt = prompts[0]
        images = [list(prompt.images) for prompt in prompts] if first_prompt.images else None
        processor = self.processor if first_prompt.use_adapter else self._base_processor
        inputs = processor(text=list(texts), images=images, padding=True, return_tensors="pt")
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            if self.fusion:
                self.fusion.set_snapshots(first_prompt.snapshots if first_prompt.use_adapter else ())
            yield inputs.to(self.device)

    def _get_batch_key(self, prompt: Prompt, index: int) -> tuple[int, bool, int, int]:
        """Prompts with equal keys can share a batch. A prompt that uses the fusion layer gets a unique key."""
        unique_index = index if self.fusion and prompt.snapshots else -1
        return len(prompt.images), prompt.use_adapter, prompt.max_tokens, unique_index

    def _load_adapter(self, adapter_directory: Path, base_model_name: str) -> None:
        if self.metadata.fingerprint is None:
            is_same_base_model = Path(base_model_name).name == Path(self.name).name
        else:
            is_same_base_model = self.metadata.fingerprint == self._compute_fingerprint()
        if not is_same_base_model:
            raise ValueError(f"it was tuned on other weights, those of {base_model_name}")
        self.model = PeftModel.from_pretrained(self.model, adapter_directory, autocast_adapter_dtype=False)
        self._attach_fusion()
        if self.fusion:
            self.fusion.load_state_dict(load_file(adapter_directory / FUSION_WEIGHTS_FILENAME))

    def _attach_fusion(self) -> None:
        settings = self.metadata.fusion
        if settings:
            encoder = PatchEncoder(settings.encoder, self.device)
            self.fusion = GeometryCrossAttention(self.model.get_base_model(), settings, encoder).to(self.device)

    def _compute_fingerprint(self) -> int:
        """Identify the base weights, because any model of the same shape would load an adapter without an error."""
        embeddings = self.model.get_input_embeddings().weight[:1024].detach().bfloat16().float()
        return zlib.crc32(embeddings.cpu().numpy().tobytes())


def _load_processor(model_directory: Path, arguments: dict[str, Any]) -> Any:
    processor = AutoProcessor.from_pretrained(model_directory, **DEFAULT_PROCESSOR_ARGUMENTS | arguments)
    processor.tokenizer.padding_side = "left"
    return processor


def _read_metadata(adapter_directory: Path) -> AdapterMetadata:
    """Return the adapter's metadata, or the defaults for a plain peft adapter."""
    path = adapter_directory / METADATA_FILENAME
    return AdapterMetadata.model_validate_json(path.read_bytes()) if path.exists() else AdapterMetadata()
