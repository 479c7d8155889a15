"""What a pass has found so far, as the tools tell it."""

import itertools
import json
from typing import Any, NotRequired

from typing_extensions import TypedDict

from gateway_crawl import traps
from gateway_crawl.database import Database
from gateway_crawl.pages import Pages

MAX_RECORDS = 10_000

_SKIPS_TO_EXPLAIN = {
    "robots": "robots.txt forbids {count} addresses, such as {url}.",
    "external_document": "{count} linked documents are on other sites, such as {url}. See external_documents.",
    "other_host": "A sitemap lists {count} addresses on other hosts, such as {url}. Crawl those separately.",
}


class Failure(TypedDict):
    url: str
    error: str


class Report(TypedDict):
    name: str
    pages: int
    complete: bool
    failed: list[Failure]
    skipped: dict[str, int]
    warnings: list[str]
    added: list[str]
    changed: list[str]
    removed: list[str]
    records: NotRequired[list[dict[str, Any]]]


def report(database: Database, name: str) -> Report:
    facts, pages = database.facts(), Pages(database)
    found = Report(
        name=name,
        pages=pages.count(),
        complete=facts["complete"],
        failed=failures(database),
        skipped=dict(
            database.execute("SELECT note, count(*) FROM frontier WHERE state IN ('skipped', 'nofollow') GROUP BY note")
        ),
        warnings=warnings(database),
        added=pages.changes("added"),
        changed=pages.changes("changed"),
        removed=pages.changes("removed"),
    )
    if facts["plan"]["template"]:
        records = list(itertools.islice(pages.records(), MAX_RECORDS + 1))
        found["records"] = records[:MAX_RECORDS]
        if len(records) > MAX_RECORDS:
            found["warnings"].append(f"These are the first {MAX_RECORDS:,} records. Use export for all of them.")
        elif not records:
            found["warnings"].append("The template fits no page. Try it on one with templates.apply_template.")
    return found


def failures(database: Database) -> list[Failure]:
    """An endless series is named once. A page that was removed is told as that, and not as a dead link too."""
    rows = database.execute(
        """SELECT url, state, note, source FROM frontier WHERE state IN ('failed', 'gone', 'endless')
        AND url NOT IN (SELECT url FROM changes WHERE change = 'removed') ORDER BY id"""
    )
    found: dict[str, Failure] = {}
    for url, state, note, source in rows:
        error = f"{note} Linked from {source}" if source and state == "gone" else note
        found.setdefault(traps.shape(url) if state == "endless" else url, Failure(url=url, error=error))
    return list(found.values())


def warnings(database: Database) -> list[str]:
    facts, count = database.facts(), Pages(database).count()
    told = []
    for reason, sentence in _SKIPS_TO_EXPLAIN.items():
        skipped = "SELECT count(*), min(url) FROM frontier WHERE state = 'skipped' AND note = ?"
        if (row := database.execute(skipped, reason).fetchone())[0]:
            told.append(sentence.format(count=row[0], url=row[1]))
    doubted, url, own = database.execute(
        "SELECT count(*), min(url), warnings FROM pages WHERE warnings != '[]'"
    ).fetchone()
    if doubted:
        told.append(f"{doubted} pages have warnings, which read shows. For {url}: {json.loads(own)[0]}")
    if facts["withheld"]:
        problem = f"{facts['withheld']} pages seem gone, but are kept, since the site or the login may be at fault."
        told.append(f"{problem} If they are really gone, delete the crawl and run it again.")
    if facts["complete"] and facts["plan"]["include"] and not count:
        told.append("No address fits include. Call map without it to see the site's addresses.")
    elif facts["complete"] and count == 1 and facts["folder"].count("/") > 3 and not facts["plan"]["include"]:
        told.append(f"Only one page was found under {facts['folder']}. To get its neighbours, start further up.")
    return told
