"""Adds the reports of all subtasks up to the job's one status record."""

import time
from collections.abc import Iterator
from typing import Any

from pyflink.common import Row
from pyflink.datastream import ProcessFunction

from flink_jobs.messages import Report
from kgraph_platform.engines.streaming.records import RecordUpdate
from kgraph_platform.model.tally import Tally
from kgraph_platform.store.base import Record
from kgraph_platform.store.status import StatusWriter


class StatusReporter(ProcessFunction):  # type: ignore[misc]
    def __init__(self, topic: str) -> None:
        self._topic = topic

    def open(self, runtime_context: Any) -> None:
        self._tally = Tally()
        self._unsent: list[RecordUpdate] = []
        self._writer = StatusWriter(self, "lifecycle", self._tally)

    def put_record(self, kind: str, name: str, record: Record | None) -> None:
        """Queue the record for Kafka, from where the indexer copies it to the store."""
        self._unsent.append(RecordUpdate(kind="status", name=name, record=record))

    def process_element(self, value: Report, ctx: Any) -> Iterator[Row]:
        value.add_to(self._tally)
        if value.facts is not None:
            self._writer.renew(time.time_ns(), running=True, **value.facts)
        while self._unsent:
            update = self._unsent.pop()
            yield Row(self._topic, update.key.encode(), update.to_json())
