"""How the model arrives, and what is answered meanwhile."""

import asyncio
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import pytest

from gateway.tools.search._engine import Engine
from gateway.tools.search._search import DEFAULT_MODELS
from tests.tools.search.catalog import TOOLS, Progress, many, names, tool
from tests.tools.search.hub import WEIGHTS

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.fixture
def open_engine():
    """The search process's own part, run here so that a test can wait for its threads."""
    with ExitStack() as stack:
        yield lambda folder: stack.enter_context(closing(Engine(folder, "onnx", [DEFAULT_MODELS["onnx"]])))


async def background_work():
    for thread in threading.enumerate():
        if thread.name == "tool-search":
            await asyncio.to_thread(thread.join)


async def test_keywords_answer_while_the_model_downloads(open_search, hub, tmp_path):
    hub.flowing.clear()
    search, progress, threads = open_search(tmp_path), Progress(), set()

    def on_progress(message, fraction):
        threads.add(threading.current_thread())
        progress(message, fraction)

    patient = asyncio.create_task(search.search(TOOLS, "will it rain", on_progress=on_progress))
    quitter = asyncio.create_task(search.search(TOOLS, "will it rain"))
    await asyncio.to_thread(hub.halfway.wait, 60)
    quitter.cancel()
    early = await search.search(TOOLS, "weather", patience=0.01)
    assert (names(early), early.backend) == (["weather.forecast"], "keyword")
    assert "Downloading the search model" in early.note

    hub.flowing.set()
    late = await patient
    assert (names(late)[0], late.backend, hub.downloads()) == ("weather.forecast", "onnx", 1)
    fractions = progress.fractions("Downloading")[1:]
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)
    assert threads == {threading.current_thread()}


async def test_work_goes_on_after_patience_runs_out(open_engine, hub, tmp_path):
    search = open_engine(tmp_path)
    assert (await search.search(TOOLS, ["weather"], 1, patience=0)).backend == "keyword"
    await background_work()
    assert (await search.search(TOOLS, ["weather"], 1, patience=0)).backend == "onnx"


@pytest.mark.parametrize(("status", "cause"), [(503, "503"), (404, "no such model")])
async def test_a_failed_download_is_explained_and_not_repeated_at_once(open_search, hub, tmp_path, status, cause):
    hub.status = status
    search = open_search(tmp_path)
    ranking = await search.search(TOOLS, "weather")
    assert (names(ranking), ranking.backend) == (["weather.forecast"], "keyword")
    assert cause in ranking.note
    hub.requests.clear()
    assert await search.search(TOOLS, "weather") == ranking
    assert hub.requests == []


async def test_a_failed_download_is_tried_again_later(open_engine, hub, tmp_path, monkeypatch):
    monkeypatch.setattr("gateway.tools.search._engine.RETRY_AFTER_SECONDS", 0)
    hub.status = 503
    search = open_engine(tmp_path)
    assert (await search.search(TOOLS, ["weather"], 1)).backend == "keyword"
    hub.status = 200
    assert (await search.search(TOOLS, ["weather"], 1)).backend == "onnx"


async def test_closing_stops_a_download_and_the_next_one_completes(open_search, hub, tmp_path):
    hub.flowing.clear()
    search = open_search(tmp_path)
    waiting = asyncio.create_task(search.search(TOOLS, "weather"))
    await asyncio.to_thread(hub.halfway.wait, 60)
    search.close()
    assert (await waiting).backend == "keyword"
    hub.flowing.set()
    assert (await open_search(tmp_path).search(TOOLS, "weather")).backend == "onnx"
    assert not list(tmp_path.rglob("*.incomplete"))


async def test_a_model_that_is_here_needs_no_network(open_search, hub, folder):
    assert (await open_search(folder).search(TOOLS, "weather")).backend == "onnx"
    assert hub.requests == []


async def test_prepare_never_downloads(open_engine, hub, tmp_path):
    search = open_engine(tmp_path)
    search.prepare(TOOLS)
    await background_work()
    assert hub.requests == []
    assert (await search.search(TOOLS, ["weather"], 1)).backend == "onnx"


async def test_prepare_embeds_ahead_of_the_first_search(open_engine, open_search, folder):
    tools, progress = [*TOOLS, tool("words.translate")], Progress()
    open_engine(folder).prepare(tools)
    await background_work()
    assert (await open_search(folder).search(tools, "French", on_progress=progress)).backend == "onnx"
    assert progress == []


