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

    source: Text = Field(
        alias="from", description="The caller's name, as `kgraph deps` shows it. `*` matches any text."
    )
    to: Text = Field(description="The callee's name, or a pattern.")


class DriftSettings(Section):
    table: ClassVar[str] = "drift"

    ignore: tuple[Text, ...] = Field(
        default=DEFAULT_IGNORED,
        description="Patterns for hosts that are never findings. "
        "Setting it replaces the default list of cloud metadata and link-local hosts.",
    )
    also_ignore: tuple[Text, ...] = Field(
        default=(), description='More such patterns, which add to `ignore`, such as `["*.amazonaws.com"]`.'
    )
    waivers: tuple[Waiver, ...] = Field(
        default=(),
        description="Findings that you accept. "
        "They are listed as waived, and do not fail `kgraph drift --check`.",
    )


class PrometheusSettings(Section):
    """The keys mean what they do for a pull."""

    table: ClassVar[str] = "prometheus"

    url: str | None = Field(
        default=None,
        repr=False,
        description="The base URL of a server with Prometheus's query API. "
        "Without it, the pull of kind `prometheus` is used, if there is exactly one.",
    )
    timeout: PositiveSeconds = Field(
        default=15, description="How long the server may stay silent during a reply."
    )
    credential: CredentialName | None = Field(
        default=None,
        description="The name of a secret. "
        "It is sent as a bearer token, or as the password of a user in the URL.",
    )
    tenant: str | None = Field(
        default=None, description="The tenant, for a server that has several, such as Mimir."
    )
    tenant_header: str | None = Field(
        default=None, description="The header that carries the tenant. By default it is `X-Scope-OrgID`."
    )
    ca_file: Path | None = Field(
        default=None,
        description="A PEM file of the certificate authorities to trust. "
        "By default the system's are trusted.",
    )
    certificate_file: Path | None = Field(default=None, description="A PEM client certificate.")
    key_file: Path | None = Field(default=None, description="The client certificate's unencrypted key.")


def _checked_link(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+([/?#]\S*)?", text := text.strip(), re.IGNORECASE):
        raise ValueError("write it like https://jaeger.example/trace/{trace_id}, without a login")
    return text


class TracesSettings(Section):
    table: ClassVar[str] = "traces"

    ui_url: Annotated[str, AfterValidator(_checked_link)] | None = Field(
        default=None,
        description="Turns example traces into links, such as `https://jaeger.example/trace/{trace_id}`. "
        "A URL without `{trace_id}` is taken to be Jaeger's address.",
    )

    def link(self, trace_id: str) -> str | None:
        """Without a place for the id, the URL is taken for that of a Jaeger."""
        if self.ui_url is None:
            return None
        link, places = re.subn(r"\{trace_id\}|%7Btrace_id%7D", trace_id, self.ui_url, flags=re.IGNORECASE)
        return link if places else f"{link.rstrip('/').removesuffix('/trace')}/trace/{trace_id}"
