import pytest

from tests.tools.search.catalog import TOOLS, names

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_a_tool_is_found_by_meaning_alone(open_search, downloaded):
    query = "what o'clock is it in Tokyo"
    by_keywords = await open_search(downloaded, "keyword").search(TOOLS, query)
    by_meaning = await open_search(downloaded).search(TOOLS, query)
    assert names(by_keywords) == []
    assert set(names(by_meaning)[:2]) == {"time.get_current_time", "time.convert_time"}
    assert (by_meaning.backend, by_meaning.note) == ("onnx", None)
