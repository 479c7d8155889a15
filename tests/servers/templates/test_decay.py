import json

import pytest

from tests.servers.support.client import connect
from tests.servers.support.site import Reply

pytestmark = pytest.mark.anyio

PRICE = {"selector_css": ".price", "transformations": ["ParsePrice"]}
TEAS = [("Assam", "$4.00"), ("Sencha", "$7.50"), ("Oolong", "$9.25"), ("Rooibos", "$3.10")]


def shop(teas=TEAS, *, card="card", name="name", price="price"):
    cards = "".join(
        f"""<div class={card}>{"<div class=flag>New</div>" * (index == 1)}<div class={name}>{tea}</div>
        <a class={name}-link href=/{tea}>More</a><div class={price}>{cost}</div></div>"""
        for index, (tea, cost) in enumerate(teas)
    )
    return f"<nav><div><a href=/>Home</a></div><div>Free shipping over $50.00</div></nav><main>{cards}</main>"


def renamed(teas=TEAS):
    return shop(teas, card="x1", name="x2", price="x3")


def statuses(repair):
    return {name: proposal["status"] for name, proposal in repair["regions"].items()}


@pytest.fixture
async def tea_list(templates, create):
    """A template that has read the shop once."""
    link = {"selector_xpath": ".//a[@class='name-link']/@href"}
    template_id = await create(name=".name", link=link, price=PRICE | {"required": True}, flag=".flag")
    page = {"html": shop(), "url": "https://shop.example/"}
    await templates.call("extract_batch", template_id=template_id, root_selector=".card", **page)
    return template_id


@pytest.mark.parametrize(
    ("html", "cause"),
    [
        ("<b class=cost>$5</b>", "price: Nothing matches .price."),
        ("<b class=price>Ask us</b>", "price: ParsePrice failed on 'Ask us'"),
        ("<b class=price>$5</b><h1></h1>", "name: What matches is empty."),
    ],
)
async def test_a_required_region_without_a_value_fails_the_call(templates, create, html, cause):
    template_id = await create(price=PRICE | {"required": True}, name={"selector_css": "h1", "required": True})
    failure = await templates.failure("apply_template", template_id=template_id, html=html)
    assert failure.startswith("required_region_missing: ")
    assert cause in failure
    assert "repair_template" in failure
    free = await templates.call("apply_template", template_id=template_id, html="<h1>A</h1><b class=price>$0</b>")
    assert free["data"] == {"price": 0, "name": "A"}


@pytest.mark.parametrize(
    ("html", "cause"),
    [(shop([*TEAS, ("Mate", "")]), "price (1 of 5 items)"), (renamed(), "Nothing matches the root selector .card.")],
    ids=["one item", "no items"],
)
async def test_a_batch_needs_the_required_region_in_every_item(templates, tea_list, html, cause):
    failure = await templates.failure("extract_batch", template_id=tea_list, html=html, root_selector=".card")
    assert failure.startswith("required_region_missing: ")
    assert cause in failure


async def test_a_missing_required_region_sets_off_the_fallback(templates, create, site):
    template_id = await create(title="h1", price=PRICE | {"required": True})
    arguments = {"template_id": template_id, "url": site.add("/", "<h1>Tea</h1>")}
    scraped = await templates.call("scrape_with_plugin_fallback", **arguments, html="<b class=price>$5</b>")
    assert (scraped["data"]["price"], scraped["metadata"]["source"]) == (5, "html")
    failure = await templates.failure("scrape_with_plugin_fallback", **arguments, html="<h1>Tea</h1>")
    assert failure.startswith("required_region_missing: ")


async def test_a_repair_changes_nothing_until_it_is_saved(templates, tea_list, folder):
    stored = (folder / f"{tea_list}.json").read_bytes()
    page = renamed([("Mate", "$1.00"), ("Assam", "$4.40"), *TEAS[2:]])
    repair = await templates.call("repair_template", template_id=tea_list, html=page)
    assert statuses(repair) == {"name": "mended", "link": "mended", "price": "mended", "flag": "intact"}
    assert (repair["root"]["selector"], repair["regions"]["price"]["selector"], repair["saved"]) == (".x1", ".x3", [])
    assert repair["preview"][1] == {"name": "Assam", "link": "/Assam", "price": 4.4, "flag": "New"}
    assert (folder / f"{tea_list}.json").read_bytes() == stored

    saved = await templates.call("repair_template", template_id=tea_list, html=page, save=True)
    assert saved["saved"] == ["name", "link", "price"]
    assert saved["next_steps"][-1].endswith("give root_selector as .x1")
    assert (await templates.call("get_template", template_id=tea_list))["regions"][2]["required"]
    batch = await templates.call("extract_batch", template_id=tea_list, html=page, root_selector=".x1")
    assert [item["data"] for item in batch["results"]] == repair["preview"]


