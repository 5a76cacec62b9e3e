"""The prompt that asks a VLM to rewrite a question as a `Query`, and the formats of the valid replies."""

from functools import cache

from m2t_ros.prompting.prompt import Prompt, to_compact_json
from m2t_ros.reasoning.parsing.parser import QueryParser
from m2t_ros.reasoning.query import Query, Ref
from m2t_ros.reasoning.query_json import query_to_json

REFUSAL_REPLY = "null"
APPEARANCE_REPLY_TYPES = ("look", "caption")
MAX_REPLY_TOKENS = 96
INSTRUCTION = (
    "Rewrite the last question as one line of JSON, as in the examples. Keep its own names for things. Use look or "
    f"caption for what a picture of one thing shows. Reply {REFUSAL_REPLY} if any part of it fits none of these forms."
)
EXAMPLE_QUESTIONS = (
    "How many red chairs are near the table?", "Is there a sofa?", "How tall is the door, in feet?",
    "How big is this room?", "How far is the bed from the desk?", "Which is closer to the door, the tv or the lamp?",
    "What is the tallest thing?", "Is the sink on my left or right?", "Where is the laptop?", "What is on the desk?",
    "Standing by the bed and facing the tv, which direction is the door?", "What colour is the rug?",
    "Is the cup on the table?", "Are there more cups than plates?", "Go to the nearest window.",
    "When did you last see the bag?",
)  # fmt: skip


def build_rewrite_prompt(question: str, has_adapter: bool) -> Prompt:
    """Return the prompt that asks for the query of `question`. A model without an adapter also gets examples."""
    text = f"Query: {' '.join(question.split())}"
    if not has_adapter:
        text = f"{_build_few_shot_prefix()}\n{text}"
    return Prompt(text, max_tokens=MAX_REPLY_TOKENS)


def format_query_reply(query: Query) -> str:
    """Return the reply with which a model states `query`."""
    return to_compact_json(query_to_json(query))


def format_appearance_reply(reply_type: str, target: Ref) -> str:
    """Return the reply that asks for an image of `target`.

    `reply_type` is "look" for a question about its appearance, or "caption" for a description.
    """
    return to_compact_json({reply_type: query_to_json(target)})


@cache
def _build_few_shot_prefix() -> str:
    parser = QueryParser()
    replies = {question: format_query_reply(parser.parse_question(question).query) for question in EXAMPLE_QUESTIONS}
    replies |= {
        "Is the bed made?": format_appearance_reply("look", Ref("bed")),
        "Caption the sofa.": format_appearance_reply("caption", Ref("sofa")),
        "Who bought the lamp?": REFUSAL_REPLY,
        "How many plates are chipped?": REFUSAL_REPLY,
    }
    examples = [f"Query: {question}\n{reply}" for question, reply in replies.items()]
    return "\n".join([INSTRUCTION, *examples])
