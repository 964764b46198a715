"""A saved job, carried on by today's. `tests/e2e/test_existing_servers.py` runs this on its cluster."""

from tests.compatibility import sample
from tests.compatibility.saved import read_topic, saved_export, topic_prefix, working_copy
from tests.e2e.profiles import Profiles
from tests.support.command import wait_for
from tests.support.stack import Stack


def assert_the_job_carries_on(saved, folder, servers):
    """`servers` are the variables that name a Kafka, and a Flink with a free slot."""
    from kgraph_platform.kafka.clients import Writer

    own = {
        "KGRAPH_KAFKA_PREFIX": topic_prefix(saved),
        "KGRAPH_KAFKA_PARTITIONS": "1",
        "KGRAPH_FLINK_STATE_DIR": str(folder / "state"),
        "KGRAPH_LIFECYCLE_GRACE": "0",
        "KGRAPH_LIFECYCLE_COALESCE": "1s",
    }
    stack, export = Stack(folder, **servers | own), saved_export(saved)
    with stack.running("--no-job", "--no-gremlin"):
        topics, writer = stack.kafka.topics, Writer(stack.kafka)
        for name in ("declarations", "events", "records"):
            writer.write(getattr(topics, name), read_topic(saved, name))
        # Other evidence at the same offsets: live elements can then come only from the savepoint.
        (decoy,) = sample.evidence(("read", "again"))
        writer.write(topics.evidence, [(None, decoy) for _ in read_topic(saved, "evidence")])
        wait_for(lambda: stack.kgraph.export() == export)

        # In a process of its own, which has the same code as the cluster.
        stack.run("job", "deploy", "--from", working_copy(saved / "savepoint", folder / "savepoint"))
        try:
            stack.kgraph("forget", sample.IMPORT)
            assert sample.claims(stack.kgraph.export()) == sample.claims(export, without=[sample.IMPORT])

            # The saved timers end what is no longer seen.
            with Profiles(stack).streaming(lambda: sample.evidence(("new", "new"))):
                expected = sample.claims(export, without=[sample.IMPORT, "live"]) | {("service::new", "live")}
                wait_for(lambda: sample.claims(stack.kgraph.export()) == expected, 120)
        finally:
            stack.kgraph("job", "stop")
