import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gateway.processes.sandbox import support
from tests.support.world import World


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """A world for a whole file, whose user has a home folder with a private file in it."""
    if sys.platform != "linux" or support.landlock_version() < support.GUARDS_TRUNCATING or not support.library():
        pytest.skip("These tests need Linux 6.2 or later, with Landlock.")
    world = World(tmp_path_factory.mktemp("sandbox"))
    world.user = world.project("user")
    world.env = {name: value for name, value in world.env.items() if not name.startswith("XDG_")}
    world.env["HOME"] = str(world.user)
    (world.user / "diary.txt").write_text("private")
    (world.folder / ".env").write_text("KEY=private")
    with world.stack:
        yield world


@pytest.fixture(scope="module")
def sites():
    """The ports of two web servers on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<title>Tides</title>")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as one, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as two:
        for server in (one, two):
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield one.server_port, two.server_port
        one.shutdown()
        two.shutdown()
