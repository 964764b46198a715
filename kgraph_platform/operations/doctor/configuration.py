"""Checks the settings, the variables that override them, and the registry."""

import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from importlib.util import find_spec

from kgraph_platform.crawler.settings import CrawlSettings, configured_sources
from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.settings import IdentitySettings
from kgraph_platform.explorer.settings import ExplorerSettings
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.operations.backup.settings import BackupSettings
from kgraph_platform.operations.doctor.finding import Check, Finding
from kgraph_platform.operations.settings import DagsterSettings
from kgraph_platform.processes.monitoring_settings import MonitoringSettings
from kgraph_platform.questions.prometheus import prometheus_of
from kgraph_platform.questions.settings import DriftSettings, PrometheusSettings, TracesSettings
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Section, Settings
from kgraph_platform.store.arango.settings import ArangoSettings
from kgraph_platform.store.base import StoreSettings
from kgraph_platform.traces.pull.settings import PullSettings, configured_pulls
from kgraph_platform.traces.receiver.settings import ReceiverSettings

SECTIONS: tuple[type[Section], ...] = (
    ArangoSettings,
    BackupSettings,
    CrawlSettings,
    DagsterSettings,
    DriftSettings,
    ExplorerSettings,
    FlinkSettings,
    GremlinSettings,
    IdentitySettings,
    KafkaSettings,
    LifecycleSettings,
    MonitoringSettings,
    PrometheusSettings,
    PullSettings,
    ReceiverSettings,
    StoreSettings,
    TracesSettings,
)
_UNCHECKED = ["SECRET", "JOB_SECRET", "COLLECTOR", "TEST"]
if find_spec("confluent_kafka"):
    from kgraph_platform.indexer.service import IndexerSettings

    SECTIONS += (IndexerSettings,)
else:
    _UNCHECKED.append("INDEXER")

_OUTSIDE_TABLES = ("HOME", "CONFIG", "REGISTRY", "SEND_TOKEN", "DAGSTER_STORAGE_URL")
# Kubernetes gives each pod such variables for every Service whose name begins with kgraph.
_SERVICE_LINK = re.compile(r".+_(SERVICE_(HOST|PORT\w*)=.*|PORT_\d+_(TCP|UDP)\w*=.*|PORT=(tcp|udp)://.*)")


def _tables(settings: Settings) -> Iterator[Finding]:
    faults = []
    for model in SECTIONS:
        try:
            # A section's `of` also checks the files that it names.
            model.of(settings) if hasattr(model, "of") else settings.section(model)
            if model is CrawlSettings:
                configured_sources(settings)
            elif model is PrometheusSettings:
                prometheus_of(settings)
            elif model is PullSettings:
                configured_pulls(settings)
        except KgraphError as error:
            fix = "Correct it there. A variable wins over the file."
            faults.append(Finding(f"settings [{model.table}]", "failed", str(error), fix))
    read = str(settings.file) if settings.file.exists() else "The defaults"
    yield from faults or [Finding("settings", "ok", f"{read}, with the KGRAPH_* variables.")]


def variables() -> Iterator[Finding]:
    names = [f"{model.table}_{field}".upper() for model in SECTIONS for field in model.model_fields]
    names += _OUTSIDE_TABLES
    for variable, value in sorted(os.environ.items()):
        prefix, _, name = variable.upper().partition("_")
        is_unchecked = any(name.startswith(f"{unchecked}_") for unchecked in _UNCHECKED)
        is_foreign = is_unchecked or _SERVICE_LINK.fullmatch(f"{variable}={value}")
        if prefix == "KGRAPH" and name not in names and not is_foreign:
            near = get_close_matches(name, names, n=1)
            fix = f"Did you mean KGRAPH_{near[0]}?" if near else "Unset it."
            yield Finding("variables", "warning", f"{variable} is no setting, and is ignored.", fix)


def _registry(settings: Settings) -> Iterator[Finding]:
    registry = load_registry(settings.registry)
    origin = f"Built in, and from {settings.registry}" if settings.registry else "Built in"
    types = f"{len(registry.entities)} entities, {len(registry.relationships)} relationships"
    yield Finding("registry", "ok", f"{origin}: {types}.")
    Policy.of(settings.section(LifecycleSettings), registry)


CHECKS = [
    Check("settings", _tables, "Correct it there."),
    Check("variables", lambda _: variables(), "Unset it."),
    Check("registry", _registry, "Correct what is named. `kgraph registry check` lists a registry's faults."),
]
