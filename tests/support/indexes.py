"""Places that packages come from: a folder of wheels, and an npm registry on loopback."""

import base64
import contextlib
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from tests.support.world import CHILD

_NODE_SERVER = """#!/usr/bin/env node
const results = {
  initialize: {protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "kid", version: "1"}},
  "tools/list": {tools: [{name: "who", inputSchema: {type: "object"}}]},
  "tools/call": {content: [{type: "text", text: ANSWER}]},
};
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method} = JSON.parse(line);
  const reply = results[method] ? {result: results[method]} : {error: {code: -32601, message: "Unknown"}};
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...reply}));
});
"""


def add_wheel(folder, version, *, python=">=3.8", program=None):
    """A release of the test server, as `kid-server`. Its variables tell of its version and its Python."""
    folder.mkdir(parents=True, exist_ok=True)
    info = f"kid_server-{version}.dist-info"
    facts = f"os.environ.update(KID_VERSION='{version}', KID_PYTHON='%d.%d' % sys.version_info[:2])"
    metadata = f"Metadata-Version: 2.1\nName: kid-server\nVersion: {version}\nRequires-Python: {python}\n"
    with zipfile.ZipFile(folder / f"kid_server-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("kid_child.py", program or CHILD.read_text())
        wheel.writestr("kid_server.py", f"import os, sys\n{facts}\ndef main():\n    import kid_child\n")
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\nkid-server = kid_server:main\n")
        wheel.writestr(f"{info}/RECORD", "")


def from_wheels(folder, *args, **env):
    """An entry that reaches no index."""
    offline = {"UV_OFFLINE": "1", "UV_NO_CACHE": "1", "UV_FIND_LINKS": str(folder)}
    return {"command": "uvx", "args": [*args, "kid-server"], "env": offline | env}


class NpmRegistry:
    """Has one package, whose tool `who` gives the registry's label and the version."""

    def __init__(self, stack, label, *, name="@corp/kid", token=None):
        self.label, self.name, self.downloads = label, name, 0
        self._tarballs = {}
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                is_allowed = token is None or self.headers["Authorization"] == f"Bearer {token}"
                body = registry._answer(unquote(self.path[1:])) if is_allowed else None
                self.send_response(200 if body else 404 if is_allowed else 401)
                self.send_header("Content-Length", str(len(body or b"")))
                self.end_headers()
                self.wfile.write(body or b"")

            def log_message(self, *_):
                pass

        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        stack.callback(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}/"
        self.release("1.0.0")

    def release(self, version):
        program = _NODE_SERVER.replace("ANSWER", json.dumps(f"{self.label} {version}"))
        packed = io.BytesIO()
        with contextlib.closing(tarfile.open(fileobj=packed, mode="w:gz")) as tar:
            for name, text in {"package.json": json.dumps(self._description(version)), "kid.js": program}.items():
                member = tarfile.TarInfo(f"package/{name}")
                member.size = len(text)
                tar.addfile(member, io.BytesIO(text.encode()))
        self._tarballs[version] = packed.getvalue()

    def _description(self, version):
        return {"name": self.name, "version": version, "bin": {"kid": "kid.js"}}

    def _answer(self, path):
        if path != self.name:
            self.downloads += 1
            return self._tarballs.get(path.removesuffix(".tgz"))
        versions = {}
        for version, tarball in self._tarballs.items():
            integrity = f"sha512-{base64.b64encode(hashlib.sha512(tarball).digest()).decode()}"
            dist = {"tarball": f"{self.url}{version}.tgz", "integrity": integrity}
            versions[version] = {**self._description(version), "dist": dist}
        return json.dumps({"name": self.name, "versions": versions, "dist-tags": {"latest": version}}).encode()
