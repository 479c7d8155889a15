"""Fetches and reads one address. Whatever goes wrong there is that address's outcome, and ends nothing else."""

import logging
from dataclasses import dataclass, replace
from http.cookiejar import CookieJar

import httpx

from gateway_common.browser import Browser
from gateway_common.cpu import run_cpu
from gateway_common.documents import formats
from gateway_common.documents.reader import read_document
from gateway_common.errors import ToolError
from gateway_common.reading.fetching import Fetched, open_body
from gateway_common.reading.page import Page
from gateway_common.web.fetch import Fetcher, Response
from gateway_common.web.login_walls import is_login_address
from gateway_common.web.logins import Login
from gateway_common.web.robots import RulesUnknown
from gateway_crawl.addresses import canonical, is_document, is_download, origin_of
from gateway_crawl.frontier import Job
from gateway_crawl.plan import Plan
from gateway_crawl.reading import Reading, read_lines, read_markup, read_text
from gateway_crawl.settings import Settings

logger = logging.getLogger(__name__)

LOGIN_REQUIRED = "login_required"
PLACEHOLDER = "placeholder"
_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_READING_SECONDS = 120  # For one page. No client's patience is at stake, and a manual's index can be megabytes.


@dataclass(frozen=True)
class Read:
    reading: Reading
    etag: str | None = None
    modified: str | None = None


@dataclass(frozen=True)
class Unchanged:
    pass


@dataclass(frozen=True)
class Moved:
    target: str
    is_permanent: bool


@dataclass(frozen=True)
class Skipped:
    reason: str


@dataclass(frozen=True)
class Failed:
    error: ToolError
    status: int | None = None
    remains: Reading | None = None
    """What could still be read of it."""

    @property
    def is_gone(self) -> bool:
        return self.status in (404, 410)

    @property
    def is_unreachable(self) -> bool:
        """Whether the host as a whole took no request."""
        has_no_connection = isinstance(self.error.__cause__, httpx.ConnectError)
        is_turned_away = self.error.code in ("rate_limited", PLACEHOLDER)
        return has_no_connection or is_turned_away or isinstance(self.error, RulesUnknown)

    @property
    def may_be_outage(self) -> bool:
        is_refusal = self.status is not None and (self.status >= 500 or self.status in (401, 403, 429))
        return is_refusal or self.is_unreachable or self.error.code in ("timeout", LOGIN_REQUIRED)


Outcome = Read | Unchanged | Moved | Skipped | Failed


