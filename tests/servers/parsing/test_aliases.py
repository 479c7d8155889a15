"""The aliases of parsing, utility and http, through the gateway and real installs."""

import json

import pytest

from tests.support.client import value
from tests.support.world import World

pytestmark = pytest.mark.slow

TOOLS = {
    "beautifulsoup": "parse_html find_all find_one extract_text extract_attributes extract_links clean_html "
    "extract_tables smart_extract",
    "lxml": "xpath_query css_select validate_html",
    "html5lib": "parse_html5 sanitize_html",
    "readability": "extract_article",
    "trafilatura": "extract extract_metadata",
    "newspaper": "parse_article extract_keywords summarize",
    "llm": "summarize",
    "cerberus": "validate",
    "pydantic": "validate",
    "regex": "find_all replace validate",
    "datetime": "parse_date normalize_timezone",
    "currency": "parse_price convert",
    "requests": "get post",
    "proxy-manager": "get_proxy report_dead_proxy",
}
CONFIGS = {
    "beautifulsoup": {"default_parser": "lxml", "encodings": ["utf-8", "latin-1"]},
    "trafilatura": {"allow_localhost": True},
    "newspaper": {"allow_localhost": True},
    "requests": {"allow_localhost": True},
    "currency": {"offline": True},
    "proxy-manager": {"proxies": ["http://ann:secret@proxy.example:8080"]},
}
SHOP = """<nav>Menu</nav><h1 class="product-title">Widget Pro</h1><span class="product-price">$49.99</span>
<div class="product-card"><a href="/product/123">View Product</a><h2>Widget</h2><b>$49.99</b></div>
<div class="product-card"><a href="/category/widgets">Widgets</a><h2>Gadget</h2><b>$39.99</b></div>
<table><tr><th>Product</th><th>Price</th><th>Stock</th></tr><tr><td>Widget</td><td>$49.99</td><td>In Stock</td></tr>
<tr><td>Gadget</td><td>$39.99</td><td>Out of Stock</td></tr></table><script>track()</script><footer>Legal</footer>"""
STORY = [
    "Widgets sold well in 2026, and the best widgets were small, cheap and easy to repair at home.",
    "The weather was mild.",
    "Shops expect small widgets to sell well next year too, although parts for widgets are scarce.",
]
ARTICLE = f"<title>Best widgets</title><nav>Menu</nav><article><p>{' '.join(STORY)}</p></article>"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("aliases"))
    servers = {
        name: {"command": "python", "args": ["-m", f"mcp_{name.replace('-', '_')}"], "config": CONFIGS.get(name, {})}
        for name in TOOLS
    }
    with world.stack:
        yield world.configure(servers, autoDownload=True, idleTimeout=5, startTimeout=120).connect()
        assert len(world.installs()) <= 3


@pytest.fixture
def call(client):
    def call(name, **arguments):
        content = value(client.call(name, arguments))
        return content["result"] if content.keys() == {"result"} else content

    return call


def test_each_alias_lists_its_own_tools(client):
    listed = {name for name in client.tools() if not name.startswith("gateway_")}
    assert listed == {f"{alias}_{tool}" for alias, tools in TOOLS.items() for tool in tools.split()}


def test_beautifulsoup_selects(call):
    prices = "<div class='price'>$10</div><div class='price'>$20</div>"
    assert [each["text"] for each in call("beautifulsoup.find_all", html=prices, selector="div.price")] == [
        "$10",
        "$20",
    ]
    item = call("beautifulsoup.find_all", html="<div class='item'>A</div>", selector=".item", limit=None)
    assert item == [{"tag": "div", "text": "A", "class": "item"}]
    title = call("beautifulsoup.find_one", html=SHOP, selector="h1.product-title")
    assert (title["text"], title["tag"]) == ("Widget Pro", "h1")
    assert call("beautifulsoup.extract_text", html=SHOP, selector="h2") == "Widget\nGadget"
    assert call("beautifulsoup.extract_attributes", html=SHOP, selector="h1", attrs=["class"]) == [
        {"class": "product-title"}
    ]
    assert "div.product-card ×2" in call("beautifulsoup.parse_html", html=SHOP, parser="html.parser")["outline"]
    assert call("beautifulsoup.extract_links", html=SHOP, base_url="https://example.com") == [
        {"url": "https://example.com/product/123", "text": "View Product"},
        {"url": "https://example.com/category/widgets", "text": "Widgets"},
    ]
    price = call("beautifulsoup.smart_extract", html=SHOP, field_name="price")
    assert (price["value"], price["selector"], price["confidence"] > 0.7) == ("$49.99", "span.product-price", True)


