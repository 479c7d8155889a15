import hashlib
import itertools
import random
from pathlib import Path

import pytest

from tests.servers.support.site import Reply

pytestmark = pytest.mark.anyio


async def test_a_download_survives_a_broken_first_attempt(http, site, downloads):
    data = random.Random(1).randbytes(500_000)
    broken = Reply(iter([data[:1000]]), headers={"Content-Length": len(data)})
    saved = await http.call("download", url=site.add("/my%20file.bin", broken, data))
    assert (saved["path"], saved["bytes"]) == (str(downloads / "my file.bin"), len(data))
    assert (Path(saved["path"]).read_bytes(), saved["sha256"]) == (data, hashlib.sha256(data).hexdigest())


async def test_a_file_is_replaced_only_on_request(http, site, downloads):
    url = site.add("/", "1", "2", "3")
    for overwrite in (False, False, True):
        await http.call("download", url=url, filename="notes/a.txt", overwrite=overwrite)
    assert {path.name: path.read_text() for path in (downloads / "notes").iterdir()} == {"a.txt": "3", "a-2.txt": "2"}


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        ('attachment; filename="../../.profile"', "profile"),
        ("attachment; filename*=UTF-8''caf%C3%A9.pdf", "café.pdf"),
        ("attachment; filename=nul.txt", "_nul.txt"),
        ("inline", "download"),
    ],
)
async def test_a_site_chooses_only_the_name(http, site, downloads, disposition, name):
    saved = await http.call("download", url=site.add("/", Reply("x", headers={"Content-Disposition": disposition})))
    assert saved["path"] == str(downloads / name)


async def test_nothing_is_written_outside_the_folder(http, site, downloads, tmp_path):
    (downloads / "link").symlink_to(tmp_path)
    for filename in ("../a", str(tmp_path / "a"), "link/a", ".", "a\0"):
        assert (await http.failure("download", url=site.add("/", "x"), filename=filename)).startswith("invalid_path")
    assert site.requests == []


@pytest.mark.parametrize(
    ("reply", "code"), [(Reply("Gone", 404), "fetch_failed"), (Reply(itertools.repeat(b"x" * 50_000)), "too_large")]
)
async def test_a_failure_leaves_the_folder_as_it_was(http, site, downloads, reply, code):
    (downloads / "kept").write_text("old")
    before = set(downloads.iterdir())
    assert (await http.failure("download", url=site.add("/", reply), filename="kept", overwrite=True)).startswith(code)
    assert (set(downloads.iterdir()), (downloads / "kept").read_text()) == (before, "old")
