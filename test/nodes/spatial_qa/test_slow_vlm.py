"""`spatial_qa` with a slow or failing VLM server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from m2t_msgs.srv import SpatialQA

from m2t_ros.nodes.common.lifecycle_node import REQUEST_THREAD_COUNT
from m2t_ros.vlm.assistant import MAX_CONCURRENT_CALLERS

from ros_graph import TIMEOUT_S, wait_until

MAP_FILE = Path(__file__).parents[2] / "mapping" / "formats" / "1.m2t"
Response = SpatialQA.Response
COUNT_QUESTION = "How many sofas are there?"
UNPARSABLE_QUESTION = "Give me a tally of sofas, will you, old chap?"


class BlockingVlmServer(ThreadingHTTPServer):
    """Blocks every request until `release_event` is set."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), VlmRequestHandler)
        self.requests = []
        self.release_event = threading.Event()
        self.status_code = 200
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


class VlmRequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.release_event.wait()
        self.send_response(self.server.status_code)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": "<answer>7</answer>"}}]}).encode())


@pytest.fixture
def server(graph):
    """Depends on `graph`, so that it is in the same network namespace."""
    with BlockingVlmServer() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.release_event.set()
        server.shutdown()


@pytest.fixture
def node(graph, server):
    return graph.start_node(
        "spatial_qa", map_file=MAP_FILE, **{"vlm.url": server.url, "vlm.model": "slow"}
    ).wait_for_log("Ready")


def test_pending_vlm_requests_do_not_block_geometric_answers(graph, server, node):
    client = graph.get_client(SpatialQA, "/spatial_qa")
    request = SpatialQA.Request(question=COUNT_QUESTION, mode="VLM")
    request.timeout_s = 120.0
    calls = [client.call_async(request) for _ in range(REQUEST_THREAD_COUNT + MAX_CONCURRENT_CALLERS)]
    wait_until(
        lambda: (
            len(server.requests) == MAX_CONCURRENT_CALLERS
            and sum(call.done() for call in calls) == REQUEST_THREAD_COUNT
        )
    )
    assert {call.result().status for call in calls if call.done()} == {Response.VLM_UNAVAILABLE}

    pending_calls = [call for call in calls if not call.done()]
    count_response = graph.ask_question(COUNT_QUESTION)
    assert (count_response.status, count_response.source) == (Response.OK, "geometry")
    assert "busy" in graph.ask_question(UNPARSABLE_QUESTION).answer
    assert not any(call.done() for call in pending_calls)

    server.release_event.set()
    wait_until(lambda: all(call.done() for call in pending_calls))
    assert {(call.result().source, call.result().value) for call in pending_calls} == {("vlm", 7)}
    assert server.requests[0]["model"] == "slow"
    assert server.requests[0]["messages"][0]["content"][0]["type"] == "image_url"


def test_service_recovers_from_vlm_timeout_and_server_error(graph, server, node):
    assert graph.ask_question(COUNT_QUESTION, mode="vlm", timeout_s=0.5).status == Response.TIMEOUT
    server.status_code = 500
    server.release_event.set()
    assert graph.ask_question(COUNT_QUESTION, mode="vlm", timeout_s=120.0).status == Response.VLM_UNAVAILABLE
    refusal = graph.ask_question(UNPARSABLE_QUESTION, timeout_s=120.0)
    assert (refusal.status, "HTTP status 500" in refusal.answer) == (Response.NOT_UNDERSTOOD, True)
    assert "VLM" not in graph.ask_question(UNPARSABLE_QUESTION, mode="geometry").answer
    server.status_code = 200
    assert graph.ask_question(COUNT_QUESTION, mode="vlm", timeout_s=120.0).value == 7


def test_shutdown_does_not_wait_for_the_vlm(graph, server, node):
    graph.send_request(SpatialQA, "/spatial_qa", question=COUNT_QUESTION, mode="vlm", timeout_s=TIMEOUT_S + 30.0)
    wait_until(lambda: server.requests)
    assert node.interrupt() == 0
