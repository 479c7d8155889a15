"""The files that people write for the gateway, and those that it writes."""

import os

import pytest

from gateway import ConfigError
from gateway.files import edited, write_atomically
from gateway.settings.variables import read_env_file


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("NAME=José\n".encode(), None),
        ("NAME=José\r\n".encode("utf-8-sig"), None),
        ("NAME=José\r\n".encode("utf-16"), None),
        ("NAME=José\n".encode("utf-16-be"), None),
        ("NAME=José\n".encode() + b"# caf\xe9\n", "has a byte in line 2"),
        ("NAME=José\n".encode("cp1252"), "is read as windows-1252"),
    ],
)
def test_an_env_file_is_read_as_saved_and_any_doubt_names_it(tmp_path, caplog, content, warning):
    (path := tmp_path / ".env").write_bytes(content)
    assert read_env_file(path) == read_env_file(path) == {"NAME": "José"}
    assert [str(path) in message and warning in message for message in caplog.messages] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("encoding", "added"), [("utf-8", "Zoë"), ("utf-8-sig", "Zoë"), ("utf-16", "Zoë"), ("cp1250", "Zoe")]
)
def test_an_edit_keeps_the_old_bytes(tmp_path, encoding, added):
    assert edited(tmp_path, "Łódź ".encode(encoding), lambda text: text + added) == f"Łódź {added}".encode(encoding)


@pytest.mark.parametrize(
    ("content", "added"),
    [("Łódź ".encode("cp1250"), "Zoë"), ("Łódź ".encode("cp1250"), "£"), ("José ".encode() + b"\xe9 ", "Zoe")],
)
def test_an_edit_that_would_write_a_guess_is_refused(tmp_path, content, added):
    with pytest.raises(ConfigError, match=r"mine\.json .* Save it as UTF-8"):
        edited(tmp_path / "mine.json", content, lambda text: text + added)


def test_a_write_sweeps_what_killed_writes_left_and_nothing_else(tmp_path):
    left = [".b.json.k3j2h1g0.gateway.tmp", ".a.json.k3j2h1g0.tmp"]
    foreign, under_way = ".theirs.json.k3j2h1g0.tmp", ".a.json.12345678.gateway.tmp"
    for name in (*left, foreign):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, 0))
    (tmp_path / under_way).touch()
    write_atomically(tmp_path / "a.json", b"{}")
    assert {path.name for path in tmp_path.iterdir()} == {"a.json", foreign, under_way}
