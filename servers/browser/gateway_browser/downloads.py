"""Saves the files that a session's pages download."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import anyio
import anyio.to_thread
from playwright.async_api import Download, Error, Page, Response
from typing_extensions import TypedDict

from gateway_common.browser import Tab
from gateway_common.errors import ToolError
from gateway_common.filenames import claim, safe_name
from gateway_common.files import partial_file
from gateway_common.renaming import rename

_MAX_BETWEEN_REPORTS = 50  # A page can start downloads for ever.
_ANNOUNCE_SECONDS = 5
_POLL_SECONDS = 0.05


class Saved(TypedDict):
    path: str
    bytes: int
    url: str


class Downloads:
    def __init__(
        self, tab: Tab, folder: Path, max_bytes: int, warn: Callable[[str], None], shorten: Callable[[str], str]
    ) -> None:
        self.saved: list[Saved] = []
        self.running: list[Download] = []
        self._tab = tab
        self._folder = folder
        self._max_bytes = max_bytes
        self._warn = warn
        self._shorten = shorten
        self._reported = 0
        self._slow: list[Download] = []
        self._answers: list[Response] = []
        tab.context.on("response", self._note)
        tab.context.on("page", self._watch)
        self._watch(tab.page)

    async def wait(self, seconds: float, *, only_new: bool = False) -> None:
        """For those under way. With `only_new`, one that has outlasted an earlier wait holds nothing up again."""
        # The browser announces a download a little after it has dropped the request as a page.
        with anyio.move_on_after(_ANNOUNCE_SECONDS):
            while any("ABORTED" in (answer.request.failure or "") for answer in self._answers):
                await anyio.sleep(_POLL_SECONDS)
        self._answers.clear()
        with anyio.move_on_after(seconds):
            while any(not (only_new and download in self._slow) for download in self.running):
                await anyio.sleep(_POLL_SECONDS)
        self._slow = list(self.running)

    def unreported(self) -> list[Saved]:
        new, self._reported = self.saved[self._reported :], len(self.saved)
        return new

    def _note(self, response: Response) -> None:
        is_page = "html" in response.headers.get("content-type", "") and "content-disposition" not in response.headers
        if response.request.is_navigation_request() and response.ok and response.status != 204 and not is_page:
            self._answers = [*self._answers[-_MAX_BETWEEN_REPORTS:], response]

    def _watch(self, page: Page) -> None:
        page.on("download", self._take)

    async def _take(self, download: Download) -> None:
        self._answers = [answer for answer in self._answers if answer.url != download.url.partition("#")[0]]
        self.running.append(download)
        try:
            if len(self.running) + len(self.saved) - self._reported > _MAX_BETWEEN_REPORTS:
                raise ToolError("too_large", f"the page started over {_MAX_BETWEEN_REPORTS} at once")
            await self._finish(download)
            path, size = await self._keep(download)
            self.saved.append(Saved(path=str(path), bytes=size, url=self._shorten(download.url)))
        except (ToolError, Error, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error.message
            self._warn(f"The download {self._shorten(download.suggested_filename)!r} was not saved: {reason}.")
        finally:
            self.running.remove(download)
            with suppress(Error):  # The browser's own copy.
                await download.cancel()
                await download.delete()

    async def _finish(self, download: Download) -> None:
        """Playwright tells nothing of a download's progress, so what the tab receives meanwhile stands for it."""
        start, ended = self._tab.bytes_received, asyncio.ensure_future(download.failure())
        try:
            while not (await asyncio.wait([ended], timeout=_POLL_SECONDS))[0]:
                self._check_size((self._tab.bytes_received - start) // len(self.running))
        finally:
            ended.cancel()
        if failure := ended.result():
            raise ToolError("fetch_failed", f"it broke off ({failure})")

    async def _keep(self, download: Download) -> tuple[Path, int]:
        with partial_file(self._folder) as partial:
            await download.save_as(partial)
            self._check_size(size := partial.stat().st_size)
            path = claim(self._folder / safe_name(download.suggested_filename))
            await anyio.to_thread.run_sync(rename, partial, path)
        return path, size

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise ToolError("too_large", f"it is over max_download_bytes ({self._max_bytes:,})")
