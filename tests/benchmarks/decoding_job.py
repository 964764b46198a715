"""The yardstick of `bench_job`: the real job's source and sink, around nothing but Protobuf's decoder."""

import sys
import time

from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2
from pyflink.common import Row, WatermarkStrategy
from pyflink.datastream import ProcessFunction

from flink_jobs.kafka import read_values, record_type, write_records
from flink_jobs.lifecycle_job import environment
from kgraph_platform.flink.spec import JobSpec


class Decode(ProcessFunction):
    """Says when it reaches a marker, which is a message of one point."""

    def __init__(self, topic):
        self._topic = topic

    def process_element(self, value, ctx):
        points = sum(
            len(metric.sum.data_points)
            for resource in metrics_service_pb2.ExportMetricsServiceRequest.FromString(value).resource_metrics
            for scope in resource.scope_metrics
            for metric in scope.metrics
        )
        if points == 1:
            yield Row(self._topic, b"marker", str(time.time()).encode())


spec = JobSpec.from_argument(sys.argv[1])
env = environment(spec)
evidence = read_values(env, spec, "evidence", spec.topics.evidence, WatermarkStrategy.no_watermarks())
write_records(env, spec, evidence.process(Decode(spec.topics.dead_letters), record_type()))
env.execute_async("decoding only")
