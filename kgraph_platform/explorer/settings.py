"""The `[explorer]` settings."""

from typing import ClassVar

from pydantic import Field

from kgraph_platform.serving import GuardedSettings, Port


class ExplorerSettings(GuardedSettings):
    table: ClassVar[str] = "explorer"
    risk: ClassVar[str] = "read the graph"

    port: Port = Field(
        default=8470, description="The port of the page and its API. With 0, any free port is used."
    )
    allowed_hosts: tuple[str, ...] = Field(
        default=(),
        description="Host names to answer to besides `localhost`, "
        "such as those that a proxy on this machine passes on. It applies on loopback without a token.",
    )
    max_nodes: int = Field(
        default=120,
        ge=2,
        le=1000,
        description="The most boxes on one map, from 2 to 1,000. A larger estate opens on an overview.",
    )
