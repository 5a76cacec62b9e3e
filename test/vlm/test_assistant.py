"""How the assistant handles valid and invalid replies of a scripted model."""

import json
import socket

import pytest

from m2t_ros.cli.main import main
from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.prompting.rewrite import format_query_reply
from m2t_ros.reasoning.answer import NoGoalReason, Status
from m2t_ros.vlm.assistant import Assistant
from m2t_ros.vlm.settings import VlmSettings

from scripted_server import run_scripted_server

UNPARSED_QUESTION = "Tally up the chairs, would you"


@pytest.fixture
def ask_question(make_request):
    def ask_question(question, *replies, probability=0.99, **fields):
        texts = iter(replies)
        with run_scripted_server(lambda _: (next(texts), probability)) as (url, ask_question.requests):
            return Assistant(VlmSettings(url=url, model="any")).ask(make_request(question, **fields))

    return ask_question


@pytest.fixture
def make_query_reply(make_request):
    return lambda canonical: format_query_reply(make_request(canonical).reasoner.parse_question(canonical))


@pytest.mark.parametrize(
    "question", ["How many chairs are there?", "Where is the piano?", "", "?", '{"a": 1}', "x " * 200]
)
def test_auto_mode_skips_the_vlm_for_parsed_or_invalid_questions(ask_question, make_request, question):
    assert ask_question(question) == make_request(question).solve_by_geometry()
    assert not ask_question.requests


def test_rewritten_query_is_traced_and_solved_by_geometry(ask_question, make_query_reply, make_request):
    query_reply, expected = (
        make_query_reply("How many chairs are there?"),
        make_request("How many chairs are there?").solve_by_geometry(),
    )
    answer = ask_question(UNPARSED_QUESTION, f"```json\n{query_reply}\n```")
    assert (answer.status, answer.answer, answer.objects, answer.source) == (
        Status.OK,
        expected.answer,
        expected.objects,
        "vlm",
    )
    assert answer.trace.startswith(f"<think>\nThe VLM read it as {query_reply}.\n")


@pytest.mark.parametrize(
    ("question", "canonical", "reason"),
    [
        (UNPARSED_QUESTION, "How many sofas are there?", 'names no "sofas"'),
        ("Tally up the chairs round the table", "How many chairs are there?", 'leaves out "table"'),
        ("Tally up the squeaky chairs", "How many chairs are there?", 'leaves out "squeaky"'),
        ("Tally up the chairs that squeak", "How many chairs are there?", 'what follows "chairs that"'),
        ("Tally up the chairs, only red ones", "How many chairs are there?", 'leaves out "red"'),
        (UNPARSED_QUESTION, "How many red chairs are there?", 'does not say "red"'),
        ("How many chairs are wobbly?", "How many chairs are there?", "cannot confirm"),
        ("Do not trundle to the door", "Go to the door", 'leaves out "not"'),
        ("Tally up the chairs behind me", "How many chairs are there?", 'leaves out "behind"'),
        ("Is our stock of chairs ample?", "How many chairs are there?", "a yes, a no or a choice"),
        ("What must I dodge en route to the door?", "Go to the door", "an order of a question"),
        ("Avoid the door", "Go to the door", 'leaves out "avoid"'),
        ("Trundle to the door tomorrow", "Go to the door", 'leaves out "tomorrow"'),
        ("Trundle to the door at 5", "Go to the door", 'leaves out "5"'),
        ("Sofa, tip to toe, inches pls", "How long is the sofa?", 'leaves out "inch"'),
    ],
)
def test_rewrite_that_adds_or_drops_a_constraint_is_rejected(
    ask_question, make_query_reply, question, canonical, reason
):
    answer = ask_question(question, make_query_reply(canonical))
    assert answer.status is Status.NOT_UNDERSTOOD
    assert reason in answer.trace


