"""The first use of a data folder clears the secrets that earlier releases kept in it."""

from kgraph_platform.engines.profile import cleared_marker, has_embedded_store, sqlite_path
from kgraph_platform.settings import Settings


def clear_once(settings: Settings) -> None:
    """Call this with no lock held. Each step may be killed and run again, and leaves clean data unchanged."""
    marker = cleared_marker(settings)
    if marker.exists() or not (sqlite_path(settings).is_file() or (settings.home / "profile").is_file()):
        return
    from filelock import FileLock

    from kgraph_platform.estate.cache import cache_files

    with FileLock(marker.with_suffix(".lock")):
        if not marker.exists():
            _clear_spans(settings)
            _clear_crawls(settings)
            _compact_graph(settings)
            for file in cache_files(settings.home):
                file.unlink(missing_ok=True)
            marker.touch()


def _clear_spans(settings: Settings) -> None:
    from kgraph_platform.engines.embedded.clearing import clear_span_values
    from kgraph_platform.extraction.stored import StoredValueCleaner
    from kgraph_platform.lifecycle.policy import LifecycleSettings
    from kgraph_platform.registry.resolve import load_registry
    from kgraph_platform.store.sqlite import SqliteStore
    from kgraph_platform.traces.window import clean_saved_window

    registry = load_registry(settings.registry)
    clean_saved_window(settings.home / "waiting-spans.cbor", StoredValueCleaner(registry, registry))
    # A streaming store follows Kafka, which would bring back whatever was removed here.
    if has_embedded_store(settings):
        with SqliteStore(sqlite_path(settings)) as store:
            clear_span_values(store, registry, settings.section(LifecycleSettings))


def _clear_crawls(settings: Settings) -> None:
    from kgraph_platform.crawler.runner.ledger_upgrade import upgrade_ledgers

    upgrade_ledgers(settings)


def _compact_graph(settings: Settings) -> None:
    from kgraph_platform.store.sqlite import SqliteStore

    if sqlite_path(settings).is_file():
        with SqliteStore(sqlite_path(settings)) as store:
            store.database.compact()
