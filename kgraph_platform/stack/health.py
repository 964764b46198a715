"""How each part of the streaming profile is doing, for `kgraph status`."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple

from kgraph_platform.errors import KgraphError, require_extra
from kgraph_platform.flink.observe import flink_in_use, job_status
from kgraph_platform.flink.rest import FlinkRest
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.processes.running import Process, Running, lack_of_room
from kgraph_platform.settings import Settings

State = Literal["up", "down", "unknown"]

_SECONDS = 3
_NOT_UP = "not running; start it with `kgraph up`"


class PartReport(NamedTuple):
    name: str
    state: State
    detail: str
    facts: dict[str, Any]


def part_reports(settings: Settings) -> list[PartReport]:
    """Report within seconds on Kafka, Flink, the job, and whatever else `kgraph up` has started."""
    require_extra("streaming", "confluent_kafka")
    running = Running.read(settings.home)
    processes = dict(running.parts) if running else {}
    with ThreadPoolExecutor() as pool:
        asked = [pool.submit(probe, settings, bool(processes)) for probe in (_kafka, _flink, _job)]
    kafka, flink, job = (future.result() for future in asked)
    lag = kafka.facts.get("lag", {})
    reports = {report.name: report for report in (kafka, flink, _with_lag(job, lag))}
    for name, process in processes.items():
        report = _process(name, process)
        if name in reports:
            report = reports[name]._replace(facts=reports[name].facts | report.facts)
        reports[name] = _with_lag(report, lag)
    if "indexer" not in reports:
        reports["indexer"] = _with_lag(PartReport("indexer", "unknown", "not started from here", {}), lag)
    if (
        running
        and not running.supervisor.is_alive()
        and any(process.is_alive() for process in processes.values())
    ):
        advice = "parts that end are not restarted; run `kgraph up`"
        reports["supervisor"] = PartReport("supervisor", "down", advice, {})
    return list(reports.values())


def _with_lag(report: PartReport, lag: dict[str, int]) -> PartReport:
    if report.name not in lag:
        return report
    behind = lag[report.name]
    return report._replace(detail=f"{report.detail}; lag {behind:,}", facts=report.facts | {"lag": behind})


def _process(name: str, process: Process) -> PartReport:
    facts = {"pid": process.pid, "restarts": process.restarts}
    if not process.is_alive():
        return PartReport(name, "down", f"it has ended; see `kgraph logs {name}`", facts)
    restarts = f", restarts {process.restarts:,}" if process.restarts else ""
    return PartReport(name, "up", f"process {process.pid}{restarts}", facts)


def _kafka(settings: Settings, is_started: bool) -> PartReport:
    from kgraph_platform.kafka.admin import KafkaAdmin

    kafka = KafkaSettings.of(settings).model_copy(update={"timeout": _SECONDS})
    facts: dict[str, Any] = {"address": kafka.servers}
    if kafka.is_local and not is_started:
        return PartReport("kafka", "down", _NOT_UP, facts)
    try:
        with KafkaAdmin(kafka) as admin:
            admin.existing_topics()
            facts["lag"] = {"job": sum(admin.job_lag().values()), "indexer": admin.indexer_lag()}
    except KgraphError as error:
        lack = lack_of_room("kafka", str(settings.home)) if kafka.is_local else None
        return PartReport("kafka", "down", lack or str(error), facts)
    return PartReport("kafka", "up", kafka.servers, facts)


def _flink(settings: Settings, is_started: bool) -> PartReport:
    flink = flink_in_use(settings)
    facts: dict[str, Any] = {"address": flink.rest_url}
    if flink.is_local and not is_started:
        return PartReport("flink", "down", _NOT_UP, facts)
    try:
        with FlinkRest(flink, _SECONDS) as rest:
            overview = rest.overview()
    except KgraphError as error:
        return PartReport("flink", "down", str(error), facts)
    facts |= {"version": overview["flink-version"], "taskmanagers": overview["taskmanagers"]}
    if not overview["taskmanagers"]:
        return PartReport("flink", "down", f"{flink.rest_url} has no TaskManager", facts)
    return PartReport("flink", "up", flink.rest_url, facts)


def _job(settings: Settings, is_started: bool) -> PartReport:
    if settings.section(FlinkSettings).is_local and not is_started:
        return PartReport("job", "down", _NOT_UP, {"health": "absent"})
    status = job_status(settings, _SECONDS)
    facts = {**status._asdict(), "hash": status.hash}
    del facts["detail"], facts["fingerprint"]
    match status.health:
        case "running" | "starting":
            return PartReport("job", "up", status.detail, facts)
        case "unknown":
            return PartReport("job", "unknown", "Flink does not answer", facts)
        case "sick":
            return PartReport("job", "down", status.detail, facts)
    return PartReport("job", "down", f"{status.detail}; start it with `kgraph job deploy`", facts)
