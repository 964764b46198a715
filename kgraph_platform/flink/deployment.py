"""The durable record of whether the job should run, and of where its state is."""

import secrets
import time
from typing import Literal

import msgspec

from kgraph_platform.errors import check_format_version
from kgraph_platform.flink.kept_settings import Kept
from kgraph_platform.store.base import GraphStore

VERSION = 1
_KIND, _NAME = "deployment", "job"

Wanted = Literal["running", "stopped", "dropped"]


class Resumable(msgspec.Struct, frozen=True):
    """The state and the settings with which the job last worked."""

    snapshot: str | None = None
    is_state_lost: bool = False
    settings: Kept | None = None


class Deployment(msgspec.Struct, frozen=True, kw_only=True):
    """The record is written before each step, so that an interrupted step can be resumed."""

    version: int = VERSION
    wanted: Wanted = "stopped"
    """`dropped` lasts only while the state is being dropped."""
    job_id: str = ""
    """The id of the newest job, which may not have reached the cluster yet."""
    restored_from: str | None = None
    settings: Kept | None = None
    has_checkpointed: bool = False
    earlier: Resumable | None = None
    """What to go back to if that job never takes a checkpoint."""
    final_snapshot: str | None = None
    """That job's last snapshot, if kgraph ended it. Flink forgets ended jobs within the hour."""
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
        """Make a new id. Flink accepts each only once, and ascending ids sort the state folders by age."""
        earlier = int(self.job_id[:16] or "0", 16)
        return f"{max(time.time_ns(), earlier + 1):016x}{secrets.token_hex(8)}"
