"""The `[drift]` settings."""

from typing import ClassVar

from pydantic import Field

from kgraph_platform.estate.settings import Justified, Text
from kgraph_platform.settings import Section

# Cloud metadata services and link-local addresses, which SDKs probe at start-up.
DEFAULT_IGNORED = (
    "169.254.*",
    "fe80:*",
    "fd00:ec2::254",
    "100.100.100.200",
    "metadata",
    "metadata.goog",
    "metadata.google.internal",
    "instance-data",
)


class Waiver(Justified):
    """Both ends are patterns over display names."""

    source: Text = Field(alias="from")
    to: Text


class DriftSettings(Section):
    table: ClassVar[str] = "drift"

    ignore: tuple[Text, ...] = DEFAULT_IGNORED
    also_ignore: tuple[Text, ...] = ()
    waivers: tuple[Waiver, ...] = ()
