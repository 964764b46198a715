"""Refills the store from the compacted topics, whether or not an indexer is running."""

import time
from contextlib import closing

from kgraph_platform.engines.profile import STREAMING, claim_streaming, open_store, profile_of
from kgraph_platform.engines.streaming.position import INDEXER
from kgraph_platform.engines.streaming.progress import wait_for_indexer
from kgraph_platform.errors import KgraphError
from kgraph_platform.indexer.projection import REBUILD_REQUEST, empty_for_rebuild
from kgraph_platform.indexer.service import Indexer
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import GraphStore, now_ms
from kgraph_platform.store.lease import Lease, holder_of


def rebuild(settings: Settings, *, even_if_empty: bool = False) -> dict[str, int]:
    """Refill the store, and return how many elements of each type it then has."""
    if profile_of(settings) != STREAMING:
        raise KgraphError(
            f"Only the streaming profile keeps events to rebuild from, and {settings.home} does not use it."
        )
    admin = KafkaAdmin(KafkaSettings.of(settings))
    ends = admin.end_offsets([admin.kafka.topics.events])
    claim_streaming(settings)
    with open_store(settings, "migrator") as store:
        # Repair only the layout. Applying a changed registry is left to `migrate`.
        store.migrate(store.registry() or load_registry(settings.registry))
        if not any(ends.values()) and store.counts() and not even_if_empty:
            raise KgraphError(
                f"The topic {admin.kafka.topics.events} is empty, so a rebuild would only erase the graph. "
                "Check the [kafka] settings, or add --even-if-empty."
            )
        _empty(store, admin.kafka)
        if holder_of(store, INDEXER) or not _index_here(settings):
            wait_for_indexer(admin, store)
        return store.counts()


def reset_graph(settings: Settings) -> None:
    """Empty the events topic and the store, when the job's state is dropped. The job must be stopped."""
    kafka = KafkaSettings.of(settings)
    KafkaAdmin(kafka).reset_events()
    with open_store(settings, "writer") as store:
        _empty(store, kafka)


def _empty(store: GraphStore, kafka: KafkaSettings) -> None:
    """Empty the store. That needs the indexer's lease, so a running indexer is asked to do it."""
    store.put_record(INDEXER, REBUILD_REQUEST, {"requested_at_unix_ms": now_ms()})
    lease, deadline = Lease(store, INDEXER), time.monotonic() + kafka.publish_timeout
    while store.record(INDEXER, REBUILD_REQUEST) is not None:
        if lease.acquire():
            empty_for_rebuild(store)
            lease.release()
        elif time.monotonic() > deadline:
            raise KgraphError(
                f"The indexer, {holder_of(store, INDEXER)}, does not answer. "
                "The rebuild will start when it does, or when another takes its place."
            )
        else:
            time.sleep(0.1)


def _index_here(settings: Settings) -> bool:
    """Index in this process until it has caught up. Return False if another indexer took over."""
    timeout = KafkaSettings.of(settings).publish_timeout
    with closing(Indexer.of(settings)) as indexer:
        moved = time.monotonic()
        while not indexer.is_caught_up:
            read = indexer.tally.counts["events"]
            indexer.step()
            if indexer.state == "standby":
                return False
            if indexer.state == "indexing" or indexer.tally.counts["events"] > read:
                moved = time.monotonic()
            elif time.monotonic() - moved > (timeout if indexer.state == "waiting" else 3):
                raise KgraphError(f"{indexer.problem} The next indexer will finish the rebuild.")
            else:
                time.sleep(0.2)
    return True
