"""Writes a crawl out as files, inside the export folder only."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.files import partial_file, write_atomically
from gateway_common.renaming import rename
from gateway_crawl.library import file_name
from gateway_crawl.pages import Pages

Format = Literal["markdown", "folder", "jsonl", "records"]

SUFFIXES: dict[Format, str] = {"markdown": ".md", "folder": "", "jsonl": ".jsonl", "records": "-records.jsonl"}
_INDEX = "index.json"
_MAX_FOLDERS = 8


class Export(TypedDict):
    path: str
    format: Format
    count: int
    bytes: int
    warnings: list[str]


def format_for(path: str | None) -> Format:
    suffix = Path(path or "crawl.md").suffix.lower()
    return "jsonl" if suffix in (".jsonl", ".ndjson") else "markdown" if suffix else "folder"


def export(pages: Pages, root: Path, path: str, kind: Format, overwrite: bool) -> Export:
    try:
        target = _inside(root.expanduser().resolve(), path)
        if target.exists() and not overwrite and not (target.is_dir() and not any(target.iterdir())):
            raise ToolError("file_exists", f"{target} exists. Give another path, or pass overwrite.")
        count, size = _write_folder(pages, target) if kind == "folder" else _write_file(_texts(pages, kind), target)
    except OSError as error:
        raise ToolError("write_failed", f"Cannot write {path[:200]!r}: {error.strerror}. Check the path.") from None
    return Export(path=str(target), format=kind, count=count, bytes=size, warnings=[])


def _inside(folder: Path, path: str) -> Path:
    with suppress(ValueError, RuntimeError):
        # On Windows, resolving a path on another machine sends the user's login there.
        is_remote = path.replace("\\", "/").startswith("//")
        if not is_remote and folder in (target := (folder / Path(path).expanduser()).resolve()).parents:
            return target
    advice = "Give a plain name, such as site.md, or change export_dir in this server's config."
    raise ToolError("invalid_path", f"The path must be inside {folder}. {advice}")


def _texts(pages: Pages, kind: Format) -> Iterator[str]:
    if kind == "markdown":
        return (f"{_as_markdown(page)}\n" for page in pages.all())
    keys = ("url", "title", "changed_at", "markdown")
    lines = pages.records() if kind == "records" else ({key: page[key] for key in keys} for page in pages.all())
    # These are line ends to some readers, though not to JSON.
    escapes = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    return (json.dumps(line, ensure_ascii=False).translate(escapes) + "\n" for line in lines)


def _as_markdown(page: sqlite3.Row) -> str:
    return (
        f"---\nurl: {page['url']}\ntitle: {json.dumps(page['title'], ensure_ascii=False)}\n---\n\n{page['markdown']}\n"
    )


def _write_file(texts: Iterable[str], target: Path) -> tuple[int, int]:
    count = size = 0
    with partial_file(target.parent) as partial:
        with partial.open("wb") as file:
            for text in texts:
                count, size = count + 1, size + file.write(text.encode(errors="replace"))
        rename(partial, target)
    return count, size


def _write_folder(pages: Pages, folder: Path) -> tuple[int, int]:
    """The index lists the files, so that the next export can remove those of pages that are gone, and no others."""
    earlier: set[str] = set()
    with suppress(OSError, ValueError, LookupError, TypeError):
        earlier = {str(entry["file"]) for entry in json.loads((folder / _INDEX).read_bytes())["pages"]}
    index, size = [], 0
    taken: set[str] = set()
    for page in pages.all():
        name = _free_name(page["url"], taken)
        size += _write_file([_as_markdown(page)], _inside(folder, name))[1]
        index.append({"url": page["url"], "title": page["title"], "file": name})
    write_atomically(folder / _INDEX, json.dumps({"format": 1, "pages": index}, indent=1).encode())
    for name in earlier:
        if name.casefold() not in taken and name.endswith(".md"):
            _inside(folder, name).unlink(missing_ok=True)
    return len(index), size


def _free_name(url: str, taken: set[str]) -> str:
    """Many file systems take `A.md` and `a.md` for one file."""
    *folders, last = (unquote(part) for part in url.split("/")[2:])
    folders = [file_name(name).replace(".md", "_md") for name in folders[:_MAX_FOLDERS]]
    wanted = "/".join([*folders, file_name(last.removesuffix(".html") or "index")])
    name, number = f"{wanted}.md", 1
    while name.casefold() in taken:
        number += 1
        name = f"{wanted}-{number}.md"
    taken.add(name.casefold())
    return name
