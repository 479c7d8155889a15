import asyncio
import shutil
import threading

import pytest

from gateway.tools.search import ToolSearch
from tests.tools.search.catalog import TOOLS
from tests.tools.search.hub import Hub


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def downloaded(tmp_path_factory):
    """A cache folder after a first search. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("downloaded")
    search = ToolSearch(folder)
    ranking = asyncio.run(search.search(TOOLS, "read a file"))
    search.close()
    assert ranking.backend == "onnx", ranking.note
    return folder


@pytest.fixture
def folder(downloaded, tmp_path):
    return shutil.copytree(downloaded, tmp_path / "search")


@pytest.fixture
def open_search():
    opened = []

    def open_search(*arguments, **options):
        opened.append(ToolSearch(*arguments, **options))
        return opened[-1]

    yield open_search
    for search in opened:
        search.close()


@pytest.fixture
def model_folder(downloaded):
    return next(downloaded.glob("models/*/tokenizer.json")).parent


@pytest.fixture
def hub(model_folder, monkeypatch):
    with Hub(model_folder) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub
        hub.flowing.set()
        hub.shutdown()
