"""Checks the store, the servers and the crawl sources that the settings name or kgraph started."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import httpx

from kgraph_platform.crawler.connectors import open_connector
from kgraph_platform.crawler.hosting import account_at
from kgraph_platform.crawler.settings import CrawlSource, configured_sources
from kgraph_platform.engines.profile import STREAMING, open_store, profile_of, sqlite_path, uses_arango
from kgraph_platform.errors import require_extra
from kgraph_platform.flink.deployment import Deployment
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.operations import checks, instance, intake, probes, topics
from kgraph_platform.operations.backup.embedded import check_database
from kgraph_platform.operations.doctor.finding import Check, Finding
from kgraph_platform.operations.settings import DagsterSettings
from kgraph_platform.operations.verdict import POLL_SECONDS, run_check
from kgraph_platform.processes.running import Running, recorded_port, supervised
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings
from kgraph_platform.stack.health import PartReport, part_reports
from kgraph_platform.store.arango.settings import ArangoSettings
from kgraph_platform.store.migration import IncompatibleRegistryError, plan_migration
from kgraph_platform.store.sqlite import SqliteStore

_UP = "Run `kgraph up`."


def _store(settings: Settings) -> Iterator[Finding]:
    is_arango = uses_arango(settings)
    if not (is_arango or sqlite_path(settings).exists()):
        if profile_of(settings) == STREAMING:
            fix = "`kgraph up` creates it. If it was lost, run `kgraph rebuild` after that."
            yield Finding("store", "warning", f"There is no {sqlite_path(settings)}.", fix)
        else:
            yield Finding("store", "ok", "There is no graph yet. `kgraph demo` shows how to fill one.")
        return
    place = f"ArangoDB at {settings.section(ArangoSettings).url}" if is_arango else sqlite_path(settings)
    with open_store(settings) as store:
        if isinstance(store, SqliteStore):
            check_database(store, sqlite_path(settings))
        if store.registry() is None:
            yield Finding("store", "failed", f"{place} is not migrated yet.", "Run `kgraph migrate`.")
            return
        yield Finding("store", "ok", f"{place}: {sum(store.counts().values()):,} elements.")
        if Deployment.read(store).wanted == "dropped":
            detail = "A restore, or dropping the state, is under way or was cut short."
            yield Finding("store", "failed", detail, "Wait for it, or run the same command again.")
        try:
            changes = plan_migration(store, load_registry(settings.registry))
        except IncompatibleRegistryError as error:
            detail, _, fix = str(error).rpartition("\n")
            yield Finding("schema", "failed", detail, fix)
            return
    if changes:
        detail = f"The store differs from the registry: {'; '.join(changes[:3])}{' ...' * (len(changes) > 3)}"
        yield Finding("schema", "warning", detail, "Run `kgraph migrate`.")
    else:
        yield Finding("schema", "ok", "The store has the registry, and the layout that follows from it.")


def _servers(settings: Settings) -> Iterator[Finding]:
    if profile_of(settings) != STREAMING:
        return
    has_own = {
        "kafka": settings.section(KafkaSettings).is_local,
        "flink": settings.section(FlinkSettings).is_local,
    }
    if all(has_own.values()) and Running.read(settings.home) is None:
        yield Finding("stack", "failed", "Kafka, Flink and the indexer are not running.", _UP)
        return
    reports = {report.name: report for report in part_reports(settings)}
    for name, report in reports.items():
        # A live process does not show that a part works, and the indexer and the receiver have checks.
        if name in ("kafka", "flink", "job") or report.state == "down":
            yield _part(report, has_own.get(name, True) and not supervised(settings.home))
    if reports["job"].state == "up":
        yield Finding.of(
            "job version", run_check(checks.job_has_current_hash, settings), "Run `kgraph job deploy`."
        )
    if reports["kafka"].state != "up":
        return
    fix = "Change it with kafka-configs.sh --alter, as the runbook says."
    yield Finding.of("topics", run_check(checks.topics_have_right_policy, settings), fix)
    fix = "Read its log, with `kgraph logs indexer`. `kgraph up` or `kgraph indexer` starts one."
    fix = probes.step_if_hung(settings, "indexer") or fix
    yield Finding.of("indexer", run_check(probes.indexer_is_keeping_up, settings), fix)
    fix = "See `kgraph dead-letters list --streaming`."
    yield Finding.of("dead letters", run_check(topics.no_dead_letters_are_new, settings), fix, is_minor=True)
    if "receiver" not in reports or reports["receiver"].state != "down":
        fix = probes.step_if_hung(settings, "receiver") or "Read its log, and start it again."
        yield Finding.of("receiver", run_check(intake.receiver_is_up, settings), fix)
    fix = "Point an SDK or a Collector at kgraph. `kgraph status` shows where the spans stop."
    yield Finding.of("evidence", run_check(intake.evidence_is_fresh, settings), fix, is_minor=True)


def _part(report: PartReport, needs_up: bool) -> Finding:
    if report.state != "down":
        return Finding(report.name, "ok" if report.state == "up" else "unknown", report.detail)
    fixes = {
        "kafka": "Check that it runs, and the address, TLS and account in [kafka].",
        "flink": "Check that the JobManager and a TaskManager run, and flink.url.",
        "job": "Mend the cause, if one is named, and run `kgraph job deploy`.",
    }
    fix = (
        _UP
        if needs_up and report.name != "job"
        else fixes.get(report.name, "Read its log with `kgraph logs`.")
    )
    return Finding(report.name, "failed", report.detail, fix)


def _gremlin(settings: Settings) -> Iterator[Finding]:
    port = recorded_port(settings.home, "gremlin.port")
    if port or GremlinSettings.of(settings).url:
        fix = "Read its log, with `kgraph logs gremlin`, and check gremlin.url and KGRAPH_GREMLIN_PASSWORD."
        yield Finding.of("gremlin", probes.gremlin_answers(settings), fix)


def _dagster(settings: Settings) -> Iterator[Finding]:
    options = settings.section(DagsterSettings)
    if options.postgres_url:
        yield (database := _postgres(options.postgres_url.get_secret_value()))
        if database.state != "ok":
            return
    if not (instance.instance_folder(settings) / "dagster.yaml").exists():
        return
    require_extra("dagster", "dagster_webserver")
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(options.host, options.host)
    url = httpx.URL(scheme="http", host=host, port=options.port)
    try:
        httpx.get(url.join("/server_info"), timeout=POLL_SECONDS, trust_env=False).raise_for_status()
        yield Finding("dagster", "ok", str(url))
    except httpx.HTTPError:
        fix = "Start it with `kgraph dagster`, or set dagster.host and dagster.port to where it is."
        yield Finding("dagster", "warning", f"Its UI does not answer at {url}.", fix)
        # The daemon can run separately only with PostgreSQL, and asking it takes seconds.
        if not options.postgres_url:
            return
    variables = os.environ | instance.instance_variables(settings)
    if subprocess.run(instance.liveness_command_line(), env=variables, capture_output=True).returncode:
        detail = "It has no recent heartbeat, so no sensor or schedule runs."
        yield Finding("dagster daemon", "warning", detail, "Read Dagster's log, and start it again.")
    else:
        yield Finding("dagster daemon", "ok", "It is alive.")


def _postgres(url: str) -> Finding:
    require_extra("dagster-postgres", "dagster_postgres")
    from sqlalchemy import NullPool, create_engine
    from sqlalchemy.exc import ArgumentError, DBAPIError

    fix = "Check dagster.postgres_url. Special characters in its password must be percent-encoded."
    # With a second @, a part of the password would be taken for the host, and named in the error.
    if url.count("@") > 1:
        return Finding("dagster storage", "failed", "Its URL has more than one @.", fix)
    try:
        timeout = {"connect_timeout": POLL_SECONDS}
        create_engine(instance.with_driver(url), poolclass=NullPool, connect_args=timeout).connect().close()
    except DBAPIError as error:
        return Finding("dagster storage", "failed", " ".join(str(error.orig).split()), fix)
    except (ArgumentError, ValueError):
        return Finding("dagster storage", "failed", "Its URL cannot be read.", fix)
    return Finding("dagster storage", "ok", "PostgreSQL answers.")


def _source(source: CrawlSource, settings: Settings) -> Iterator[Finding]:
    short_timeout = {"timeout": POLL_SECONDS} if source.url else {}
    source = source.model_copy(update={"options": source.options | short_timeout})
    if not account_at(source.url) or not _is_an_organisation(source, settings):
        with closing(open_connector(source, settings)) as connector:
            connector.check()
    yield Finding(f"source {source.name}", "ok", source.location)


def _is_an_organisation(source: CrawlSource, settings: Settings) -> bool:
    """Raises if it is one that cannot be found."""
    from kgraph_platform.crawler.organisations.selection import NoGroupError, organisation_meant

    impatient = source.model_copy(update={"options": source.options | {"max_wait": 0}})
    try:
        organisation = organisation_meant(settings, impatient, lambda text: None)
    except NoGroupError:
        return False
    if organisation:
        organisation.check()
    return organisation is not None


def source_checks(settings: Settings) -> list[Check]:
    fix = "Check its path or url, its options and its credential in [[crawl.sources]]."
    return [
        Check(f"source {name}", partial(_source, source), fix)
        for name, source in configured_sources(settings).items()
    ]


CHECKS = [
    Check("store", _store, "For ArangoDB, check [arango]. Move a damaged file away, and restore or rebuild."),
    Check("servers", _servers, "Check the [kafka] and [flink] settings."),
    Check("gremlin", _gremlin, "Check the [gremlin] settings."),
    Check("dagster", _dagster, "Check the [dagster] settings."),
]
