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

    url: Annotated[str, Field(pattern=r"^$|^https?://[^/@\s]+(/\S*)?$")] = ""
    """The REST address of a session cluster. If it is empty, `kgraph up` starts one."""
    state_dir: str = ""
    """A folder, or a URL that Flink can write to, for checkpoints and savepoints."""
    python: str = "python3"
    """The interpreter that has kgraph, on the machines of an existing cluster."""

    port: _Port = 8081
    rpc_port: _Port = 6123
    memory_mb: Annotated[int, Field(ge=512)] = 1024
    """The local TaskManager's heap and RocksDB cache. Python's memory comes on top."""

    parallelism: Annotated[int, Field(ge=1, le=MAX_PARALLELISM)] = 1
    checkpoint_interval: Annotated[Seconds, Field(ge=0.1)] = 2
    timeout: PositiveSeconds = 300
    """How long each step of a deploy may take."""
    options: dict[str, str | int | float | bool] = {}  # noqa: RUF012
    """More of Flink's own configuration, for the job and the local cluster."""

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
