"""The `[identity]` settings."""

from typing import Annotated, ClassVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from kgraph_platform.settings import Section

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Justified(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)

    reason: Text = Field(description="Why this entry is here, for whoever reads it later.")


class Alias(Justified):
    name: Text = Field(
        description="The service, workload, host or `host:port` that is really something else."
    )
    to: Text = Field(
        description="What it really is: a service, workload, database server or topic that the graph has."
    )


class IdentitySettings(Section):
    table: ClassVar[str] = "identity"

    aliases: tuple[Alias, ...] = Field(
        default=(),
        description="Names that mean the same thing. "
        "An alias wins over every other rule, and applies at once.",
    )
