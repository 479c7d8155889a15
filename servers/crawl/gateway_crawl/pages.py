"""The pages that a crawl keeps, their changes, and the search in them."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from typing import Any, Literal

from typing_extensions import TypedDict

from gateway_common.templates.template import now
from gateway_crawl.addresses import folded_stem
from gateway_crawl.database import Database
from gateway_crawl.passages import as_indexed, query_for
from gateway_crawl.reading import Links, Reading

Change = Literal["added", "changed", "removed"]

_PASSAGE_IDS = 1 << 24  # Each page owns this many row ids of the index, so that its passages go as one range.
_RANK = "bm25(0.5, 2.5, 1.0, 0.1)"  # The weights of the title, the heading, the text and a menu.


class Hit(TypedDict):
    url: str
    heading: str
    text: str


class Pages:
    def __init__(self, database: Database) -> None:
        self._db = database

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM pages"))

    def get(self, url: str) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self._db.execute("SELECT * FROM pages WHERE url = ?", url).fetchone()
        return row

    def alike(self, url: str) -> list[str]:
        return self._db.column("SELECT url FROM pages WHERE stem = ? ORDER BY length(url) LIMIT 5", folded_stem(url))

    def all(self) -> Iterator[sqlite3.Row]:
        return self._db.execute("SELECT url, title, markdown, changed_at, records, warnings FROM pages ORDER BY url")

    def unvisited(self) -> list[str]:
        """Those that no link of this pass has led to."""
        met = "SELECT url FROM frontier WHERE state NOT IN ('nofollow', 'endless')"
        return self._db.column(f"SELECT url FROM pages WHERE url NOT IN ({met})")

    def links(self, url: str) -> Links:
        packed = self._db.value("SELECT links FROM pages WHERE url = ?", url)
        return json.loads(zlib.decompress(packed)) if packed else {}

    def twins(self, url: str, digest: str) -> list[str]:
        """The other spellings of this address under which the same text is kept."""
        return self._db.column(
            "SELECT url FROM pages WHERE stem = ? AND digest = ? AND url != ?", folded_stem(url), digest, url
        )

    def have_same_text(self, url: str, other: str) -> bool:
        same = "SELECT 1 FROM pages one JOIN pages other USING (digest) WHERE one.url = ? AND other.url = ?"
        return bool(self._db.value(same, url, other))

    def saying(self, digest: str) -> list[str]:
        return self._db.column("SELECT url FROM pages WHERE digest = ?", digest)

    def is_said_elsewhere(self, url: str, digest: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM pages WHERE digest = ? AND stem != ?", digest, folded_stem(url)))

    def earliest_unlike(self, url: str, digest: str) -> list[str]:
        """The first few pages that have neither this address nor this text."""
        unlike = "SELECT url FROM pages WHERE stem != ? AND digest != ? ORDER BY id LIMIT 10"
        return self._db.column(unlike, folded_stem(url), digest)

    def put(self, url: str, reading: Reading, links: Links, etag: str | None, modified: str | None) -> None:
        old, records = self.get(url), None if reading.records is None else json.dumps(reading.records)
        if old is None:
            self._db.execute("INSERT INTO pages (url, stem, changed_at) VALUES (?, ?, ?)", url, folded_stem(url), now())
            self._db.execute("REPLACE INTO changes VALUES (?, 'added')", url)
        elif old["digest"] != reading.digest or old["records"] not in (None, records):
            self._db.execute("UPDATE pages SET previous = markdown, changed_at = ? WHERE url = ?", now(), url)
            self._db.execute("INSERT OR IGNORE INTO changes VALUES (?, 'changed')", url)
        self._db.execute(
            """UPDATE pages SET title = ?, digest = ?, etag = ?, modified = ?, warnings = ?, records = ?, links = ?,
            markdown = ? WHERE url = ?""",
            *(reading.title, reading.digest, etag, modified, json.dumps(reading.warnings), records),
            *(zlib.compress(json.dumps(links).encode(), 1), reading.markdown, url),
        )
        if old is None or (old["title"], old["markdown"]) != (reading.title, reading.markdown):
            self._index(url, reading)

    def remove(self, url: str) -> None:
        """A page that was both added and removed since the last report was never there."""
        self._index(url, Reading())
        self._db.execute("DELETE FROM pages WHERE url = ?", url)
        if not self._db.execute("DELETE FROM changes WHERE url = ? AND change = 'added'", url).rowcount:
            self._db.execute("REPLACE INTO changes VALUES (?, 'removed')", url)

    def change_of(self, url: str) -> Change | None:
        change: Change | None = self._db.value("SELECT change FROM changes WHERE url = ?", url)
        return change

    def changes(self, change: Change) -> list[str]:
        return self._db.column("SELECT url FROM changes WHERE change = ? ORDER BY url", change)

    def forget_changes(self) -> None:
        self._db.execute("DELETE FROM changes")

    def expire(self, *, keep_records: bool) -> None:
        """Have every page read anew, though the site would say that it is unchanged."""
        self._db.execute(
            "UPDATE pages SET etag = NULL, modified = NULL, records = CASE WHEN ? THEN records END", keep_records
        )

    def records(self) -> Iterator[dict[str, Any]]:
        for url, records in self._db.execute("SELECT url, records FROM pages WHERE records != '[]' ORDER BY url"):
            yield from ({"source_url": url, **record} for record in json.loads(records))

    def search(self, question: str, limit: int) -> list[Hit]:
        rows = self._db.execute(
            "SELECT rowid, * FROM passages WHERE passages MATCH ? AND rank MATCH ? ORDER BY rank LIMIT ?",
            *(query_for(question), _RANK, limit),
        )
        return [self._hit(row) for row in rows.fetchall()]

    def _hit(self, row: sqlite3.Row) -> Hit:
        indexed = row["title"], row["heading"], row["text"] or row["menu"]
        title, heading, text = json.loads(row["shown"]) if row["shown"] else indexed
        url = self._db.value("SELECT url FROM pages WHERE id = ?", row["rowid"] // _PASSAGE_IDS)
        return Hit(url=url, heading=heading or title, text=text)

    def _index(self, url: str, reading: Reading) -> None:
        """`shown` holds a passage as it was written, if the index has it in another form."""
        first = self._db.value("SELECT id FROM pages WHERE url = ?", url) * _PASSAGE_IDS
        self._db.execute("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", first, first + _PASSAGE_IDS)
        for number, (heading, text, is_menu) in enumerate(reading.passages, first):
            written = [reading.title[:200], heading, text]
            indexed = list(map(as_indexed, written))
            self._db.execute(
                f"""INSERT INTO passages (rowid, title, heading, {"menu" if is_menu else "text"}, shown)
                VALUES (?, ?, ?, ?, ?)""",
                *(number, *indexed, None if indexed == written else json.dumps(written, ensure_ascii=False)),
            )
