"""The reasoning steps of an answer, in the format of Map2Thought's Cog-CoT."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Trace:
    """Distinct steps in order. The shipped VLM adapter is trained on their wording."""

    steps: list[str] = field(default_factory=list)
    confidence_factor: float = 1.0  # the product of the factors of all uncertain steps

    def copy(self) -> "Trace":
        """Return an independent trace with the same steps and confidence factor."""
        return Trace(list(self.steps), self.confidence_factor)

    def add_step(self, step: str) -> None:
        """Append `step` unless the trace already contains it."""
        if step not in self.steps:
            self.steps.append(step)

    def add_uncertain_step(self, step: str, confidence_factor: float) -> None:
        """Append `step` and apply its `confidence_factor`, unless the trace already contains it."""
        if step not in self.steps:
            self.steps.append(step)
            self.confidence_factor *= confidence_factor

    def format_trace(self, answer: str) -> str:
        """Return the steps in <think> tags, followed by `answer` in <answer> tags."""
        return "\n".join(["<think>", *self.steps, "</think>", f"<answer>{answer}</answer>"])


def extract_steps(formatted_trace: str) -> str:
    """Return the text between the <think> tags of `formatted_trace`."""
    return formatted_trace.removeprefix("<think>\n").rpartition("\n</think>")[0]


def insert_steps(formatted_trace: str, *, before: Sequence[str] = (), after: Sequence[str] = ()) -> str:
    """Return `formatted_trace` with additional steps `before` and `after` its own."""
    answer_section = formatted_trace.rpartition("</think>")[2]
    return "\n".join(["<think>", *before, extract_steps(formatted_trace), *after, "</think>"]) + answer_section
