"""Every address that one pass over a site has met, and what became of it."""

from dataclasses import dataclass
from typing import Literal

from gateway_crawl.database import Database
from gateway_crawl.reading import Kind

MAX_ADDRESSES = 500_000

State = Literal["queued", "active", "kept", "read", "moved", "gone", "failed", "skipped", "nofollow", "endless"]
"""What is `read` gave only links. What is `moved` redirects, and what is `gone` gave 404 or 410. The last two states
blame the link and not the address, so another link to it still counts."""


@dataclass(frozen=True)
class Job:
    url: str
    kind: Kind = "page"
    source: str | None = None
    """Where the address was found."""
    depth: int = 0
    hops: int = 0
    """The redirects that led here."""
    is_stored: bool = False
    etag: str | None = None
    modified: str | None = None

    @property
    def is_list(self) -> bool:
        return self.kind in ("feed", "sitemap", "guess")


class Frontier:
    def __init__(self, database: Database) -> None:
        self._db = database

    def clear(self) -> None:
        self._db.execute("DELETE FROM frontier")
        self._db.execute("DELETE FROM series")

    def is_new(self, url: str) -> bool:
        return self._db.value("SELECT state FROM frontier WHERE url = ?", url) in (None, "nofollow", "endless")

    def is_full(self) -> bool:
        return self._size() >= MAX_ADDRESSES

    def wants_more_than(self, pages: int) -> bool:
        return self._size() > pages and len(self.wanted_pages(pages + 1)) > pages

    def add(self, job: Job, state: State = "queued", note: str | None = None, *, is_wanted: bool = True) -> None:
        """Addresses that are wanted go before those that are read only for their links."""
        if not self.is_full():
            self._db.execute(
                """INSERT INTO frontier (url, kind, state, rank, depth, hops, source, note)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?)
                ON CONFLICT (url) DO UPDATE SET kind = excluded.kind, state = excluded.state, note = excluded.note""",
                *(job.url, job.kind, state, not is_wanted, job.depth, job.hops, job.source, note),
            )

    def take(self, count: int) -> list[Job]:
        """The next addresses, breadth first, so that one endless corner cannot starve the rest."""
        rows = self._db.execute(
            "SELECT url, kind, source, depth, hops FROM frontier WHERE state = 'queued' ORDER BY rank, id LIMIT ?",
            count,
        ).fetchall()
        for row in rows:
            self.mark(row["url"], "active")
        return [self.job(**row) for row in rows]

    def job(self, url: str, kind: Kind = "page", source: str | None = None, depth: int = 0, hops: int = 0) -> Job:
        stored = self._db.execute("SELECT etag, modified FROM pages WHERE url = ?", url).fetchone()
        return Job(url, kind, source, depth, hops, stored is not None, *(stored or ()))

    def mark(self, url: str, state: State, note: str | None = None, target: str | None = None) -> None:
        self._db.execute("UPDATE frontier SET state = ?, note = ?, target = ? WHERE url = ?", state, note, target, url)

    def requeue(self, urls: list[str]) -> None:
        for url in urls:
            self.mark(url, "queued")

    def requeue_active(self) -> None:
        """What was in flight when the last call was killed or cancelled."""
        self._db.execute("UPDATE frontier SET state = 'queued' WHERE state = 'active'")

    def count(self, *states: State) -> int:
        return sum(self._db.value("SELECT count(*) FROM frontier WHERE state = ?", state) for state in states)

    def first(self, state: State) -> str | None:
        url: str | None = self._db.value("SELECT url FROM frontier WHERE state = ? ORDER BY rank, id LIMIT 1", state)
        return url

    def wanted_pages(self, limit: int) -> list[str]:
        """Those that were kept, and then those that wait."""
        return self._db.column(
            """SELECT url FROM frontier WHERE state IN ('kept', 'active', 'queued') AND rank = 0
            AND (kind = 'page' OR state = 'kept') ORDER BY state != 'kept', id LIMIT ?""",
            limit,
        )

    def redirects_to(self, url: str, goal: str) -> bool:
        return bool(
            self._db.value(
                """WITH RECURSIVE chain (url) AS (
                    VALUES (?) UNION SELECT target FROM frontier JOIN chain USING (url) WHERE state = 'moved'
                ) SELECT 1 FROM chain WHERE url = ?""",
                *(url, goal),
            )
        )

    def mirrors_its_source(self, job: Job, source_digest: str) -> bool:
        """Note what the page's markup is, and say whether the page that linked to it had the very same."""
        self._db.execute("UPDATE frontier SET source_digest = ? WHERE url = ?", source_digest, job.url)
        return bool(self._db.value("SELECT source_digest = ? FROM frontier WHERE url = ?", source_digest, job.source))

    def count_repeat(self, pattern: str) -> int:
        self._db.execute(
            "INSERT INTO series VALUES (?, 1) ON CONFLICT (pattern) DO UPDATE SET repeats = repeats + 1", pattern
        )
        return int(self._db.value("SELECT repeats FROM series WHERE pattern = ?", pattern))

    def _size(self) -> int:
        return self._db.value("SELECT max(id) FROM frontier") or 0