class _Decided(Exception):
    """The head of an answer settled the matter, so its body is not read."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Visitor:
    def __init__(self, settings: Settings, fetcher: Fetcher, browser: Browser, plan: Plan, login: Login | None) -> None:
        self._settings = settings
        self._fetcher = fetcher
        self._browser = browser
        self._plan = plan
        self._login = login
        self._cookies = None if login else CookieJar()  # Some sites serve nothing until their cookie comes back.

    async def visit(self, job: Job, *, is_kept: bool = True) -> Outcome:
        try:
            if self._plan.links_only and is_document(job.url):
                return Read(Reading(digest=job.url))
            return await self._read(job, await self._fetch(job), is_kept)
        except _Decided as decided:
            return decided.outcome
        except ToolError as error:
            return Failed(error)
        except Exception as error:
            logger.exception("A page could not be read")
            return Failed(ToolError("internal_error", f"It failed with {type(error).__name__}. See the server's log."))

    async def sitemaps(self, url: str) -> list[str]:
        """Those that robots.txt names. Without them, a crawl still has its links."""
        try:
            written = await self._fetcher.robots.sitemaps(httpx.URL(url))
        except ToolError:
            return []
        return [address for each in written if (address := canonical(each, url))]

    async def _fetch(self, job: Job) -> Response:
        def judge(answer: httpx.Response) -> None:
            if outcome := self._judge_head(job, answer):
                raise _Decided(outcome)

        conditions = {"If-None-Match": job.etag, "If-Modified-Since": job.modified}
        headers = {"Accept": _ACCEPT} | {name: value for name, value in conditions.items() if value}
        return await self._fetcher.request(
            "GET", job.url, headers=headers, cookies=self._cookies, login=self._login, on_answer=judge
        )

    def _judge_head(self, job: Job, answer: httpx.Response) -> Outcome | None:
        """A redirect goes back to the frontier, which knows whether its target is in scope, or was fetched already."""
        if answer.next_request and (target := canonical(str(answer.next_request.url))) and target != job.url:
            is_permanent = answer.status_code in (301, 308)
            if (job.is_stored or not is_permanent) and is_login_address(target) and not is_login_address(job.url):
                return _login_wall()
            return None if is_document(job.url) else Moved(target, is_permanent)  # Files are often served elsewhere.
        size, limit = answer.headers.get("content-length", ""), self._settings.max_body_bytes
        if answer.is_success and size.isdecimal() and int(size) > limit:
            return Failed(ToolError("too_large", f"It has {int(size):,} bytes, and max_body_bytes is {limit:,}."))
        is_file = is_download(job.url) and "html" not in answer.headers.get("content-type", "")
        return Skipped("not_text") if answer.is_success and is_file else None

    async def _read(self, job: Job, response: Response, is_kept: bool) -> Outcome:
        if response.status == 304 and job.is_stored:
            return Unchanged()
        if not 200 <= response.status < 300:
            return _refused(response.status)
        fetched = await open_body(response, self._settings.max_body_bytes)
        if fetched.page is None or not fetched.is_markup:
            reading = await self._read_file(job, fetched)
            return Read(reading, *_validators(response)) if reading else Skipped("not_text")
        reading = await self._read_markup(job, fetched.page, is_kept)
        wants_browser = reading.notices.is_shell if self._plan.render is None else self._plan.render
        if wants_browser and not (reading.is_list or job.is_list or reading.notices.forward):
            return await self._render(job, reading, is_kept)
        if reading.notices.is_shell:
            reading = replace(reading, warnings=("It is nearly empty without its scripts. Pass render as true.",))
        return _unless_in_the_way(Read(reading, *_validators(response)))

    async def _render(self, job: Job, plain: Reading, is_kept: bool) -> Outcome:
        """No validators are kept, since a shell stays the same while what its scripts show changes."""
        try:
            shown = await self._browser.render(job.url, login=self._login)
        except ToolError as error:
            return Failed(ToolError(error.code, f"It needs the browser, which failed: {error.message}"), remains=plain)
        if shown.status and shown.status >= 400:
            return _refused(shown.status)
        reading = await self._read_markup(job, Page(shown.html, shown.url), is_kept)
        target = canonical(shown.url) or job.url
        # On its own site, an application's router rewrites the address to one that the server may not know.
        if origin_of(target) != origin_of(job.url) and not reading.notices.is_login_wall:
            return Moved(target, is_permanent=False)
        if reading.notices.is_shell:
            return Failed(
                ToolError("empty_page", "It is empty even in the browser. Look at it there."), remains=reading
            )
        return _unless_in_the_way(Read(reading))

    async def _read_markup(self, job: Job, page: Page, is_kept: bool) -> Reading:
        return await run_cpu(read_markup, page, job.url, self._plan, is_kept, seconds=_READING_SECONDS)

    async def _read_file(self, job: Job, fetched: Fetched) -> Reading | None:
        body, name = fetched.response.body, httpx.URL(job.url).path.rpartition("/")[2]
        if fetched.page is not None:
            text = fetched.page.html.strip()
            return await (run_cpu(read_lines, text) if job.is_list else run_cpu(read_text, name, text))
        if not formats.is_document(body, fetched.response.media_type):
            return None
        document = await read_document(body, self._settings)
        if not document.markdown:
            raise ToolError("empty_page", " ".join(document.warnings))
        reading = await run_cpu(read_text, document.title or name, document.markdown)
        return replace(reading, warnings=tuple(document.warnings))


def _unless_in_the_way(read: Read) -> Outcome:
    notices = read.reading.notices
    if notices.forward and (target := canonical(notices.forward)):
        return Moved(target, is_permanent=False)
    return _login_wall() if notices.is_login_wall else read


def _login_wall() -> Failed:
    advice = "Log in with the browser server under a session name, and pass that as session."
    return Failed(ToolError(LOGIN_REQUIRED, f"The site asks for a login. {advice}"))


def _refused(status: int) -> Failed:
    return Failed(ToolError("fetch_failed", f"It gave HTTP {status}."), status)


def _validators(response: Response) -> tuple[str | None, str | None]:
    """Dates are in whole seconds, so a file that was written in the second of the answer may change again unseen."""
    etag, modified = (response.headers.get(name, "") for name in ("etag", "last-modified"))
    if modified and modified == response.headers.get("date"):
        return None, None  # Many servers make the tag from that date.
    return etag if etag.isascii() else None, modified if modified.isascii() else None
