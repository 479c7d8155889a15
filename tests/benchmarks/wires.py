"""Legacy clients that add as little time of their own as Python allows."""

import http.client
import json
import subprocess

from tests.support.world import TOKEN

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
INITIALIZED = b'{"jsonrpc":"2.0","method":"notifications/initialized"}'


def encoded(number, method, params):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode()


class Pipe:
    def __init__(self, command, env):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=env)
        self.request("initialize", HELLO)
        self.send(INITIALIZED)

    def send(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def receive(self):
        while "method" in (message := json.loads(self.process.stdout.readline())):
            pass
        return message

    def request(self, method, params):
        self.send(encoded(1, method, params))
        return self.receive()["result"]

    def close(self):
        self.process.stdin.close()
        self.process.wait()


class Http:
    def __init__(self, port):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._headers = {
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "authorization": f"Bearer {TOKEN}",
        }
        self.request("initialize", HELLO)
        self._post(INITIALIZED)

    def request(self, method, params):
        body = self._post(encoded(1, method, params))
        return json.loads(body if body.startswith(b"{") else body.partition(b"data: ")[2])["result"]

    def _post(self, body):
        self._connection.request("POST", "/mcp", body, self._headers)
        response = self._connection.getresponse()
        if session := response.getheader("mcp-session-id"):
            self._headers["mcp-session-id"] = session
        return response.read()
