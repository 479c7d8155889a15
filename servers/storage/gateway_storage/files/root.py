"""The folder that the tools for files cannot leave."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gateway_common.errors import ToolError
from gateway_common.filenames import as_stored
from gateway_storage.files.writing import require_plain, sweep


class Root:
    def __init__(self, folder: Path) -> None:
        self.folder = Path(os.path.realpath(folder.expanduser()))
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            advice = "Correct root in this server's config."
            raise ToolError("invalid_config", f"{folder} cannot be a folder: {error.strerror}. {advice}") from None
        sweep(self.folder)

    @contextmanager
    def at(self, given: str) -> Iterator[Path]:
        """Where a caller's path really leads. Failures in using it get a code."""
        if "\0" in given:
            raise ToolError("invalid_arguments", "The path holds a NUL character. Remove it.")
        try:
            written = self.folder / (Path(given).expanduser() if given.startswith("~/") else given)
            if (path := self.follow(as_stored(written))) is None:
                advice = "Give a path inside it, or change root in this server's config."
                raise ToolError("outside_root", f"{given!r} leads out of {self.folder}. {advice}")
            yield path
        except FileNotFoundError:
            raise ToolError("not_found", f"There is no {given!r} in {self.folder}. List the folder to see.") from None
        except OSError as error:
            raise ToolError("file_error", f"{given[:200]!r} cannot be used: {error.strerror}. Check it.") from None

    def follow(self, path: Path) -> Path | None:
        """The path with its links resolved, or None if that is outside."""
        real = Path(os.path.realpath(path))
        # At a loop of links, realpath gives up and leaves the rest unresolved.
        settled = real == Path(os.path.realpath(real))
        return real if settled and real.is_relative_to(self.folder) else None


def read_bytes(path: Path, limit: int, setting: str) -> bytes:
    size = path.stat().st_size
    require_plain(path)
    if size > limit:
        advice = f"Use a smaller file, or raise {setting} in this server's config."
        raise ToolError("too_large", f"{path.name} has {size:,} bytes, over the limit of {limit:,}. {advice}")
    return path.read_bytes()
