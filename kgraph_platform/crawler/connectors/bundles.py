"""Lists and fetches each chart and overlay of a repository as one item."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256
from io import BytesIO
from threading import Lock
from typing import Any, BinaryIO

import msgspec

from kgraph_platform.crawler.connectors import PART_OF, Connector, Item, Skip, Unlisted
from kgraph_platform.crawler.connectors.tuples import (
    KEY,
    MEDIA_TYPE,
    FetchEmitTuple,
    ItemError,
    TransientError,
)
from kgraph_platform.crawler.connectors.workspace import Workspace
from kgraph_platform.crawler.formats import folder_of
from kgraph_platform.crawler.formats.common.tree import Tree
from kgraph_platform.crawler.formats.helm.chart import files_of, may_be_values, shared_values_files
from kgraph_platform.crawler.formats.helm.installs import Request, requests_by_chart
from kgraph_platform.crawler.formats.kubernetes.bundle import (
    CHART_FILE,
    HELM,
    KUSTOMIZATION_FILES,
    KUSTOMIZE,
    PROGRAMS,
    Bundle,
)
from kgraph_platform.crawler.formats.kustomize.overlay import overlay_at
from kgraph_platform.crawler.formats.terraform.kubernetes.charts import installed_charts
from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource

_MEDIA_TYPES = {CHART_FILE: HELM, **dict.fromkeys(KUSTOMIZATION_FILES, KUSTOMIZE)}


def is_bundle(key: str) -> bool:
    return key.rpartition("/")[2] in _MEDIA_TYPES


def with_bundles(connector: Connector) -> Connector:
    return _Bundling(connector) if isinstance(connector, Workspace) else connector


class _Bundling(Connector):
    def __init__(self, inner: Workspace) -> None:
        super().__init__(inner.source, inner.settings)
        self._inner = inner
        self._limit = inner.settings.section(CrawlSettings).max_file_size
        self._lock = Lock()
        self._requested: dict[str, list[Request]] | None = None
        self._tree: Tree | None = None
        self._whole: str | None = None
        self._parts: dict[str, list[str]] = {}

    @classmethod
    def accepts(cls, source: CrawlSource) -> bool:
        return False

    @cached_property
    def _versions(self) -> dict[str, str | None]:
        """The version of every file. A worker on another machine has no listing, so it walks its checkout."""
        return {item.key: item.version for item in self._inner.at_hand() if isinstance(item, Item)}

    def items(self) -> Iterator[Item | Skip | Unlisted]:
        versions, heads = {}, {}
        for entry in self._inner.items():
            if isinstance(entry, Item):
                versions[entry.key] = entry.version
                if media_type := _MEDIA_TYPES.get(entry.key.rpartition("/")[2]):
                    heads[entry.key] = media_type
                    continue
            yield entry
        self._versions, self._requested, self._tree, self._whole = versions, None, None, None
        needs, installed = {}, set()
        for key, media_type in heads.items():
            work = FetchEmitTuple(fetch_key=self.fetch_key(key), emit_key="", metadata={})
            # The fetch meets the same fault, and makes a dead letter of it.
            with suppress(ItemError, TransientError, OSError):
                needs[key] = self._files_of(key, media_type, work)
                installed.update([key] if self._is_installed(key, work) else [])
        self._parts = needs
        users = {
            part: key
            for key, parts in needs.items()
            for part in parts
            if heads.get(part) == heads[key] and key not in needs.get(part, ())
        }
        for key, media_type in heads.items():
            # A chart may be both a dependency of another and installed by itself.
            if key in users and not (media_type == HELM and folder_of(key) in (self._requested or ())):
                yield Skip(key, PART_OF + users[key])
            else:
                yield Item(key, self._version(needs.get(key, []), media_type, key in installed), media_type)

    def _version(self, keys: list[str], media_type: str, is_installed: bool) -> str | None:
        versions = [self._versions[key] for key in keys]
        described = (keys, versions, shutil.which(PROGRAMS[media_type]), self.source.namespace, is_installed)
        return sha256(repr(described).encode()).hexdigest() if versions and all(versions) else None

    def _files_of(self, key: str, media_type: str, work: FetchEmitTuple) -> list[str]:
        read = partial(self._read, work)
        if media_type == HELM:
            requests = self._requests(work).get(folder_of(key), [])
            asking = {file for install, written in requests for file in (*install.files, *dict(written))}
            files = {*files_of(key, self._versions, read), *(asking & self._versions.keys())}
            for file in shared_values_files(key, self._versions):
                # A file that cannot be read is a dead letter of its own.
                with suppress(ItemError):
                    files.update([file] if may_be_values(read(file)) else [])
            return sorted(files)
        return sorted(overlay_at(key, self._versions, read).files)

    def _is_installed(self, key: str, work: FetchEmitTuple) -> bool:
        # A file that cannot be read is a dead letter of its own.
        with suppress(ItemError):
            return key.endswith(CHART_FILE) and folder_of(key) in self.tree(work).once(installed_charts)
        return False

    def _requests(self, work: FetchEmitTuple) -> dict[str, list[Request]]:
        """The releases that the source's files ask for, by their chart's folder."""

        def contents() -> Iterator[tuple[str, bytes]]:
            for key in sorted(self._versions):
                if key.endswith((".yaml", ".yml")) and "templates" not in key.split("/"):
                    # A file that cannot be read is a dead letter of its own.
                    with suppress(ItemError):
                        yield key, self._read(work, key)

        with self._lock:
            if self._requested is None:
                self._requested = requests_by_chart(contents(), self._versions)
            return self._requested

    def _read(self, work: FetchEmitTuple, key: str) -> bytes:
        # The fetch key stays, since it names the revision.
        with self._inner.fetch(work.model_copy(update={"metadata": {KEY: key}})) as stream:
            return self._within_limit(stream.read(self._limit + 1), 0)

    def _within_limit(self, data: bytes, size_so_far: int) -> bytes:
        if size_so_far + len(data) > self._limit:
            reason = f"with its files, larger than crawl.max_file_size ({self._limit.human_readable()})"
            raise ItemError(reason, "RESOURCE_EXHAUSTED")
        return data

    def fetch(self, work: FetchEmitTuple) -> BinaryIO:
        if (media_type := work.metadata.get(MEDIA_TYPE, "")) not in PROGRAMS:
            return self._inner.fetch(work)
        files, size = {work.key: self._read(work, work.key)}, 0
        for key in self._files_of(work.key, media_type, work):
            files[key] = self._within_limit(self._read(work, key), size)
            size += len(files[key])
        return BytesIO(
            msgspec.msgpack.encode(Bundle(files, self.source.namespace, self._is_installed(work.key, work)))
        )

    def tree(self, work: FetchEmitTuple) -> Tree:
        with self._lock:
            self._tree = self._tree or Tree(self._versions, partial(self._read, work))
            return self._tree

    def parts(self) -> Mapping[str, list[str]]:
        return self._parts

    def whole_version(self) -> str | None:
        with self._lock:
            if self._whole is None:
                described = repr(sorted(self._versions.items())) if all(self._versions.values()) else ""
                self._whole = described and sha256(described.encode()).hexdigest()
            return self._whole or None

    def fetch_key(self, key: str) -> str:
        return self._inner.fetch_key(key)

    def repository(self) -> str | None:
        return self._inner.repository()

    def details(self) -> dict[str, Any]:
        return self._inner.details()

    def close(self) -> None:
        self._inner.close()
