"""What Kafka and Flink show of the pipeline."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

from prometheus_client.core import Metric

from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.observe import Health, job_status
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.monitoring.metrics import counter, gauge, gauges, state
from kgraph_platform.monitoring.probe import Probe
from kgraph_platform.processes.running import supervised
from kgraph_platform.settings import Settings

_SECONDS = 3


def pipeline_probes(settings: Settings) -> list[Probe]:
    probes = [Probe("kafka", partial(_topics, _admin(KafkaSettings.of(settings))))]
    # Unless the local Flink is up, whatever listens on its port belongs to something else.
    if not settings.section(FlinkSettings).is_local or supervised(settings.home):
        probes.append(Probe("flink", partial(_job, settings)))
    return probes


def queue_probe(kafka: KafkaSettings, group: str, topic: str) -> Probe:
    admin = _admin(kafka)

    def fetch() -> Iterator[Metric]:
        with admin:
            yield _lag({"crawl-worker": admin.lag(group, [topic])[topic]})

    return Probe("kafka", fetch)


def _admin(kafka: KafkaSettings) -> KafkaAdmin:
    """Make one client for all fetches, since only the garbage collector ends its threads and connections."""
    return KafkaAdmin(kafka.model_copy(update={"timeout": _SECONDS}))


def _lag(by_consumer: dict[str, int]) -> Metric:
    return gauges("consumer_lag_records", "Records that it has not committed.", "consumer", by_consumer)


def _topics(admin: KafkaAdmin) -> Iterator[Metric]:
    with admin:
        letters = sum(admin.end_offsets([admin.kafka.topics.dead_letters]).values())
        yield counter("dead_letters", "Records written to the dead-letter topic, by any stage.", letters)
        yield _lag({"job": sum(admin.job_lag().values()), "indexer": admin.indexer_lag()})


def _job(settings: Settings) -> Iterator[Metric]:
    job = job_status(settings, _SECONDS)
    if job.health == "unknown":
        raise KgraphError(job.detail)
    states = (health for health in get_args(Health) if health != "unknown")
    yield state("job", "1 for the state that the Flink job is in.", states, job.health)
    yield gauge("job_checkpoint_age_seconds", "Since its newest checkpoint.", job.checkpoint_age_seconds)
    yield gauge("job_checkpoint_bytes", "The size of its newest checkpoint.", job.checkpoint_bytes)
    yield counter("job_restarts", "Restarts since the job was submitted.", job.restarts)
