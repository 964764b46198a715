"""A state file, and what `show -json` prints of a state or a plan."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from kgraph_platform.crawler.claims import Claim
from kgraph_platform.crawler.formats import Document, Format
from kgraph_platform.crawler.formats.cloud import deployment_claims
from kgraph_platform.crawler.formats.cloud.parts import Deployment
from kgraph_platform.crawler.formats.terraform.roots import is_not_cached
from kgraph_platform.regexes import regex

if TYPE_CHECKING:
    from kgraph_platform.crawler.formats.facts import Facts

MEDIA_TYPE = "application/x-terraform-state"

_SIGN = regex(r'"(?:lineage|format_version)"\s*:\s*"')


def _recognises(name: str, text: str) -> bool:
    return name.endswith(".tfstate") or ('"terraform_version"' in text and bool(_SIGN.search(text)))


def _parse(document: Document) -> list[Deployment]:
    from kgraph_platform.crawler.formats.cloud.reading import deployment_of
    from kgraph_platform.crawler.formats.terraform.state.reading import stack_of
    from kgraph_platform.crawler.formats.terraform.state.secrets import without_fingerprints

    return [without_fingerprints(deployment_of(stack_of(document)))]


def _claims(facts: "Facts") -> Iterator[Claim]:
    return deployment_claims(facts.of(MEDIA_TYPE, list[Deployment]))


STATE_FORMAT = Format(
    MEDIA_TYPE,
    ("*.tfstate", "*.json"),
    _parse,
    _recognises,
    priority=10,
    claims=_claims,
    accepts=is_not_cached,
)
