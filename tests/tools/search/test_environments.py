"""Installs that differ from the pinned one, each in an environment of its own."""

import json
import os
import shutil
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
from tests.tools.search.catalog import TOOLS, Progress

folder, backend, model = sys.argv[1:]
search, progress = ToolSearch(pathlib.Path(folder), backend, model or None), Progress()
queries = ["what o'clock is it in Tokyo", "wether forcast"]
rankings = [asyncio.run(search.search(TOOLS, query, on_progress=progress)) for query in queries]
found = [[r.backend, r.note, r.documents[0].server if r.documents else None] for r in rankings]
print(json.dumps(found + [progress.fractions("Indexing")[-1:]]))
"""


def run(*command, **variables):
    done = subprocess.run(command, cwd=ROOT, env=os.environ | variables, text=True, capture_output=True)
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
    embedded_anew = [[backend, None, "time"], [backend, None, "weather"], [1]]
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
    assert found == [["onnx", None, "time"], ["onnx", None, "weather"], [1]]


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="the tests' own Python stands in for the older one")
def test_without_onnxruntime_the_model_runs_on_another_python(folder, tmp_path):
    python = tmp_path / "venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    run(find_uv_bin(), "venv", "--no-project", "--python", sys.executable, tmp_path / "venv")
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    (tmp_path / "pins.txt").write_text("\n".join(line for line in lines if not line.startswith("onnxruntime")))
    run(find_uv_bin(), "pip", "install", "--python", python, "--no-deps", "-r", tmp_path / "pins.txt")
    online = {"PATH": os.pathsep.join([sys.base_prefix, f"{sys.base_prefix}/bin"]), "UV_PYTHON_DOWNLOADS": "never"}
    offline = online | {"UV_OFFLINE": "1", "UV_NO_CACHE": "1"}

    def search(variables):
        return json.loads(run(python, "-c", SEARCH, folder, "onnx", "", **variables))[:2]

    backend, note, _ = search(offline)[0]
    assert (backend, "install the gateway with Python 3.13" in note) == ("keyword", True)
    by_meaning = [["onnx", None, "time"], ["onnx", None, "weather"]]
    assert search(online) == by_meaning
    assert search(offline) == by_meaning
    shutil.rmtree(next(folder.glob("runtime-*/**/site-packages/onnxruntime")))
    assert search(online) == by_meaning
