import asyncio
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.tools.search import Document, ToolSearch
from tests.tools.search.catalog import TOOLS, names, tool

pytestmark = pytest.mark.anyio
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    with closing(ToolSearch(tmp_path_factory.mktemp("keywords"), "keyword")) as search:
        yield search


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("sending emails", "mail.sendMessage"),
        ("message", "mail.sendMessage"),
        ("attachment", "mail.sendMessage"),
        ("comit histroy", "git.git_log"),
        ("ＷＥＡＴＨＥＲ", "weather.forecast"),
    ],
)
async def test_words_match_in_any_form(search, query, best):
    ranking = await search.search(TOOLS, query)
    assert (names(ranking)[0], ranking.backend, ranking.note) == (best, "keyword", None)


@pytest.mark.parametrize(
    ("description", "query"),
    [
        ("查询城市的天气预报", "北京明天天气怎么样"),
        ("ファイルを検索します", "ファイル検索"),
        ("ค้นหาร้านอาหารใกล้เคียง", "ร้านอาหาร"),
        ("날씨를 알려줍니다", "날씨"),
        ("मौसम की जानकारी", "मौसम"),
        ("Prévisions météo", "meteo"),
        ("获取GitHub仓库", "github"),
    ],
)
async def test_other_scripts_are_searched(search, description, query):
    tools = [*TOOLS, tool("other.one", "发送电子邮件"), tool("other.two", description)]
    assert names(await search.search(tools, query))[0] == "other.two"


@pytest.mark.parametrize(
    "fields",
    [
        {"examples": ({"input": {"filter": [{"airport": "Heathrow"}]}, "output": 3},)},
        {"server_description": "Departures from Heathrow"},
        {"category": "heathrow"},
    ],
)
async def test_what_surrounds_a_tool_is_searched_too(search, fields):
    assert names(await search.search([*TOOLS, tool("trips.lookup", **fields)], "heathrow")) == ["trips.lookup"]


@pytest.mark.parametrize(
    "query",
    [
        "git.git_log",
        "git_git_log",
        "git_log",
        "`git_log`",
        "GitLog",
        "git log",
        "git_lgo",
        "git.git_lgo",
        "use git_log here",
    ],
)
async def test_a_name_ranks_before_a_better_score(search, query):
    rival = tool("git.git_log_log_lgo_gitt", "Use git log here: git log, git lgo, gitt")
    tools = [rival, *(other for other in TOOLS if other.tool != "git_log"), tool("git.git_log", "Past work. " * 50)]
    assert names(await search.search(tools, query))[0] == "git.git_log"


async def test_a_full_name_picks_one_of_several_tools_of_that_name(search):
    tools = [tool("a.read_file", "read file"), tool("b.read_file")]
    assert names(await search.search(tools, "b.read_file")) == ["b.read_file", "a.read_file"]


async def test_filters_apply_before_the_limit_and_to_names(search):
    ranking = await search.search(TOOLS, "list_directory", limit=1, keep=lambda document: document.server == "parsing")
    assert names(ranking) == ["parsing.extract_links"]


async def test_one_server_does_not_fill_the_list(search):
    crowd = [tool(f"big.issue{number}", "Create an issue") for number in range(30)]
    tools = [*crowd, tool("small.issue99", "Create an issue quickly"), *TOOLS]
    assert "small.issue99" in names(await search.search(tools, "create an issue"))[1:]


@pytest.mark.parametrize(("tools", "keep"), [(TOOLS[:1], None), (TOOLS, lambda document: False), ([], None)])
async def test_finding_nothing_comes_with_a_note(search, tools, keep):
    ranking = await search.search(tools, "weather", keep=keep)
    assert ranking.documents == []
    assert "no tool" in ranking.note.lower()


async def test_a_new_list_is_indexed_anew(search):
    assert names(await search.search(TOOLS, "translate")) == []
    assert names(await search.search([*TOOLS, tool("words.translate")], "translate")) == ["words.translate"]


async def test_wrong_calls_are_refused(search, tmp_path):
    with pytest.raises(ValueError, match="empty"):
        await search.search(TOOLS, " \n")
    with pytest.raises(ValueError, match="limit"):
        await search.search(TOOLS, "file", limit=0)
    with pytest.raises(ValueError, match="onnx, sentence-transformers, keyword"):
        ToolSearch(tmp_path, "magic")


async def test_search_works_where_nothing_can_be_stored(open_search, tmp_path):
    (tmp_path / "file").touch()
    assert names(await open_search(tmp_path / "file/cache", "keyword").search(TOOLS, "weather")) == ["weather.forecast"]


def test_importing_and_constructing_touch_no_large_library_and_no_file(tmp_path):
    code = "import sys; from gateway.tools.search import ToolSearch; ToolSearch(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path / "cache"], text=True).split()
    assert not {"numpy", "onnxruntime", "tokenizers", "huggingface_hub", "asyncio"} & set(loaded)
    assert not any(tmp_path.iterdir())


texts = st.text(st.characters(), max_size=40)
schemas = st.sampled_from([{}, {"properties": None}, {"properties": [1]}, {"properties": {"a": True}}])


@seeded
@given(st.dictionaries(texts, st.tuples(texts, schemas), min_size=1, max_size=6), st.integers(1, 4))
def test_any_tool_comes_first_for_its_full_name(search, catalog, limit):
    tools = [
        Document(f"s.{name}!", "s", f"{name}!", text, input_schema=schema) for name, (text, schema) in catalog.items()
    ]
    for wanted in tools:
        found = names(asyncio.run(search.search(tools, wanted.name, limit=limit)))
        assert found[0] == wanted.name
        assert len(set(found)) == len(found) <= limit
