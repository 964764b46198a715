"""The `[identity]` settings."""

from typing import Annotated, ClassVar

from pydantic import BaseModel, ConfigDict, StringConstraints

from kgraph_platform.settings import Section

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Justified(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)

    reason: Text


class Alias(Justified):
    name: Text
    """A service, a workload, a host or `host:port`."""
    to: Text


class IdentitySettings(Section):
    table: ClassVar[str] = "identity"

    aliases: tuple[Alias, ...] = ()
