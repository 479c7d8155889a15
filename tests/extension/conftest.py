import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers.support.browser import require_chromium
from tests.servers.support.site import Site
from tests.support.world import World

PATIENCE_MS = 60_000


class Chromium:
    """A browser with the extension, which reaches no host but 127.0.0.1."""

    def __init__(self, playwright, extension, profile):
        self._playwright = playwright
        arguments = [
            "--autofill-server-url=data:,",
            "--disable-gpu",
            "--disable-quic",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--remote-debugging-port=0",
            "--enable-unsafe-extension-debugging",
            f"--disable-extensions-except={extension}",
            f"--load-extension={extension}",
        ]
        self.context = playwright.chromium.launch_persistent_context(
            profile, executable_path=require_chromium(), args=arguments, no_viewport=True
        )
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.pages[0]
        self.page.set_viewport_size({"width": 1280, "height": 720})
        worker = next(iter(self.context.service_workers), None) or self.context.wait_for_event("serviceworker")
        self._id = worker.url.split("/")[2]
        self._port = (profile / "DevToolsActivePort").read_text().split()[0]
        self._devtools = self.context.browser.new_browser_cdp_session()

    def press_toolbar_button(self):
        """Opens the real popup, and so grants the extension this tab."""
        (tab,) = (each for each in self._targets("tab") if each["url"] == self.page.url)
        self._devtools.send("Extensions.triggerAction", {"id": self._id, "targetId": tab["targetId"]})
        return self.popup()

    def popup(self):
        """Playwright sees a popup only if it is already open when Playwright connects."""
        for _ in range(PATIENCE_MS // 50):
            if any(each["url"].endswith("popup.html") for each in self._targets("page")):
                break
            self.page.wait_for_timeout(50)
        (context,) = self._playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{self._port}").contexts
        (popup,) = (page for page in context.pages if page.url.endswith("popup.html"))
        popup.set_default_timeout(PATIENCE_MS)
        return popup

    def _targets(self, kind):
        return self._devtools.send("Target.getTargets", {"filter": [{"type": kind}]})["targetInfos"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """One user's machine for the whole module, so that the templates server is installed once."""
    world = World(tmp_path_factory.mktemp("recorder"))
    with world.stack:
        yield world


@pytest.fixture(scope="module")
def extension(home):
    return home.run("extension").stdout.strip()


@pytest.fixture(scope="module")
def playwright():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as running:
        yield running


@pytest.fixture
def chromium(playwright, extension, tmp_path):
    browser = Chromium(playwright, extension, tmp_path / "profile")
    yield browser
    browser.context.close()


@pytest.fixture(scope="module")
def blank_page(playwright, extension, tmp_path_factory):
    browser = Chromium(playwright, extension, tmp_path_factory.mktemp("profile"))
    yield browser.page
    browser.context.close()


@pytest.fixture
def site():
    with Site() as running:
        yield running


@pytest.fixture
def serve(home, tmp_path):
    """Starts a gateway whose templates server has the given name, and an empty folder."""
    started = []

    def serve(name, **options):
        entry = {"use": name, "config": {"templates_dir": str(tmp_path / "templates")}}
        started.append(home.configure({name: entry}, autoDownload=True).serve_http(**options))
        return started[-1]

    yield serve
    for gateway in started:
        gateway.stop()
