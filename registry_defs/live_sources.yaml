# What only a running broker and its schema registry can say.

attributes:
  messaging.consumer.group.name:
  messaging.destination.partitions: {type: int}
  messaging.destination.replicas: {type: int, brief: How many brokers hold each partition.}
  messaging.schema.registry: {brief: "Its host, port and path."}
  messaging.schema.subject:
  messaging.schema.format: {type: enum, brief: "`avro`, `json` or `protobuf`."}
  messaging.schema.version: {type: int, brief: The latest.}

entities:
  messaging.consumer.group:
    brief: A consumer group, as its broker lists it.
    role: consumer
    identifying: [messaging.system, messaging.consumer.group.name]
    sources: &declared [declared]
  messaging.schema:
    brief: A subject in a schema registry.
    identifying: [messaging.schema.registry, messaging.schema.subject]
    descriptive: [messaging.schema.format, messaging.schema.version]
    sources: *declared

relationships:
  described_by:
    brief: A subject holds the schema of a topic's keys or values.
    rules:
      - {from: topic, to: messaging.schema, sources: *declared}
