import json
import uuid

import anyio
import pytest

from tests.servers.support.client import connect
from tests.servers.support.conventions import check_tools

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_listings_and_examples(site):
    site.add("/kettle", "<h2>Kettle</h2><b class=price>$24.50</b>")
    async with connect("gateway_templates", {"allow_localhost": True}, era="legacy") as server:
        await check_tools(server, site)


async def test_a_template_is_one_readable_versioned_file(templates, create, folder):
    template_id = await create(título="h1", price=".price")
    await templates.call("add_region", template_id=template_id, region_name="título", selector_css="h2", replace=True)
    await templates.call("remove_region", template_id=template_id.upper(), region_name="price")
    path = folder / f"{uuid.UUID(template_id)}.json"
    assert '\n      "name": "título",\n' in path.read_text("utf-8")
    saved = json.loads(path.read_bytes())
    assert (saved["format"], saved["version"], saved["regions"]) == (1, 5, [{"name": "título", "selector_css": "h2"}])
    await templates.call("delete_template", template_id=template_id)
    assert not path.exists()
    assert (await templates.failure("get_template", template_id=template_id)).startswith("template_not_found: ")


@pytest.mark.parametrize(
    ("region", "code"),
    [
        ({"selector_css": None}, "invalid_arguments"),
        ({"attribute": "href", "extract": "html"}, "invalid_arguments"),
        ({"selector_css": "//h1"}, "invalid_selector"),
        ({"selector_xpath": "//h1["}, "invalid_selector"),
        ({"selector_xpath": "//h1[ends-with(., 'a')]"}, "invalid_selector"),
        ({"transformations": ["Trimm"]}, "invalid_transformation"),
        ({"transformations": ["Coerce:money"]}, "invalid_transformation"),
        ({"transformations": ["Regex:no slash"]}, "invalid_transformation"),
        ({"transformations": ["Regex:a/$1"]}, "invalid_transformation"),
        ({"transformations": ["RegexExtract:(a)/2"]}, "invalid_transformation"),
        ({"transformations": ["Filter:("]}, "invalid_transformation"),
        ({"region_name": "title"}, "region_exists"),
    ],
)
async def test_a_bad_region_is_refused_when_it_is_added(templates, create, region, code):
    template_id = await create(title="h1")
    arguments = {"template_id": template_id, "region_name": "new", "selector_css": "p", **region}
    assert (await templates.failure("add_region", **arguments)).startswith(f"{code}: ")
    assert (await templates.call("get_template", template_id=template_id))["version"] == 2


async def test_edits_from_two_processes_lose_nothing(templates, create, folder):
    template_id = await create()

    async def add(server, name):
        await server.call("add_region", template_id=template_id, region_name=name, selector_css="p")

    async with connect("gateway_templates", {"templates_dir": str(folder)}) as other:
        await add(other, "first")
        async with anyio.create_task_group() as tasks:
            for number in range(30):
                tasks.start_soon(add, [templates, other][number % 2], str(number))
    regions = (await templates.call("get_template", template_id=template_id))["regions"]
    assert {region["name"] for region in regions} == {"first", *map(str, range(30))}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_file_written_by_hand_works_at_once(templates, folder, encoding):
    document = {"name": "By hand", "regions": [{"name": "é", "selector_css": "p"}]}
    (folder / "my-template.json").write_text(json.dumps(document, ensure_ascii=False), encoding)
    for reference in ("my-template", "By hand"):
        assert (await templates.call("apply_template", template_id=reference, html="<p>a"))["data"] == {"é": "a"}


async def test_a_damaged_or_newer_file_is_named_and_left_alone(templates, create, folder):
    template_id = await create()
    for name, text, advice in [("cut", '{"name": "', "Mend it"), ("newer", '{"format": 2}', "Update this server")]:
        (folder / f"{name}.json").write_text(text)
        assert advice in await templates.failure("add_region", template_id=name, region_name="a", selector_css="p")
        assert (folder / f"{name}.json").read_text() == text
    listing = await templates.call("list_templates")
    assert template_id in [each["template_id"] for each in listing["templates"]]
    assert ["cut.json" in listing["problems"][0], "newer.json" in listing["problems"][1]] == [True, True]


async def test_an_id_is_never_a_path_and_a_shared_name_picks_nothing(templates, create, folder, tmp_path):
    outside = tmp_path / "other.json"
    outside.write_text('{"name": "Other"}')
    for reference in (f"../{tmp_path.name}/other", str(tmp_path / "other"), "", "a\0"):
        assert (await templates.failure("delete_template", template_id=reference)).startswith("template_not_found: ")
    assert outside.exists()
    await create(), await create()
    assert (await templates.failure("delete_template", template_id="Test")).startswith("ambiguous_template: ")


def test_templates_outlive_the_install_and_the_alias_shares_them(world, site):
    config = {"allow_localhost": True}
    world.configure(
        {"plugin": {"use": "plugin"}, "templates": {"use": "templates", "config": config}}, autoDownload=True
    )
    client = world.connect()
    template_id = client.call("plugin_create_template", {"name": "Shop"})["structuredContent"]["template_id"]
    client.call("plugin_add_region", {"template_id": template_id, "region_name": "title", "selector_css": "h1"})
    client.close()

    world.run("servers", "uninstall", "plugin", "templates", "--yes")
    assert world.installs() == []

    client = world.connect()
    arguments = {"template_id": template_id, "url": f"{site.origin}/missing"}
    applied = client.call("plugin_apply_template", {**arguments, "html": "<h1>Tea</h1>"})
    assert applied["structuredContent"]["data"] == {"title": "Tea"}
    without_the_extra = client.call("templates_scrape_with_plugin_fallback", arguments)["content"][0]["text"]
    assert without_the_extra.startswith("needs_setup: The fallback needs the page as html, or a browser.")
    assert '"extras": ["browser"]' in without_the_extra
    assert "HTTP 404" in without_the_extra


async def test_a_name_that_must_be_unique_is_refused_the_second_time(templates):
    first = await templates.call("create_template", name="Only", unique=True)
    assert (await templates.failure("create_template", name="Only", unique=True)).startswith("template_exists: ")
    assert (await templates.call("get_template", template_id="Only"))["template_id"] == first["template_id"]