async def test_only_new_tools_are_embedded(open_search, folder):
    known, first, second = many(40), Progress(), Progress()
    await open_search(folder).search(known, "ledger", on_progress=first)
    await open_search(folder).search([tool("words.translate"), *reversed(known)], "ledger", on_progress=second)
    assert first.fractions("Indexing") == [0, 32 / 121, 64 / 121, 96 / 121, 1]
    assert second.fractions("Indexing") == [0, 1]


async def test_another_model_gets_embeddings_of_its_own(open_search, folder, model_folder, tmp_path):
    own = shutil.copytree(model_folder, tmp_path / "my modèle")
    for pooling in ("false", "true"):
        (own / "1_Pooling").mkdir(exist_ok=True)
        (own / "1_Pooling/config.json").write_text(f'{{"pooling_mode_cls_token": {pooling}}}')
        progress = Progress()
        ranking = await open_search(folder, model=str(own)).search(TOOLS, "will it rain", on_progress=progress)
        assert (names(ranking)[0], progress.fractions("Indexing")[-1:]) == ("weather.forecast", [1])


async def test_the_scores_of_several_models_are_joined(open_search, folder, model_folder, tmp_path):
    other = shutil.copytree(model_folder, tmp_path / "other")
    (other / "1_Pooling").mkdir()
    (other / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    first, second = DEFAULT_MODELS["onnx"], str(other)
    alone, both, swapped = [
        await open_search(folder, model=models).search(TOOLS, "will it rain", limit=12)
        for models in (first, [first, second], [second, first])
    ]
    assert (names(both)[0], both.note) == ("weather.forecast", None)
    assert names(alone) != names(both) == names(swapped)


async def test_the_first_model_answers_while_the_second_is_missing(open_search, hub, folder):
    hub.status = 404
    search = open_search(folder, model=[DEFAULT_MODELS["onnx"], "some/other"])
    ranking = await search.search(TOOLS, "will it rain")
    assert (names(ranking)[0], ranking.backend, search.has_model()) == ("weather.forecast", "onnx", False)
    assert ranking.note.startswith("Searched with 1 of 2 models. The model some/other could not be downloaded")


@pytest.mark.parametrize(("name", "cause"), [("missing", "does not exist"), ("", "no model.onnx")])
async def test_a_wrong_model_folder_is_explained(open_search, tmp_path, name, cause):
    ranking = await open_search(tmp_path / "cache", model=str(tmp_path / name)).search(TOOLS, "weather")
    assert ranking.backend == "keyword"
    assert cause in ranking.note


def overwrite_the_middle(content):
    middle = len(content) // 2
    return content[:middle] + b"\xff" * (len(content) // 4) + content[middle + len(content) // 4 :]


@pytest.mark.parametrize("damage", [lambda content: content[:100], overwrite_the_middle], ids=["cut", "overwritten"])
@pytest.mark.parametrize("pattern", ["*.sqlite3", f"models/*/{WEIGHTS}", "models/*/manifest*"])
async def test_damage_is_rebuilt(open_search, hub, folder, pattern, damage):
    before = await open_search(folder).search(TOOLS, "read the weather")
    files = list(folder.glob(pattern))
    assert files
    for file in files:
        file.write_bytes(damage(file.read_bytes()))
    assert await open_search(folder).search(TOOLS, "read the weather") == before
    progress = Progress()
    assert await open_search(folder).search(TOOLS, "read the weather", on_progress=progress) == before
    assert progress == []


def start_searching(folder, tools, patience):
    code = f"""
import asyncio, pathlib, sys
from gateway.tools.search import ToolSearch
from tests.tools.search.catalog import TOOLS, many
search = ToolSearch(pathlib.Path(sys.argv[1]))
print(asyncio.run(search.search({tools}, "weather", patience={patience})).backend)
"""
    command = [sys.executable, "-c", code, folder]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def outcome(process):
    try:
        return process.communicate(timeout=60)[0], process.returncode
    finally:
        process.kill()


def test_several_processes_share_one_download(hub, tmp_path):
    processes = [start_searching(tmp_path, "TOOLS + many(40)", None) for _ in range(3)]
    assert [outcome(process) for process in processes] == [("onnx\n", 0)] * 3
    assert hub.downloads() == 1


def test_a_process_ends_cleanly_during_a_download(hub, tmp_path):
    hub.flowing.clear()
    assert outcome(start_searching(tmp_path, "TOOLS", 1.5)) == ("keyword\n", 0)


@pytest.mark.parametrize(("tools", "patience"), [("TOOLS", 0), ("many(2000)", 1.5)], ids=["loading", "embedding"])
def test_a_process_ends_cleanly_while_the_model_is_at_work(folder, tools, patience):
    assert outcome(start_searching(folder, tools, patience)) == ("keyword\n", 0)
