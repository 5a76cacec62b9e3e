"""Answers by geometry, and uses the VLM where the mode allows it and the question needs it."""

import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from m2t_ros.errors import InputError, M2TError, ModelError
from m2t_ros.prompting.request import MODES, Request
from m2t_ros.reasoning.answer import Answer, Status, make_refusal
from m2t_ros.reasoning.reasoner import MAX_OPTIONS, MAX_TEXT_LENGTH

if TYPE_CHECKING:  # imported on first use, to keep the start-up of geometric answers short
    from m2t_ros.prompting.prompt import Prompt
    from m2t_ros.vlm.model import Model, Reply, VlmCoroutine
    from m2t_ros.vlm.settings import VlmSettings

__all__ = ["MODES", "VLM_FAILURE_MESSAGE", "Assistant", "Request", "try_geometric_answer"]

MAX_CONCURRENT_CALLERS = 8  # more would exhaust a node's threads
MAX_REWRITE_LENGTH = 300  # characters of the question
VLM_FAILURE_MESSAGE = "The VLM could not help."  # in mode `auto`, appended with the cause to the geometric refusal


class Assistant:
    """Answers requests in any mode. It is thread-safe, and loads the model on first use.

    `use_subprocess` runs a local model in a child process. Every prompt is saved to `prompt_directory`, if given.
    """

    def __init__(
        self,
        settings: "VlmSettings | None" = None,
        *,
        use_subprocess: bool = False,
        prompt_directory: Path | None = None,
    ) -> None:
        self._settings = settings
        self._use_subprocess = use_subprocess
        self._prompt_directory = prompt_directory
        self._prompt_numbers = count(1)
        self._backend: Model | None = None
        self._backend_lock = threading.Lock()
        self._caller_slots = threading.Semaphore(MAX_CONCURRENT_CALLERS)

    def ask(self, request: Request) -> Answer:
        """Return the answer to `request`. A failure of the VLM is reported in the answer's status.

        Raises InputError if a prompt cannot be saved to `prompt_directory`.
        """
        return self.ask_batch([request])[0]

    def ask_batch(self, entries: Sequence[Request | Answer]) -> list[Answer]:
        """Return one answer for each of `entries`, as `ask` does. An entry that is an Answer is returned unchanged.

        The VLM processes the requests in batches, so they share the sum of their timeouts.
        """
        start_time = time.monotonic()
        answers = [entry if isinstance(entry, Answer) else _answer_by_geometry(entry) for entry in entries]
        vlm_requests = {
            index: entry
            for index, entry in enumerate(entries)
            if isinstance(entry, Request) and _needs_vlm(entry, answers[index])
        }
        if not vlm_requests:
            return answers
        if not self._caller_slots.acquire(blocking=False):
            error = ModelError(f"The VLM is busy with {MAX_CONCURRENT_CALLERS} other requests. Ask again later.")
            for index, request in vlm_requests.items():
                answers[index] = _make_failure_answer(request, answers[index], error)
            return answers
        try:
            deadline = start_time + sum(request.timeout_s for request in vlm_requests.values())
            self._run_vlm_batch(vlm_requests, answers, deadline)
        finally:
            self._caller_slots.release()
        return answers

    def close(self) -> None:
        """Release the model. A later request loads it again."""
        with self._backend_lock:
            if self._backend:
                self._backend.close()
            self._backend = None

    def _run_vlm_batch(self, requests: dict[int, Request], answers: list[Answer], deadline: float) -> None:
        """Replace the geometric `answers` at the indices of `requests`. Each iteration generates one batch."""
        from m2t_ros.vlm.settings import VlmSettings

        settings = self._settings or VlmSettings()
        coroutines = {
            index: _create_coroutine(request, answers[index], settings, deadline) for index, request in requests.items()
        }
        replies: dict[int, Reply | None] = dict.fromkeys(coroutines)
        while replies:
            prompts = {}
            for index, reply in replies.items():
                try:
                    prompts[index] = coroutines[index].send(reply) if reply else next(coroutines[index])
                except StopIteration as stop:
                    answers[index] = stop.value
                except (TimeoutError, M2TError) as error:  # raised by request.imagery
                    answers[index] = _make_failure_answer(requests[index], answers[index], error)
            batch = list(prompts.values())
            self._save_prompts(batch)
            try:
                replies = dict(zip(prompts, self._generate_replies(settings, batch, deadline), strict=True))
            except (TimeoutError, ModelError) as error:
                for index in prompts:
                    answers[index] = _make_failure_answer(requests[index], answers[index], error)
                return

    def _generate_replies(self, settings: "VlmSettings", prompts: "list[Prompt]", deadline: float) -> "list[Reply]":
        from m2t_ros.vlm.backends.factory import create_backend

        if not prompts:
            return []
        remaining_s = min(max(deadline - time.monotonic(), 0.0), threading.TIMEOUT_MAX)
        with self._backend_lock:
            if self._backend is None:
                self._backend = create_backend(settings, self._use_subprocess)
            backend = self._backend
        return backend.generate(prompts, remaining_s)

    def _save_prompts(self, prompts: "list[Prompt]") -> None:
        if self._prompt_directory is None:
            return
        try:
            for prompt in prompts:
                prompt.save_files(self._prompt_directory / f"prompt-{next(self._prompt_numbers)}")
        except OSError as error:
            raise InputError(f"Cannot write the prompt to {self._prompt_directory}: {error.strerror}") from error


def try_geometric_answer(request: Request) -> Answer | None:
    """Return the final answer to `request`, or None if it needs the VLM."""
    answer = _answer_by_geometry(request)
    return None if _needs_vlm(request, answer) else answer


def _answer_by_geometry(request: Request) -> Answer:
    if request.mode not in MODES:
        return make_refusal(Status.NOT_UNDERSTOOD, f"The mode must be one of {', '.join(MODES)}.")
    return request.solve_by_geometry()


def _needs_vlm(request: Request, geometric_answer: Answer) -> bool:
    longest_text_length = max(map(len, [request.question, *request.options]))
    if len(request.options) > MAX_OPTIONS or longest_text_length > MAX_TEXT_LENGTH:
        return False
    is_json_query = request.question.lstrip().startswith("{")
    if is_json_query or not any(map(str.isalpha, request.question)):
        return False
    if request.mode == "vlm":  # the model cannot compensate for a missing pose or scale
        return geometric_answer.status not in (Status.NO_POSE, Status.NO_SCALE, Status.TIMEOUT)
    return (
        request.mode == "auto"
        and geometric_answer.status is Status.NOT_UNDERSTOOD
        and len(request.question) <= MAX_REWRITE_LENGTH
    )


def _create_coroutine(
    request: Request, geometric_answer: Answer, settings: "VlmSettings", deadline: float
) -> "VlmCoroutine":
    from m2t_ros.vlm.prompt_qa import answer_from_prompt
    from m2t_ros.vlm.rewriting import answer_by_rewriting

    if request.mode == "vlm":
        return answer_from_prompt(request, geometric_answer, settings.without)
    return answer_by_rewriting(request, geometric_answer, bool(settings.resolved_adapter), deadline)


def _make_failure_answer(request: Request, geometric_answer: Answer, error: Exception) -> Answer:
    if request.mode == "vlm":
        return make_refusal(Status.TIMEOUT if isinstance(error, TimeoutError) else Status.VLM_UNAVAILABLE, str(error))
    return replace(geometric_answer, answer=f"{geometric_answer.answer} {VLM_FAILURE_MESSAGE} {error}")
