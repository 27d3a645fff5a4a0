"""A stand-in for an OpenAI-compatible server, on the loopback interface."""

import json
import math
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, *, logprobs=None, finish="stop", refusal=None, prompt_tokens=90):
    """Return the status and body of a reply. `logprobs` has a probability for each token."""
    message = {"role": "assistant", "content": text, "refusal": refusal}
    tokens = logprobs and [{"token": t, "logprob": math.log(p)} for t, p in logprobs]
    choice = {"message": message, "finish_reason": finish, "logprobs": {"content": tokens}}
    usage = {"prompt_tokens": prompt_tokens, "total_tokens": prompt_tokens + 10}
    return 200, {"choices": [choice], "usage": usage}


def failure(status, message, code=None):
    return status, {"error": {"message": message, "code": code}}


def row_in(request):
    """Return the cells that the default prompt shows."""
    return json.loads(re.search(r"^\{.*\}$", request["messages"][0]["content"], re.M)[0])


class MockServer(ThreadingHTTPServer):
    """Replies with `respond(request)`, and keeps the `requests` and their `keys`."""

    request_queue_size = 64

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond, self.requests, self.keys = respond, [], set()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """Stay quiet when a client that has timed out closes its connection."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        is_chat = self.path == "/v1/chat/completions"
        status, body = self.server.respond(request) if is_chat else (404, "No such page")
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
