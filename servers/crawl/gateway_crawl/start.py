"""Opens a pass over a site: follows the start address, and decides from it whether the site is there at all."""

from dataclasses import dataclass

from gateway_common.errors import ToolError
from gateway_crawl.addresses import origin_of
from gateway_crawl.database import Database
from gateway_crawl.frontier import Frontier, Job
from gateway_crawl.placeholders import Placeholders
from gateway_crawl.plan import Plan
from gateway_crawl.scope import folder_for
from gateway_crawl.visitor import Failed, Moved, Outcome, Read, Visitor


@dataclass(frozen=True)
class Start:
    job: Job
    outcome: Outcome
    folder: str


async def find_start(
    database: Database, visitor: Visitor, plan: Plan, max_redirects: int, *, is_conditional: bool
) -> Start:
    """Raises the reason why no pass can begin."""
    job, outcome = await follow_start(database, visitor, plan.url, max_redirects, is_conditional)
    if _is_missing(outcome) and folder_for(job.url, job.url) == f"{job.url}/":  # Not every server adds the slash.
        slashed, its_outcome = await follow_start(database, visitor, f"{job.url}/", max_redirects, is_conditional)
        if not _is_missing(its_outcome):
            job, outcome = slashed, its_outcome
    outcome = await Placeholders(database, visitor).screen(job, outcome)
    facts = await database.run(database.facts)
    if isinstance(outcome, Failed):
        # A folder may have no page of its own, and still have pages in the sitemap.
        has_no_index = _is_missing(outcome) and not facts.get("has_start_page")
        if not has_no_index:
            raise outcome.error
    is_list = isinstance(outcome, Read) and outcome.reading.is_list
    folder = f"{origin_of(job.url)}/" if is_list else folder_for(plan.url, job.url)
    if facts.get("folder", folder) != folder:
        advice = "If the site has moved there, crawl that address under another name."
        raise ToolError("redirected", f"It now leads to {job.url}, outside {facts['folder']}. {advice}")
    return Start(job, outcome, folder)


def _is_missing(outcome: Outcome) -> bool:
    return isinstance(outcome, Failed) and outcome.status in (403, 404)


async def follow_start(
    database: Database, visitor: Visitor, url: str, max_redirects: int, is_conditional: bool
) -> tuple[Job, Outcome]:
    for _ in range(max_redirects + 1):
        job = await database.run(Frontier(database).job, url)
        job = job if is_conditional else Job(url, is_stored=job.is_stored)
        if not isinstance(outcome := await visitor.visit(job), Moved):
            return job, outcome
        url = outcome.target
    raise ToolError("fetch_failed", f"It redirects over {max_redirects} times, likely in a loop. Check the address.")
