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
        ("folders", "files.list_directory"),
        ("foldre", "files.list_directory"),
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


async def test_a_synonym_counts_only_in_full_and_less_than_the_word_itself(search):
    described = {"a.one": "Pull request", "a.two": "Merge request", "a.three": "Merge cells", "a.four": "Pull log"}
    tools = [tool(*each) for each in described.items()]
    assert names(await search.search(tools, "MR")) == ["a.one", "a.two"]
    assert names(await search.search(tools, "merge request"))[0] == "a.two"
    assert names(await search.search(tools, "login")) == []


async def test_a_service_that_the_query_names_comes_before_tools_that_mention_it(search):
    tools = [tool("bridge.post", "Post a note, as to Zulip"), tool("zulip.post", "Post a note to a stream"), *TOOLS]
    assert names(await search.search(tools, "zulip post note"))[0] == "zulip.post"


async def test_a_name_that_the_query_says_in_full_comes_before_a_longer_one(search):
    tools = [tool("a.create_issue_link", "Join two"), tool("a.create_issue", "Start one off, with a title"), *TOOLS]
    assert names(await search.search(tools, "make a ticket"))[0] == "a.create_issue"


async def test_copies_of_a_tool_are_one_hit_and_namesakes_are_not(search):
    tools = [*(tool(f"s{n}.translate", "Translate a text") for n in range(7)), tool("dna.translate", "Make a protein")]
    ranking = await search.search(tools, "translate on s6", limit=2)
    assert [(hit.documents[0].server, len(hit.documents), hit.copies) for hit in ranking.hits] == [
        ("s6", 5, 7),
        ("dna", 1, 1),
    ]


async def test_each_query_gets_a_hit_or_a_note_whatever_the_limit(search):
    ranking = await search.search(TOOLS, ["read file", "weather", "forecast", "giraffe", "send email"], limit=1)
    assert [(hit.query, hit.documents[0].tool) for hit in ranking.hits[:3]] == [
        ("read file", "read_file"),
        ("weather", "forecast"),
        ("send email", "sendMessage"),
    ]
    assert ranking.note.startswith("No tool fits 'giraffe'.")


async def test_favour_lifts_a_near_equal_from_past_the_limit_and_no_poor_match(search):
    tools = [
        tool("a.one", "Translate a long text"),
        tool("b.two", "Translate a long English text"),
        tool("c.text"),
        *TOOLS,
    ]

    async def first(favoured):
        ranking = await search.search(
            tools, "translate long text", limit=1, favour=lambda d: 0.25 * (d.server == favoured)
        )
        return ranking.documents[0].server

    assert [await first(server) for server in "abc"] == ["a", "b", "a"]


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
    with pytest.raises(ValueError, match="at most 10"):
        await search.search(TOOLS, list("abcdefghijk"))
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
