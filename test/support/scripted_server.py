"""An OpenAI-compatible server on loopback whose replies are scripted by the test."""

import json
import math
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def run_scripted_server(generate_reply):
    """Yield the URL and the list of requests. `generate_reply` maps a prompt's text to (reply text, probability)."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            text, probability = generate_reply(requests[-1]["messages"][0]["content"][-1]["text"])
            choice = {"message": {"content": text}}
            if probability is not None:
                choice["logprobs"] = {"content": [{"logprob": math.log(probability)}]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()
