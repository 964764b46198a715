"""Upgrades ledger format 1, which stored one-word values and took some logins for addresses."""

import json
import re
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from kgraph_platform.crawler.formats import archives, compose, decoded, dotenv, kubernetes, resources
from kgraph_platform.crawler.formats.common.setting_names import ARGUMENT
from kgraph_platform.crawler.formats.common.url_parts import without_logins_and_paths
from kgraph_platform.crawler.formats.common.values import USUAL_PORTS, scrub
from kgraph_platform.crawler.formats.common.withheld import by_fingerprint, withholding
from kgraph_platform.crawler.formats.kubernetes import rendered
from kgraph_platform.crawler.formats.kubernetes.fields import label_fingerprint
from kgraph_platform.crawler.packages import Packages, packages_lock, publication
from kgraph_platform.crawler.packages.emitters import emit
from kgraph_platform.crawler.packages.proposals import propose
from kgraph_platform.crawler.runner.ledger import Ledger, ledger_path, ledgers, source_lock
from kgraph_platform.crawler.runner.linking import context_of, defined_hosts, link_ledger, observed_names
from kgraph_platform.crawler.runner.output_folder import note_output_folder, output_folder
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.engines.embedded.erasing import erase_history
from kgraph_platform.engines.profile import has_embedded_store, open_engine, sqlite_path
from kgraph_platform.model.elements import Edge, Element
from kgraph_platform.regexes import regex
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import SOURCE_RECORDS
from kgraph_platform.store.sqlite import SqliteStore

if TYPE_CHECKING:
    from kgraph_platform.crawler.link import Linked

# Of `postgres://user:48213/x@db`, format 1 kept `postgres://user:48213`.
_MAY_BE_LOGIN = regex(r"(?<![\w+.:-])([\w+.:-]+)://([\w-]+(?:\.[\w-]+)?):(\d+)")


def upgrade_ledgers(settings: Settings) -> None:
    for name in [ledger.note("source")["name"] for ledger in ledgers(settings.home) if ledger.is_outdated]:
        with source_lock(settings.home, name):
            upgrade_ledger(settings, ledger_path(settings.home, name))


def upgrade_ledger(settings: Settings, path: Path) -> None:
    """Hold the source's lock. It may be killed and run again, since the ledger is replaced last."""
    if not path.exists():
        return
    with closing(Ledger(path)) as old:
        if not old.is_outdated:
            return
        if not old.note("source"):
            # No crawl got as far as saving anything.
            path.unlink()
            return
        source, folder = old.source(), output_folder(settings, old)
    # A new file is written, so that no secret remains in a free page of the old one.
    draft = path.with_suffix(".upgrade")
    for leftover in draft.parent.glob(f"{draft.name}*"):
        leftover.unlink()
    with closing(Ledger(draft)) as ledger, packages_lock(folder):
        packages = Packages.of(settings, folder)
        known = {*defined_hosts(packages), *_observed(settings)}
        withheld = _copy(path, draft, source, known)

        def disclose(tickets: Mapping[str, Collection[str]]) -> None:
            for key, own in tickets.items():
                ledger.disclose(key, {ticket: withheld[ticket] for ticket in own if ticket in withheld})

        linked, _ = link_ledger(
            ledger, context_of(source, None, packages, lambda: by_fingerprint(known)), disclose
        )
        if source.name in packages.sources:
            _clear_output(settings, packages, source.name, linked)
        note_output_folder(settings, ledger, folder)
        ledger.save()
    draft.replace(path)


def _observed(settings: Settings) -> list[str]:
    if not has_embedded_store(settings):
        return []
    with SqliteStore(sqlite_path(settings)) as store:
        return list(observed_names(store))


def _copy(old: Path, new: Path, source: CrawlSource, known: Collection[str]) -> dict[str, str]:
    """Gives what is withheld, by ticket."""
    withheld: dict[str, str] = {}
    with ExitStack() as stack:
        reader, writer = (stack.enter_context(closing(sqlite3.connect(path))) for path in (old, new))
        notes = reader.execute("SELECT * FROM notes WHERE name NOT IN ('emitted', 'recipe')")
        writer.executemany("INSERT INTO notes VALUES (?, ?)", notes)
        writer.executemany(
            "INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?)", reader.execute("SELECT * FROM items")
        )
        for *head, facts in reader.execute("SELECT * FROM documents"):
            key, media_type = head[:2]
            with withholding(key) as texts:
                try:
                    content = json.loads(facts)
                    _Scrubber(source, key, known).document(media_type, content)
                except (ValueError, LookupError, TypeError, AttributeError):
                    # It fits no shape, so the next crawl parses the file again.
                    content = None
            withheld |= texts
            writer.execute(
                "INSERT INTO documents VALUES (?, ?, ?, ?, ?)", (*head, msgspec.json.encode(content))
            )
        writer.commit()
    return withheld


