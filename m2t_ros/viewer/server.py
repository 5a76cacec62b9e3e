"""Serves the viewer's page and its JSON actions on the loopback interface."""

import json
import logging
import secrets
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from m2t_ros.errors import InputError, M2TError

log = logging.getLogger(__name__)

LOOPBACK_ADDRESS = "127.0.0.1"
LOOPBACK_HOSTNAMES = (LOOPBACK_ADDRESS, "localhost")
MAX_REQUEST_BYTES = 65536
SOCKET_TIMEOUT_S = 30
SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

JsonObject = dict[str, Any]
Action = Callable[[JsonObject], JsonObject]


class ViewerServer(ThreadingHTTPServer):
    """Answers `GET /TOKEN/` with `render_page()`, and `POST /TOKEN/NAME` with `actions[NAME](body)`.

    The random token keeps other web pages and other users of the machine from reading or editing the map.
    The callbacks run one at a time. With `port` 0, a free port is chosen. Raises InputError if it cannot listen.
    """

    def __init__(self, port: int, render_page: Callable[[], bytes], actions: Mapping[str, Action]) -> None:
        self.render_page = render_page
        self.actions = actions
        self.token = secrets.token_urlsafe(24)
        self.callback_lock = threading.Lock()
        try:
            super().__init__((LOOPBACK_ADDRESS, port), _RequestHandler)
        except (OSError, OverflowError) as error:
            raise InputError(f"Cannot listen on {LOOPBACK_ADDRESS} with port={port}: {error}") from error

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK_ADDRESS}:{self.server_port}/{self.token}/"


class _RequestHandler(BaseHTTPRequestHandler):
    server: ViewerServer
    timeout = SOCKET_TIMEOUT_S

    def do_GET(self) -> None:
        self._handle_request()

    def do_POST(self) -> None:
        self._handle_request()

    def log_message(self, *_: Any) -> None:
        """Log nothing, because each request line contains the token."""

    def _handle_request(self) -> None:
        token, separator, action_name = self.path.removeprefix("/").partition("/")
        if not (
            self._is_same_origin() and separator and secrets.compare_digest(token.encode(), self.server.token.encode())
        ):
            self._send_error_json(HTTPStatus.FORBIDDEN, "Open the complete URL that m2t view --serve printed.")
            return
        try:
            self._dispatch_request(action_name)
        except M2TError as error:
            self._send_error_json(HTTPStatus.BAD_REQUEST, str(error))
        except ConnectionError:
            log.debug("The browser closed the connection before the response.")

    def _is_same_origin(self) -> bool:
        """Reject DNS rebinding and cross-site requests. The port is not checked, as an SSH tunnel may change it."""
        host = self.headers.get("Host", "")
        origin = self.headers.get("Origin")
        return host.partition(":")[0] in LOOPBACK_HOSTNAMES and origin in (None, f"http://{host}")

    def _dispatch_request(self, action_name: str) -> None:
        if self.command == "GET" and not action_name:
            with self.server.callback_lock:
                page = self.server.render_page()
            self._send_content(HTTPStatus.OK, "text/html", page)
        elif self.command == "POST" and action_name in self.server.actions:
            body = self._read_json_body()
            with self.server.callback_lock:
                result = self.server.actions[action_name](body)
            self._send_content(HTTPStatus.OK, "application/json", json.dumps(result).encode())
        else:
            self._send_error_json(HTTPStatus.NOT_FOUND, f"There is no {self.command} action '{action_name}'.")

    def _read_json_body(self) -> JsonObject:
        try:
            byte_count = int(self.headers.get("Content-Length", ""))
            if not 0 <= byte_count <= MAX_REQUEST_BYTES:
                raise ValueError(f"Content-Length={byte_count} is not between 0 and {MAX_REQUEST_BYTES}")
            body = json.loads(self.rfile.read(byte_count))
        except (ValueError, RecursionError) as error:
            raise InputError(f"Cannot read the request as JSON: {error}") from error
        if not isinstance(body, dict):
            raise InputError("The request must be a JSON object.")
        return body

    def _send_error_json(self, status: HTTPStatus, message: str) -> None:
        self._send_content(status, "application/json", json.dumps({"error": message}).encode())

    def _send_content(self, status: HTTPStatus, content_type: str, content: bytes) -> None:
        self.send_response(status)
        headers = SECURITY_HEADERS | {"Content-Type": content_type, "Content-Length": str(len(content))}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
