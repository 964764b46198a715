"""Whether a source is an organisation, and which one."""

from collections.abc import Callable
from contextlib import closing

from kgraph_platform.crawler.hosting import Account, account_at
from kgraph_platform.crawler.organisations.known import Known, known_organisations
from kgraph_platform.crawler.organisations.listing import Organisation
from kgraph_platform.crawler.runner.ledger import MEMBERS, WHOLE_AT, Ledger, ledger_path
from kgraph_platform.crawler.runner.ledger_index import ledgers_where
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.errors import KgraphError
from kgraph_platform.settings import Settings


class NoGroupError(KgraphError):
    """The URL cannot be read as a group's, and may still be a repository's."""


def organisation_meant(
    settings: Settings, source: CrawlSource, tell: Callable[[str], None]
) -> Organisation | None:
    """With a name, and with the settings of the known one that it turns out to be."""
    if (account := account_at(source.url)) is None:
        return None
    known = [known for known in known_organisations(settings).values() if known.is_at(account)]
    is_in_doubt = account.may_be_a_repository and not known
    if is_in_doubt and _was_a_repository(settings, source):
        return None
    source = _named(source, account, known).model_copy(update={"url": account.url}).completed(settings)
    try:
        organisation = Organisation(settings, source, account, tell)
        if is_in_doubt:
            organisation.check()
    except KgraphError as error:
        raise NoGroupError(str(error)) if is_in_doubt else error from None
    _refuse_another_sources_name(settings, source.name)
    return organisation


def _was_a_repository(settings: Settings, source: CrawlSource) -> bool:
    ledgers = ledgers_where(settings.home, lambda heading: heading.is_at({source.location}))
    return any(ledger.note(WHOLE_AT) is not None for ledger in ledgers)


def _named(source: CrawlSource, account: Account, known: list[Known]) -> CrawlSource:
    if source.name or not known:
        return source
    if len(known) > 1:
        names = ", ".join(sorted(one.source.name for one in known))
        raise KgraphError(f"{account.url} is read by several sources: {names}. Crawl one by its name.")
    earlier = known[0].source
    stated = source.model_dump(exclude_defaults=True) | {"options": earlier.options | source.options}
    return CrawlSource(**earlier.model_dump() | stated)


def _refuse_another_sources_name(settings: Settings, name: str) -> None:
    if (path := ledger_path(settings.home, name)).exists():
        with closing(Ledger(path)) as ledger:
            if ledger.note(WHOLE_AT) is not None and ledger.note(MEMBERS) is None:
                raise KgraphError(
                    f"{name} is {ledger.source().location}. Choose another name, or forget it first."
                )
