"""One call's work on a crawl: it begins a pass over the site or resumes one, and goes on until something ends it."""

from contextlib import suppress

import anyio

from gateway_common.cpu import WORKERS
from gateway_common.errors import ToolError
from gateway_common.templates.template import now
from gateway_crawl.database import Database
from gateway_crawl.frontier import MAX_ADDRESSES, Frontier, Job
from gateway_crawl.ledger import Ledger
from gateway_crawl.pages import Pages
from gateway_crawl.placeholders import Placeholders
from gateway_crawl.plan import Plan
from gateway_crawl.progress import Meter
from gateway_crawl.scope import Scope
from gateway_crawl.settings import Settings
from gateway_crawl.start import find_start, follow_start
from gateway_crawl.visitor import Failed, Moved, Outcome, Visitor

_FAILURES_BEFORE_DOUBT = 8
# Dead links, duplicates and pages that are read only for their links do not count as pages, but must have a limit.
_VISITS_FOR_EACH_PAGE = 10
_SPARE_VISITS = 1000
_PROGRESS_SECONDS = 0.75  # While a slow page is awaited, the count catches up with those that were quick.


class StartFailed(Exception):
    """No pass began, and the crawl is as it was."""

    def __init__(self, error: ToolError) -> None:
        self.error = error


class Crawler:
    def __init__(
        self, database: Database, visitor: Visitor, settings: Settings, plan: Plan, max_pages: int, meter: Meter
    ) -> None:
        self._db = database
        self._frontier = Frontier(database)
        self._visitor = visitor
        self._placeholders = Placeholders(database, visitor)
        self._settings = settings
        self._plan = plan
        self._max_pages = max_pages
        self._meter = meter
        self._kept = self._visits = self._active = 0
        self._settled = anyio.Event()
        self._lacks_cookies = False
        self._getting_cookies = anyio.Lock()
        self._failures: list[tuple[Job, Failed]] = []
        """Those since the last sign of life, which may be the whole site's fault and not their own."""

    async def run(self) -> str | None:
        """Gives the reason why the pass is unfinished, if it is."""
        ledger = await self._open()
        with anyio.move_on_after(self._settings.max_seconds):
            return await self._work(ledger)
        return f"It stopped after {self._settings.max_seconds:g} seconds (max_seconds). Call again to go on."

    async def _open(self) -> Ledger:
        facts, plan, max_redirects = await self._db.run(self._db.facts), self._plan, self._settings.max_redirects
        has_same_plan = facts.get("plan") == plan.model_dump(mode="json")
        if has_same_plan and not facts["complete"]:
            await self._db.run(self._frontier.requeue_active)
            self._lacks_cookies = not plan.session
            return Ledger(self._db, Scope(facts["folder"], plan), plan, max_redirects)
        try:
            start = await find_start(self._db, self._visitor, plan, max_redirects, is_conditional=has_same_plan)
        except ToolError as error:
            raise StartFailed(error) from error
        ledger = Ledger(self._db, Scope(start.folder, plan), plan, max_redirects)
        sitemaps = await self._visitor.sitemaps(start.job.url)

        def begin() -> bool:
            if facts.get("complete"):  # Those of an unfinished pass may not have been reported yet.
                Pages(self._db).forget_changes()
            if "plan" in facts and not has_same_plan:
                earlier = Plan.model_validate(facts["plan"])
                has_same_records = (earlier.template, earlier.root_selector) == (plan.template, plan.root_selector)
                Pages(self._db).expire(keep_records=has_same_records)
            self._db.note(plan=plan.model_dump(mode="json"), folder=start.folder, crawled_at=now(), complete=False)
            self._db.note(has_start_page=not isinstance(start.outcome, Failed), withheld=0)
            return ledger.begin(start.job, start.outcome, sitemaps)

        self._kept += await self._db.run(begin)
        return ledger

    async def _work(self, ledger: Ledger) -> str | None:
        while True:
            await self._drain(ledger)
            await self._db.run(self._placeholders.requeue_stored)
            if outage := await self._outage():
                return f"The site stopped answering ({outage}) Call again later to go on."
            if not await self._db.run(self._frontier.count, "queued"):
                await self._db.run(ledger.queue_unvisited)
                if not await self._db.run(self._frontier.count, "queued"):
                    break
            if await self._room() <= 0:
                return f"It stopped at the limit that max_pages ({self._max_pages}) sets. Call again to go on."
        if await self._db.run(self._frontier.is_full):
            return f"It met the limit of {MAX_ADDRESSES:,} addresses. Crawl the site in parts, or use exclude."
        await self._db.run(ledger.finish)
        return None

    async def _drain(self, ledger: Ledger) -> None:
        """Keep a few addresses in flight, until there are none, or no room for more, or too many have failed."""
        width = max(self._settings.max_per_host, WORKERS + 1)
        async with anyio.create_task_group() as tasks:
            while len(self._failures) < _FAILURES_BEFORE_DOUBT:
                self._settled = anyio.Event()
                if (room := min(width - self._active, await self._room())) > 0:
                    for job in await self._db.run(self._frontier.take, room):
                        self._active += 1
                        self._visits += 1
                        tasks.start_soon(self._visit, ledger, job)
                if not self._active and not self._settled.is_set():
                    return
                with anyio.move_on_after(_PROGRESS_SECONDS):
                    await self._settled.wait()
                await self._show_progress()

    async def _show_progress(self) -> None:
        if self._meter.is_due:
            left = await self._db.run(self._frontier.count, "queued", "active")
            await self._meter.show(self._visits, left, f"Pages read: {self._kept}, addresses to go: {left}")

    async def _room(self) -> int:
        """How many more addresses may be taken, if each of those in flight turns out to be a page."""
        if self._plan.links_only and await self._db.run(self._frontier.wants_more_than, self._max_pages):
            return 0  # A map need not fetch what it already knows to be more than enough.
        visits_left = _VISITS_FOR_EACH_PAGE * self._max_pages + _SPARE_VISITS - self._visits
        return min(self._max_pages - self._kept - self._active, visits_left)

    async def _visit(self, ledger: Ledger, job: Job) -> None:
        outcome = await self._placeholders.screen(job, await self._fetch(job, ledger.scope.keeps(job.url)))
        is_kept = await self._db.run(ledger.settle, job, outcome)
        if not isinstance(outcome, Failed):
            self._failures = [each for each in self._failures if each[1].is_unreachable]
        elif ledger.scope.is_on_site(job.url) and (outcome.may_be_outage or (outcome.is_gone and job.is_stored)):
            self._failures.append((job, outcome))
        self._kept += is_kept
        self._active -= 1
        self._settled.set()

    async def _fetch(self, job: Job, is_kept: bool) -> Outcome:
        """Some sites redirect whoever lacks their cookie. A resumed pass then gets it anew from the start address."""
        lacked_cookies = self._lacks_cookies
        outcome = await self._visitor.visit(job, is_kept=is_kept)
        if not (lacked_cookies and isinstance(outcome, Moved) and not outcome.is_permanent):
            return outcome
        async with self._getting_cookies:
            if self._lacks_cookies:
                with suppress(ToolError):
                    await follow_start(self._db, self._visitor, self._plan.url, self._settings.max_redirects, True)
                self._lacks_cookies = False
        return await self._visitor.visit(job, is_kept=is_kept)

    async def _outage(self) -> ToolError | None:
        """After a run of failures, ask for a page that worked. If that fails too, they get their turn again."""
        failures, self._failures = self._failures, []
        is_doubtful = len(failures) >= _FAILURES_BEFORE_DOUBT or any(failed.is_unreachable for _, failed in failures)
        if not is_doubtful or not (url := await self._db.run(self._frontier.first, "kept")):
            return None
        probe = await self._db.run(self._frontier.job, url)
        outcome = await self._placeholders.screen(probe, await self._visitor.visit(probe))
        if not isinstance(outcome, Failed):
            return None
        # A page that always answers 429 would otherwise end every later call too.
        await self._db.run(self._frontier.requeue, [job.url for job, failed in failures if failed.status != 429])
        return outcome.error
