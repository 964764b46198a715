"""The `[explorer]` settings."""

from typing import Annotated, ClassVar

from pydantic import Field

from kgraph_platform.serving import GuardedSettings, Port


class ExplorerSettings(GuardedSettings):
    table: ClassVar[str] = "explorer"
    risk: ClassVar[str] = "read the graph"

    port: Port = 8470
    allowed_hosts: tuple[str, ...] = ()
    max_nodes: Annotated[int, Field(ge=2, le=1000)] = 120
