"""Writes down what became of an address. One transaction holds a page and its links, so a kill cannot part them."""

from dataclasses import replace

from gateway_common.web.robots import RulesUnknown
from gateway_crawl import traps
from gateway_crawl.addresses import is_asset, is_document, is_logout, stem
from gateway_crawl.database import Database
from gateway_crawl.frontier import Frontier, Job, State
from gateway_crawl.pages import Pages
from gateway_crawl.plan import Plan
from gateway_crawl.reading import Links
from gateway_crawl.scope import Scope
from gateway_crawl.visitor import LOGIN_REQUIRED, Failed, Moved, Outcome, Read, Skipped, Unchanged

_LEAST_DOUBTED_REMOVALS = 10
_NO_LIST = "It is named as a sitemap or a feed, but is neither."
_LOOP = "loop: It only leads back to where it came from."
_ENDLESS = (
    "endless: Pages like it differ only in numbers and dates, so no more were read. Name them in include to go on."
)


class Ledger:
    def __init__(self, database: Database, scope: Scope, plan: Plan, max_redirects: int) -> None:
        self.scope = scope
        self._db = database
        self._frontier = Frontier(database)
        self._pages = Pages(database)
        self._plan = plan
        self._max_redirects = max_redirects

    def begin(self, start: Job, outcome: Outcome, sitemaps: list[str]) -> bool:
        """Open a pass over the site with its start page. The result is that of `settle`."""
        self._frontier.clear()
        self._frontier.add(start, "active")
        for sitemap in sitemaps:
            self._add(Job(self.scope.respelled(sitemap), "sitemap"))
        for folder in (f"{self.scope.origin}/", self.scope.folder):
            self._add(Job(f"{folder}sitemap.xml", "guess"))
        return self.settle(start, outcome)

    def settle(self, job: Job, outcome: Outcome) -> bool:
        """Says whether the address is now one of the crawl's pages."""
        match outcome:
            case Read():
                return self._read(job, outcome)
            case Unchanged():
                self._frontier.mark(job.url, "kept")
                self._follow(job, self._pages.links(job.url))
                return True
            case Moved():
                self._moved(job, outcome)
            case Skipped():
                self._frontier.mark(job.url, "skipped", outcome.reason)
            case Failed():
                self._failed(job, outcome)
        return False

    def queue_unvisited(self) -> None:
        """A page is removed only on the site's own word, so those that nothing links to any more are asked for too."""
        for url in self._pages.unvisited():
            if self._belongs(url):
                self._frontier.add(Job(url))

    def finish(self) -> None:
        """Close the pass, and remove the pages that are gone, unless the site or the login seems at fault."""
        stored = "SELECT url FROM frontier JOIN pages USING (url) WHERE"
        gone = self._db.column(f"{stored} state = 'gone' OR (state = 'moved' AND note IS NULL)")
        earlier = self._pages.count() - len(self._pages.changes("added"))
        has_lost_login = self._db.value(f"{stored} state = 'failed' AND note LIKE ?", f"{LOGIN_REQUIRED}:%")
        is_doubtful = has_lost_login or len(gone) >= max(_LEAST_DOUBTED_REMOVALS, earlier // 2 + 1)
        unwanted = [url for url in self._db.column("SELECT url FROM pages") if not self._belongs(url)]
        for url in {*unwanted, *(() if is_doubtful else gone)}:
            self._pages.remove(url)
        self._drop_copies()
        self._db.note(complete=True, withheld=len(gone) if is_doubtful else 0)

    def _belongs(self, url: str) -> bool:
        return self.scope.reaches(url) and self.scope.keeps(url)

    def _read(self, job: Job, read: Read) -> bool:
        reading = read.reading
        if reading.is_list or job.is_list:
            # Many sites answer a guess, as any unknown address, with a page.
            faults = reading.warnings if reading.is_list else () if job.kind == "guess" else (_NO_LIST,)
            self._frontier.mark(job.url, "failed" if faults else "read", f"damaged: {faults[0]}" if faults else None)
            self._follow(job, reading.links if reading.is_list else {})
            return False
        is_mirror = self._frontier.mirrors_its_source(job, reading.source_digest) and bool(reading.links)
        if is_mirror and stem(job.url).count("/") > stem(job.source or "").count("/"):
            self._frontier.mark(job.url, "failed", _LOOP)
            return False
        links = self._short_of_endless(job, read)
        twins = self._pages.twins(job.url, reading.digest)
        if twins and not job.is_stored:
            self._frontier.mark(job.url, "skipped", "duplicate")
            # Its twin has led to the same pages, and a site that gives each answer a new id would never end.
            repeated = traps.session_links(job.url, links)
            links = {url: kind for url, kind in links.items() if url not in repeated}
            # Further sortings and filters of a page are worth a look only while they turn up something new.
            if self._follow(job, {url: kind for url, kind in links.items() if stem(url) != stem(job.url)}):
                self._follow(job, links)
            return False
        self._follow(job, links)
        if not self.scope.keeps(job.url):
            self._frontier.mark(job.url, "read")
            return False
        self._pages.put(job.url, reading, links, read.etag, read.modified)
        self._frontier.mark(job.url, "kept", target=reading.original and self.scope.respelled(reading.original))
        for twin in twins:  # It was read before this page had caught up with it.
            self._drop_duplicate(twin)
        return True

    def _drop_copies(self) -> None:
        """Many sites name a wrong page as canonical, so a page gives way only to one that has the same text."""
        named = self._db.execute("SELECT url, target FROM frontier WHERE state = 'kept' AND target != url").fetchall()
        for url, original in named:
            if self._pages.have_same_text(url, original):
                self._drop_duplicate(url)

    def _drop_duplicate(self, url: str) -> None:
        if self._pages.change_of(url) == "added":
            self._pages.remove(url)
            self._frontier.mark(url, "skipped", "duplicate")

    def _short_of_endless(self, job: Job, read: Read) -> Links:
        """The page's links, without those that go on with a series that has stopped saying anything new."""
        links = read.reading.links
        repeats = self._frontier.count_repeat(f"{read.reading.wording} {traps.shape(job.url)}")
        if not traps.is_spent(job.url, repeats, job.depth) or self.scope.names(job.url):
            return links
        endless = {url for url in links if self.scope.is_under(url) and traps.continues(job.url, url)}
        for url in sorted(endless):
            self._add(Job(url, source=job.url), "endless", _ENDLESS)
        return {url: kind for url, kind in links.items() if url not in endless}

    def _moved(self, job: Job, moved: Moved) -> None:
        target = self.scope.respelled(moved.target)
        if job.hops >= self._max_redirects or self._frontier.redirects_to(target, job.url):
            self._frontier.mark(job.url, "failed", "loop: Its redirects have no end.")
        elif job.is_stored and not moved.is_permanent:
            self._frontier.mark(
                job.url, "failed", f"redirected: It leads to {target} for now, so its old text is kept."
            )
        elif job.is_list or job.is_stored or self.scope.reaches(target):
            self._frontier.mark(job.url, "moved", target=target)
        else:
            self._frontier.mark(job.url, "skipped", "redirects_outside")
        if job.hops < self._max_redirects and (job.is_list or self.scope.reaches(target)):
            self._add(Job(target, job.kind, job.source, job.depth, job.hops + 1))

    def _failed(self, job: Job, failed: Failed) -> None:
        is_server_fault = failed.is_unreachable or failed.status == 429 or (failed.status or 0) >= 500
        if job.kind == "guess" and not (is_server_fault or failed.error.code in ("too_large", "timeout")):
            self._frontier.mark(job.url, "read")
        elif failed.error.code == "robots_disallowed" and not isinstance(failed.error, RulesUnknown):
            self._frontier.mark(job.url, "skipped", "robots")
        else:
            self._frontier.mark(job.url, "gone" if failed.is_gone else "failed", str(failed.error))
            self._follow(job, failed.remains.links if failed.remains else {})

    def _follow(self, job: Job, links: Links) -> bool:
        """Says whether any of them was new."""
        has_new = False
        for written, kind in links.items():
            url = self.scope.respelled(written)
            if not self._frontier.is_new(url):
                continue
            found = Job(url, kind, job.url, job.depth + 1)
            if kind == "sitemap" or (kind == "feed" and self.scope.is_on_site(url)):
                has_new |= self._add(found)
            elif self.scope.is_under(url) or (kind != "listed" and self.scope.reaches(url)):
                has_new |= self._add_page(found)
            elif kind != "listed" and is_document(url):
                self._add(found, "skipped", "external_document")
            elif kind == "listed" and job.kind != "feed" and self.scope.is_under_elsewhere(url):
                self._add(found, "skipped", "other_host")
        return has_new

    def _add_page(self, job: Job) -> bool:
        if is_asset(job.url):
            return False
        if traps.is_runaway(job.url):
            return self._add(job, "failed", _LOOP)
        if job.kind == "nofollow" and not (is_document(job.url) or self.scope.names(job.url)):
            return self._add(job, "nofollow", "nofollow")
        return self._add(replace(job, kind="page"))

    def _add(self, job: Job, state: State = "queued", note: str | None = None) -> bool:
        if not self._frontier.is_new(job.url):
            return False
        is_wanted = job.is_list or self.scope.keeps(job.url)
        if self.scope.excludes(job.url) or (not is_wanted and is_document(job.url)):
            state, note = "skipped", "excluded"
        elif self._plan.session and is_logout(job.url):
            state, note = "skipped", "logout"
        self._frontier.add(job, state, note, is_wanted=is_wanted)
        return state == "queued"
