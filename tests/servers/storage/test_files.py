import os
import unicodedata

import pytest

from tests.servers.support.client import connect

pytestmark = pytest.mark.anyio


@pytest.fixture
def folder(root, name):
    (root / name).mkdir()
    return root / name


async def test_a_write_replaces_the_file_in_one_step_and_keeps_its_mode(local, folder):
    path = folder / "a.txt"
    path.write_text("old")
    path.chmod(0o640)
    with path.open() as reader:
        assert await local.call("write_file", path=str(path), content="é\r\n") == {"path": str(path), "size": 4}
        assert reader.read() == "old"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == ("é\r\n".encode(), 0o640)
    assert list(folder.iterdir()) == [path]


async def test_binary_content_travels_as_base64(local, name):
    await local.call("write_file", path=f"{name}/new/logo.bin", content="AP+A", encoding="base64")
    read = await local.call("read_file", path=f"{name}/new/logo.bin")
    assert (read["encoding"], read["content"], read["size"]) == ("base64", "AP+A", 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_text_is_read_however_it_was_saved(local, folder, encoding):
    (folder / "a.txt").write_text("Café crème, 5 €", encoding)
    assert (await local.call("read_file", path=f"{folder.name}/a.txt"))["content"] == "Café crème, 5 €"


async def test_no_path_or_link_leads_out_of_the_root(local, root, folder, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("mine")
    links = {"file": secret, "dir": tmp_path, "dangling": tmp_path / "new.txt", "loop": folder / "loop"}
    for link, target in links.items():
        (folder / link).symlink_to(target)
    through_links = [f"{folder.name}/{end}" for end in ("file", "dir/secret.txt", "dangling", "loop/../file")]
    for path in (str(secret), os.path.relpath(secret, root), "../storage.sqlite3", f"{root}-2/a", *through_links):
        assert (await local.failure("read_file", path=path)).startswith("outside_root: ")
        assert (await local.failure("write_file", path=path, content="x")).startswith("outside_root: ")
    assert (await local.failure("list_directory", path=f"{folder.name}/dir")).startswith("outside_root: ")
    assert (await local.failure("search_files", pattern="../*")).startswith("outside_root: ")
    assert (await local.call("search_files", pattern="**/*", path=folder.name))["entries"] == []
    listed = await local.call("list_directory", path=folder.name)
    assert [(each["type"], "size" in each) for each in listed["entries"]] == [("link", False)] * 4
    assert (list(tmp_path.iterdir()), secret.read_text()) == ([secret], "mine")


async def test_a_link_within_the_root_is_followed(local, folder):
    (folder / "latest").symlink_to("a.txt")
    await local.call("write_file", path=f"{folder.name}/latest", content="x")
    assert ((folder / "a.txt").read_text(), (folder / "latest").is_symlink()) == ("x", True)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.csv", ["a.csv", "x/b.csv", "x/y/c.csv"]),
        ("./*.csv", ["a.csv"]),
        ("x/*", ["x/b.csv", "x/d.txt"]),
        ("x/**/*.csv", ["x/b.csv", "x/y/c.csv"]),
        ("[cd].*", ["x/d.txt", "x/y/c.csv"]),
    ],
)
async def test_files_are_found_by_glob(local, folder, pattern, expected):
    (folder / "x/y").mkdir(parents=True)
    for path in ("a.csv", "x/b.csv", "x/y/c.csv", "x/d.txt"):
        (folder / path).touch()
    found = await local.call("search_files", pattern=pattern, path=folder.name)
    assert [each["path"] for each in found["entries"]] == [f"{folder.name}/{path}" for path in expected]


async def test_what_cannot_be_read_is_explained(local, folder):
    os.mkfifo(folder / "pipe")
    with (folder / "huge").open("wb") as huge:
        huge.truncate(20_000_001)
    codes = {
        "missing": "not_found",
        ".": "file_error",
        "pipe": "file_error",
        "huge": "too_large",
        "a" * 300: "file_error",
    }
    for path, code in codes.items():
        assert (await local.failure("read_file", path=f"{folder.name}/{path}")).startswith(f"{code}: ")


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
async def test_a_name_is_found_in_either_unicode_form(local, folder, stored, typed):
    path = folder / unicodedata.normalize(stored, "Été/café.csv")
    path.parent.mkdir()
    path.write_text("a\n1\n")
    given = unicodedata.normalize(typed, f"{folder.name}/Été/café.csv")
    await local.call("save_records", records=[{"a": 2}], target=given)
    assert (await local.call("read_file", path=given))["content"] == path.read_text() == "a\n1\n2\n"
    assert len((await local.call("search_files", pattern=given.replace("csv", "*")))["entries"]) == 1


async def test_text_is_found_inside_files(local, folder):
    (folder / "a.csv").write_bytes("name\r\nCAFÉ (big), café\r\nTea\r\nCafe\u0301\r\n".encode("utf-16"))
    (folder / "b.json").write_text("x" * 1000 + "café" + "y" * 1000)
    (folder / "c.bin").write_bytes(b"\0caf\xc3\xa9")

    async def lines(query, **options):
        found = await local.call("search_in_files", query=query, **{"path": folder.name, **options})
        return [(match["path"].rpartition("/")[2], match["line"]) for match in found["matches"]]

    found = await local.call("search_in_files", query="café", path=folder.name)
    texts = ["CAFÉ (big), café", "Café", f"…{'x' * 150}café{'y' * 146}…"]
    assert ([match["text"] for match in found["matches"]], found["truncated"]) == (texts, False)
    assert found["warnings"] == [f"Not searched, as not text: {folder.name}/c.bin (1 in all)."]
    assert await lines("café", pattern="*.csv") == [("a.csv", 2), ("a.csv", 4)]
    assert await lines("Café", match_case=True) == [("a.csv", 4)]
    assert await lines("(big)", path=f"{folder.name}/a.csv") == [("a.csv", 2)]
    assert await lines("^t.a$", regex=True) == [("a.csv", 3)]
    assert (await local.call("search_in_files", query="café", path=folder.name, limit=2))["truncated"]
    for code, options in {
        "invalid_arguments": {"regex": True},
        "outside_root": {"path": ".."},
        "not_found": {"path": "no"},
    }.items():
        assert (await local.failure("search_in_files", query="(", **options)).startswith(code)


@pytest.mark.slow
async def test_a_search_says_what_its_limits_left_out(tmp_path):
    (tmp_path / "a.txt").write_text("a" * 200)
    (tmp_path / "b.txt").write_text("a" * 60 + "!")
    async with connect("gateway_storage", {"root": str(tmp_path), "timeout": 2, "max_file_bytes": 100}) as storage:
        found = await storage.call("search_in_files", query="(a|aa)+$", regex=True)
    assert found["truncated"]
    assert [warning.partition(" ")[0] for warning in found["warnings"]] == ["Not", "Stopped"]
