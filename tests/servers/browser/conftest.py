import pytest

from tests.servers.support.browser import LOCAL, require_chromium
from tests.servers.support.client import connect


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the folders for uploads and downloads."""
    folder = tmp_path_factory.mktemp("files").resolve()
    (folder / "allowed").mkdir()
    return folder


@pytest.fixture(scope="module")
async def browser(tmp_path_factory, folder):
    require_chromium()
    config = {**LOCAL, "screenshot_output_dir": str(tmp_path_factory.mktemp("screenshots"))}
    config |= {"allowed_dirs": [str(folder / "allowed"), "README.md"], "download_dir": str(folder / "downloads")}
    config |= {"max_download_bytes": 1_000_000}
    async with connect("gateway_browser", config) as running:
        yield running


@pytest.fixture
def show(browser, site):
    async def show(html, **arguments):
        return await browser.call("navigate", url=site.add("/", html), **{"wait_for": "load", **arguments})

    return show
