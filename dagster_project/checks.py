"""Every check, with the sensor that polls it. docs/runbook.md has a section for each."""

from dataclasses import dataclass
from typing import Any

import dagster as dg

from dagster_project.metadata import prose, shown
from dagster_project.resources import KgraphResource
from kgraph_platform.operations import checks, declared, probes, pulls, topics
from kgraph_platform.operations.verdict import CheckFunction, Verdict, run_check


@dataclass(frozen=True)
class Check:
    asset: str
    name: str
    claim: str
    evaluate: CheckFunction
    blocking: bool = False
    sensor: str | None = None
    observes: bool = False
    """If this is set, the sensor also records the facts as an observation of the asset."""
    needs_kafka: bool = False

    def fields(self, verdict: Verdict) -> dict[str, Any]:
        """Return the result's fields. Only a failure is an error, or a blocking check that did not pass."""
        is_red = verdict.state == "failed" or self.blocking
        return {
            "asset_key": dg.AssetKey(self.asset),
            "check_name": self.name,
            "passed": verdict.state == "ok",
            "severity": dg.AssetCheckSeverity.ERROR if is_red else dg.AssetCheckSeverity.WARN,
            "description": prose(verdict.detail),
            "metadata": shown({"state": verdict.state, **verdict.facts}),
        }

    def result(self, verdict: Verdict) -> dg.AssetCheckResult:
        if verdict.state != "ok":
            dg.get_dagster_logger().warning(verdict.detail)
        return dg.AssetCheckResult(**self.fields(verdict))

    def definition(self) -> dg.AssetChecksDefinition:
        @dg.asset_check(asset=self.asset, name=self.name, description=self.claim, blocking=self.blocking)
        def evaluate(kgraph: KgraphResource) -> dg.AssetCheckResult:
            return self.result(run_check(self.evaluate, kgraph.settings()))

        return evaluate


# The asset evaluates this one itself, since a faulty registry cannot be materialized and checked afterwards.
REGISTRY_IS_VALID = Check(
    "registry", "is_valid", "Every definition file is valid.", checks.registry_is_valid, blocking=True
)
JOB_IS_RUNNING = Check(
    "flink_job",
    "is_running",
    "The job runs and completes checkpoints.",
    probes.job_is_running,
    sensor="flink",
    observes=True,
)

CHECKS = [
    Check(
        "registry",
        "is_compatible",
        "No type with stored elements is removed or changes its identity.",
        checks.change_is_compatible,
        blocking=True,
    ),
    Check("store_schema", "matches_store", "The store needs no migration.", checks.store_matches_schema),
    Check(
        "kafka_topics",
        "have_right_cleanup_policy",
        "Each topic has the cleanup policy, message size, timestamps and in-sync replicas that it needs.",
        checks.topics_have_right_policy,
        blocking=True,
    ),
    Check(
        "kafka_topics",
        "have_no_new_dead_letters",
        "The job and the indexer could read every recent record.",
        topics.no_dead_letters_are_new,
        sensor="indexer",
    ),
    JOB_IS_RUNNING,
    Check(
        "flink_job",
        "has_current_hash",
        "The running job has the current code, registry and settings.",
        checks.job_has_current_hash,
        sensor="flink",
    ),
    Check(
        "indexer",
        "is_keeping_up",
        "An indexer is alive, and reaches the end of the events topic.",
        probes.indexer_is_keeping_up,
        sensor="indexer",
        observes=True,
    ),
    Check(
        "gremlin",
        "answers",
        "The server answers a traversal.",
        probes.gremlin_answers,
        sensor="gremlin",
        observes=True,
    ),
    Check(
        "evidence",
        "is_fresh",
        "Evidence keeps arriving.",
        probes.evidence_is_fresh,
        sensor="evidence",
        observes=True,
    ),
    Check(
        "evidence",
        "has_current_dimensions",
        "Each Collector keeps the attributes that the registry needs.",
        topics.evidence_has_current_dimensions,
        sensor="evidence",
        needs_kafka=True,
    ),
    Check(
        "pull",
        "is_current",
        "Each back end was read whole, and recently.",
        pulls.pulls_are_current,
        sensor="evidence",
    ),
    Check("crawl", "has_no_dead_letters", "Every crawled file could be read.", declared.every_file_was_read),
    Check(
        "drift_report",
        "has_no_findings",
        "No dependency is undeclared, unseen or unresolved.",
        declared.nothing_has_drifted,
    ),
]
