"""Installs that differ from the pinned one, each in an environment of its own."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support import pins
from tests.tools.search.catalog import TOOLS

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
SEARCH = """
import asyncio, json, pathlib, sys
from gateway.tools.search import ToolSearch
from tests.tools.search.catalog import TOOLS, Progress, names

folder, backend, model = sys.argv[1:]
search, progress = ToolSearch(pathlib.Path(folder), backend, model or None), Progress()
queries = ["what o'clock is it in Tokyo", "find out the wether forcast, and then tell me about rain"]
rankings = [asyncio.run(search.search(TOOLS, query, on_progress=progress)) for query in queries]
print(json.dumps([[r.backend, r.note, names(r)[0].split(".")[0]] for r in rankings] + [progress.fractions("Indexing")]))
"""


def run(*command):
    done = subprocess.run(command, cwd=ROOT, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_extra_runs_a_model_by_name_and_by_folder(folder, tmp_path):
    python = tmp_path / "venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    run(find_uv_bin(), "venv", "--no-project", "--seed", "--python", sys.executable, tmp_path / "venv")
    # pip follows the machine's settings, which can point it at a CPU build; uv installs the rest much faster.
    run(python, "-m", "pip", "download", "--no-deps", "--dest", tmp_path, pins.TORCH)
    wanted = [*tmp_path.glob("torch*.whl"), f"{ROOT}[sentence-transformers]", pins.SENTENCE_TRANSFORMERS]
    run(find_uv_bin(), "pip", "install", "--no-sources", "--python", python, *wanted)

    backend = "sentence-transformers"
    embedded_anew = [[backend, None, "time"], [backend, None, "weather"], [0, 1]]
    assert json.loads(run(python, "-c", SEARCH, folder, backend, "all-MiniLM-L6-v2")) == embedded_anew
    own = next(folder.glob("models/*/modules.json")).parent.rename(tmp_path / "own")
    assert json.loads(run(python, "-c", SEARCH, folder, backend, own)) == embedded_anew


@pytest.mark.anyio
@pytest.mark.skipif(find_spec("sentence_transformers") is not None, reason="the extra is installed")
async def test_without_the_extra_the_note_says_how_to_get_it(open_search, tmp_path):
    ranking = await open_search(tmp_path, "sentence-transformers").search(TOOLS, "weather")
    assert ranking.backend == "keyword"
    assert '"sentence-transformers" extra' in ranking.note


def test_the_other_api_of_tokenizers_works_too(folder, tmp_path):
    target = tmp_path / "packages"
    run(find_uv_bin(), "pip", "install", "--python", sys.executable, "--no-deps", "--target", target, pins.TOKENIZERS_1)
    prelude = f"import sys; sys.path.insert(0, {str(target)!r}); from tokenizers import Truncation"
    for stored in folder.glob("vectors*"):
        stored.unlink()
    found = json.loads(run(sys.executable, "-c", prelude + SEARCH, folder, "onnx", ""))
    assert found == [["onnx", None, "time"], ["onnx", None, "weather"], [0, 1]]
