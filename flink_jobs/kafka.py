"""Kafka as the job's sources and its one sink."""

from typing import Any

from pyflink.common import Types, WatermarkStrategy
from pyflink.common.serialization import ByteArraySchema
from pyflink.datastream import DataStream, StreamExecutionEnvironment
from pyflink.datastream.connectors.kafka import KafkaOffsetsInitializer, KafkaSource
from pyflink.table import DataTypes, Schema, StreamTableEnvironment, TableDescriptor

from kgraph_platform.flink.spec import JobSpec

_CLIENT = {"reconnect.backoff.max.ms": "1000"}


def record_type() -> Any:
    """Return the row type of the sink. A null value is a tombstone."""
    octets = Types.PRIMITIVE_ARRAY(Types.BYTE())
    return Types.ROW_NAMED(["topic", "key", "value"], [Types.STRING(), octets, octets])


def read_values(
    env: StreamExecutionEnvironment, spec: JobSpec, name: str, topic: str, watermarks: WatermarkStrategy
) -> DataStream:
    properties = {"client.id.prefix": f"kgraph-{name}", "partition.discovery.interval.ms": "30000"}
    source = (
        KafkaSource.builder()
        .set_properties(_CLIENT | properties | spec.kafka_properties)
        .set_topics(topic)
        .set_group_id(spec.group)
        .set_starting_offsets(KafkaOffsetsInitializer.earliest())
        .set_value_only_deserializer(ByteArraySchema())
        .build()
    )
    return env.from_source(source, watermarks, name, Types.PRIMITIVE_ARRAY(Types.BYTE())).uid(name)


def write_records(env: StreamExecutionEnvironment, spec: JobSpec, records: DataStream) -> None:
    """Use the Table connector, since from Python the DataStream one cannot write keys or tombstones."""
    schema = (
        Schema.new_builder()
        .column_by_metadata("topic", DataTypes.STRING())
        .column("key", DataTypes.BYTES())
        .column("value", DataTypes.BYTES())
    )
    producer = {
        "compression.type": "lz4",
        "batch.size": "262144",
        # Small batches cost the producer and the broker more than their events do.
        "linger.ms": "25",
        "max.request.size": str(spec.max_message_bytes),
    }
    options = {
        "topic": ";".join([spec.topics.events, spec.topics.records, spec.topics.dead_letters]),
        "key.fields": "key",
        "key.format": "raw",
        "value.format": "raw",
        "value.fields-include": "EXCEPT_KEY",
        "sink.delivery-guarantee": "at-least-once",
        **{f"properties.{key}": value for key, value in (_CLIENT | producer | spec.kafka_properties).items()},
    }
    sink = TableDescriptor.for_connector("kafka").schema(schema.build())
    for key, value in options.items():
        sink.option(key, value)

    tables = StreamTableEnvironment.create(env)
    # Fix the uids, because the planner's own include a counter that differs between submissions.
    tables.get_config().set("table.exec.uid.generation", "ALWAYS")
    tables.get_config().set("table.exec.uid.format", "records-<type>-<transformation>")
    tables.create_temporary_table("records", sink.build())
    statements = tables.create_statement_set()
    statements.add_insert("records", tables.from_data_stream(records))
    statements.attach_as_datastream()
