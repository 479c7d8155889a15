"""Saves a response in the download folder, whole or not at all."""

import hashlib
from email.message import Message
from pathlib import Path

import anyio
import httpx
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.filenames import UNSAFE_IN_NAMES, claim, safe_name
from gateway_common.files import partial_file
from gateway_common.renaming import rename
from gateway_common.web.fetch import Stream


class Download(TypedDict):
    path: str
    bytes: int
    sha256: str
    content_type: str
    url: str


def place_in(folder: Path, filename: str) -> Path:
    target = None if UNSAFE_IN_NAMES.search(filename.removeprefix(folder.drive)) else (folder / filename).resolve()
    if target is None or folder not in target.parents:
        raise ToolError("invalid_path", f"The file must be inside {folder}. Give a plain name, such as report.pdf.")
    return target


async def save(stream: Stream, folder: Path, target: Path | None, overwrite: bool) -> Download:
    if not 200 <= stream.status < 300:
        raise ToolError("fetch_failed", f"The server gave HTTP {stream.status}, so nothing was saved. Check the URL.")
    target = target or folder / _suggested_name(stream)
    digest, size = hashlib.sha256(), 0
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial_file(folder) as partial:
            with partial.open("wb") as file:
                async for chunk in stream.chunks:
                    size += await anyio.wrap_file(file).write(chunk)
                    digest.update(chunk)
            target = target if overwrite else claim(target)
            rename(partial, target)
    except OSError as error:
        raise ToolError("write_failed", f"Cannot save {target}: {error.strerror}. Check download_dir.") from None
    content_type = stream.headers.get("content-type", "").partition(";")[0].strip().lower()
    return Download(path=str(target), bytes=size, sha256=digest.hexdigest(), content_type=content_type, url=stream.url)


def _suggested_name(stream: Stream) -> str:
    header = Message()
    header["content-disposition"] = stream.headers.get("content-disposition", "")
    return safe_name(header.get_filename() or httpx.URL(stream.url).path)
