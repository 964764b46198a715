"""Reports faults in the settings, and reads around them, so that a typing mistake ends no watching."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from kgraph_platform.crawler.settings import CrawlSettings, configured_sources
from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.settings import IdentitySettings
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.lifecycle.policy import LifecycleSettings
from kgraph_platform.operations.backup.settings import BackupSettings
from kgraph_platform.operations.settings import DagsterSettings
from kgraph_platform.operations.verdict import Verdict
from kgraph_platform.questions.settings import DriftSettings
from kgraph_platform.settings import Section, SectionT, Settings
from kgraph_platform.store.arango.settings import ArangoSettings
from kgraph_platform.store.base import StoreSettings
from kgraph_platform.traces.pull.settings import PullSettings, configured_pulls

_T = TypeVar("_T")

# These are the tables that Dagster reads. The others may need variables that only their own part is given.
_TABLES: tuple[type[Section], ...] = (
    ArangoSettings,
    BackupSettings,
    CrawlSettings,
    DagsterSettings,
    DriftSettings,
    FlinkSettings,
    GremlinSettings,
    IdentitySettings,
    KafkaSettings,
    LifecycleSettings,
    PullSettings,
    StoreSettings,
)


def settings_are_valid(settings: Settings) -> Verdict:
    faults = []
    for model in _TABLES:
        try:
            settings.section(model)
            if model is CrawlSettings:
                configured_sources(settings)
            elif model is PullSettings:
                configured_pulls(settings)
        except KgraphError as error:
            faults.append(str(error))
    if faults:
        return Verdict("failed", "\n".join(faults), marker="\n".join(faults))
    return Verdict("ok", "Every setting that Dagster reads is valid.")


def unless_faulty(read: Callable[[Settings], _T], settings: Settings, otherwise: _T) -> _T:
    with suppress(KgraphError):
        return read(settings)
    return otherwise


def readable_settings() -> Settings:
    """Load the settings. If the file cannot be read, only the variables count."""
    try:
        return Settings.load()
    except KgraphError:
        # Without the variable, which `kgraph dagster` sets, the data folder would be a guess.
        if home := os.environ.get("KGRAPH_HOME"):
            return Settings(Path(home).expanduser().absolute())
        raise


def valid_part(settings: Settings, model: type[SectionT]) -> SectionT:
    """Read a table, with the default in place of each faulty key."""

    def read(table: dict[str, object]) -> SectionT:
        return replace(settings, tables={model.table: table}).section(model)

    valid = {}
    with suppress(KgraphError):
        return settings.section(model)
    for key, value in settings.tables.get(model.table, {}).items():
        with suppress(KgraphError):
            read({key: value})
            valid[key] = value
    return read(valid)


def dagster_options(settings: Settings) -> DagsterSettings:
    return valid_part(settings, DagsterSettings)
