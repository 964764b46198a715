"""The packages and the graph, as a group of sources sees them while it holds their lock."""

from collections.abc import Set
from functools import cache
from pathlib import Path

from kgraph_platform.crawler.formats.common.withheld import by_fingerprint
from kgraph_platform.crawler.packages import Packages, signature
from kgraph_platform.crawler.runner.linking import cloud_resources, known_names
from kgraph_platform.lifecycle.engine import Engine


class Output:
    """What spans all sources is read only if it is needed, and then once."""

    def __init__(self, home: Path, folder: Path, engine: Engine) -> None:
        self.folder = folder
        self.cloud_resources = cache(lambda: cloud_resources(engine.store))
        self.signature = cache(lambda: signature(folder))
        self._home = home
        self._engine = engine
        self._packages: Packages | None = None
        self._names: dict[str, str] | None = None

    @property
    def packages(self) -> Packages:
        self._packages = self._packages or Packages(self.folder, self._engine.registry, self._home)
        return self._packages

    @property
    def has_changed(self) -> bool:
        return bool(self._packages and self._packages.has_changed)

    def known_names(self) -> dict[str, str]:
        """By fingerprint."""
        if self._names is None:
            self._names = known_names(self.packages, self._engine.store)
        return self._names

    def knows(self, missed: str | tuple[str, str]) -> bool:
        return missed in (self.known_names() if isinstance(missed, str) else self.cloud_resources())

    def note_hosts(self, before: Set[str], after: Set[str]) -> None:
        """Call it with the hosts that a source defined and now defines."""
        if before - after:
            # Another source may define them too.
            self._names = None
        elif self._names is not None:
            self._names |= by_fingerprint(after)

    def note_written(self) -> None:
        self.cloud_resources.cache_clear()
        self.signature.cache_clear()