class _Scrubber:
    """Changes the facts of one document in place."""

    def __init__(self, source: CrawlSource, key: str, known: Collection[str]) -> None:
        self._file = source.path / key if source.path else None
        self._known = known

    def document(self, media_type: str, facts: Any) -> None:
        if media_type == archives.MEDIA_TYPE:
            for member in facts:
                self.document(member["media_type"], member["facts"])
        elif media_type in rendered.MEDIA_TYPES:
            for _, manifest in facts["manifests"]:
                self._manifest(manifest)
        elif media_type == kubernetes.MEDIA_TYPE:
            self._manifest(facts)
        elif media_type == resources.MEDIA_TYPE:
            self._resources(facts)
        elif media_type == dotenv.MEDIA_TYPE:
            self._settings(facts)
        elif media_type == compose.MEDIA_TYPE:
            for fields in (service["fields"] for service in facts["services"]):
                for name in ("environment", "entrypoint", "command"):
                    self._settings(fields.get(name, []))
                for setting in fields.get("build.context", []):
                    setting[1] = without_logins_and_paths(setting[1])

    def _manifest(self, manifest: dict[str, Any]) -> None:
        containers = [container for workload in manifest["workloads"] for container in workload["containers"]]
        for container in containers:
            self._settings(container["variables"] + container["arguments"])
        for config_map in manifest["config_maps"]:
            self._settings(config_map["values"] + config_map["file_lines"])
        labelled = chain(
            (workload["labels"] for workload in manifest["workloads"]),
            (service["selector"] for service in manifest["services"]),
        )
        for labels in labelled:
            labels |= {key: label_fingerprint(key, value) for key, value in labels.items()}
        self._resources(manifest["resources"])

    def _resources(self, listed: list[dict[str, Any]]) -> None:
        for fields in (resource["fields"] for resource in listed):
            for path, value in list(fields.items()):
                name, values = path.rpartition(".")[2], value if isinstance(value, list) else [value]
                kept = [
                    text
                    for item in values
                    if (text := resources.scrub_field(name, self._without_logins(item)))
                ]
                fields[path] = kept if isinstance(value, list) else "".join(kept)
                if not kept:
                    del fields[path]

    def _settings(self, settings: list[list[Any]]) -> None:
        for setting in settings:
            name, value = setting[:2]
            if value:
                setting[1] = scrub(
                    name,
                    f"run {self._without_logins(value)}" if name == ARGUMENT else self._without_logins(value),
                )

    def _without_logins(self, value: str) -> str:
        return _MAY_BE_LOGIN.sub(lambda url: "" if self._is_login(url) else url[0], value)

    def _is_login(self, url: re.Match[str]) -> bool:
        """The original file decides if it is still there. Otherwise a doubtful URL is dropped."""
        scheme, host, port = url.groups()
        if host.lower() in self._known or port in USUAL_PORTS:
            return False
        if written := re.search(rf"{re.escape(url[0])}(?!\d)\S*", self._text):
            return not without_logins_and_paths(written[0]).startswith(url[0])
        return not scheme.startswith(("http", "ws", "grpc"))

    @cached_property
    def _text(self) -> str:
        with suppress(OSError):
            if self._file and self._file.is_file():
                return decoded(self._file.read_bytes())
        return ""


def _clear_output(settings: Settings, packages: Packages, name: str, linked: "Linked") -> None:
    """Removes the logins that were taken for addresses. Only a crawl may add elements."""
    elements, entry = packages.elements(name), packages.sources[name]
    mistaken = set(_mistaken_addresses(elements, linked))
    kept = {
        key: element
        for key, element in elements.items()
        if (element.target_id if isinstance(element, Edge) else key) not in mistaken
    }
    if mistaken and has_embedded_store(settings):
        with open_engine(settings) as engine:
            if engine.store.record(SOURCE_RECORDS, name):
                engine.publish(publication(name, entry, kept))
        with SqliteStore(sqlite_path(settings)) as store:
            erase_history(store, elements.keys() - kept.keys())
            store.database.compact()
    propose(packages, name, linked.unmatched)
    packages.replace(name, kept, entry)
    emit(packages)


def _mistaken_addresses(elements: Mapping[str, Element], linked: "Linked") -> Iterator[str]:
    def spelled(attributes: Mapping[str, Any]) -> tuple[object, object]:
        return attributes.get("server.address"), attributes.get("server.port")

    found = {spelled(node.attributes) for node in linked.elements.values() if node.type == "address"}
    edges = [element for element in elements.values() if isinstance(element, Edge)]
    defined = {edge.source_id for edge in edges}
    for address in {edge.target_id for edge in edges if edge.type == "connects_to"} - defined:
        if elements[address].type == "address" and spelled(elements[address].attributes) not in found:
            yield address
