"""Where Flink is, and how the job runs on it."""

from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from kgraph_platform.durations import PositiveSeconds, Seconds
from kgraph_platform.settings import Section, Settings

# State is split into this many key groups. Changing it would make every savepoint unreadable.
MAX_PARALLELISM = 120

_Port = Annotated[int, Field(ge=1, le=65_535)]


class FlinkSettings(Section):
    table: ClassVar[str] = "flink"

    url: str = Field(
        default="",
        pattern=r"^$|^https?://[^/@\s]+(/\S*)?$",
        description="The REST address of your own session cluster. "
        "Without it, `kgraph up` starts a local one.",
    )
    state_dir: str = Field(
        default="",
        description="The folder or URL for checkpoints and savepoints. By default it is `flink/state` in "
        "the data folder. With `url`, it is required, and all the cluster's machines must share "
        "it.",
    )
    python: str = Field(
        default="python3",
        description="The Python interpreter that has kgraph installed, on the machines of your own cluster.",
    )

    port: _Port = Field(
        default=8081, description="The local JobManager's REST port, which also serves Flink's web page."
    )
    rpc_port: _Port = Field(default=6123, description="The local JobManager's RPC port.")
    memory_mb: int = Field(
        default=1024,
        ge=512,
        description="The local TaskManager's heap and RocksDB cache, in MB, and at least 512. "
        "Python's memory comes on top.",
    )

    parallelism: int = Field(
        default=1,
        ge=1,
        le=MAX_PARALLELISM,
        description="How many subtasks share the job's work, up to 120. "
        "The local TaskManager has 4 slots, or more if this was higher at `kgraph up`.",
    )
    checkpoint_interval: Annotated[Seconds, Field(ge=0.1)] = Field(
        default=2,
        description="The time between checkpoints. `ingest`, `forget` and a crawl wait for one. "
        "Live evidence does not.",
    )
    timeout: PositiveSeconds = Field(
        default=300, description="The time limit for each step of `kgraph up` and of a deploy."
    )
    options: dict[str, str | int | float | bool] = Field(
        default={},
        description="More of Flink's own configuration, for the job and the local cluster, "
        'such as `{ "state.backend.rocksdb.thread.num" = 4 }`. It cannot change what recovery depends on: '
        "the state backend, Python's execution mode, the maximum parallelism, and the checkpoints' folder, "
        "kind and retention.",
    )

    @model_validator(mode="after")
    def _has_a_place_for_state(self) -> Self:
        if self.url and not self.state_dir:
            raise ValueError(
                "an existing cluster needs state_dir: a folder or URL that all its machines share"
            )
        return self

    @property
    def is_local(self) -> bool:
        return not self.url

    @property
    def rest_url(self) -> str:
        return self.url.rstrip("/") or f"http://127.0.0.1:{self.port}"

    @property
    def option_texts(self) -> dict[str, str]:
        return {
            key: str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in self.options.items()
        }

    def state_url(self, settings: Settings) -> str:
        """Return the URL of the state folder. Flink does not decode percent-encoding, so none is applied."""
        if "://" in self.state_dir:
            return self.state_dir.rstrip("/")
        folder = settings.path(Path(self.state_dir)) if self.state_dir else settings.home / "flink" / "state"
        return f"file://{folder}"
