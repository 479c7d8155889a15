from contextlib import closing

import pytest

from gateway.tools.search import ToolSearch
from tests.tools.search.catalog import TOOLS, names, tool

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_a_tool_is_found_by_meaning_alone(open_search, downloaded):
    query = "what o'clock is it in Tokyo"
    by_keywords = await open_search(downloaded, "keyword").search(TOOLS, query)
    by_meaning = await open_search(downloaded).search(TOOLS, query)
    assert names(by_keywords) == []
    assert set(names(by_meaning)[:2]) == {"time.get_current_time", "time.convert_time"}
    assert (by_meaning.backend, by_meaning.note) == ("onnx", None)


@pytest.fixture(scope="module")
def search(downloaded):
    with closing(ToolSearch(downloaded)) as search:
        yield search


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("parse HTML and extract elements by CSS selector", "parsing.find_all"),
        ("will it rain in Oslo tomorrow", "weather.forecast"),
        ("wether forcast", "weather.forecast"),
        ("thunderstorms", "weather.forecast"),
        ("read_files", "files.read_files"),
        ("read_file", "files.read_file"),
    ],
)
async def test_the_right_tool_comes_first(search, query, best):
    assert names(await search.search(TOOLS, query))[0] == best


async def test_a_real_word_is_not_taken_for_a_misspelt_name(search):
    tools = [*TOOLS, tool("browser.click", "Press a button on the page")]
    assert names(await search.search(tools, "clock"))[0].startswith("time.")


@pytest.mark.parametrize(("query", "best"), [("songs", "one.search"), ("airline tickets", "two.search")])
async def test_the_description_of_a_server_tells_its_tools_from_their_twins(search, query, best):
    tools = [
        tool("one.search", "Search the catalogue", server_description="A music streaming service"),
        tool("two.search", "Search the catalogue", server_description="Book flights and hotels"),
    ]
    assert names(await search.search(tools, query))[0] == best


@pytest.mark.parametrize("query", ["zxqv jkwp", "?!"])
async def test_nonsense_finds_nothing_and_says_so(search, query):
    ranking = await search.search(TOOLS, query)
    assert (ranking.documents, ranking.backend) == ([], "onnx")
    assert "No tool fits" in ranking.note


async def test_the_only_tool_is_found(search):
    assert names(await search.search(TOOLS[-1:], "will it rain")) == ["weather.forecast"]


@pytest.mark.parametrize(
    "odd", ["\ud83d", "\x00", "a, b c. " * 50_000, "x" * 500_000, "/" * 9000, "天气，预报。" * 900], ids=len
)
async def test_odd_text_is_searched_by_meaning_like_any_other(search, odd):
    ranking = await search.search([*TOOLS, tool("odd.tool", odd, server_description=odd)], f"weather forecast {odd}")
    assert ranking.backend == "onnx"
    assert "weather.forecast" in names(ranking)
