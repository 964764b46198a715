"""The job's graph. It runs on the JobManager, with a `JobSpec` as its argument or else with the settings.

evidence -----> extract and coalesce --+
                                       +--> by element: lifecycle --> events, dead letters, status
declarations --> parse ----------------+
"""

import sys

from pyflink.common import Configuration, Duration, Types, WatermarkStrategy
from pyflink.datastream import DataStream, KeyedStream, StreamExecutionEnvironment
from pyflink.java_gateway import get_gateway

from flink_jobs.elements import ElementLifecycle, reports_tag
from flink_jobs.kafka import read_values, record_type, write_records
from flink_jobs.readers import DeclarationReader, EvidenceReader
from flink_jobs.status import StatusReporter
from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.flink.spec import FINGERPRINT_PREFIX, JobSpec, code_hash
from kgraph_platform.lifecycle.policy import Policy
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings


def environment(spec: JobSpec) -> StreamExecutionEnvironment:
    configuration = Configuration()
    for key, value in spec.flink_options.items():
        configuration.set_string(key, value)
    env = StreamExecutionEnvironment.get_execution_environment(configuration)
    # A JobManager has one context for all submissions, and a refused submission clears it. Flink would then
    # run this job on a hidden cluster inside the JobManager, with empty state, beside the real one.
    if env._j_stream_execution_environment.getClass().getSimpleName() == "LocalStreamEnvironment":
        sys.exit("This job runs only on a cluster. If another submission got in its way, deploy again.")
    env.get_config().set_global_job_parameters(
        {FINGERPRINT_PREFIX + name: digest for name, digest in spec.fingerprint.items()}
    )
    return env


def build(env: StreamExecutionEnvironment, spec: JobSpec) -> None:
    topics = spec.topics
    keyed_batch = Types.ROW([Types.STRING(), Types.PICKLED_BYTE_ARRAY()])
    # Mark the declarations as idle, so that they do not hold the watermark back.
    always_idle = WatermarkStrategy.no_watermarks().with_idleness(Duration.of_millis(1))

    declarations = read_values(env, spec, "declarations", topics.declarations, always_idle)
    messages = _named("parse", declarations.process(DeclarationReader(spec), keyed_batch))
    if not spec.is_restoring:
        evidence = read_values(env, spec, "evidence", topics.evidence, _evidence_watermarks(spec.policy))
        sightings = _named("intake", evidence.process(EvidenceReader(spec), keyed_batch))
        messages = sightings.union(messages)

    by_element = _keyed_by_first_field(messages)
    events = _named("lifecycle", by_element.process(ElementLifecycle(spec), record_type()))
    reports = DataStream(events._j_data_stream.getSideOutput(reports_tag().get_java_output_tag()))
    status = _named("status", reports.process(StatusReporter(topics.records), record_type())).set_parallelism(
        1
    )
    write_records(env, spec, events.union(status))


def _named(uid: str, stream: DataStream) -> DataStream:
    """Name an operator. Flink matches saved state by uid, so a uid must never change."""
    return stream.uid(uid).name(uid)


def _evidence_watermarks(policy: Policy) -> WatermarkStrategy:
    """Derive each partition's watermark from the times at which its records were written."""
    lateness = Duration.of_millis(policy.out_of_orderness_ns // NS_PER_MS)
    idle_after = Duration.of_millis(max(1, policy.outage_after_ns // 2 // NS_PER_MS))
    return WatermarkStrategy.for_bounded_out_of_orderness(lateness).with_idleness(idle_after)


def _keyed_by_first_field(rows: DataStream) -> KeyedStream:
    """Key the rows in Java, since `key_by` would pass every row through one more Python operator."""
    key_type = Types.ROW([Types.STRING()]).get_java_type_info()
    keyed = rows._j_data_stream.keyBy(get_gateway().jvm.KeyByKeySelector(), key_type)
    return KeyedStream(keyed, Types.PICKLED_BYTE_ARRAY(), rows)


def main(arguments: list[str]) -> None:
    if arguments:
        spec = JobSpec.from_argument(arguments[0])
    else:
        settings = Settings.load()
        spec = JobSpec.of(settings, load_registry(settings.registry))
    if spec.code_hash != code_hash():
        sys.exit("The kgraph that deploys and the kgraph on this cluster differ. Install the same on both.")
    env = environment(spec)
    build(env, spec)
    env.execute_async(spec.name)


if __name__ == "__main__":
    main(sys.argv[1:])
