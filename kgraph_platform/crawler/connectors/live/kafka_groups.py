"""A program that finds the topics of consumer groups. It takes and gives JSON on its standard streams.

It is a process of its own because librdkafka may abort when it loses a group's coordinator.
"""

import json
import os
import resource
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

BATCH = 200


def _topics(admin: AdminClient, groups: list[str], timeout: float) -> Iterator[tuple[str, list[str] | None]]:
    """`None` for a group that is denied."""
    described = admin.describe_consumer_groups(groups, request_timeout=timeout)
    offsets: dict[str, Any] = {}
    for group in groups:
        asked = [ConsumerGroupTopicPartitions(group)]
        offsets |= admin.list_consumer_group_offsets(asked, request_timeout=timeout)
    for group in groups:
        try:
            partitions = [
                committed for committed in offsets[group].result().topic_partitions if committed.offset >= 0
            ]
            for member in described[group].result().members:
                partitions += member.assignment.topic_partitions
            yield group, sorted({partition.topic for partition in partitions})
        except KafkaException as error:
            if error.args[0].code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
                raise
            yield group, None


def _end(answer: str, exit_code: int) -> NoReturn:
    """Exits without cleaning up, since librdkafka may abort while the client closes."""
    print(answer, end="", flush=True)
    os._exit(exit_code)


def _main() -> None:
    # A core file would hold the password.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    config, groups, timeout = json.load(sys.stdin)
    admin = AdminClient(config | {"client.id": "kgraph"})
    read: dict[str, list[str] | None] = {}
    try:
        for start in range(0, len(groups), BATCH):
            read.update(_topics(admin, groups[start : start + BATCH], timeout))
    except KafkaException as error:
        _end(error.args[0].str(), 1)
    _end(json.dumps(read), 0)


if __name__ == "__main__":
    _main()
