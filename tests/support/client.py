"""Blocking MCP clients of either era that show exactly what is on the wire."""

import contextlib
import itertools
import json
import subprocess
import threading

import httpx2

RESERVED = "io.modelcontextprotocol/"
MODERN = "2026-07-28"
ASKABLE = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {"listChanged": True}}
SHOWS_VIEWS = {"extensions": {f"{RESERVED}ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}}
PATIENCE_SECONDS = 240


class RpcFailure(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code, self.data = error["code"], error.get("data")


def text(result):
    return "\n".join(block.get("text", "") for block in result["content"])


def value(result):
    assert not result.get("isError"), text(result)
    return result["structuredContent"] if "structuredContent" in result else json.loads(result["content"][0]["text"])


def code(result):
    """The gateway's own error code, which must also begin the text."""
    assert result.get("isError"), result
    found = result["_meta"]["gateway/error"]["code"]
    assert text(result).startswith(f"{found}: ")
    return found


class Client:
    """`answer(method, params)` replies to questions. Giving it declares that the client can be asked.

    `roots` are folders, and giving them declares that the client has roots.
    """

    def __init__(self, *, modern=False, answer=None, roots=None, name="test", declares=None):
        self.modern, self.answer, self.roots = modern, answer, roots
        self.info = {"name": name, "version": "1"}
        self.capabilities = ASKABLE if answer else {"roots": ASKABLE["roots"]} if roots else {}
        self.capabilities = self.capabilities | (declares or {})
        self.notifications, self.questions = [], []
        self._replies, self._ids = {}, itertools.count(1)
        self._news, self._has_ended = threading.Condition(), False

    def open(self):
        if self.modern:
            self.hello = self.request("server/discover")
            return self
        params = {"protocolVersion": "2025-11-25", "capabilities": self.capabilities, "clientInfo": self.info}
        self.hello = self.request("initialize", params)
        self.write({"method": "notifications/initialized"})
        return self

    def send(self, method, params=None, **meta):
        if self.modern:
            meta |= {f"{RESERVED}protocolVersion": MODERN, f"{RESERVED}clientCapabilities": self.capabilities}
            meta |= {f"{RESERVED}clientInfo": self.info}
        request_id = next(self._ids)
        self.write({"id": request_id, "method": method, "params": {**(params or {}), "_meta": meta}})
        return request_id

    def start(self, name, arguments=None, **meta):
        return self.send("tools/call", {"name": name, "arguments": arguments or {}}, **meta)

    def wait(self, request_id):
        self._until(lambda: request_id in self._replies)
        reply = self._replies.pop(request_id)
        if "error" in reply:
            raise RpcFailure(reply["error"])
        return reply["result"]

    def request(self, method, params=None, **meta):
        """The final result, after any rounds of questions."""
        result = self.wait(self.send(method, params, **meta))
        while result.get("resultType") == "input_required":
            answers = {key: self._answer(question) for key, question in result["inputRequests"].items()}
            again = {**params, "inputResponses": answers, "requestState": result["requestState"]}
            result = self.wait(self.send(method, again, **meta))
        return result

    def call(self, name, arguments=None, **meta):
        return self.request("tools/call", {"name": name, "arguments": arguments or {}}, **meta)

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["tools"]}

    def heard(self, kind):
        return [one.get("params") for one in self.notifications if one["method"] == f"notifications/{kind}"]

    def await_notification(self, kind, count=1):
        self._until(lambda: len(self.heard(kind)) >= count, seconds=30)
        return self.heard(kind)[count - 1]

    def listen(self, **wanted):
        """In the modern era, changes come only to those who ask."""
        if self.modern:
            listen_id = self.send("subscriptions/listen", {"notifications": wanted})
            self.await_notification("subscriptions/acknowledged")
            return listen_id
        for uri in wanted.get("resourceSubscriptions", ()):
            self.request("resources/subscribe", {"uri": uri})
        return None

    def change_roots(self, roots):
        self.roots = roots
        self.write({"method": "notifications/roots/list_changed"})

    def cancel(self, request_id):
        self.write({"method": "notifications/cancelled", "params": {"requestId": request_id}})

    def has_reply(self, request_id):
        return request_id in self._replies

    def _answer(self, question):
        self.questions.append(question)
        if self.roots and question["method"] == "roots/list":
            return {"roots": [{"uri": folder.as_uri()} for folder in self.roots]}
        return self.answer(question["method"], question.get("params"))

    def _receive(self, message):
        if "method" in message and "id" in message:
            threading.Thread(target=self._reply_to, args=(message,), daemon=True).start()
            return
        with self._news:
            if "method" in message:
                self.notifications.append(message)
            else:
                self._replies[message["id"]] = message
            self._news.notify_all()

    def _reply_to(self, question):
        reply = {"id": question["id"], "result": self._answer(question)}
        with contextlib.suppress(ValueError, OSError, RuntimeError):  # The test is over.
            self.write(reply)

    def _until(self, condition, seconds=PATIENCE_SECONDS):
        with self._news:
            self._news.wait_for(lambda: condition() or self._has_ended, seconds)
            assert condition(), "The gateway has exited." if self._has_ended else "The gateway stayed silent."


class StdioClient(Client):
    def __init__(self, command, *, modern=False, answer=None, roots=None, name="test", declares=None, **popen):
        super().__init__(modern=modern, answer=answer, roots=roots, name=name, declares=declares)
        self.stderr_file = None
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **popen)
        threading.Thread(target=self._read, daemon=True).start()

    def write(self, message):
        self.write_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    @property
    def stderr(self):
        return self.stderr_file.read_text()

    def not_reading(self):
        """Inside this block the client takes in one more message at most."""
        return self._news

    def write_bytes(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def close(self):
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()

    def _read(self):
        try:
            with self.process.stdout as lines:
                for line in lines:
                    self._receive(json.loads(line))
        finally:
            with self._news:
                self._has_ended = True
                self._news.notify_all()


class HttpClient(Client):
    def __init__(self, url, token=None, **options):
        super().__init__(**options)
        headers = {"accept": "application/json, text/event-stream"}
        headers |= {"authorization": f"Bearer {token}"} if token else {}
        self.url = url
        self.http = httpx2.Client(headers=headers, timeout=PATIENCE_SECONDS, trust_env=False, verify=False)

    def write(self, message):
        headers = {}
        if self.modern:
            headers = {"mcp-protocol-version": MODERN, "mcp-method": message["method"]}
            if name := message["params"].get("name") or message["params"].get("uri"):
                headers["mcp-name"] = name
        request = self.http.build_request("POST", self.url, json={"jsonrpc": "2.0", **message}, headers=headers)
        if "id" in message and "method" in message:
            threading.Thread(target=self._exchange, args=(request, message["id"]), daemon=True).start()
        else:
            self.http.send(request).raise_for_status()

    def open_stream(self):
        response = self.http.send(self.http.build_request("GET", self.url), stream=True)
        threading.Thread(target=self._read_events, args=(response,), daemon=True).start()

    def close(self):
        self.http.close()

    def _exchange(self, request, request_id):
        try:
            response = self.http.send(request, stream=True)
        except (httpx2.HTTPError, RuntimeError) as error:
            self._receive({"id": request_id, "error": {"code": 0, "message": repr(error)}})
            return
        if session := response.headers.get("mcp-session-id"):
            self.http.headers["mcp-session-id"] = session
        if "event-stream" in response.headers.get("content-type", ""):
            self._read_events(response)
        elif response.status_code in (200, 400, 404):
            self._receive({**json.loads(response.read()), "id": request_id})
        else:
            self._receive(
                {"id": request_id, "error": {"code": response.status_code, "message": response.read().decode()}}
            )

    def _read_events(self, response):
        with contextlib.suppress(httpx2.HTTPError), contextlib.closing(response):
            for line in response.iter_lines():
                if line.startswith("data: "):
                    self._receive(json.loads(line.removeprefix("data: ")))
