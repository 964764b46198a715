"""The durable record of what is wanted of the job, and of where its state is."""

import secrets
import time
from typing import Literal

import msgspec

from kgraph_platform.errors import check_format_version
from kgraph_platform.store.base import GraphStore

VERSION = 1
_KIND, _NAME = "deployment", "job"

Wanted = Literal["running", "stopped", "dropped"]


class Deployment(msgspec.Struct, frozen=True, kw_only=True):
    """It is written before each step that it describes, so that a step cut short can be taken up again."""

    version: int = VERSION
    wanted: Wanted = "stopped"
    """`dropped` lasts only while the state is being dropped."""
    job_id: str = ""
    """Of the newest job, which may not have reached the cluster yet."""
    restored_from: str | None = None
    has_checkpointed: bool = False
    final_snapshot: str | None = None
    """What that job left when kgraph ended it. Flink forgets ended jobs within the hour."""
    loaded_code: dict[str, str] = {}
    """The hash of the code that each TaskManager was first given."""

    @classmethod
    def read(cls, store: GraphStore) -> "Deployment":
        record = store.record(_KIND, _NAME) or {}
        check_format_version("The job's deployment record", record.get("version", VERSION), VERSION)
        return msgspec.convert(record, cls)

    def write(self, store: GraphStore) -> None:
        store.put_record(_KIND, _NAME, msgspec.to_builtins(self))

    def next_job_id(self) -> str:
        """Flink takes each id only once. These ascend, so that the newest state can be told by its folder."""
        earlier = int(self.job_id[:16] or "0", 16)
        return f"{max(time.time_ns(), earlier + 1):016x}{secrets.token_hex(8)}"