def test_cleaned_html_goes_on_to_tables(call):
    cleaned = call("beautifulsoup.clean_html", html=SHOP, remove=["script", "style", "footer", "nav"])
    assert not any(word in cleaned["html"] for word in ("Menu", "track", "Legal"))
    (table,) = call("beautifulsoup.extract_tables", html=cleaned["html"])
    assert table["headers"] == ["Product", "Price", "Stock"]
    assert table["rows"] == [["Widget", "$49.99", "In Stock"], ["Gadget", "$39.99", "Out of Stock"]]


def test_rows_go_on_to_validation(call):
    rows = call("beautifulsoup.find_all", html=SHOP, selector="div.product-card", fields={"name": "h2", "price": "b"})
    assert rows == [{"name": "Widget", "price": "$49.99"}, {"name": "Gadget", "price": "$39.99"}]
    verdict = call("cerberus.validate", data=rows, schema={"name": {}, "price": {"coerce": "price", "max": 40}})
    assert (verdict["valid"], verdict["data"]) == (False, [{"name": "Gadget", "price": 39.99}])
    assert call("pydantic.validate", data=rows[0], schema={"required": ["sku"]})["errors"].keys() == {"sku"}


def test_lxml_and_html5lib(call):
    assert call("lxml.xpath_query", html=SHOP, xpath="//h2/text()") == ["Widget", "Gadget"]
    assert call("lxml.css_select", html=SHOP, css="nav") == [{"tag": "nav", "text": "Menu"}]
    assert call("lxml.validate_html", html=SHOP)["valid"]
    assert "tbody" in call("html5lib.parse_html5", html=SHOP)["outline"]
    assert call("html5lib.sanitize_html", html="<p><i>a</i><script>b</script>", allowed_tags=["p"]) == {
        "html": "<p>a</p>"
    }


def test_an_article_goes_on_to_a_summary(call, site):
    article = call("readability.extract_article", html=ARTICLE)
    assert call("llm.summarize", text=article["text"], max_length=200) == f"{STORY[0]} {STORY[2]}"
    url = site.add("/", ARTICLE)
    assert (
        call("trafilatura.extract", url=url)["text"]
        == call("newspaper.parse_article", url=url)["text"]
        == " ".join(STORY)
    )
    assert call("trafilatura.extract_metadata", html=ARTICLE)["title"] == "Best widgets"
    assert call("newspaper.extract_keywords", text=article["text"])[0] == "widgets"
    assert call("newspaper.summarize", text=article["text"]).startswith(STORY[0])


def test_regex_datetime_and_currency(call):
    assert call("regex.find_all", pattern=r"\d", text="1 2") == ["1", "2"]
    assert call("regex.replace", pattern=r"\d", replacement="#", text="1 2") == "# #"
    assert not call("regex.validate", pattern="(")["valid"]
    assert call("datetime.parse_date", text="3 March 2026")["iso"] == "2026-03-03"
    assert call("datetime.normalize_timezone", date="2026-03-03T12:00Z", tz="Asia/Tokyo")["iso"].endswith(
        "21:00:00+09:00"
    )
    assert call("currency.parse_price", text="€5,50")["amount"] == 5.5
    assert call("currency.convert", amount=5.5, from_currency="EUR", to_currency="EUR")["amount"] == 5.5


def test_requests_and_proxy_manager(call, site):
    url = site.add("/", lambda request: json.dumps([request.headers["X-Id"], request.body.decode()]))
    assert call("requests.get", url=url, headers={"X-Id": "7"})["text"] == '["7", ""]'
    assert call("requests.post", url=url, data={"a": 1})["text"] == '[null, "a=1"]'
    proxy = call("proxy-manager.get_proxy")["proxy"]
    assert (proxy, call("proxy-manager.report_dead_proxy", proxy=proxy)["alive"]) == ("http://proxy.example:8080", 0)