@pytest.mark.parametrize(
    "reply", ["null", "There are 7.", '{"question": {"type": "guess"}}', '{"look": 3}', "{" * 9999]
)
def test_invalid_rewrite_keeps_the_refusal(ask_question, reply):
    assert ask_question(UNPARSED_QUESTION, reply).status is Status.NOT_UNDERSTOOD


def test_improbable_rewrite_is_rejected(ask_question, make_query_reply):
    assert (
        ask_question(UNPARSED_QUESTION, make_query_reply("How many chairs are there?"), probability=0.3).status
        is Status.NOT_UNDERSTOOD
    )


@pytest.mark.parametrize(("probability", "reason"), [(0.99, None), (None, NoGoalReason.UNVERIFIED)])
def test_goal_requires_a_measured_probability(ask_question, make_query_reply, probability, reason):
    answer = ask_question("Trundle over to the door", make_query_reply("Go to the door"), probability=probability)
    assert (answer.status, answer.no_goal_reason) == (Status.OK, reason)
    assert bool(answer.goal) == bool(answer.legs) == (reason is None)


def test_appearance_answer_uses_the_object_crop_and_rejects_measurements(ask_question):
    question, look_reply = "Does the sofa seem stripy?", '{"look": {"noun": "sofa"}}'
    answer = ask_question(question, look_reply, "No.")
    assert (answer.answer, answer.source, [match.label for match in answer.objects]) == ("no", "vlm", ["sofa"])
    assert [part["type"] for part in ask_question.requests[1]["messages"][0]["content"]] == ["image_url", "text"]
    assert ask_question(question, look_reply, "It is two metres long.").status is Status.NOT_UNDERSTOOD
    assert ask_question("How many stripes adorn the sofa?", look_reply).status is Status.NOT_UNDERSTOOD
    assert "no keyframes" in ask_question(question, look_reply, imagery=None).trace


def test_vlm_mode_returns_the_models_answer(ask_question):
    answer = ask_question("How long is the sofa, in cm?", "<think>Hm.</think><answer>9.5 m</answer>", mode="vlm")
    assert (answer.answer, answer.value, answer.unit, answer.source) == ("950 cm", 950, "cm", "vlm")
    assert answer.trace.count("<answer>") == 1
    assert ask_question("Which is longer, the tv or the sofa? A. tv B. sofa", "the tv", mode="vlm").answer == "A"
    assert ask_question("Where is the piano?", "<answer>not_found</answer>", mode="vlm").status is Status.NOT_FOUND
    assert ask_question("How far is the sofa from me?", mode="vlm").status is Status.NO_POSE


def test_unreachable_server_keeps_the_geometric_refusal(make_request):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        assistant = Assistant(VlmSettings(url=f"http://127.0.0.1:{closed_socket.getsockname()[1]}/v1"))
        auto, vlm, canonical = assistant.ask_batch(
            [
                make_request(UNPARSED_QUESTION),
                make_request(UNPARSED_QUESTION, mode="vlm"),
                make_request("count the sofas"),
            ]
        )
    assert (auto.status, vlm.status, canonical.status) == (Status.NOT_UNDERSTOOD, Status.VLM_UNAVAILABLE, Status.OK)
    assert "Cannot reach" in auto.answer


def test_saved_prompt_equals_the_sent_prompt(room, tmp_path):
    (tmp_path / "map.json").write_text(json.dumps(map_to_json(room.cogmap)))
    with run_scripted_server(lambda _: ("1", 0.9)) as (url, requests):
        flags = ["--mode", "vlm", "--vlm-url", url, "--without", "evidence", "--save-prompts", str(tmp_path / "saved")]
        assert main(["ask", str(tmp_path / "map.json"), "how many sofas", *flags]) == 0
    sent_text = requests[0]["messages"][0]["content"][-1]["text"]
    assert (tmp_path / "saved/prompt-1.txt").read_text() == sent_text
    assert "Evidence" not in sent_text
    assert (tmp_path / "saved/prompt-1-1.png").exists()
