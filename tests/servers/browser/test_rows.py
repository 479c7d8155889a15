"""Virtual lists: real grids from npm, and small ones with the habits of others."""

import json
import random
from pathlib import Path

import pytest

from gateway_browser.rows.joining import Row, new_rows
from tests.servers.support.browser import LOCAL, require_chromium
from tests.servers.support.site import Reply
from tests.support import pins
from tests.support.client import text, value
from tests.support.npm import npm_install

pytestmark = pytest.mark.anyio

# Neighbours are alike in runs of seven, so no text tells one row from the next.
ORDERS = [{"Customer": f"Zoë {number // 7}", "Total": str(number // 7 % 5)} for number in range(1000)]
# Twelve elements take turns, and get their new text only a moment after they have moved.
RECYCLING = """<meta charset=utf-8>
<div id=pane style="height: 200px; overflow: auto"><div id=list style="position: relative"></div></div>
<script>
  let names = [];
  list.innerHTML = "<p class=item style='position: absolute; margin: 0; height: 20px'></p>".repeat(12);
  const draw = () => {
    list.style.height = `${names.length * 20}px`;
    for (let index = Math.floor(pane.scrollTop / 20), end = index + 12; index < end; index++) {
      const row = list.children[index % 12], top = `${index * 20}px`;
      row.hidden = index >= names.length;
      if (row.hidden || row.style.top === top) continue;
      [row.style.top, row.innerHTML] = [top, "Loading…"];
      setTimeout(() => row.innerHTML = `<a href=/people/${names[index]}>${names[index]}</a>`, 40);
    }
  };
  let loading = false;
  const load = async () => {
    loading = true;
    names.push(...await (await fetch("/names")).json());
    loading = false;
    draw();
  };
  pane.onscroll = () => { draw(); if (!loading && pane.scrollTop + 200 >= pane.scrollHeight) load(); };
  load();
</script>"""


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return npm_install(tmp_path_factory.mktemp("grids"), pins.AG_GRID, pins.TABULATOR).parent


def add_script(site, path):
    return site.add(f"/{path.name}", Reply(path.read_bytes(), headers={"Content-Type": "text/javascript"}))


def ag_grid(site, packages, rows, **options):
    script = add_script(site, packages / "ag-grid-community/dist/ag-grid-community.min.js")
    columns = [{"field": name, "headerName": name, "pinned": name == "Customer"} for name in rows[0]]
    options = json.dumps({"columnDefs": columns, "rowData": rows, **options})
    grid = f"<script src={script}></script><script>agGrid.createGrid(grid, {options})</script>"
    return site.add("/grid", f"<!doctype html><meta charset=utf-8><div id=grid style='height: 690px'></div>{grid}")


@pytest.mark.slow
def test_a_model_gets_all_rows_of_a_virtual_grid_in_five_calls_and_5000_characters(world, site, packages):
    require_chromium()
    servers = {"browser": {"use": "browser", "config": LOCAL}, "storage": {"use": "storage"}}
    client = world.configure(servers, autoDownload=True).connect("--expose", "search")
    results = []

    def call(tool, **arguments):
        results.append(client.call(tool, arguments))
        return value(results[-1])

    def run(name, **arguments):
        return call("gateway_call_tool", name=name, arguments=arguments)

    [hit, *_] = call("gateway_search_tools", query="get all rows of a virtual grid", limit=3)["tools"]
    run("browser.navigate", url=ag_grid(site, packages, ORDERS))
    collected = run(hit["name"])
    saved = run("storage.save_records", records=f"{collected['ref']}#rows", target="orders.json")

    assert json.loads(Path(saved["location"]).read_bytes()) == ORDERS
    assert len(results) <= 5
    assert sum(len(block["text"]) for result in results for block in result["content"]) <= 5000
    assert "Warning" not in "".join(map(text, results))


@pytest.mark.slow
async def test_a_wide_grid_gives_the_columns_out_of_view_and_tells_of_its_further_pages(browser, site, packages):
    rows = [{"Customer": str(row), **{f"Week {week}": f"{row}.{week}" for week in range(14)}} for row in range(60)]
    url = ag_grid(site, packages, rows, pagination=True, paginationPageSize=50)
    await browser.call("navigate", url=url, wait_for="[role=gridcell]")
    assert "collect_rows" in (await browser.result("get_html", {})).content[1].text
    collected = await browser.call("collect_rows", selector="#grid", wait_ms=2000)
    assert collected["rows"] == rows[:50]
    assert collected["warnings"] == [
        "The grid says that it has 60 rows, not 50. It may have further pages, or need a longer wait_ms."
    ]


@pytest.mark.slow
async def test_a_grid_with_unnumbered_rows_of_many_heights_is_read_in_a_frame(browser, site, packages, show):
    rows = [
        {**order, "Note": "\n".join(["line"] * (1 + number // 30 % 3))} for number, order in enumerate(ORDERS[:200])
    ]
    columns = [{"title": name, "field": name, "formatter": "textarea"} for name in rows[0]]
    script = add_script(site, packages / "tabulator-tables/dist/js/tabulator.min.js")
    style = (packages / "tabulator-tables/dist/css/tabulator.min.css").read_text("utf-8")
    options = json.dumps({"height": 500, "data": rows, "columns": columns})
    grid = f"<div id=grid></div><script src={script}></script><script>new Tabulator('#grid', {options})</script>"
    site.add("/grid", f"<!doctype html><meta charset=utf-8><style>{style}</style>{grid}")
    await show("<iframe src=/grid width=800 height=600></iframe>", wait_for="iframe >> [role=gridcell]")
    assert "collect_rows" in (await browser.call("snapshot", selector="iframe >> body"))["warnings"][0]
    collected = await browser.call("collect_rows", selector="iframe >> #grid")
    assert (collected["rows"], collected["reached_end"], collected.get("warnings")) == (rows, True, None)


@pytest.mark.slow
async def test_a_feed_that_reuses_its_elements_is_read_across_calls(browser, site, show):
    names = [f"n{number // 15}" for number in range(90)]
    site.add("/names", json.dumps(names[:45]), json.dumps(names[45:]), "[]")
    await show(RECYCLING, wait_for=".item a")
    assert "collect_rows with selector '#list > .item'" in (await browser.call("scroll", pixels=100))["warnings"][0]
    fields = {"name": "a", "link": "a@href"}
    first = await browser.call("collect_rows", selector="#list > .item", fields=fields, max_rows=25, wait_ms=3000)
    assert (first["count"], first["reached_end"], "resume" in first["warnings"][0]) == (25, False, True)
    rest = await browser.call("collect_rows", resume=True, wait_ms=3000)
    assert first["rows"] + rest["rows"] == [{"name": name, "link": f"{site.origin}/people/{name}"} for name in names]
    assert rest["reached_end"]


@pytest.mark.slow
async def test_a_long_plain_table_is_read_whole_and_is_not_called_virtual(browser, show):
    await show("<table><tr><td>Menu</table><table><tr><th>Item<th>Item<th>" + "<tr><td>a<td>b<td>c" * 100)
    assert "warnings" not in await browser.call("snapshot")
    rows = (await browser.call("collect_rows", wait_ms=100))["rows"]
    assert rows == [{"Item": "a", "Item_2": "b", "column_3": "c"}] * 100


@pytest.mark.slow
async def test_a_chat_that_starts_at_its_bottom_is_read_from_its_top(browser, show):
    style = "height: 200px; overflow: auto; display: flex; flex-direction: column-reverse"
    await show(f"<div style='{style}'>" + "".join(f"<p>{number}</p>" for number in reversed(range(20))))
    collected = await browser.call("collect_rows", selector="p", wait_ms=100)
    assert (collected["rows"], collected.get("warnings")) == ([{"text": str(number)} for number in range(20)], None)


@pytest.mark.parametrize("seed", range(50))
def test_overlapping_views_join_into_the_list(seed):
    """Either rows look alike and keep their places, or they differ and the list moves them as it goes."""
    chance, is_moving = random.Random(seed), seed % 2
    texts = list(range(300)) if is_moving else [chance.randrange(seed % 3 + 1) for _ in range(300)]
    joined, before, start, shift = [], [], 0, 0
    while len(joined) < len(texts):
        shown = range(start, min(start + 20, len(texts)))
        now = [Row(None, 0, index * 30 + shift, 30, {"text": texts[index]}) for index in shown]
        new, agree = new_rows(before, now)
        assert agree
        joined += [row.cells["text"] for row in new]
        before, start = now, start + chance.randint(1, 18)
        shift += chance.choice([-200, -30, 0, 7, 30, 200]) * is_moving
    assert joined == texts