async def test_a_repair_can_follow_a_repair(templates, tea_list):
    await templates.call("repair_template", template_id=tea_list, html=renamed(), save=True)
    again = await templates.call("repair_template", template_id=tea_list, html=shop(card="y", price="z"))
    assert (again["root"]["old_selector"], again["regions"]["price"]["selector"]) == (".x1", ".z")


async def test_a_guess_is_saved_only_by_name(templates, tea_list):
    arguments = {"template_id": tea_list, "html": renamed([(tea, "$1.11") for tea, _ in TEAS]), "save": True}
    repair = await templates.call("repair_template", **arguments)
    assert (statuses(repair)["price"], repair["saved"]) == ("guessed", ["name", "link"])
    assert (await templates.call("repair_template", **arguments, regions=["price"]))["saved"] == ["price"]
    assert (await templates.failure("repair_template", **arguments, regions=["cost"])).startswith("region_not_found")


async def test_a_class_renamed_on_some_cards_is_mended(templates, tea_list):
    page = shop().replace("class=price", "class=sale", 2)
    repair = await templates.call("repair_template", template_id=tea_list, html=page)
    assert [row["price"] for row in repair["preview"]] == [4, 7.5, 9.25, 3.1]


async def test_nothing_is_proposed_for_a_login_page(templates, tea_list):
    page = "<main><div><h1>Sign in</h1><form><div><input name=user></div><a href=/help>Help</a></form></div></main>"
    repair = await templates.call("repair_template", template_id=tea_list, html=page, save=True)
    assert (repair["root"]["status"], repair["saved"], repair["preview"]) == ("not_found", [], [])


async def test_pages_that_gave_nothing_do_not_wipe_what_was_read(templates, create):
    def facts(prefix, colour):
        return f"""<dl><dt>Size</dt><dd>Large</dd><dt>Colour</dt><dd class={prefix}c>{colour}</dd></dl>
            <ul class={prefix}t><li>tea<li>pot</ul><ul><li><a href=/>Home</a><li><a href=/a>About</a></ul>"""

    template_id = await create(colour=".c", tags=".t li", never=".never")
    assert (await templates.failure("repair_template", template_id=template_id, html="<p>")).startswith("never_read")
    for page in (facts("", "Red"), facts("", "Blue"), facts("new-", "Red"), "<p>Down for repairs"):
        await templates.call("apply_template", template_id=template_id, html=page)
    repair = await templates.call("repair_template", template_id=template_id, html=facts("new-", "Red"))
    assert statuses(repair) == {"colour": "mended", "tags": "mended", "never": "never_read"}
    assert repair["preview"] == [{"colour": "Red", "tags": ["tea", "pot"], "never": None}]


@pytest.mark.slow
async def test_samples_are_versioned_hold_no_text_and_go_with_the_template(tmp_path):
    (tmp_path / "templates").mkdir()
    released = {"format": 1, "name": "Old", "version": 2, "regions": [{"name": "name", "selector_css": ".name"}]}
    (tmp_path / "templates/old.json").write_text(json.dumps(released))
    samples = tmp_path / "last-read/old.json"
    async with connect("gateway_templates", data_dir=tmp_path) as server:
        await server.call("apply_template", template_id="old", html=shop())
    assert json.loads(samples.read_bytes())["format"] == 1
    assert "Assam" not in samples.read_text()
    async with connect("gateway_templates", data_dir=tmp_path) as server:
        assert statuses(await server.call("repair_template", template_id="old", html=renamed())) == {"name": "mended"}
        for text, warnings in [("{", 0), ('{"format": 2}', 1)]:
            samples.write_text(text)
            applied = await server.call("apply_template", template_id="old", html=shop())
            assert len(applied["metadata"]["warnings"]) == warnings
        assert samples.read_text() == '{"format": 2}'
        await server.call("delete_template", template_id="old")
    assert not samples.exists()


async def test_a_login_wall_is_named_as_the_cause(templates, tea_list, site):
    login = site.add("/login", "<form><input name=user><input type=password><button>Sign in</button></form>")
    url = site.add("/teas", Reply("", status=302, headers={"Location": login}))
    failure = await templates.failure("extract_batch", template_id=tea_list, url=url, root_selector=".card")
    assert failure.startswith("required_region_missing: ")
    assert "login" in failure
