"""What became of each item of one source, with its last good facts. Items that failed are dead letters."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from kgraph_platform.crawler.connectors import LEFT_OUT
from kgraph_platform.crawler.connectors.tuples import Outcome
from kgraph_platform.crawler.formats.common.withheld import tickets_in
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.errors import KgraphError, check_format_version

FORMAT_VERSION = 2
WHOLE_AT = "whole_at"
"""The ledger's note of when a crawl last ended with nothing left to try again, in Unix seconds."""
MEMBERS = "members"
"""An organisation's note of the sources that it has made, each with its repository's fields."""

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS items (
    key TEXT PRIMARY KEY, fate TEXT NOT NULL, reason TEXT NOT NULL, version TEXT,
    status TEXT, attempts INTEGER, work TEXT, failed_at TEXT
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS documents (
    key TEXT PRIMARY KEY, media_type TEXT NOT NULL, digest TEXT, wants TEXT, facts BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS disclosed (key TEXT, ticket TEXT, text TEXT NOT NULL, PRIMARY KEY (key, ticket));
CREATE INDEX IF NOT EXISTS wanting ON documents (key) WHERE wants IS NOT NULL;
PRAGMA user_version = {FORMAT_VERSION};
"""


class Entry(NamedTuple):
    key: str
    fate: str
    reason: str
    media_type: str | None


class DeadLetter(NamedTuple):
    source: str
    key: str
    status: str
    reason: str
    attempts: int
    failed_at: str
    work: dict[str, Any] | None
    """The FetchEmitTuple. A folder that could not be listed has none."""


def ledger_path(home: Path, source_name: str) -> Path:
    return home / "crawl" / f"{sha256(source_name.encode(errors='surrogateescape')).hexdigest()[:16]}.db"


@contextmanager
def source_lock(home: Path, name: str) -> Iterator[None]:
    path = ledger_path(home, name).with_suffix(".lock")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        held = FileLock(path).acquire(blocking=False)
    except Timeout:
        raise KgraphError(f"Another crawl of {name} is running.") from None
    with held:
        yield


def ledgers(home: Path) -> Iterator["Ledger"]:
    return open_ledgers(sorted(home.glob("crawl/*.db")))


def ledgers_named(home: Path, names: Iterable[str]) -> Iterator["Ledger"]:
    return open_ledgers(path for name in names if (path := ledger_path(home, name)).exists())


def open_ledgers(paths: Iterable[Path]) -> Iterator["Ledger"]:
    for path in paths:
        with closing(Ledger(path)) as ledger:
            if ledger.note("source"):
                yield ledger


class Ledger:
    """Use it from one thread. Changes are lost unless they are saved."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path = path
        self._db = sqlite3.connect(path, timeout=30)
        try:
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
        except sqlite3.DatabaseError as error:
            raise KgraphError(f"The crawl ledger {path} is damaged ({error}). Delete it and crawl.") from None
        check_format_version(f"The crawl ledger {path}", version, FORMAT_VERSION)
        if version == 0:
            self._db.executescript(f"PRAGMA journal_mode = WAL; {_SCHEMA}")
        self.is_outdated = 0 < version < FORMAT_VERSION
        """If so, its notes and items may be read, and `ledger_upgrade` does the rest."""
        self._db.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            " CREATE TEMP TABLE listed (key TEXT PRIMARY KEY);"
        )

    def note(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def source(self) -> CrawlSource:
        """As it was last crawled."""
        return CrawlSource(**self.note("source"))

    def set_note(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))

    def use_parser_settings(self, described: str) -> None:
        """Other parsers or limits may give other outcomes, so after a change everything is read again."""
        if self.note("recipe") != described:
            self._db.execute("UPDATE items SET version = NULL")
            self._db.execute("UPDATE documents SET digest = NULL")
            self.set_note("recipe", described)

    def release_dead_letters(self) -> None:
        self._db.execute("UPDATE items SET version = NULL WHERE fate = 'failed'")

    def force_parsing(self, keys: Iterable[str]) -> None:
        """These are parsed when they are next fetched, even if their content is the same."""
        self._db.executemany("UPDATE documents SET digest = NULL WHERE key = ?", ((key,) for key in keys))

    def begin_listing(self) -> None:
        self._db.execute("DELETE FROM listed")

    def list_item(self, key: str) -> str | None:
        """Notes that the item is there, and gives the version that its stored outcome is for."""
        self._db.execute("INSERT OR IGNORE INTO listed VALUES (?)", (key,))
        return self.version(key)

    def version(self, key: str) -> str | None:
        row = self._db.execute("SELECT version FROM items WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def keep_below(self, prefix: str) -> None:
        self._db.execute(
            "INSERT OR IGNORE INTO listed SELECT key FROM items WHERE substr(key, 1, ?) = ?",
            (len(prefix), prefix),
        )

    def end_listing(self) -> None:
        if self._db.execute("DELETE FROM items WHERE key NOT IN listed").rowcount:
            self._db.execute("DELETE FROM documents WHERE key NOT IN listed")
            self._db.execute("DELETE FROM disclosed WHERE key NOT IN listed")
            self._changed()

    def last_read(self, key: str) -> tuple[str | None, str | None]:
        """The media type and digest of the item's last good read."""
        row = self._db.execute("SELECT media_type, digest FROM documents WHERE key = ?", (key,)).fetchone()
        return row or (None, None)

    def record(self, outcome: Outcome) -> None:
        key, run = outcome.key, self._db.execute
        if outcome.fate == "unchanged":
            run(
                "UPDATE items SET reason = iif(fate = 'parsed', reason, ''), fate = 'parsed', version = ?"
                " WHERE key = ?",
                (outcome.version, key),
            )
            return
        run(
            "REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, strftime('%Y-%m-%dT%H:%M:%SZ'))",
            (
                key,
                outcome.fate,
                outcome.reason,
                outcome.version,
                outcome.status,
                outcome.attempts,
                outcome.work,
            ),
        )
        if outcome.fate == "parsed":
            wants = json.dumps(outcome.wants) if outcome.wants else None
            document = (key, outcome.media_type, outcome.digest, wants, outcome.facts)
            run("REPLACE INTO documents VALUES (?, ?, ?, ?, ?)", document)
        elif outcome.fate == "skipped":
            run("DELETE FROM documents WHERE key = ?", (key,))
        if outcome.fate != "failed":
            run("DELETE FROM disclosed WHERE key = ?", (key,))
            self.disclose(key, outcome.disclosed)
            self._changed()

    def _changed(self) -> None:
        self._db.execute("DELETE FROM notes WHERE name = 'emitted'")

    def wanted(self) -> dict[str, str]:
        """The media types of the items that documents refer to."""
        rows = self._db.execute("SELECT wants FROM documents WHERE wants IS NOT NULL ORDER BY key")
        return {key: media_type for (wants,) in rows for key, media_type in json.loads(wants).items()}

    def documents(self) -> Iterator[tuple[str, str, bytes]]:
        """The key, media type and facts of each document, in the order of their keys."""
        return self._db.execute("SELECT key, media_type, facts FROM documents ORDER BY key")

    def tickets_by_key(self, tickets: set[str]) -> dict[str, set[str]]:
        """The documents that hold these tickets, each with those that it holds."""
        rows = self.documents() if tickets else ()
        held = ((key, tickets_in(facts.decode(errors="replace"))) for key, _, facts in rows)
        return {key: asked for key, own in held if (asked := own & tickets)}

    def disclose(self, key: str, texts: dict[str, str]) -> None:
        if texts:
            rows = ((key, ticket, text) for ticket, text in texts.items())
            self._db.executemany("REPLACE INTO disclosed VALUES (?, ?, ?)", rows)

    def disclosed(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT ticket, text FROM disclosed"))

    def keep_disclosed(self, tickets: Collection[str]) -> None:
        """Withholds all other texts again."""
        query = "DELETE FROM disclosed WHERE ticket NOT IN (SELECT value FROM json_each(?))"
        self._db.execute(query, (json.dumps(list(tickets)),))

    def entries(self) -> Iterator[Entry]:
        from kgraph_platform.crawler.runner.chart_parts import ChartParts

        query = "SELECT key, fate, reason, media_type FROM items LEFT JOIN documents USING (key) ORDER BY key"
        parts = ChartParts(self._db.execute("SELECT key, fate, reason FROM items"))
        for entry in map(Entry._make, self._db.execute(query)):
            chart = entry.fate == "skipped" and entry.reason not in LEFT_OUT and parts.chart_of(entry.key)
            yield entry._replace(reason=f"read as part of {chart}") if chart else entry

    def listing(self) -> Iterator[str]:
        return (key for (key,) in self._db.execute("SELECT key FROM items"))

    def counts(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT fate, count(*) FROM items GROUP BY fate"))

    def reasons(self) -> set[str | None]:
        return {reason for (reason,) in self._db.execute("SELECT DISTINCT reason FROM items")}

    def unread(self) -> list[tuple[str, str | None]]:
        """The key and status of each item that failed or was not rendered, and has no earlier facts."""
        return self._db.execute(
            "SELECT key, status FROM items WHERE (fate = 'failed' OR reason LIKE 'not rendered%')"
            " AND key NOT IN (SELECT key FROM documents) ORDER BY key"
        ).fetchall()

    def dead_letters(self) -> list[DeadLetter]:
        source = self.note("source")["name"]
        rows = self._db.execute(
            "SELECT key, status, reason, attempts, failed_at, work FROM items WHERE fate = 'failed'"
        )
        return [DeadLetter._make((source, *row, json.loads(work or "null"))) for *row, work in rows]

    def save(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()
