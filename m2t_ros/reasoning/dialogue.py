"""The context that links a request to the previous answer. It travels with the request, so no state is kept."""

import json
from dataclasses import dataclass

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.query import Find, Query, Ref
from m2t_ros.reasoning.query_json import query_from_json, query_to_json

MAX_CONTEXT_LENGTH = 50_000


@dataclass(frozen=True)
class DialogueContext:
    """What a follow-up can refer to. Object ids are stable across map revisions."""

    focus_ids: tuple[int, ...] = ()  # "it"
    alternative_ids: tuple[int, ...] = ()  # "the red one" and "the other one" select among these
    query: Query | None = None  # the question that a clarification repeats
    replaceable_ref: Ref | None = None  # the reference in `query` that a clarification replaces

    def to_text(self) -> str:
        """Return the value of `Answer.context`."""
        data: dict[str, object] = {"focus": self.focus_ids, "alternatives": self.alternative_ids}
        if self.query and self.replaceable_ref:
            data["query"] = query_to_json(self.query)
            data["ref"] = query_to_json(self.replaceable_ref)
        return json.dumps(data, separators=(",", ":"))

    @classmethod
    def from_text(cls, text: str) -> "DialogueContext":
        """Return the context that `to_text` encoded, or an empty one for "". Raises RefusalError for other text."""
        if not text:
            return cls()
        try:
            if len(text) > MAX_CONTEXT_LENGTH:
                raise ValueError(f"it is longer than {MAX_CONTEXT_LENGTH} characters")
            data = json.loads(text)
            focus_ids = tuple(map(int, data["focus"]))
            alternative_ids = tuple(map(int, data["alternatives"]))
            if "query" not in data:
                return cls(focus_ids, alternative_ids)
            ref_question = query_from_json({"question": {"type": "find", "target": data["ref"]}}).question
            assert isinstance(ref_question, Find)
            return cls(focus_ids, alternative_ids, query_from_json(data["query"]), ref_question.target)
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            reason = f"The request's context is not the context of an answer ({type(error).__name__}: {error})."
            raise RefusalError(Status.NOT_UNDERSTOOD, reason) from error
