"""The start rule, and the prefixes and suffixes of a question: views, units and courtesy phrases."""

from dataclasses import replace
from typing import Any

from m2t_ros.reasoning.parsing.locations import attach_location
from m2t_ros.reasoning.parsing.rules.core import (
    add_constants,
    add_question_constants,
    add_question_rule,
    add_rule,
    register_action,
)
from m2t_ros.reasoning.parsing.rules.measures import require_single_target
from m2t_ros.reasoning.parsing.rules.views import merge_views
from m2t_ros.reasoning.query import IT, WHOLE_MAP, Direction, Distance, Measure, Query, Question, Relation, Route

ContextEntry = tuple[str, Any]  # a key that `_build_query` reads, and its value
IGNORED_CONTEXT: ContextEntry = ("", None)

add_rule("what_is", "what/which $be | tell/give me | what")
add_rule("courtesy", """please | hey/hi/hello/ok/okay/so/now/and/thanks/um/uh/hm/hmm/well/sorry [robot] | thank you
    | robot
    | [can/could/would/will you] [please] (tell/show me | say/check/estimate/measure/calculate | let me know | find out)
      [if/whether]
    | can/could/would/will you | do you know [if/whether] | i (want/need | would like) to know [if/whether]
    | i (wonder | was wondering) [if/whether] | any idea | excuse me | quick question
    | roughly/approximately/exactly/about/currently/again/anywhere | right now | at the moment
    | so far | for me | true or false | yes or no | or not | is it true that | ,right
    | ,$be [not] there/it/they""", cost=0.2)  # fmt: skip
add_rule("context", "<courtesy>", lambda: IGNORED_CONTEXT)
add_constants("context", {("is_total", True): "overall/total/altogether | in total/all"}, cost=0.2)
add_constants("context", {IGNORED_CONTEXT: "edge to edge"})  # distances are between the closest points by default
add_rule("prefix", "<value=context>")
add_rule("prefix", "<value=view>", lambda value: ("view", value), cost=0.05)
add_rule("suffix", "<value=context>")
add_rule("suffix", ",<value=view> | <value=ego_view>", lambda value: ("view", value), cost=0.05)
# Without a comma or an "if I", "sitting on the table" more likely describes the object than the viewer.
add_rule("suffix", "~<value=view>", lambda value: ("view", value), cost=0.6)
# A bare "in the kitchen" or "from the table" locates either the viewer or the target.
add_question_constants(
    "location_preposition", {"on": "on", "in": "in", "next_to": "at/beside | next to", "near": "by/near"}
)
add_question_rule(
    "location", "<kind=location_preposition> <anchor=np>", lambda kind, anchor: ("location", Relation(kind, anchor))
)
add_question_rule("source_location", "from <anchor=np>", lambda anchor: ("location", Relation("at", anchor)))
add_question_rule("prefix", "<value=location> | <value=source_location>", cost=0.19)
add_question_rule("suffix", ",<value=location> | <value=source_location>", cost=0.19)
add_question_rule("suffix", "~<value=location>", cost=0.85)
add_rule("context", "[$i] want/need to navigate/go/get to <value=np>", lambda value: ("destination", value), cost=0.5)
add_rule(
    "context",
    "([measured/answer/expressed] in [square/cubic] <value=unit> | ,<value=unit>) [squared | <NUMBER>]",
    lambda value: ("unit", value),
    cost=-0.1,
)


@register_action("query", "<entries+=prefix>* <question=question> <entries+=suffix>*")
def _build_query(question: Question | Query, entries: tuple[ContextEntry, ...] = ()) -> Query:
    context_values = dict(entries)
    unit = context_values.get("unit", "m")
    if isinstance(question, Query):
        unit = question.unit
        question = question.question
    if isinstance(question, Direction):
        question = replace(question, back_deg=context_values.get("back_deg"))
    elif isinstance(question, Measure) and context_values.get("whole_map"):
        question = replace(question, target=WHOLE_MAP)
    elif isinstance(question, Measure) and context_values.get("is_total"):
        question = require_single_target(question)
    elif isinstance(question, Route):
        question = replace(question, destination=context_values.get("destination"))
    if isinstance(question, Direction | Distance) and question.target == IT:
        question = replace(question, target=context_values.get("destination", IT))
    query = Query(question, merge_views(tuple(value for name, value in entries if name == "view")), unit)
    for name, location in entries:
        if name == "location":
            query = attach_location(query, location)
    return query
