"""`kgraph status`."""

from typing import TYPE_CHECKING, Any

import click

from kgraph_platform.cli.asking import store_to_ask
from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import counted, json_option, note, one_line, print_json, print_table, say

if TYPE_CHECKING:
    from kgraph_platform.store.base import GraphStore, Record


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the graph's size and freshness, and the state of each stage."""
    from kgraph_platform.crawler.runner.gone import gone_folders, gone_message
    from kgraph_platform.engines.profile import STREAMING, profile_of
    from kgraph_platform.errors import KgraphError
    from kgraph_platform.processes.monitoring_settings import monitoring_urls
    from kgraph_platform.store.base import now_ms

    settings = loaded_settings()
    report: dict[str, Any] = {"home": str(settings.home), "profile": profile_of(settings), "parts": []}
    if report["profile"] == STREAMING:
        from kgraph_platform.stack.health import part_reports

        report["parts"] = [part._asdict() for part in part_reports(settings)]
    report["monitoring"] = monitoring_urls(settings)
    try:
        with store_to_ask(settings) as store:
            report |= _graph_report(store, now_ms()) | {"gone_folders": gone_folders(settings.home, store)}
    except KgraphError:
        # With the store down, the other parts are still worth seeing.
        if not as_json:
            _print_parts(report)
        raise
    if as_json:
        print_json(report)
    else:
        _print(report, now_ms())
    for name, folder in report["gone_folders"].items():
        note(one_line(" ".join(gone_message(name, folder))))
    if report["advice"]:
        note(report["advice"])


def _graph_report(store: "GraphStore", now_ms: int) -> dict[str, Any]:
    from kgraph_platform.questions.health import health, why_empty
    from kgraph_platform.store.base import SOURCE_RECORDS

    with store.reading():
        counts, entities = store.counts(), store.required_registry().entities
        nodes = sum(count for name, count in counts.items() if name in entities)
        sources = store.records(SOURCE_RECORDS)
        return {
            "nodes": nodes,
            "edges": sum(counts.values()) - nodes,
            "by_type": dict(sorted(counts.items())),
            "sources": list(sources),
            "pulls": [
                {key: record[key] for key in ("name", "until_unix_ms", "complete")}
                for record in sources.values()
                if record["kind"] == "pull"
            ],
            "incomplete_sources": {
                name: {"counters": record["counters"], "warnings": record["warnings"]}
                for name, record in sources.items()
                if record.get("warnings")
            },
            **health(store, now_ms),
            "advice": None if counts else why_empty(store, now_ms),
        }


def _print(report: dict[str, Any], now_ms: int) -> None:
    sizes = {"node": report["nodes"], "edge": report["edges"]}
    freshness = "fresh" if "lifecycle" in report["stages"] else "none"
    gone = f"; the folder is gone of {', '.join(report['gone_folders'])}" if report["gone_folders"] else ""
    ways = "imported, pulled or crawled" if report["pulls"] else "imported or crawled"
    print_table(
        [],
        [
            ("data folder", f"{report['home']} ({report['profile'] or 'unused'})"),
            ("graph", ", ".join(counted(size, noun) for noun, size in sizes.items())),
            ("sources", f"{len(report['sources']):,} {ways}{gone}"),
            ("live traces", f"stale: {report['stale_because']}" if report["stale"] else freshness),
        ],
    )
    _print_parts(report)
    if stages := sorted(report["stages"].items(), reverse=True):
        say()
        heads = ["stage", "state", "last input", "since it started"]
        print_table(heads, (_stage_row(name, record, now_ms) for name, record in stages))
    if pulls := report["pulls"]:
        say()
        print_table(["pull", "read up to", "last pull"], (_pull_row(pull, now_ms) for pull in pulls))
    if incomplete := list(report["incomplete_sources"].items()):
        say()
        rows = ((name, ", ".join(_figures(record))) for name, record in incomplete)
        print_table(["incomplete source", "when it was read"], rows)
    for name, record in stages + incomplete:
        for warning in record.get("warnings", ()):
            note(f"{name}: {warning}")


def _print_parts(report: dict[str, Any]) -> None:
    if parts := report["parts"]:
        say()
        print_table(["part", "state", ""], ((part["name"], part["state"], part["detail"]) for part in parts))
    if urls := report["monitoring"]:
        say()
        print_table(["metrics of", "at"], ((name, f"{url}/metrics") for name, url in urls.items()))


def _figures(record: "Record") -> list[str]:
    return [
        f"{count:,} {key.replace('_', ' ')}" for key, count in record.get("counters", {}).items() if count
    ]


def _pull_row(pull: "Record", now_ms: int) -> tuple[str, ...]:
    from kgraph_platform.durations import format_duration

    age = format_duration(max(0, now_ms - pull["until_unix_ms"]) / 1000)
    return pull["name"], f"{age} ago", "complete" if pull["complete"] else "incomplete"


def _stage_row(name: str, record: "Record", now_ms: int) -> tuple[str, ...]:
    from kgraph_platform.durations import format_duration

    last_ms = next((value for key, value in record.items() if key.startswith("last_")), None)
    figures = _figures(record)
    if (rate := record.get("pairing_rate")) is not None:
        figures.append(f"pairing rate {rate:.0%}")
    return (
        name,
        record.get("state", "running") if record["running"] else "stopped",
        f"{format_duration(max(0, now_ms - last_ms) / 1000)} ago" if last_ms else "never",
        ", ".join(figures),
    )


COMMANDS = {"Run and operate": [status]}
