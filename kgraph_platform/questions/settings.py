"""The `[drift]`, `[prometheus]` and `[traces]` settings."""

import re
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from kgraph_platform.durations import PositiveSeconds
from kgraph_platform.estate.settings import Justified, Text
from kgraph_platform.settings import CredentialName, Section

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


class PrometheusSettings(Section):
    """The keys mean what they do for a pull."""

    table: ClassVar[str] = "prometheus"

    url: str | None = Field(None, repr=False)
    timeout: PositiveSeconds = 15
    credential: CredentialName | None = None
    tenant: str | None = None
    tenant_header: str | None = None
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None


def _checked_link(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+([/?#]\S*)?", text := text.strip(), re.IGNORECASE):
        raise ValueError("write it like https://jaeger.example/trace/{trace_id}, without a login")
    return text


class TracesSettings(Section):
    table: ClassVar[str] = "traces"

    ui_url: Annotated[str, AfterValidator(_checked_link)] | None = None

    def link(self, trace_id: str) -> str | None:
        """Without a place for the id, the URL is taken for that of a Jaeger."""
        if self.ui_url is None:
            return None
        link, places = re.subn(r"\{trace_id\}|%7Btrace_id%7D", trace_id, self.ui_url, flags=re.IGNORECASE)
        return link if places else f"{link.rstrip('/').removesuffix('/trace')}/trace/{trace_id}"
