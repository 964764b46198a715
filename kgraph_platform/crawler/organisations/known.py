"""The organisations that have been crawled. Each has a ledger, whose items are its repositories."""

from collections.abc import Collection
from contextlib import closing
from typing import Any, NamedTuple

from kgraph_platform.crawler.forgetting import delete_ledger, forget_sources
from kgraph_platform.crawler.hosting import Account, account_at
from kgraph_platform.crawler.runner.ledger import MEMBERS, Ledger, ledger_path, source_lock
from kgraph_platform.crawler.runner.ledger_index import ledgers_where
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.settings import Settings


class Known(NamedTuple):
    source: CrawlSource
    members: dict[str, dict[str, Any]]

    def is_at(self, account: Account) -> bool:
        own = account_at(self.source.url)
        return own is not None and own.name == account.name


def known_organisations(settings: Settings) -> dict[str, Known]:
    ledgers = ledgers_where(settings.home, lambda heading: heading.is_organisation)
    return {known.source.name: known for known in map(_known, ledgers) if known}


def known_organisation(settings: Settings, name: str) -> Known | None:
    if not (path := ledger_path(settings.home, name)).exists():
        return None
    with closing(Ledger(path)) as ledger:
        return _known(ledger)


def _known(ledger: Ledger) -> Known | None:
    members = ledger.note(MEMBERS)
    return None if members is None else Known(ledger.source(), members)


def forget_members(settings: Settings, organisation: str, names: Collection[str]) -> int:
    """One that another organisation also has, as a subgroup does, stays. Gives the elements retracted."""
    others = [known for name, known in known_organisations(settings).items() if name != organisation]
    own = [name for name in names if not any(name in other.members for other in others)]
    return forget_sources(settings, own)


def forget_organisation(settings: Settings, known: Known) -> int:
    with source_lock(settings.home, known.source.name):
        retracted = forget_members(settings, known.source.name, known.members)
        delete_ledger(settings, known.source.name)
    return retracted
