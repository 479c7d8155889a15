"""A model hub on loopback, for what the real one cannot be made to do: stall, fail and count."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "a" * 40
WEIGHTS = "onnx/model_quantized.onnx"


class Hub(ThreadingHTTPServer):
    def __init__(self, model_folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {name: (model_folder / name).read_bytes() for name in ("tokenizer.json", WEIGHTS)}
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.status = 200
        self.requests = []
        self.flowing = threading.Event()
        self.flowing.set()
        self.halfway = threading.Event()

    def downloads(self):
        return sum(method == "GET" and path.endswith(WEIGHTS) for method, path in self.requests)

    def handle_error(self, request, client_address):
        """Tests stop downloads on purpose."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append((self.command, self.path))
        file = self.path.partition(f"/resolve/{COMMIT}/")[2]
        siblings = [{"rfilename": name, "size": len(content)} for name, content in hub.files.items()]
        body = hub.files.get(file) or json.dumps({"id": "model", "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(hub.status)
        if hub.status == 404:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2])
            if file == WEIGHTS:
                hub.halfway.set()
                hub.flowing.wait()
            self.wfile.write(body[len(body) // 2 :])

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass
