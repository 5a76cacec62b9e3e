"""The VLM's role in mode `auto`: it rewrites a question that the parser refused as a query, which geometry solves."""

import json
import time
from dataclasses import replace

from m2t_ros.prompting.request import Request
from m2t_ros.prompting.rewrite import APPEARANCE_REPLY_TYPES, build_rewrite_prompt, format_query_reply
from m2t_ros.reasoning.answer import Answer, NoGoalReason
from m2t_ros.reasoning.query import Query
from m2t_ros.reasoning.query_json import query_from_json
from m2t_ros.reasoning.trace import insert_steps
from m2t_ros.vlm.appearance_qa import answer_from_object_crop
from m2t_ros.vlm.model import Reply, VlmCoroutine
from m2t_ros.vlm.rewrite_validation import find_rejection_reason

MIN_REWRITE_PROBABILITY = 0.5  # chosen on the development half of benchmarks/rewordings.tsv


def answer_by_rewriting(request: Request, refusal: Answer, has_adapter: bool, deadline: float) -> VlmCoroutine:
    """Yield the rewrite prompt, and return the answer to the rewritten query.

    Returns `refusal`, with the reason in its trace, if the rewrite is invalid, improbable or changes the meaning.
    """
    question, _ = request.question_and_options
    reply = yield build_rewrite_prompt(question, has_adapter)
    try:
        reply_type, query = _parse_rewrite(reply.text)
    except (ValueError, RecursionError):
        return _append_step(refusal, "The VLM found no query for it either.")
    if reply.confidence < MIN_REWRITE_PROBABILITY:
        return _append_step(refusal, f"The VLM was only {reply.confidence:.0%} sure of its reading.")
    is_appearance_query = reply_type in APPEARANCE_REPLY_TYPES
    reason = find_rejection_reason(query, question, request.reasoner, is_appearance_query=is_appearance_query)
    if reason:
        return _append_step(refusal, f"The VLM's reading was rejected, as {reason}.")

    remaining_s = max(deadline - time.monotonic(), 0.0)
    request = replace(request, timeout_s=min(request.timeout_s, remaining_s))
    if not is_appearance_query:
        return _solve_rewritten_query(request, query, reply)
    result = yield from answer_from_object_crop(request, query, is_caption=reply_type == "caption")
    return _append_step(refusal, result) if isinstance(result, str) else result


def _parse_rewrite(text: str) -> tuple[str, Query]:
    """Return the reply's type and query. For an appearance reply, the query asks for the location of its target."""
    data = json.loads(text[text.find("{") : text.rfind("}") + 1])  # base models add prose or a code fence
    for reply_type in APPEARANCE_REPLY_TYPES:
        if reply_type in data:
            location_question = {"type": "tell", "target": data[reply_type], "what": "location"}
            return reply_type, query_from_json({"question": location_question})
    return "question", query_from_json(data)


def _solve_rewritten_query(request: Request, query: Query, reply: Reply) -> Answer:
    answer = request.solve_by_geometry(query)
    trace = insert_steps(answer.trace, before=[f"The VLM read it as {format_query_reply(query)}."])
    answer = replace(answer, trace=trace, source="vlm", confidence=answer.confidence * reply.confidence)
    if reply.probability is None:
        step = "The goal is withheld, because the VLM's server returned no probability for its reading."
        return _withhold_goal(answer, NoGoalReason.UNVERIFIED, step)
    if answer.confidence < request.reasoner.config.min_goal_confidence:
        step = f"The goal is withheld, because the confidence is only {answer.confidence:.0%}."
        return _withhold_goal(answer, NoGoalReason.LOW_CONFIDENCE, step)
    return answer


def _withhold_goal(answer: Answer, reason: NoGoalReason, step: str) -> Answer:
    """Remove everything that a robot could drive to or along."""
    answer = replace(answer, search_pose=None)
    if answer.goal is None:
        return answer
    return _append_step(replace(answer.withhold_goal(reason), path=(), directions=()), step)


def _append_step(answer: Answer, step: str) -> Answer:
    return replace(answer, trace=insert_steps(answer.trace, after=[step]))
