"""Visual question answering on the crop of one object from its best keyframe."""

import re
from collections.abc import Generator, Sequence
from dataclasses import replace

from PIL import Image

from m2t_ros.cogmap.imagery import Snapshot
from m2t_ros.prompting.prompt import Prompt
from m2t_ros.prompting.request import Request
from m2t_ros.reasoning.answer import Answer, Status
from m2t_ros.reasoning.query import Query
from m2t_ros.reasoning.solvers.multiple_choice import index_options_by_letter
from m2t_ros.reasoning.trace import Trace
from m2t_ros.vlm.model import Reply
from m2t_ros.vlm.reply_parsing import extract_answer_text, extract_number, extract_option_letter

CROP_MARGIN_FRACTION = 0.15  # of the longer side of the object's 2D box
MAX_REPLY_TOKENS = 48
MEASUREMENT_PATTERN = re.compile(
    r"\bhow (many|much|far|close|near|tall|high|long|wide|deep|big|large|small)\b", re.IGNORECASE
)


def answer_from_object_crop(
    request: Request, location_query: Query, is_caption: bool
) -> Generator[Prompt, Reply, Answer | str]:
    """Yield a prompt with the object that `location_query` selects. Return the answer, or why there is none."""
    question, options = request.question_and_options
    if not request.imagery:
        return "It takes a look, and the map has no keyframes."
    if MEASUREMENT_PATTERN.search(question):
        return "The VLM does not count or measure."
    location = request.reasoner.ask(location_query, (), request.pose, request.timeout_s, request.settings)
    if location.status is not Status.OK:
        return replace(location, source="vlm")
    snapshots = request.imagery.get_snapshots(location.objects[:1], request.timeout_s) if location.objects else ()
    if not snapshots:
        return "No keyframe shows it."

    target = location.objects[0]
    text = f"Describe the {target.label} in one short sentence." if is_caption else _format_question(question, options)
    reply = yield Prompt(text, (_crop_object(snapshots[0], target.id),), max_tokens=MAX_REPLY_TOKENS, use_adapter=False)

    answer_text = extract_answer_text(reply.text)
    if options:
        answer_text = extract_option_letter(answer_text, options) or ""
    else:
        first_sentence = answer_text.partition(". ")[0]
        if extract_number(first_sentence, "") is not None:
            return "The VLM's reply held a number, and it does not count or measure."
        yes_or_no = re.match(r"(yes|no)\b(?! \w)", first_sentence.lower())
        answer_text = yes_or_no[1] if yes_or_no else first_sentence
    if not answer_text:
        return "The VLM looked, and gave no answer."
    step = f"The VLM looked at the best view of {target.label} #{target.id}. Geometry has not checked its reply."
    return Answer(
        Status.OK,
        answer_text,
        Trace([step]).format_trace(answer_text),
        "vlm",
        reply.confidence * location.confidence,
        objects=(target,),
        confidences=(location.confidence,),
    )


def _format_question(question: str, options: Sequence[str]) -> str:
    option_lines = [f"{letter}. {text}" for letter, text in index_options_by_letter(options).items()]
    return "\n".join([question, *option_lines, "Answer briefly."])


def _crop_object(snapshot: Snapshot, object_id: int) -> Image.Image:
    image = Image.fromarray(snapshot.image)
    left, top, right, bottom = snapshot.boxes[object_id]
    margin = CROP_MARGIN_FRACTION * max(right - left, bottom - top) + 1
    top_left = max(left - margin, 0), max(top - margin, 0)
    bottom_right = min(right + margin, image.width), min(bottom + margin, image.height)
    return image.crop((*top_left, *bottom_right))
