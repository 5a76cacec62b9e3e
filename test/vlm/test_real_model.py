"""SmolVLM's real weights: with the shipped adapter, and behind a real server."""

import os
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from m2t_ros.model_hub import resolve_model
from m2t_ros.reasoning.answer import Status
from m2t_ros.vlm.assistant import Assistant
from m2t_ros.vlm.settings import DEFAULT_MODEL, SHIPPED_ADAPTER, VlmSettings

from tiny_vlm import save_tiny_vlm
from waiting import wait_until


@pytest.fixture(scope="module")
def assistant():
    with closing(Assistant()) as assistant:
        yield assistant


def test_shipped_adapter_is_under_10_mb():
    assert sum(file.stat().st_size for file in SHIPPED_ADAPTER.iterdir()) < 10e6


def test_adapter_rewrites_questions_that_the_parser_refuses(assistant, make_request):
    pairs = {"Tally up the chairs, would you": "Count the chairs", "Trundle over to the door": "Go to the door"}
    assert {make_request(question).solve_by_geometry().status for question in pairs} == {Status.NOT_UNDERSTOOD}
    *answers, refused = assistant.ask_batch([*map(make_request, pairs), make_request("Who paid for the sofa?")])
    assert [answer.answer for answer in answers] == [
        make_request(canonical).solve_by_geometry().answer for canonical in pairs.values()
    ]
    assert refused.status is Status.NOT_UNDERSTOOD


def test_adapter_answers_from_the_evidence(assistant, make_request):
    question = "How far is the sofa from the door?"
    answer = assistant.ask(make_request(question, mode="vlm"))
    assert (answer.source, answer.value) == (
        "vlm",
        pytest.approx(make_request(question).solve_by_geometry().value, abs=0.01),
    )


def test_base_model_captions_an_object_from_a_keyframe(assistant, make_request):
    answer = assistant.ask(make_request("Write a caption for the sofa"))
    assert (answer.status, answer.source) == (Status.OK, "vlm")
    assert "sofa" in answer.answer or "couch" in answer.answer


def test_cached_model_loads_without_a_network_request(make_request, monkeypatch):
    resolve_model(DEFAULT_MODEL)
    connection_attempts = []

    def refuse_connection(*arguments):
        connection_attempts.append(arguments)
        raise OSError("The test allows no network access.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse_connection)
    monkeypatch.setattr(socket.socket, "connect", refuse_connection)
    with closing(Assistant()) as assistant:
        answer = assistant.ask(make_request("Tally up the chairs, would you"))
    assert (answer.status, answer.source, connection_attempts) == (Status.OK, "vlm", [])


def test_adapter_of_another_model_is_rejected(make_request, tmp_path):
    settings = VlmSettings(model=save_tiny_vlm(tmp_path), adapter=str(SHIPPED_ADAPTER))
    answer = Assistant(settings).ask(make_request("How many sofas?", mode="vlm"))
    assert answer.status is Status.VLM_UNAVAILABLE
    assert "tuned on other weights" in answer.answer


def test_transformers_server_answers(make_request, tmp_path):
    from transformers import AutoModelForImageTextToText, AutoProcessor

    model = str(tmp_path / "model")
    AutoModelForImageTextToText.from_pretrained(resolve_model(DEFAULT_MODEL)).save_pretrained(model)
    AutoProcessor.from_pretrained(resolve_model(DEFAULT_MODEL), do_image_splitting=False).save_pretrained(model)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]

    def is_server_listening():
        assert server.poll() is None
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            wait_until(is_server_listening)
            settings = VlmSettings(
                url=f"http://127.0.0.1:{port}/v1", model=model, without=("grid", "metric", "metadata")
            )
            answer = Assistant(settings).ask(make_request("Is there a sofa?", ["A. yes", "B. no"], "vlm"))
        finally:
            server.kill()
    assert (answer.status, answer.source) == (Status.OK, "vlm"), answer
    assert answer.answer in ("A", "B")
