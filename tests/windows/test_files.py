import json
import runpy
from pathlib import Path

import pytest

from gateway import files
from tests.support.world import ROOT


@pytest.fixture
def closed_after_a_refusal(monkeypatch):
    """Holds a file open, as a virus scanner does, until Windows has really refused a rename."""
    replace, held = Path.replace, []

    def replace_and_notice(source, target):
        try:
            return replace(source, target)
        except PermissionError:
            held[0].close()
            raise

    def hold(path):
        held.append(path.open())
        return held[0]

    monkeypatch.setattr(Path, "replace", replace_and_notice)
    return hold


def test_a_write_waits_for_a_reader_of_the_old_file(tmp_path, closed_after_a_refusal):
    (path := tmp_path / "file").write_text("old")
    reader = closed_after_a_refusal(path)
    files.write_atomically(path, b"new")
    assert (reader.closed, path.read_text()) == (True, "new")


def test_a_bundled_server_waits_too(tmp_path, closed_after_a_refusal):
    rename = runpy.run_path(ROOT / "servers/common/gateway_common/renaming.py")["rename"]
    (old := tmp_path / "old").write_text("old")
    (new := tmp_path / "new").write_text("new")
    reader = closed_after_a_refusal(old)
    rename(new, old)
    assert (reader.closed, old.read_text()) == (True, "new")


def test_a_file_that_stays_open_fails_the_write_and_keeps_its_text(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "RENAME_SECONDS", 0.1)
    (path := tmp_path / "file").write_text("old")
    with path.open(), pytest.raises(PermissionError):
        files.write_atomically(path, b"new")
    assert [one.read_text() for one in tmp_path.iterdir()] == ["old"]


def test_the_home_is_outside_appdata_unless_an_earlier_one_is_there(world):
    local, user = world.project("Local"), Path(world.env["USERPROFILE"])
    del world.env["GATEWAY_HOME"]
    world.env |= {"LOCALAPPDATA": str(local), "WIN_PD_OVERRIDE_LOCAL_APPDATA": str(local)}
    world.run("servers", "add", "kid", "--url", "http://127.0.0.1:1/mcp")
    assert not list(local.iterdir())

    (user / ".mcp-tool-gateway").rename(local / "mcp-tool-gateway")
    assert "kid" in world.servers()


def test_the_doctor_finds_the_private_copy_of_a_packaged_client(world):
    world.home = world.project("Local/home")
    world.configure({}).env |= {"LOCALAPPDATA": str(world.project("Local")), "GATEWAY_HOME": str(world.home)}
    copy = world.project("Local/Packages/Claude_abc/LocalCache/Local/home")
    assert json.dumps(str(copy))[1:-1] in json.dumps(world.json("doctor", "--offline"))


def test_a_console_that_is_not_utf_8_loses_nothing(world):
    world.configure({"kid": world.child("kid")}).env["PYTHONIOENCODING"] = "cp437"
    assert "\\u5c71" in world.run("tools", "call", "kid.echo", "text=山").stdout
    assert "山" in json.dumps(world.json("tools", "call", "kid.echo", "text=山"), ensure_ascii=False)
