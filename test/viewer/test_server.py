import json
import threading
from contextlib import closing
from http.client import HTTPConnection

import pytest

from m2t_ros.errors import InputError
from m2t_ros.viewer.server import MAX_REQUEST_BYTES, ViewerServer


@pytest.fixture
def received_bodies():
    return []


@pytest.fixture
def server(received_bodies):
    def record_body(body):
        received_bodies.append(body)
        return body

    with ViewerServer(0, lambda: b"page", {"edit": record_body}) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def send_request(server, method, path, body=None, headers=None):
    with closing(HTTPConnection(*server.server_address)) as connection:
        connection.request(method, path.replace("TOKEN", server.token), body, headers or {})
        response = connection.getresponse()
        return response.status, response.read()


def test_page_and_actions_are_served_on_loopback(server):
    assert server.server_address[0] == "127.0.0.1"
    assert send_request(server, "GET", "/TOKEN/") == (200, b"page")
    assert send_request(server, "POST", "/TOKEN/edit", '{"a": 1}') == (200, b'{"a": 1}')
    assert send_request(server, "GET", "/TOKEN/edit")[0] == 404


@pytest.mark.parametrize(
    ("prefix", "headers"),
    [
        ("/", {}),
        ("/wrong/", {}),
        ("/TOKEN/", {"Origin": "http://other.invalid"}),
        ("/TOKEN/", {"Origin": "http://127.0.0.1:1"}),
        ("/TOKEN/", {"Host": "other.invalid"}),
    ],
)
def test_request_without_the_token_or_from_another_origin_is_forbidden(server, received_bodies, prefix, headers):
    assert send_request(server, "GET", prefix, headers=headers)[0] == 403
    assert send_request(server, "POST", f"{prefix}edit", headers=headers)[0] == 403
    assert received_bodies == []


@pytest.mark.parametrize(
    ("body", "headers", "expected_message"),
    [
        ("{", {}, "as JSON"),
        ("[]", {}, "JSON object"),
        (None, {"Content-Length": str(MAX_REQUEST_BYTES + 1)}, "Content-Length"),
    ],
)
def test_invalid_body_is_reported(server, body, headers, expected_message):
    status, content = send_request(server, "POST", "/TOKEN/edit", body, headers)
    assert status == 400
    assert expected_message in json.loads(content)["error"]


def test_port_in_use_raises_input_error(server):
    with pytest.raises(InputError, match=f"port={server.server_port}"):
        ViewerServer(server.server_port, lambda: b"", {})
