"""Repositories made for a test, and what the crawler makes of them."""

from collections import defaultdict
from contextlib import closing
from functools import partial
from textwrap import dedent
from urllib.parse import unquote

from kgraph_platform.crawler.claims import Context
from kgraph_platform.crawler.connectors.tuples import Outcome
from kgraph_platform.crawler.formats import Document, NothingToRead, formats, media_type_of, with_companions
from kgraph_platform.crawler.formats.common.tree import Tree
from kgraph_platform.crawler.runner.ledger import Ledger
from kgraph_platform.crawler.runner.linking import link_ledger
from kgraph_platform.crawler.runner.service.messages import Parsed
from kgraph_platform.crawler.runner.service.worker import parse
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.model.provenance import provenance_of, without_provenance


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_files(root, files):
    for key, text in files.items():
        (root / key).parent.mkdir(parents=True, exist_ok=True)
        (root / key).write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
    return root


def parsed_in_place(root, ledger_file, registry, **source):
    """The ledger and what is linked from it. Parsing without the service keeps these tests quick."""
    ledger = Ledger(ledger_file)
    contents = {
        str(path.relative_to(root)): path.read_bytes() for path in sorted(root.rglob("*")) if path.is_file()
    }
    tree = Tree(contents, contents.__getitem__)

    def read(key, media_type, tickets=()):
        try:
            format = formats().get(media_type)
            data = with_companions(key, format, tree) if format and format.companions else contents[key]
            parsed = parse(media_type, Document(key, data), tickets) if media_type else Parsed()
        except NothingToRead as reason:
            parsed = Parsed(note=str(reason))
        if parsed.facts:
            found = (media_type, "", parsed.facts, parsed.wants)
            ledger.record(Outcome(key, "parsed", parsed.note, "", *found, disclosed=parsed.disclosed))
        else:
            ledger.record(Outcome(key, "skipped" if parsed.status == "OK" else "failed", parsed.note))

    def read_again(tickets):
        for key, own in tickets.items():
            read(key, ledger.last_read(key)[0], own)

    for _ in range(2):
        wanted = ledger.wanted()
        for key in contents:
            read(key, wanted.get(key) or media_type_of(key, partial(contents.get, key)))
    context = Context(CrawlSource(name="repo", path=root, **source), registry)
    linked, unread = link_ledger(ledger, context, read_again)
    assert not unread
    return ledger, linked


class Declared:
    """Nodes go by the last part of their id, and addresses as `host:port`."""

    def __init__(self, crawled):
        ledger, linked = crawled
        with closing(ledger):
            self.ledger = {entry.key: entry for entry in ledger.entries()}
        self.elements = linked.elements
        self.warnings = linked.warnings

    def ids(self, entity):
        return {unquote(key) for key, each in self.elements.items() if each.type == entity}

    def nodes(self, entity):
        return {
            label(key): without_provenance(each.attributes)
            for key, each in self.elements.items()
            if each.type == entity
        }

    def places(self, relationship):
        found = defaultdict(list)
        for each in self.elements.values():
            if each.type == relationship:
                places = [str(place) for source in provenance_of(each.attributes) for place in source.places]
                found[f"{label(each.source_id)} -> {label(each.target_id)}"] += places
        return dict(found)

    def edges(self, relationship):
        return set(self.places(relationship))


def label(element_id):
    kind, *parts = map(unquote, element_id.split(":"))
    return ":".join(filter(None, parts[1:])) if kind == "address" else parts[-1]
