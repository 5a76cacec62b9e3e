"""The interface of every back end."""

from collections.abc import Generator, Sequence
from typing import NamedTuple, Protocol

from m2t_ros.prompting.prompt import Prompt
from m2t_ros.reasoning.answer import Answer

ASSUMED_CONFIDENCE = 0.75  # of a reply whose probability is unknown


class Reply(NamedTuple):
    text: str
    probability: float | None  # of the whole text; None if the server returns no log probabilities

    @property
    def confidence(self) -> float:
        return ASSUMED_CONFIDENCE if self.probability is None else self.probability


# Answers one question. It yields each prompt and is resumed with the reply, so many questions can share a batch.
VlmCoroutine = Generator[Prompt, Reply, Answer]


class Model(Protocol):
    def generate(self, prompts: Sequence[Prompt], timeout_s: float) -> list[Reply]:
        """Return one greedily decoded reply for each of `prompts`. Raises TimeoutError or ModelError."""

    def close(self) -> None:
        """Release the weights, threads and processes of the back end."""
