"""Which sources a run of `kgraph crawl` reads."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from kgraph_platform.cli.output import counted, note, one_line
from kgraph_platform.crawler.connectors.git import GIT_URL
from kgraph_platform.crawler.connectors.known_servers import known_servers
from kgraph_platform.crawler.hosting import PUBLIC_HOSTS, spelled_alike
from kgraph_platform.crawler.organisations.known import Known, known_organisations
from kgraph_platform.crawler.runner.gone import gone_folders, gone_message
from kgraph_platform.crawler.runner.ledger import ledgers_named
from kgraph_platform.crawler.settings import CrawlSource, configured_sources
from kgraph_platform.crawler.upkeep import dangling_links, stale_sources
from kgraph_platform.durations import parse_duration
from kgraph_platform.engines.profile import open_store, profile_of
from kgraph_platform.errors import KgraphError
from kgraph_platform.settings import Settings

_SHOWN = 10


def from_arguments(settings: Settings, targets: tuple[str, ...], flags: dict[str, Any]) -> list[CrawlSource]:
    configured = configured_sources(settings)
    organisations = cache(lambda: list(known_organisations(settings).values()))
    described = [_described(settings, configured, organisations, target) for target in targets or configured]
    if not described:
        raise click.UsageError(
            "Give a PATH or a URL, or list sources under [[crawl.sources]] in kgraph.toml."
        )
    if flags["name"] and len(described) > 1:
        raise click.UsageError("--name fits one source only.")
    if flags["credential"] and len(described) > 1:
        raise click.UsageError("--credential fits one source only.")
    if not all("=" in option for option in flags["options"]):
        raise click.UsageError("--option takes NAME=VALUE.")
    written = dict(option.split("=", 1) for option in flags["options"])
    options = {name: {"true": True, "false": False}.get(value, value) for name, value in written.items()}
    given = {key: value for key, value in flags.items() if value}
    if given.pop("infer_schema", False):
        options["inferSchemaIfMissing"] = True
    try:
        return [
            CrawlSource(**fields | given | {"options": fields.get("options", {}) | options}).seen_from(
                Path.cwd()
            )
            for fields in described
        ]
    except ValidationError as error:
        raise KgraphError(error.errors()[0]["msg"].replace("Value error, ", "Cannot crawl: ")) from None


def _described(
    settings: Settings,
    configured: dict[str, CrawlSource],
    organisations: Callable[[], list[Known]],
    target: str,
) -> dict[str, Any]:
    if target in configured:
        return configured[target].model_dump()
    if not Path(target).exists():
        for ledger in ledgers_named(settings.home, [target]):
            return ledger.source().model_dump()
    if not Path(target).exists() and any(
        host.fullmatch(target.split("/")[0]) for host in PUBLIC_HOSTS.values()
    ):
        target = f"https://{target}"
    is_url = "://" in target or (GIT_URL.match(target) and not Path(target).exists())
    located: dict[str, Any] = {"url": target} if is_url else {"path": Path(target)}
    location = CrawlSource.model_construct(**located).seen_from(Path.cwd()).location
    for source in configured.values():
        if spelled_alike(source.location) == spelled_alike(location):
            return source.model_dump()
    # A repository's page has the same URL as its clone, but for the suffix.
    member = location.partition("://")[2].rstrip("/").removesuffix(".git")
    if is_url and any(member in known.members for known in organisations()):
        return {"url": f"{location.rstrip('/').removesuffix('.git')}.git"}
    return located


def from_graph(settings: Settings, known: bool, stale: str | None) -> list[tuple[CrawlSource, Path | None]]:
    """Return each source with the output folder of its last crawl, if that is to be used again."""
    chosen: dict[str, tuple[CrawlSource, Path | None]] = {}
    if stale:
        try:
            age = parse_duration(stale)
        except ValueError as error:
            raise click.BadParameter(str(error), param_hint="--stale") from None
        chosen = {source.name: (source, out) for source, out in stale_sources(settings, age)}
    if known:
        servers = known_servers(settings)
        for server in servers.unnamed:
            note(
                f"Not contacted, since crawl.servers does not name it: {server.system} at {one_line(server)}"
            )
        for address in servers.unknown:
            note(f"Not contacted, since the graph knows no database or broker at {address}")
        chosen |= {source.name: (source, None) for source in servers.sources}
    if not chosen:
        note("There is nothing to crawl.")
    return list(chosen.values())


def note_gone_folders(settings: Settings, but: set[str]) -> None:
    """Warn of crawled folders that are gone.

    One that was moved would stay in the graph as a second source.
    """
    with suppress(KgraphError), open_store(settings) as store:
        for name, folder in gone_folders(settings.home, store).items():
            if folder not in but:
                note(one_line(" ".join(gone_message(name, folder))))


def note_dangling_links(settings: Settings, out: Path | None) -> None:
    links = dangling_links(settings, out) if profile_of(settings) else []
    for link in links[:_SHOWN]:
        note(one_line(f"dangling: {link.place}: {link.start} {link.link} {link.target}"))
    if links[_SHOWN:]:
        note(f"`kgraph dangling` lists all {counted(len(links), 'link')}.")
