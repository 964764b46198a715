"""Every check, with its next step and the sensor that polls it. docs/runbook.md has a section for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dagster as dg

from dagster_project.metadata import prose, shown
from dagster_project.resources import KgraphResource
from kgraph_platform.errors import KgraphError
from kgraph_platform.operations import checks, declared, intake, probes, pulls, restarts, topics
from kgraph_platform.operations.advice import in_ui_terms
from kgraph_platform.operations.faulty_settings import settings_are_valid
from kgraph_platform.operations.verdict import (
    CheckFunction,
    Verdict,
    run_check,
    run_checks,
    unanswered,
    with_short_timeouts,
)
from kgraph_platform.settings import Settings


@dataclass(frozen=True)
class Check:
    asset: str
    name: str
    claim: str
    evaluate: CheckFunction
    step: str
    """What to do when it does not pass, unless the verdict knows better."""
    blocking: bool = False
    sensor: str | None = None
    observes: bool = False
    """Marks an asset's main check. Its facts become observations, and it turns red if long unanswered."""
    applies: Callable[[Settings], bool] = lambda _: True
    section: str = ""
    """The anchor of its section in the runbook, if it shares one."""

    @property
    def key(self) -> dg.AssetCheckKey:
        return dg.AssetCheckKey(dg.AssetKey(self.asset), self.name)

    @property
    def runbook(self) -> str:
        return f"docs/runbook.md#{self.section or f'{self.asset}-{self.name}'}"

    def advised(self, verdict: Verdict) -> Verdict:
        """Word the verdict for the UI, and give it a next step if there is something to do."""
        usual_step = self.step if verdict.state in ("warning", "failed") else ""
        return replace(verdict, detail=in_ui_terms(verdict.detail), step=verdict.step or usual_step)

    def fields(self, verdict: Verdict) -> dict[str, Any]:
        """Return the result's fields. Only a failure is an error, or a blocking check that did not pass."""
        verdict, is_red = self.advised(verdict), verdict.state == "failed" or self.blocking
        advice = prose(f"\nNext: {verdict.step}\n") + f"Runbook: `{self.runbook}`" if verdict.step else ""
        return {
            "asset_key": dg.AssetKey(self.asset),
            "check_name": self.name,
            "passed": verdict.state == "ok",
            "severity": dg.AssetCheckSeverity.ERROR if is_red else dg.AssetCheckSeverity.WARN,
            "description": prose(verdict.detail) + advice,
            "metadata": shown({"state": verdict.state, **verdict.facts}),
        }

    def result(self, verdict: Verdict) -> dg.AssetCheckResult:
        if verdict.state != "ok":
            advised = self.advised(verdict)
            dg.get_dagster_logger().warning(f"{advised.detail} {advised.step}")
        return dg.AssetCheckResult(**self.fields(verdict))

    def definition(self) -> dg.AssetChecksDefinition:
        @dg.asset_check(asset=self.asset, name=self.name, description=self.claim, blocking=self.blocking)
        def evaluate(kgraph: KgraphResource) -> dg.AssetCheckResult:
            try:
                return self.result(run_check(self.evaluate, kgraph.settings()))
            except KgraphError as error:
                return self.result(self.without_settings(error))

        return evaluate

    def without_settings(self, error: KgraphError) -> Verdict:
        is_own_fault = self.evaluate is settings_are_valid
        return Verdict("failed", str(error), marker=str(error)) if is_own_fault else unanswered(error)


def poll(polled: Sequence[Check], kgraph: KgraphResource) -> list[Verdict]:
    """Give each check a verdict in good time, whatever goes wrong. Without one it would keep its colour."""
    try:
        settings = with_short_timeouts(kgraph.settings())
    except KgraphError as error:
        return [check.without_settings(error) for check in polled]
    return run_checks([check.evaluate for check in polled], settings)


def _start(part: str) -> str:
    return f"Dagster does not run it. Read its log (locally, `kgraph logs {part}`), and start it again."


def _has_not_restarted(asset: str, part: str, name: str = "has_not_restarted") -> Check:
    return Check(
        asset,
        name,
        f"The {part} process has not ended and been restarted in the last ten minutes.",
        partial(restarts.part_has_not_restarted, part),
        f"`kgraph logs {part}` shows why.",
        sensor=asset,
        applies=partial(restarts.is_started_by_up, part),
        section="restarts",
    )


