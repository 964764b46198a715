"""Takes a source out of the graph, by the name that an operator typed."""

from kgraph_platform.crawler.organisations.known import known_organisations
from kgraph_platform.crawler.settings import configured_sources
from kgraph_platform.crawler.sources import forget_source, with_members
from kgraph_platform.engines.profile import open_store
from kgraph_platform.errors import KgraphError
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import SOURCE_RECORDS
from kgraph_platform.traces.pull.settings import configured_pulls

_SHOWN_NAMES = 50


class UnlistedSourceError(KgraphError):
    def __init__(self, settings: Settings, name: str) -> None:
        super().__init__(
            f"{settings.file} no longer lists {name}. Click Reload definitions, and launch `forget_source` "
            "to take what it said out of the graph."
        )


def listed_sources(settings: Settings) -> set[str]:
    """Name what the schedules read, with the repositories of each organisation."""
    return with_members(settings, configured_sources(settings)) | configured_pulls(settings).keys()


def forget(settings: Settings, name: str) -> int:
    """Return the number of elements that were retracted."""
    organisations = known_organisations(settings)
    with open_store(settings) as store:
        known = store.records(SOURCE_RECORDS).keys() | organisations.keys()
    if name not in known:
        members = {member for organisation in organisations.values() for member in organisation.members}
        unlisted = sorted(known - members - listed_sources(settings))[:_SHOWN_NAMES]
        raise KgraphError(
            "No source has that name, so nothing was forgotten. "
            f"In the graph and not in {settings.file.name}: {', '.join(unlisted) or 'none'}."
        )
    return forget_source(settings, name)
