import subprocess
import sys

import pytest

from tests.servers.support.client import connect

pytestmark = pytest.mark.anyio

ROWS = 20_000
# A writer that dies when three bytes have reached the file, or before its finished copy is renamed.
KILLED = """
import os, sys
from pathlib import Path
from gateway_storage.files import writing

def append(path, content, real=writing._append):
    if path.parent.name == "appends":
        return real(path, content)
    real(path, content[:3])
    os._exit(1)

writing._append = append
if sys.argv[1] == "write_atomically":
    os.fsync = lambda descriptor: os._exit(1)
getattr(writing, sys.argv[1])(Path(sys.argv[2]), b"Jug,9\\n")
"""


def kill_during(function, path, data):
    done = subprocess.run([sys.executable, "-c", KILLED, function, path], env={"MCP_SERVER_DATA_DIR": str(data)})
    assert done.returncode == 1


@pytest.mark.parametrize(
    ("suffix", "text", "encoding", "added"),
    [
        ("csv", "name,sku\n" + "Cup,1\n" * 30_000, "utf-8", "Zoë,7.5\n"),
        ("csv", "name,sku\r\n" + "Cup,1\r\n" * 30_000 + "Café,2", "utf-8", "\r\nZoë,7.5\r\n"),
        ("csv", "Stock\nSKU;Name\n" + '1,50;"A\n\nlong\ncell"\n' * ROWS, "utf-8-sig", '"7,5";Zoë\n'),
        ("csv", "name,sku\n" + '5" disk,1\n' * ROWS, "utf-8", "Zoë,7.5\n"),
        ("csv", "name\tsku\r\n" + "Cup\t1\r\n" * ROWS, "utf-16", "Zoë\t7.5\r\n"),
        ("jsonl", '{"name": "Cup"}\n' * ROWS, "utf-8", '{"name": "Zoë", "sku": 7.5}\n'),
    ],
    ids=["plain", "no last line end", "european", "stray quotes", "utf-16", "jsonl"],
)
async def test_a_large_file_is_appended_to_in_place(local, root, name, suffix, text, encoding, added):
    path = root / f"{name}.{suffix}"
    path.write_bytes(text.encode(encoding))
    inode = path.stat().st_ino
    await local.call("save_records", records=[{"name": "Zoë", "sku": 7.5}], target=path.name)
    assert path.read_bytes() == (text + added).encode(encoding)
    assert path.stat().st_ino == inode


async def test_a_large_file_gets_a_new_column(local, root, name):
    path = root / f"{name}.csv"
    path.write_text("name\n" + "Teapot\n" * ROWS)
    await local.call("save_records", records=[{"name": "Mug", "sku": 8}], target=path.name)
    assert path.read_text() == "name,sku\n" + "Teapot,\n" * ROWS + "Mug,8\n"


@pytest.mark.parametrize(
    ("suffix", "text"),
    [("csv", "a\n" + "Teapot\n" * ROWS + '"Mu'), ("jsonl", '{"a": 1}\n' * ROWS + '{"a"')],
    ids=["csv", "jsonl"],
)
async def test_a_large_file_that_was_cut_short_is_left_as_it_is(local, root, name, suffix, text):
    path = root / f"{name}.{suffix}"
    path.write_text(text)
    assert (await local.failure("save_records", records=[{"a": 2}], target=path.name)).startswith("invalid_file: ")
    assert path.read_text() == text


@pytest.mark.slow
async def test_killed_writes_are_cleared_up(tmp_path):
    (folder := tmp_path / "files" / "out").mkdir(parents=True)
    for file, function in {"a.csv": "write_atomically", "b.csv": "append_in_place", "c.csv": "append_in_place"}.items():
        (folder / file).write_text("Mug,8\n")
        kill_during(function, folder / file, tmp_path)
    assert (len(list(folder.iterdir())), (folder / "b.csv").read_text()) == (4, "Mug,8\nJug")
    (folder / "c.csv").write_text("Mug,8\nPot")  # Edited since.
    (folder / "mine.partial").write_text("")
    async with connect("gateway_storage", data_dir=tmp_path) as storage:
        await storage.call("list_directory")
    left = {path.name: path.read_text() for path in folder.iterdir()}
    assert left == {"a.csv": "Mug,8\n", "b.csv": "Mug,8\n", "c.csv": "Mug,8\nPot", "mine.partial": ""}
    assert not list((tmp_path / "appends").iterdir())
