"""Crawls, their packages, and the report of where they disagree with what runs."""

import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

import dagster as dg
from pydantic import Field

from dagster_project.assets.model import generated, store_schema
from dagster_project.metadata import shown
from dagster_project.resources import KgraphResource
from kgraph_platform.crawler.packages import write_atomically
from kgraph_platform.crawler.settings import configured_sources, packages_folder
from kgraph_platform.crawler.sources import Crawled, crawl_sources, publish_packages
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.elements import canonical_json
from kgraph_platform.operations import declared
from kgraph_platform.operations.forgetting import UnlistedSourceError

_CRAWL, _PACKAGES = dg.AssetKey("crawl"), dg.AssetKey("packages")
_REPORTED = ("parsed", "unchanged", "skipped", "nodes", "edges")


class CrawlConfig(dg.Config):
    force: bool = Field(default=False, description="Go on even if most of the source would be retracted.")
    retry: bool = Field(default=False, description="Read dead letters again, though they are unchanged.")


def crawl_and_packages(sources: list[str]) -> dg.AssetsDefinition:
    @dg.multi_asset(
        specs=[
            dg.AssetSpec(
                _CRAWL,
                deps=[generated("shapes.ttl"), generated("context.jsonld"), store_schema],
                description="A complete read of each source in kgraph.toml. It also updates the packages.",
            ),
            dg.AssetSpec(
                _PACKAGES,
                deps=[_CRAWL],
                description="What each source declares, as JSON-LD. Alone, it is published again.",
            ),
        ],
        group_name="declared",
        partitions_def=dg.StaticPartitionsDefinition(sources),
        can_subset=True,
        pool="crawl",
    )
    def crawl_source(
        context: dg.AssetExecutionContext, config: CrawlConfig, kgraph: KgraphResource
    ) -> Iterator[dg.MaterializeResult[None]]:
        name, metadata = context.partition_key, {}
        with kgraph.acting() as settings:
            if _CRAWL in context.selected_asset_keys:
                if (source := configured_sources(settings).get(name)) is None:
                    raise UnlistedSourceError(settings, name)
                crawled = crawl_sources(
                    settings,
                    [source],
                    force=config.force,
                    retry=config.retry,
                    tell=lambda text: context.log.info("%s", text),
                )
                if crawled.failures:
                    raise KgraphError("\n".join(crawled.failures))
                metadata[_CRAWL] = {"location": source.location} | _outcome(crawled)
                changed = sum(report.changed for report in crawled.reports)
                retracted = sum(report.retracted for report in crawled.reports)
                retracted += sum(report.retracted for report in crawled.organisations)
            else:
                published = publish_packages(settings, [name]).values()
                changed = sum(counts.changed for counts in published)
                retracted = sum(counts.retracted for counts in published)
            if _PACKAGES in context.selected_asset_keys:
                folder = packages_folder(settings)
                metadata[_PACKAGES] = {"folder": folder, "changed": changed, "retracted": retracted}
            version = dg.DataVersion(declared.declarations_hash(settings, name))
        for key, facts in metadata.items():
            yield dg.MaterializeResult(asset_key=key, data_version=version, metadata=shown(facts))

    return crawl_source


def _outcome(crawled: Crawled) -> dict[str, Any]:
    """Of one source, or summed over an organisation's repositories."""
    reports, shown_rows = crawled.reports, declared.SHOWN_ROWS
    warnings = [line for report in crawled.organisations for line in report.warnings]
    warnings += [line for report in reports for line in report.warnings]
    outcome: dict[str, Any] = {
        field: sum(getattr(report, field) for report in reports) for field in _REPORTED
    }
    outcome |= {
        "dead_letters": sum(len(report.dead_letters) for report in reports),
        "held_back": [line for report in reports for line in report.held_back][:shown_rows],
        "warnings": warnings[:shown_rows],
    }
    for organisation in crawled.organisations:
        outcome["repositories"] = len(organisation.sources)
        for field in ("failed", "removed", "left_out"):
            reasons = [f"{name}: {reason}" for name, reason in getattr(organisation, field).items()]
            outcome[f"repositories_{field}"] = reasons[:shown_rows]
    return outcome


def drift_report(upstream: list[str]) -> dg.AssetsDefinition:
    @dg.asset(
        name="drift_report",
        deps=upstream,
        group_name="declared",
        description="Dependencies that are seen but not declared, declared but not seen, or unresolved.",
    )
    def report_drift(kgraph: KgraphResource) -> dg.MaterializeResult[None]:
        with kgraph.acting() as settings:
            report, path = declared.drift_report(settings), settings.home / "reports" / "drift.json"
        write_atomically(path, json.dumps(report, indent=2, ensure_ascii=False).encode())
        rows = declared.findings(report)
        table = (
            dg.MetadataValue.table([dg.TableRecord(row) for row in rows[: declared.SHOWN_ROWS]])
            if rows
            else None
        )
        return dg.MaterializeResult(
            data_version=dg.DataVersion(sha256(canonical_json(rows)).hexdigest()),
            metadata=shown({**declared.finding_counts(report), "findings": table, "path": path}),
        )

    return report_drift
