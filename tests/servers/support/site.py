"""A web site on loopback, which records what it is asked."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Reply:
    body: object = b""  # Text, bytes, or an iterator of bytes to send until it ends or the client leaves.
    status: int = 200
    headers: dict = field(default_factory=dict)


def redirect(location, status=302, **headers):
    return Reply(status=status, headers={"Location": location, **headers})


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path


class Site:
    def __init__(self, tls=None):
        self.requests = []
        self._routes = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, path, *replies):
        """Answer `path` with each reply in turn, the last one from then on, and give its URL.

        A reply is a `Reply`, a body, or a function from the `Request` to either.
        """
        self._routes[path] = list(replies)
        return self.origin + path

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def answer(self, request):
        self.requests.append(request)
        replies = self._routes.get(request.path, [Reply("Not found", 404)])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, Reply) else Reply(reply)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.site.answer(Request(self.command, self.path, self.headers, sent))
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        whole = isinstance(body, bytes)
        framing = {"Content-Length": len(body)} if whole else {"Connection": "close"}
        self.send_response(reply.status)
        for name, value in {"Content-Type": "text/html", **framing, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            for chunk in [body] if whole else body:
                self.wfile.write(chunk)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond  # noqa: N815

    def log_message(self, *_):
        pass
