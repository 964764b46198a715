"""Opens the store and the engine of a data folder, whichever profile it holds."""

import logging
from contextlib import suppress
from pathlib import Path

from kgraph_platform.errors import KgraphError, require_extra
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.lifecycle.engine import Engine
from kgraph_platform.lifecycle.policy import LifecycleSettings
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.settings import Settings
from kgraph_platform.store.arango.settings import ArangoSettings
from kgraph_platform.store.base import STATUS_RECORDS, GraphStore, Record, Role, StoreSettings, now_ms
from kgraph_platform.store.migration import check_compatible, migrate, plan_migration
from kgraph_platform.store.sqlite import SqliteStore

logger = logging.getLogger(__name__)

EMBEDDED = "embedded"
STREAMING = "streaming"

_STATUS_LAPSES_MS = 180_000


class NoGraphError(KgraphError):
    def __init__(self, home: Path, profile: str | None = None) -> None:
        super().__init__(
            f"The store of {home} is missing. `kgraph rebuild` restores it from Kafka."
            if profile == STREAMING
            else f"There is no graph in {home} yet. Read trace files with `kgraph ingest PATH`, "
            "fetch them from a back end with `kgraph pull`, "
            "receive live traces with `kgraph serve`, or try `kgraph demo`."
        )


def profile_of(settings: Settings) -> str | None:
    """Return the data folder's profile. An unused folder has none, unless the settings name servers."""
    if recorded := _recorded_profile(settings):
        return recorded
    names_servers = settings.section(ArangoSettings).url or not settings.section(KafkaSettings).is_local
    return STREAMING if names_servers else None


def _recorded_profile(settings: Settings) -> str | None:
    marker = settings.home / "profile"
    profile = marker.read_text(encoding="utf-8-sig").strip() if marker.is_file() else ""
    if profile not in ("", EMBEDDED, STREAMING):
        raise KgraphError(f"{marker} names the profile '{profile}', which this kgraph does not have.")
    return profile or None


def _record_profile(settings: Settings, profile: str) -> None:
    if _recorded_profile(settings) != profile:
        settings.home.mkdir(parents=True, exist_ok=True)
        if not (_recorded_profile(settings) or sqlite_path(settings).exists()):
            cleared_marker(settings).touch()
        (settings.home / "profile").write_text(f"{profile}\n", encoding="utf-8")
        # The default folders often lie in a repository, whose commits and crawls must leave them out.
        if settings.home.name in (".kgraph", ".kgraph-demo"):
            (settings.home / ".gitignore").write_text("*\n", encoding="utf-8")


def claim_streaming(settings: Settings) -> None:
    """Mark the data folder as streaming. Refuse if it holds an embedded graph, which Kafka never saw."""
    if _recorded_profile(settings) != STREAMING and _holds_embedded_graph(settings):
        raise KgraphError(
            f"{settings.home} holds an embedded graph, which the streaming profile cannot take over. "
            "Name another data folder with --home or KGRAPH_HOME, or move this one away, "
            "and then ingest and crawl your sources again."
        )
    _record_profile(settings, STREAMING)


def _holds_embedded_graph(settings: Settings) -> bool:
    if not sqlite_path(settings).is_file():
        return False
    with SqliteStore(sqlite_path(settings)) as store:
        return bool(store.counts()) or any(
            status["running"] and now_ms() - status["updated_at_unix_ms"] < _STATUS_LAPSES_MS
            for status in store.records(STATUS_RECORDS).values()
        )


def sqlite_path(settings: Settings) -> Path:
    return settings.home / "graph.db"


def has_embedded_store(settings: Settings) -> bool:
    return sqlite_path(settings).is_file() and profile_of(settings) != STREAMING


def cleared_marker(settings: Settings) -> Path:
    """Return the file that exists once `operations.clearing` has nothing to do in the data folder."""
    return settings.home / "secrets-cleared"


def uses_arango(settings: Settings) -> bool:
    return bool(settings.section(ArangoSettings).url) and profile_of(settings) == STREAMING


def open_store(settings: Settings, role: Role = "reader") -> GraphStore:
    """The role chooses the ArangoDB account. Only a migrator creates anything."""
    if uses_arango(settings):
        require_extra("streaming", "arango")
        from kgraph_platform.store.arango.store import ArangoStore

        return ArangoStore(ArangoSettings.of(settings), role)
    if role == "migrator":
        _record_profile(settings, profile_of(settings) or EMBEDDED)
    elif not sqlite_path(settings).is_file():
        raise NoGraphError(settings.home, _recorded_profile(settings))
    return SqliteStore(sqlite_path(settings), is_reader=role == "reader")


def status_record(settings: Settings, stage: str) -> Record:
    """Return a stage's status. It is empty if the stage has none, or the store cannot be read."""
    try:
        with open_store(settings) as store:
            return store.record(STATUS_RECORDS, stage) or {}
    except KgraphError:
        return {}


def migrate_store(settings: Settings, *, only_plan: bool = False) -> list[str]:
    """Create the store if need be, migrate it to the registry, and return one line for each change."""
    from kgraph_platform.registry.resolve import load_registry

    registry = load_registry(settings.registry)
    is_absent = not (uses_arango(settings) or sqlite_path(settings).is_file())
    with (
        SqliteStore(Path(":memory:"))
        if only_plan and is_absent
        else open_store(settings, "migrator") as store
    ):
        changes = plan_migration(store, registry)
        if changes and not only_plan:
            with store.writing():
                migrate(store, registry)
        return changes


def last_good_registry(settings: Settings) -> Registry:
    """Return the user's registry, or the store's while the user's is faulty or does not fit the graph."""
    from kgraph_platform.registry.resolve import load_registry

    with suppress(NoGraphError), open_store(settings, "writer") as store:
        if stored := store.registry():
            try:
                check_compatible(store, registry := load_registry(settings.registry))
            except KgraphError as error:
                logger.warning("%s\nThe store's registry applies until that is put right.", error)
                return stored
            return registry
    return load_registry(settings.registry)


def open_engine(settings: Settings, registry: Registry | None = None) -> Engine:
    """Open the engine, for writing. An unused data folder becomes an embedded one."""
    from kgraph_platform.registry.resolve import load_registry

    registry = registry or load_registry(settings.registry)
    if profile_of(settings) == STREAMING:
        return _streaming_engine(settings, registry.hash)
    from kgraph_platform.engines.embedded.engine import EmbeddedEngine

    lifecycle, retention = settings.section(LifecycleSettings), settings.section(StoreSettings)
    _record_profile(settings, EMBEDDED)
    return EmbeddedEngine(sqlite_path(settings), registry, lifecycle, retention)


def _streaming_engine(settings: Settings, registry_hash: str) -> Engine:
    require_extra("streaming", "confluent_kafka")
    from kgraph_platform.engines.streaming.engine import StreamingEngine

    if not (_recorded_profile(settings) or uses_arango(settings)):
        raise KgraphError(
            f"The settings name a Kafka, and {settings.home} has no store yet. Run `kgraph up`."
        )
    engine = StreamingEngine(KafkaSettings.of(settings), lambda: open_store(settings, "writer"))
    if engine.registry.hash != registry_hash:
        logger.warning(
            "Your registry differs from the store's, which applies until you run `kgraph migrate`."
        )
    return engine
