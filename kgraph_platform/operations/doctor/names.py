"""The aliases and waivers, against the graph."""

from collections.abc import Iterator

from kgraph_platform.engines.profile import open_store
from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.settings import IdentitySettings
from kgraph_platform.operations.doctor.finding import Check, Finding
from kgraph_platform.questions.answers import Questions
from kgraph_platform.questions.drift import unused_settings
from kgraph_platform.questions.settings import DriftSettings
from kgraph_platform.settings import Settings

_NAME = "aliases and waivers"


def _unused(settings: Settings) -> Iterator[Finding]:
    if not (settings.section(IdentitySettings).aliases or settings.section(DriftSettings).waivers):
        return
    try:
        with Questions(open_store(settings), settings) as graph:
            unused = unused_settings(graph.drift())
    except KgraphError:
        # The store's own check gives the cause.
        yield Finding(_NAME, "unknown", "Cannot tell: there is no graph to compare them with.")
        return
    fix = f"Correct or remove it in {settings.file}."
    yield from [Finding(_NAME, "warning", line, fix) for line in unused] or [
        Finding(_NAME, "ok", "Each one is used.")
    ]


CHECKS = [Check(_NAME, _unused, "Correct it there.")]