# The asset evaluates this one itself, since a faulty registry cannot be materialized and checked afterwards.
REGISTRY_IS_VALID = Check(
    "registry",
    "is_valid",
    "Every definition file is valid.",
    checks.registry_is_valid,
    "Mend the file, and launch `deploy` or wait for `registry_schedule`.",
    blocking=True,
)
JOB_IS_RUNNING = Check(
    "flink_job",
    "is_running",
    "The job runs and completes checkpoints.",
    probes.job_is_running,
    "Follow the asset's `flink_ui` link, and mend the cause that Flink shows. Flink then carries on.",
    sensor="flink",
    observes=True,
)
EVERY_FILE_WAS_READ = Check(
    "crawl",
    "has_no_dead_letters",
    "Every crawled file could be read.",
    declared.every_file_was_read,
    "Mend or exclude the `files` in this check's metadata, and materialize that partition of `crawl`.",
)

CHECKS = [
    Check(
        "settings",
        "are_valid",
        "Every setting that Dagster reads is valid.",
        settings_are_valid,
        "Correct it. If assets or schedules are missing afterwards, click Reload definitions.",
        sensor="settings",
        observes=True,
    ),
    Check(
        "registry",
        "is_compatible",
        "No type with stored elements is removed or changes its identity.",
        checks.change_is_compatible,
        "After one of those, launch `deploy`.",
        blocking=True,
    ),
    Check(
        "store_schema",
        "matches_store",
        "The store needs no migration.",
        checks.store_matches_schema,
        "Launch `deploy` to migrate it.",
    ),
    Check(
        "kafka_topics",
        "have_right_cleanup_policy",
        "Each topic has the cleanup policy, message size, timestamps and in-sync replicas that it needs.",
        checks.topics_have_right_policy,
        "Set that config in Kafka, and launch `deploy`.",
        blocking=True,
    ),
    Check(
        "kafka_topics",
        "have_no_new_dead_letters",
        "The job and the indexer could read every recent record.",
        topics.no_dead_letters_are_new,
        "Read `reasons` in this check's metadata, and mend what wrote the records. "
        "If that was a newer kgraph, upgrade this one and launch `deploy`.",
        sensor="indexer",
    ),
    JOB_IS_RUNNING,
    Check(
        "flink_job",
        "has_current_hash",
        "The running job has the current code, registry and settings.",
        checks.job_has_current_hash,
        "Launch `deploy`.",
        sensor="flink",
    ),
    Check(
        "flink_job",
        "has_not_restarted",
        "The job has not failed and been restarted in the last ten minutes.",
        restarts.job_has_not_restarted,
        "If it happens again, follow the asset's `flink_ui` link, and open Exceptions.",
        sensor="flink",
        section="restarts",
    ),
    Check(
        "indexer",
        "is_keeping_up",
        "An indexer is alive, and reaches the end of the events topic.",
        probes.indexer_is_keeping_up,
        _start("indexer"),
        sensor="indexer",
        observes=True,
    ),
    _has_not_restarted("indexer", "indexer"),
    Check(
        "gremlin",
        "answers",
        "The server answers a traversal.",
        probes.gremlin_answers,
        _start("gremlin"),
        sensor="gremlin",
        observes=True,
    ),
    _has_not_restarted("gremlin", "gremlin"),
    Check(
        "evidence",
        "is_fresh",
        "Evidence keeps arriving.",
        intake.evidence_is_fresh,
        "Look at this asset's check `receiver_is_up`, then at your Collectors' logs and your SDKs' endpoint.",
        sensor="evidence",
        observes=True,
    ),
    Check(
        "evidence",
        "receiver_is_up",
        "The built-in receiver is alive, if it is in use.",
        intake.receiver_is_up,
        _start("receiver"),
        sensor="evidence",
    ),
    _has_not_restarted("evidence", "receiver", "receiver_has_not_restarted"),
    Check(
        "evidence",
        "has_current_dimensions",
        "Each Collector keeps the attributes that the registry needs.",
        topics.evidence_has_current_dimensions,
        "Restart it with the file at the `path` of the asset `generated/collector_yaml`.",
        sensor="evidence",
        applies=probes.is_streaming,
    ),
    Check(
        "pull",
        "is_current",
        "Each back end was read whole, and recently.",
        pulls.pulls_are_current,
        "Read the last run of `pull_sources`, mend the cause, and materialize that partition of `pull`.",
        sensor="evidence",
    ),
    EVERY_FILE_WAS_READ,
    Check(
        "drift_report",
        "has_no_findings",
        "No dependency is undeclared, unseen or unresolved.",
        declared.nothing_has_drifted,
        "Open `findings` in the asset's metadata, which has the files and lines.",
    ),
]
