"""A commit and the working tree as connectors. A file's version is its blob's id in both."""

import os
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from kgraph_platform.crawler.connectors import Item, Skip, Unlisted
from kgraph_platform.crawler.connectors.git import A_SUBMODULE
from kgraph_platform.crawler.connectors.git_index import with_folders
from kgraph_platform.crawler.connectors.tuples import FetchEmitTuple, ItemError
from kgraph_platform.crawler.connectors.workspace import Workspace
from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource
from kgraph_platform.errors import KgraphError
from kgraph_platform.review.repository import LINK, SUBMODULE, Entry, Repository
from kgraph_platform.settings import Settings

_MAX_LINKS = 40


class Files(Workspace):
    """One source's folder in one state of the repository. The folder need not exist in it."""

    _needs_folder = False

    def __init__(
        self, source: CrawlSource, settings: Settings, git: Repository, entries: Mapping[str, Entry]
    ) -> None:
        super().__init__(source, settings)
        self.folder = "".join(f"{part}/" for part in self.root.relative_to(git.root).parts)
        """What makes a key a path from the repository's root."""
        self.versions: dict[str, str] = {}
        """Of the files and submodules that are listed."""
        self._git = git
        self._limit = settings.section(CrawlSettings).max_file_size
        self._entries = {
            path.removeprefix(self.folder): entry
            for path, entry in entries.items()
            if path.startswith(self.folder)
        }
        self._listing: list[Item | Skip | Unlisted] | None = None

    def items(self) -> Iterator[Item | Skip | Unlisted]:
        if self._listing is None:
            self._listing = list(self._list())
            self.versions |= {
                item.key: item.version or "" for item in self._listing if isinstance(item, Item)
            }
        return iter(self._listing)

    def at_hand(self) -> Iterator[Item | Skip | Unlisted]:
        return self.items()

    @abstractmethod
    def _list(self) -> Iterator[Item | Skip | Unlisted]: ...

    def _left_out(self, key: str, name: str, ignored: str) -> str | None:
        if reason := super()._left_out(key, name, ignored):
            return reason
        # A commit does not hold a submodule's files, so they would all seem new in the working tree.
        if (entry := self._entries.get(key.rstrip("/"))) and entry.mode == SUBMODULE:
            self.versions[key] = entry.id
            return A_SUBMODULE
        return None

    def _blob(self, entry: Entry) -> BinaryIO:
        # One byte too many is enough for the crawl to see that the file is too large.
        return BytesIO(self._git.blob(entry.id, self._limit + 1))


class Commit(Files):
    def _list(self) -> Iterator[Item | Skip | Unlisted]:
        names: dict[str, set[str]] = defaultdict(set)
        submodules = {key for key, entry in self._entries.items() if entry.mode == SUBMODULE}
        keys = with_folders(f"{key}/" if key in submodules else key for key in self._entries)
        for key in keys:
            folder, slash, name = key.removesuffix("/").rpartition("/")
            names[folder + slash].add(name)
        folders = [""]
        while folders:
            if skip := self._skipped_folder(folder := folders.pop(), names[folder]):
                yield skip
                continue
            for name in sorted(names[folder]):
                key = folder + name if folder + name in keys else f"{folder}{name}/"
                if skip := self._skipped(key, name, ""):
                    yield skip
                elif key.endswith("/"):
                    folders.append(key)
                else:
                    yield self._item(key)

    def _item(self, key: str) -> Item | Skip:
        try:
            entry = self._followed(key)
        except ItemError:
            # The fetch meets the same fault, and reports it.
            entry = self._entries[key]
        return Item(key, entry.id) if entry else Skip(key, "a link to no file within the root")

    def _followed(self, key: str) -> Entry | None:
        """The file that a key leads to, through any symbolic links."""
        reached, ahead, links = list[str](), key.split("/"), 0
        while ahead and links <= _MAX_LINKS:
            if (part := ahead.pop(0)) == "..":
                if not reached:
                    return None
                reached.pop()
            elif (entry := self._entries.get("/".join([*reached, part]))) and entry.mode == LINK:
                target = os.fsdecode(self._blob(entry).read())
                if target.startswith("/"):
                    if not target.startswith(self._prefix):
                        return None
                    reached, target = [], target.removeprefix(self._prefix)
                ahead, links = target.split("/") + ahead, links + 1
            elif part not in ("", "."):
                reached.append(part)
        found = self._entries.get("/".join(reached))
        return found if found and not ahead and found.mode != SUBMODULE else None

    def fetch(self, work: FetchEmitTuple) -> BinaryIO:
        if not (entry := self._followed(work.key)):
            raise ItemError("the commit has no such file", "FAILED_PRECONDITION")
        return self._blob(entry)


class WorkingTree(Files):
    def __init__(self, source: CrawlSource, settings: Settings, git: Repository) -> None:
        super().__init__(source, settings, git, git.index)
        self._unchanged: dict[str, Entry] = {}

    def _tracked_keys(self) -> set[str]:
        return with_folders(self._entries)

    def _list(self) -> Iterator[Item | Skip | Unlisted]:
        for key, entry in self._entries.items():
            if entry.is_sparse and not os.path.lexists(self._prefix + key):
                raise KgraphError(
                    "This is a sparse checkout, so the files that it leaves out would seem removed. "
                    "Commit the change, and give HEAD as the second revision."
                )
        if self.root.is_dir():
            yield from Workspace.items(self)

    def _file(self, key: str, entry: os.DirEntry[str]) -> Item | Skip:
        if isinstance(item := super()._file(key, entry), Skip):
            return item
        # The fetch reports a file that cannot be read.
        with suppress(OSError):
            status, tracked = entry.stat(), self._entries.get(key)
            if tracked and tracked.times == (status.st_ctime_ns, status.st_mtime_ns) and tracked.mode != LINK:
                self._unchanged[key] = tracked
                return Item(key, tracked.id)
            if status.st_size <= self._limit:
                return Item(key, self._git.id_of(Path(entry).read_bytes()))
        return item

    def fetch(self, work: FetchEmitTuple) -> BinaryIO:
        # On disk it may have other line ends, or what a filter such as git-lfs made of it. That is no change.
        entry = self._unchanged.get(work.key)
        return self._blob(entry) if entry else super().fetch(work)
