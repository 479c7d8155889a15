import pytest
from playwright.sync_api import expect, sync_playwright

from tests.panel.support import WIDE, Daemon
from tests.support.programs import require
from tests.support.tracebacks import has_own_traceback
from tests.support.world import World

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def configure():
    """Writes the config that a file's `daemon` starts with. A file overrides this to have its own."""
    return lambda world: world.configure({"kid": world.child("kid")})


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, configure):
    world = World(tmp_path_factory.mktemp("panel"))
    with world.stack:
        configure(world)
        yield Daemon(world)
    assert not has_own_traceback(said := world.stderr + world.daemon_log), said


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = require("chromium", "apt install chromium")
        # Only loopback resolves, so nothing of the browser's own leaves the machine.
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


@pytest.fixture
def page(browser):
    """A script's error or a breach of the content security policy fails the test, also in `page.context.new_page()`."""
    with browser.new_context(viewport=WIDE) as context:
        problems = []
        context.on("weberror", lambda failure: problems.append(failure.error))
        context.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
        yield context.new_page()
        assert not problems
