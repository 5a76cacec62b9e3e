"""The mode `vlm`, as in the papers: the VLM answers from the full prompt."""

import re
from collections.abc import Collection
from dataclasses import replace

from m2t_ros.prompting.compose import compose_prompt, format_evidence
from m2t_ros.prompting.prompt import PromptPart
from m2t_ros.prompting.request import Request
from m2t_ros.reasoning.answer import Answer, Status
from m2t_ros.reasoning.trace import Trace
from m2t_ros.vlm.model import VlmCoroutine
from m2t_ros.vlm.reply_parsing import extract_answer_text, extract_number, extract_option_letter

REFUSAL_STATUSES = {status.value: status for status in (Status.NOT_FOUND, Status.AMBIGUOUS, Status.NOT_UNDERSTOOD)}


def answer_from_prompt(request: Request, geometric_answer: Answer, without: Collection[PromptPart]) -> VlmCoroutine:
    """Yield the prompt and return the VLM's answer. `geometric_answer` provides the evidence and the unit."""
    reply = yield compose_prompt(request, geometric_answer, without)
    evidence = format_evidence(geometric_answer, without)
    trace = Trace([*evidence.splitlines(), f"The VLM replied: {_remove_tags(reply.text)}"])
    text = extract_answer_text(reply.text)
    if text in REFUSAL_STATUSES:
        status = REFUSAL_STATUSES[text]
        reason = geometric_answer.answer if geometric_answer.status is status else "The VLM gave no answer."
        return Answer(status, reason, trace.format_trace(text), "vlm")

    _, options = request.question_and_options
    value = None
    if options:
        text = extract_option_letter(text, options) or ""
    elif _is_numeric(geometric_answer):
        value = extract_number(text, geometric_answer.unit)
        text = "" if value is None else f"{round(value, 3):.10g} {geometric_answer.unit}".strip()
    if not text:
        status = Status.NOT_UNDERSTOOD
        return Answer(status, "The VLM's reply holds no answer.", trace.format_trace(status.value), "vlm")

    answer = Answer(Status.OK, text, trace.format_trace(text), "vlm", reply.confidence, value)
    if value is not None:
        answer = replace(answer, unit=geometric_answer.unit)
    if evidence and geometric_answer.status is Status.OK:
        answer = replace(answer, objects=geometric_answer.objects, confidences=geometric_answer.confidences)
    return answer


def _is_numeric(answer: Answer) -> bool:
    """Return whether the text of `answer` consists of one number and its unit."""
    return answer.value is not None and bool(re.fullmatch(rf"[\d.]+ ?{re.escape(answer.unit)}", answer.answer))


def _remove_tags(text: str) -> str:
    """Remove <think> and <answer> tags, which would terminate the trace that quotes `text`."""
    return " ".join(re.sub(r"</?(think|answer)>", " ", text).split())
