import pytest

from tests.servers.support.browser import LOCAL, require_chromium
from tests.servers.support.client import connect


@pytest.fixture(scope="module")
async def browser(tmp_path_factory):
    require_chromium()
    config = {**LOCAL, "screenshot_output_dir": str(tmp_path_factory.mktemp("screenshots"))}
    async with connect("gateway_browser", config) as running:
        yield running


@pytest.fixture
def show(browser, site):
    async def show(html, **arguments):
        return await browser.call("navigate", url=site.add("/", html), **{"wait_for": "load", **arguments})

    return show
