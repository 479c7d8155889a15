"""Recognises a notice, such as "Back soon", that a site serves with status 200 in place of its pages."""

from gateway_common.errors import ToolError
from gateway_crawl import traps
from gateway_crawl.addresses import is_document
from gateway_crawl.database import Database
from gateway_crawl.frontier import Frontier, Job
from gateway_crawl.pages import Pages
from gateway_crawl.reading import Reading
from gateway_crawl.visitor import PLACEHOLDER, Failed, Outcome, Read, Visitor

_PROBLEM = "The site shows the same page at other addresses too, as during maintenance."


class Placeholders:
    """A doubtful text is a placeholder if another stored page has turned into it as well."""

    def __init__(self, database: Database, visitor: Visitor) -> None:
        self._db = database
        self._pages = Pages(database)
        self._frontier = Frontier(database)
        self._visitor = visitor
        self._wordings: set[str] = set()
        """Of the placeholders. They often show a time or a number."""
        self._digests: set[str] = set()
        """Of those that may have been stored before they were recognised."""
        self._cleared: set[str] = set()

    async def screen(self, job: Job, outcome: Outcome) -> Outcome:
        """The outcome, or a failure if it is a placeholder."""
        if not isinstance(outcome, Read) or not outcome.reading.markdown or outcome.reading.digest in self._cleared:
            return outcome
        reading = outcome.reading
        if reading.wording in self._wordings or await self._is_shown_elsewhere(job, reading):
            self._wordings.add(reading.wording)
            self._digests.add(reading.digest)
            return Failed(ToolError(PLACEHOLDER, _PROBLEM))
        return outcome

    def requeue_stored(self) -> None:
        """The first new pages that showed a placeholder were taken at their word."""
        while self._digests:
            added = [url for url in self._pages.saying(self._digests.pop()) if self._pages.change_of(url) == "added"]
            for url in added:
                self._pages.remove(url)
            self._frontier.requeue(added)

    async def _is_shown_elsewhere(self, job: Job, reading: Reading) -> bool:
        if not (witness := await self._db.run(self._witness, job, reading)):
            return False
        seen = await self._visitor.visit(witness)
        is_same = isinstance(seen, Read) and seen.reading.wording == reading.wording
        if is_same and await self._db.run(self._replaces, witness.url, reading):
            return True
        self._cleared.add(reading.digest)
        return False

    def _witness(self, job: Job, reading: Reading) -> Job | None:
        """A page to compare with, if this one has lost most of its words, or is new and repeats another's text."""
        if job.is_stored:
            is_doubtful = self._replaces(job.url, reading)
        else:
            is_doubtful = self._pages.is_said_elsewhere(job.url, reading.digest)
        if not is_doubtful:
            return None
        others = [url for url in self._pages.earliest_unlike(job.url, reading.digest) if not is_document(url)]
        # The very first is the start page, which a cache often goes on serving.
        return self._frontier.job(others[:2][-1]) if others else None

    def _replaces(self, url: str, reading: Reading) -> bool:
        if (stored := self._pages.get(url)) is None or stored["digest"] == reading.digest:
            return False
        before, after = (set(traps.wording(text).split()) for text in (stored["markdown"], reading.markdown))
        return len(before & after) < len(before) / 2
