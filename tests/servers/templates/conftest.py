import pytest

from tests.servers.support.client import connect


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("templates")


@pytest.fixture(scope="module")
async def templates(folder):
    config = {"templates_dir": str(folder), "allow_localhost": True, "host_delay": 0}
    async with connect("gateway_templates", config) as running:
        yield running


@pytest.fixture
def create(templates):
    """Makes a template of regions, each a CSS selector or the arguments of `add_region`, and gives its id."""

    async def create(**regions):
        template_id = (await templates.call("create_template", name="Test"))["template_id"]
        for name, region in regions.items():
            arguments = {"selector_css": region} if isinstance(region, str) else region
            await templates.call("add_region", template_id=template_id, region_name=name, **arguments)
        return template_id

    return create
