"""Tools for the files under the root folder."""

import base64
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset
from gateway_storage.deadline import Deadline
from gateway_storage.files.contents import ContentSearch, Match
from gateway_storage.files.listing import Entry, describe, search
from gateway_storage.files.root import read_bytes
from gateway_storage.files.text import as_text
from gateway_storage.files.writing import write_atomically
from gateway_storage.locks import locked
from gateway_storage.state import State
from gateway_storage.values import from_base64, take

tools = Toolset("filesystem")

Encoding = Literal["text", "base64"]
FilePath = Annotated[str, "The file's path, relative to the storage folder."]
Folder = Annotated[str, "A folder's path, relative to the storage folder."]

Glob = Annotated[str, "A glob. Without a slash, as in *.csv, it matches names at any depth. ** spans folders."]


class Written(TypedDict):
    path: str
    size: int


class Content(Written):
    encoding: Encoding
    content: str


class Entries(TypedDict):
    root: str
    entries: list[Entry]
    truncated: bool


class Matches(TypedDict):
    matches: list[Match]
    truncated: bool
    warnings: list[str]


@tools.tool(
    read_only=False,
    open_world=False,
    idempotent=True,
    time_ms=5,
    examples=[Example({"path": "notes/today.txt", "content": "Prices fell."}, {"size": 12})],
)
async def write_file(
    call: Call[State],
    path: FilePath,
    content: Annotated[str, "All that the file is to hold."],
    encoding: Annotated[Encoding, "base64 for binary content. Text is written as UTF-8."] = "text",
) -> Written:
    """Write a text or binary file in the storage folder, creating its folders. An existing file is replaced in one
    step."""

    def write(deadline: Deadline) -> Written:
        data = from_base64(content) if encoding == "base64" else content.encode()
        if len(data) > (limit := call.state.settings.max_file_bytes):
            advice = "Split it, or raise max_file_bytes in this server's config."
            raise ToolError("too_large", f"The content is over {limit:,} bytes. {advice}")
        with call.state.root.at(path) as real, locked(real, deadline):
            write_atomically(real, data)
        return Written(path=str(real), size=len(data))

    return await call.state.run(write)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=5,
    examples=[Example({"path": "notes/today.txt"}, {"content": "Prices fell.", "encoding": "text", "size": 12})],
)
async def read_file(
    call: Call[State],
    path: FilePath,
    encoding: Annotated[Encoding, "base64 gives the exact bytes, even of a text file."] = "text",
) -> Content:
    """Read a file in the storage folder. Text comes as text, and a binary file as base64."""

    def read(_: Deadline) -> Content:
        with call.state.root.at(path) as real:
            data = read_bytes(real, call.state.settings.max_read_bytes, "max_read_bytes")
        if encoding == "text" and (text := as_text(data)) is not None:
            return Content(path=str(real), size=len(data), encoding="text", content=text)
        return Content(path=str(real), size=len(data), encoding="base64", content=base64.b64encode(data).decode())

    return await call.state.run(read)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=5,
    examples=[Example({"path": "notes"}, {"entries": [{"name": "today.txt", "type": "file", "size": 12}]})],
)
async def list_directory(call: Call[State], path: Folder = ".") -> Entries:
    """List the files and folders in a directory of the storage folder, with their sizes and times."""

    def list_entries(_: Deadline) -> Entries:
        root = call.state.root
        with root.at(path) as real:
            return _entries(call.state, (describe(root, child) for child in sorted(real.iterdir())))

    return await call.state.run(list_entries)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=10,
    examples=[Example({"pattern": "*.txt"}, {"entries": [{"path": "notes/today.txt"}], "truncated": False})],
)
async def search_files(
    call: Call[State],
    pattern: Glob,
    path: Folder = ".",
) -> Entries:
    """Find files in the storage folder by a glob pattern on their names or paths."""
    _require_relative(pattern)

    def find(deadline: Deadline) -> Entries:
        with call.state.root.at(path) as real:
            return _entries(call.state, search(call.state.root, real, pattern, deadline))

    return await call.state.run(find)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=20,
    examples=[
        Example({"query": "prices"}, {"matches": [{"path": "notes/today.txt", "line": 1, "text": "Prices fell."}]})
    ],
)
async def search_in_files(
    call: Call[State],
    query: Annotated[str, Field(min_length=1, max_length=1000), "The text to look for."],
    pattern: Glob = "*",
    path: Annotated[str, "The folder or the one file to search, relative to the storage folder."] = ".",
    regex: Annotated[bool, "Take query as a regular expression."] = False,
    match_case: Annotated[bool, "Tell capitals from small letters."] = False,
    limit: Annotated[int, Field(ge=1), "The most lines to give."] = 100,
) -> Matches:
    """Search the contents of the text files in the storage folder, like grep. Gives each matching line with its file
    and line number."""
    _require_relative(pattern)

    def find(deadline: Deadline) -> Matches:
        root, settings = call.state.root, call.state.settings
        searching = ContentSearch(query, is_regex=regex, match_case=match_case, deadline=deadline)
        with root.at(path) as real:
            files = [describe(root, real)] if real.is_file() else search(root, real, pattern, deadline)
            matches, truncated = take(searching.matches(root, files, settings.max_file_bytes), settings, limit)
        return Matches(matches=matches, truncated=truncated or searching.timed_out, warnings=searching.warnings())

    return await call.state.run(find)


def _require_relative(pattern: str) -> None:
    if pattern.startswith("/") or ".." in pattern.split("/"):
        raise ToolError("outside_root", "A pattern cannot start with / or hold '..'. Give the folder as path.")


def _entries(state: State, found: Iterable[Entry]) -> Entries:
    entries, truncated = take(found, state.settings)
    return Entries(root=str(state.root.folder), entries=entries, truncated=truncated)
