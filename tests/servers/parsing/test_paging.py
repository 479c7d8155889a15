import pytest

from tests.servers.parsing.test_data import listing
from tests.servers.support.site import Reply

pytestmark = pytest.mark.anyio
URL = "https://example.com/list"


@pytest.mark.parametrize(
    "pager",
    [
        "<link rel=next href=/2>",
        "<a href=/x>Next steps</a><a href=/2>Next ›</a>",
        "<a href=/2 aria-label='Go to next page'><svg></svg></a>",
        "<div class=pagination><a href=/9>»</a><a href=/2>›</a></div>",
        "<ul class=pager><li class=active>1<li><a href=/2>2</a><li><a href=/3>3</a></ul>",
        "<nav><ul><li>Page 1 / 3<li><a href=/2>⟩</a><li><a href=/3>⟫</a></ul></nav>",
        "<p class=paginator><span class=this-page>1</span> <a href=/2>2</a> <a href=/3>3</a> 28 users</p>",
        "<link rel=next href=/about><nav class=pagination><b>1</b><a href=/2>2</a></nav>",
        "<div class=pages>Pages: [1] <a href=/2>[2]</a> <a href=/3>[3]</a></div>",
        "<nav class=pagination><a href=/1 aria-current=page>1</a><a href=/2>2</a><a href=/9>»</a></nav>",
    ],
)
async def test_pages_add_up_until_they_lead_back(parsing, site, pager):
    site.add("/2", listing(2, "<a rel=next href='/1#top'>"))
    found = await parsing.call("extract_data", url=site.add("/1", listing(1, pager)), max_pages=5)
    assert (site.paths, found["pages"], found["next_url"], found["warnings"]) == (["/1", "/2"], 2, None, [])
    assert [table["rows"] for table in found["tables"]] == [[{"N": "1"}, {"N": "2"}]]
    assert [row["price"] for row in found["records"][0]["rows"]] == ["$10", "$11", "$12", "$20", "$21", "$22"]


@pytest.mark.parametrize(("limits", "pages"), [({}, 1), ({"max_pages": 3}, 3), ({"max_pages": 9, "max_items": 4}, 2)])
async def test_limits_end_the_paging(parsing, site, limits, pages):
    urls = [site.add(f"/{n}", listing(n, f"<a href=/{n + 1}>Next</a>")) for n in range(9)]
    found = await parsing.call("extract_data", url=urls[0], extract_type="fields", selectors={"name": "h2"}, **limits)
    assert (len(site.paths), found["next_url"]) == (pages, urls[pages])
    assert len(found["data"]["name"]) == limits.get("max_items", 3 * pages)
    limit = "max_items" if "max_items" in limits else "max_pages"
    assert found["warnings"][-1].startswith(f"The next page was not read. Raise {limit}")


async def test_a_failing_page_keeps_the_earlier_ones(parsing, site):
    site.add("/2", Reply(status=500))
    found = await parsing.call("extract_data", url=site.add("/", listing(1, "<a href=/2>Next</a>")), max_pages=3)
    assert found["tables"][0]["rows"] == [{"N": "1"}]
    assert found["warnings"][0].startswith("Stopped before page 2: fetch_failed")


@pytest.mark.parametrize(
    ("pager", "address"),
    [
        ("<p><a href=?page=1>1</a> <b>2</b> <a href=?page=3>3</a> <a href=?page=4>4</a>", "?page=3"),
        ("<p><a href=?start=0>←</a> <a href=?start=40>→</a>", "?start=40"),
        ("<a href=?page=2>Load more</a>", "?page=2"),
    ],
)
async def test_a_pager_without_a_name_is_known_by_its_addresses(parsing, pager, address):
    assert (await parsing.call("extract_data", html=pager, url=URL))["next_url"] == URL + address


@pytest.mark.parametrize(
    ("pager", "sign"),
    [
        ("<a rel=next href=https://other.example/2>", "url=https://other.example/2"),
        ("<button>Load more</button>", '"Load more"'),
        ("<form class=pager><input type=submit value=Next></form>", '"Next"'),
        ("<div class=pagination><b>1</b><a href='javascript:go(2)'>2</a></div>", '"2"'),
        ("<p>Page <b>2</b> of 7</p>", '"Page 2 of 7"'),
        ("<p>Showing 1–20 of 1,095 results</p>", '"1–20 of 1,095"'),
    ],
)
async def test_a_page_that_cannot_be_followed_is_told(parsing, pager, sign):
    found = await parsing.call("extract_data", html=pager, url=URL, max_pages=5)
    (warning,) = found["warnings"]
    assert found["next_url"] is None
    assert sign in warning


@pytest.mark.parametrize(
    "html",
    [
        "<a class='next disabled' href=/2>Next</a>",
        "<link rel=next href=/about><nav class=pagination><a href=/1>1</a><b>2</b></nav>",
        "<div class=pager><button disabled>Next</button></div>",
        "<p class=paginator><a href=?p=1>1</a> <a href=?p=2>2</a> <span>3</span> 1 user</p>",
        "<p>Page 3 / 3 <a href=/2>⟨</a></p><p>41-45 of 45</p>",
        "<div class=slider><button class=next>Next</button></div><button>Show more</button>",
        "<table><tr><td>Tea<td>4<tr><td>Jam<td>9<tr><td>Oil<td><a href=?p=5>5</a></table>",
        "<table><tr><td>4<td><a href=/2026/03/05>5</a></table>",
    ],
)
async def test_what_is_no_next_page(parsing, html):
    found = await parsing.call("extract_data", html=html, url=URL)
    assert (found["next_url"], found["warnings"]) == (None, [])


async def test_a_relative_link_without_an_address_is_told(parsing):
    found = await parsing.call("extract_data", html="<a href=/2>Next</a>")
    assert found["warnings"] == ["The list goes on at /2. Give this page's url, so that it can be found."]


async def test_a_later_page_of_another_design_is_told(parsing, site):
    second = site.add("/2", "<p>Closed for the winter.</p>")
    found = await parsing.call("extract_data", url=site.add("/", listing(1, "<a href=/2>Next</a>")), max_pages=3)
    assert found["warnings"][0].startswith(f"Page 2, {second}, has no records like the first's.")


async def test_extract_tables_tells_of_the_next_page(parsing):
    result = await parsing.result("extract_tables", {"html": listing(1, "<a href=?p=2>Next</a>"), "url": URL})
    assert f"There is a next page, {URL}?p=2." in result.content[1].text
