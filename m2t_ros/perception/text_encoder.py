"""Text embeddings of prompts, cached on disk."""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from m2t_ros.files import write_atomically
from m2t_ros.geometry.pose import Array
from m2t_ros.inference.engines import ensure_engine
from m2t_ros.inference.session import InferenceSession

MIN_PRECISION = "fp16"  # an embedding error biases the prompt's score in every view, so it does not average out


class TextEncoder:
    """Embeddings are cached in the model's directory, so the text network is loaded only for a new prompt."""

    def __init__(self, directory: Path, runtime: str, templates: Sequence[str]) -> None:
        """The graph in directory takes one row of tokens for each of templates."""
        self._directory = directory
        self._runtime = runtime
        self._templates = templates
        ensure_engine(directory / "text.onnx", runtime, MIN_PRECISION)  # build it now, not during a request
        self._lock = threading.Lock()
        self._get_embedding_matrix = lru_cache(maxsize=4)(self._stack_embeddings)  # each search has other prompts

    def compute_logits(self, features: Array, prompts: tuple[str, ...]) -> Array:
        """Return the logits (..., prompts) of image features (..., width + 1), whose last element is a bias."""
        with self._lock:
            embeddings = self._get_embedding_matrix(prompts)
        logits: Array = features[..., :-1] @ embeddings + features[..., -1:]
        return logits

    def _stack_embeddings(self, prompts: tuple[str, ...]) -> Array:
        return np.stack([self._embed_prompt(prompt) for prompt in prompts], axis=1)

    def _embed_prompt(self, prompt: str) -> Array:
        cache_path = self._directory / "phrases" / hashlib.sha256(prompt.encode()).hexdigest()[:32]
        if cache_path.exists():
            return np.fromfile(cache_path, np.float32)
        token_ids = tokenize_prompt(prompt, self._templates, self._tokenizer)
        embedding: Array = self._session(token_ids)[0].mean(axis=0)
        embedding /= np.linalg.norm(embedding)
        with suppress(OSError):  # with a read-only cache, the embedding is recomputed next time
            cache_path.parent.mkdir(exist_ok=True)
            with write_atomically(cache_path) as temporary_path:
                temporary_path.write_bytes(embedding.tobytes())
        return embedding

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self._directory / "tokenizer.json"))

    @cached_property
    def _session(self) -> InferenceSession:
        return InferenceSession(self._directory / "text.onnx", self._runtime, MIN_PRECISION)


def tokenize_prompt(prompt: str, templates: Sequence[str], tokenizer: Tokenizer) -> Array:
    """Return the token ids (templates, length) of prompt, inserted into each template."""
    encodings = tokenizer.encode_batch([template.format(prompt) for template in templates])
    return np.array([encoding.ids for encoding in encodings])
