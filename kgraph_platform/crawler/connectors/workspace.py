"""A folder, read as it is."""

import configparser
import errno
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from kgraph_platform.crawler.connectors import EXCLUDED, NOT_INCLUDED, Connector, Item, Skip, Unlisted
from kgraph_platform.crawler.connectors.git_index import tracked_keys
from kgraph_platform.crawler.connectors.tuples import FetchEmitTuple, ItemError, TransientError
from kgraph_platform.crawler.formats.common.patterns import IgnoreLines, gitignore, patterns_of
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.errors import KgraphError
from kgraph_platform.extraction.values import repository_name
from kgraph_platform.settings import Settings

_NEVER_ENTERED = {".git", ".hg", ".svn", ".robos"}
_OUTPUT_FILES = {"kgraph.yaml", "knowledge-graph.jsonld"}
_TRANSIENT = {errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EAGAIN, errno.EMFILE, errno.ENFILE}

# Each .gitignore above a file, innermost first, with the key of its folder.
_Ignores = tuple[tuple[str, IgnoreLines], ...]


class Workspace(Connector):
    _needs_folder = True

    def __init__(self, source: CrawlSource, settings: Settings, root: Path | None = None) -> None:
        super().__init__(source, settings)
        self.root = (root or Path(source.location)).resolve()
        if self._needs_folder and not self.root.is_dir():
            raise KgraphError(f"There is no folder {self.root}.")
        self._prefix = f"{self.root}/".replace("//", "/")
        self._home = str(settings.home.resolve())
        self._include = patterns_of(source.include) if source.include else None
        self._stays_at_top = all(re.fullmatch(r"/[^/]*", pattern) for pattern in source.include)
        self._exclude = patterns_of(source.exclude) if source.exclude else None
        self._tracked: set[str] = set()

    @classmethod
    def accepts(cls, source: CrawlSource) -> bool:
        return source.path is not None

    def items(self) -> Iterator[Item | Skip | Unlisted]:
        self._tracked = self._tracked_keys()
        # An ignored folder is entered only for its tracked files, and has the reason for skipping the others.
        folders: list[tuple[str, _Ignores, str]] = [("", (), "")]
        while folders:
            folder, ignores, all_ignored = folders.pop()
            try:
                with os.scandir(f"{self.root}/{folder}") as listing:
                    entries = {entry.name: entry for entry in listing}
                if (own := entries.get(".gitignore")) and own.is_file(follow_symlinks=False):
                    text = Path(own).read_text(encoding="utf-8-sig", errors="replace")
                    ignores = (*((folder, lines) for lines in gitignore(text)), *ignores)
            except OSError as error:
                if not folder:
                    raise KgraphError(f"{self.root} cannot be listed: {error.strerror}.") from None
                yield Unlisted(folder, f"cannot be listed: {error.strerror}")
                continue
            if skip := self._skipped_folder(folder, entries):
                yield skip
                continue
            for name, entry in sorted(entries.items()):
                is_folder = entry.is_dir(follow_symlinks=False)
                key = f"{folder}{name}/" if is_folder else folder + name
                ignored = all_ignored or _ignored(key, ignores)
                if skip := self._skipped(key, name, ignored):
                    yield skip
                elif is_folder:
                    folders.append((key, ignores, ignored))
                else:
                    yield self._file(key, entry)

    def at_hand(self) -> Iterator[Item | Skip | Unlisted]:
        """The listing, without fetching anything first."""
        return Workspace.items(self)

    def _tracked_keys(self) -> set[str]:
        return tracked_keys(self._git_file("index"))

    def _skipped_folder(self, folder: str, names: Collection[str]) -> Skip | None:
        is_output = folder and all(name in names for name in _OUTPUT_FILES)
        return Skip(folder, "holds the packages of a crawl") if is_output else None

    def _skipped(self, key: str, name: str, ignored: str) -> Skip | None:
        if not name.isprintable():
            return Skip(ascii(key)[1:-1], "its name is not printable text")
        return Skip(key, reason) if (reason := self._left_out(key, name, ignored)) else None

    def _left_out(self, key: str, name: str, ignored: str) -> str | None:
        if name in _NEVER_ENTERED or self._prefix + key.rstrip("/") == self._home:
            return "holds version control or kgraph's own data"
        if self._exclude and self._exclude.match_file(key):
            return EXCLUDED
        # As in git, a tracked file is never ignored.
        if ignored and key not in self._tracked:
            return ignored
        may_hold_included = key.endswith("/") and not self._stays_at_top
        if self._include and not may_hold_included and not self._include.match_file(key):
            return NOT_INCLUDED
        return None

    def _file(self, key: str, entry: os.DirEntry[str]) -> Item | Skip:
        try:
            if entry.is_symlink() and not self._is_inside(entry.path):
                return Skip(key, "a link out of the root")
            if not entry.is_file():
                return Skip(key, "a link to a folder" if entry.is_dir() else "not a regular file")
            status = entry.stat()
        except OSError as error:
            return Skip(key, f"a broken link: {error.strerror}") if entry.is_symlink() else Item(key)
        return Item(key, f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}")

    def _is_inside(self, path: str | Path) -> bool:
        return os.path.realpath(path, strict=True).startswith(self._prefix)

    def fetch_key(self, key: str) -> str:
        return f"file://{quote(os.fsencode(self._prefix + key))}"

    def fetch(self, work: FetchEmitTuple) -> BinaryIO:
        path = self._prefix + work.key
        try:
            # The file may have become a link since it was listed.
            if not self._is_inside(path):
                raise ItemError("a link out of the root", "PERMISSION_DENIED")
            return open(path, "rb")  # noqa: PTH123 (pathlib costs more than the opening)
        except OSError as error:
            if error.errno in _TRANSIENT:
                raise TransientError(error.strerror) from None
            raise ItemError(f"cannot be read: {error.strerror}", "FAILED_PRECONDITION") from None

    def _git_file(self, name: str) -> bytes:
        """It is read directly, since git would run what a repository's configuration names."""
        path = self.root / ".git" / name
        with suppress(OSError):
            if self._is_inside(path) and path.is_file():
                return path.read_bytes()
        return b""

    def repository(self) -> str | None:
        config = configparser.ConfigParser(strict=False, interpolation=None, allow_no_value=True)
        try:
            config.read_string(self._git_file("config").decode())
            remote = repository_name(config.get('remote "origin"', "url") or "")
        except (ValueError, configparser.Error):
            return None
        return None if remote.startswith(("/", ".", "~")) else remote


def _ignored(key: str, ignores: _Ignores) -> str:
    """The reason, if the nearest .gitignore that names it ignores it."""
    for folder, ignore in ignores:
        if (is_ignored := ignore.check_file(key[len(folder) :]).include) is not None:
            return f"ignored by {folder}.gitignore" if is_ignored else ""
    return ""


CONNECTORS = [Workspace]
