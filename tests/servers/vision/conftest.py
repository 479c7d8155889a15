import pytest

from tests.servers.support.browser import LOCAL
from tests.servers.support.client import connect
from tests.servers.support.site import Site
from tests.servers.vision.provider import PATH, label, says, settings_for


@pytest.fixture(scope="module")
def provider_site():
    with Site() as running:
        yield running


@pytest.fixture
def provider(provider_site):
    provider_site.requests.clear()
    provider_site.add(PATH, says("A price label for a blue widget."))
    return provider_site


@pytest.fixture(scope="module")
async def vision(provider_site, tmp_path_factory):
    folders = {
        "screenshot_output_dir": str(tmp_path_factory.mktemp("screenshots")),
        "allowed_image_dirs": [str(tmp_path_factory.getbasetemp())],
    }
    async with connect("gateway_vision", {**LOCAL, **settings_for(provider_site), **folders}) as running:
        yield running


@pytest.fixture
def picture(tmp_path):
    label().save(tmp_path / "label.png")
    return str(tmp_path / "label.png")
