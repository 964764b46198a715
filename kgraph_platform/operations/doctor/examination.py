"""Runs all checks concurrently, so that a part that is down costs its time-out only once."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from kgraph_platform.errors import KgraphError
from kgraph_platform.masking import configured_secrets, mask
from kgraph_platform.operations.doctor import configuration, connections, crawled, machine, names
from kgraph_platform.operations.doctor.finding import Check, Finding
from kgraph_platform.operations.verdict import with_short_timeouts
from kgraph_platform.settings import Settings

_AT_ONCE = 24
# Each call has a far shorter time-out. This one is for a call that ignores it, such as a DNS look-up.
_CHECK_TIMEOUT_SECONDS = 30
_SHORTEST_SECRET = 4


def examine() -> list[Finding]:
    try:
        settings = Settings.load()
    except KgraphError as error:
        fix = "Correct the file. Nothing else can be checked without it."
        return [Finding("settings", "failed", str(error), fix), *configuration.variables()]
    checks = [*configuration.CHECKS, *machine.CHECKS, *connections.CHECKS, *crawled.CHECKS, *names.CHECKS]
    with suppress(KgraphError):
        checks += connections.source_checks(settings)
    findings = [
        *_run(checks[0], settings),
        *_run_all(checks[1:], with_short_timeouts(settings)),
    ]
    secrets = configured_secrets(settings.tables)
    return [
        finding._replace(detail=mask(finding.detail, secrets, _SHORTEST_SECRET))
        for finding in _without_repeats(findings)
    ]


def _run(check: Check, settings: Settings) -> list[Finding]:
    found: list[Finding] = []
    try:
        found.extend(check.run(settings))
    except (KgraphError, OSError) as error:
        found.append(Finding(check.name, "failed", str(error), check.fix))
    except Exception as error:
        # The other checks are still worth seeing. The message is left out, since it may quote a secret.
        found.append(Finding(check.name, "unknown", f"Cannot tell: the check raised {type(error).__name__}."))
    return found


def _run_all(checks: list[Check], settings: Settings) -> Iterator[Finding]:
    finished: SimpleQueue[tuple[Check, list[Finding]]] = SimpleQueue()
    slots = threading.Semaphore(_AT_ONCE)

    def run(check: Check) -> None:
        with slots:
            finished.put((check, _run(check, settings)))

    # Unlike an executor's, these threads do not keep the command from ending.
    for check in checks:
        threading.Thread(target=run, args=(check,), daemon=True).start()
    results: dict[Check, list[Finding]] = {}
    with suppress(Empty):
        while len(results) < len(checks):
            results.update([finished.get(timeout=_CHECK_TIMEOUT_SECONDS)])
    for check in checks:
        yield from results.get(
            check, [Finding(check.name, "failed", "It gave no answer in time.", check.fix)]
        )


def _without_repeats(findings: list[Finding]) -> Iterator[Finding]:
    """Report a fault in the settings or the registry once, and not for every check that it stops."""
    first_seen: dict[str, str] = {}
    for finding in findings:
        cause = first_seen.get(finding.detail.removeprefix("Cannot tell: "))
        if cause:
            yield Finding(finding.check, "unknown", f"Cannot tell: mend '{cause}' first.")
        else:
            yield finding
            if finding.state == "failed" and finding.check.startswith(
                ("settings", "registry", "data folder")
            ):
                first_seen[finding.detail] = finding.check
