"""A running Dagster, driven through its GraphQL API as its UI drives it."""

import json
import subprocess
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import httpx
import psutil

from kgraph_platform.flink.rest import FlinkRest
from kgraph_platform.flink.settings import FlinkSettings
from tests.support import reaper
from tests.support.command import free_port, wait_for
from tests.support.servers import InThread

REPOSITORY = {"repositoryLocationName": "kgraph", "repositoryName": "__repository__"}
ENDED = ("SUCCESS", "FAILURE", "CANCELED")

TENANTS = """\
attributes:
  tenant.name:
entities:
  tenant:
    brief: A customer whose traffic is told apart.
    identifying: [tenant.name]
"""

COMPOSE = """\
services:
  checkout:
    image: checkout
    environment: ["COUPONS=http://coupons:8080"]
  coupons:
    image: coupons
"""

_METADATA = """metadataEntries { label ... on TextMetadataEntry { text } ... on UrlMetadataEntry { url }
  ... on IntMetadataEntry { intValue } ... on MarkdownMetadataEntry { mdStr } }"""


class Evaluation(NamedTuple):
    colour: str
    description: str
    metadata: dict


def _wait_for(condition, seconds):
    """Each look costs the webserver a query."""
    return wait_for(lambda: condition() or time.sleep(0.5), seconds)


def _metadata(holder):
    return {each.pop("label"): next(iter(each.values()), None) for each in holder["metadataEntries"]}


class Dagster:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def query(self, text, **variables):
        request = {"query": text, "variables": variables}
        answer = httpx.post(f"{self.url}/graphql", json=request, timeout=120).json()
        assert "errors" not in answer, answer
        return next(iter(answer["data"].values()))

    def assets(self):
        return {"/".join(each["assetKey"]["path"]) for each in self.query("{assetNodes{assetKey{path}}}")}

    def launch(self, job, config=None, **tags):
        answer = self.query(
            """mutation($run: ExecutionParams!) { launchRun(executionParams: $run) { __typename
              ... on LaunchRunSuccess { run { id } } ... on PythonError { message } } }""",
            run={
                "selector": {**REPOSITORY, "jobName": job},
                "runConfigData": config or {},
                "executionMetadata": {"tags": [{"key": key, "value": value} for key, value in tags.items()]},
            },
        )
        assert "run" in answer, answer
        return answer["run"]["id"]

    def runs(self, job):
        """Their statuses by id, newest first."""
        found = self.query(
            """query($job: String) { runsOrError(filter: {pipelineName: $job}) {
              ... on Runs { results { id status } } } }""",
            job=job,
        )
        return {each["id"]: each["status"] for each in found["results"]}

    def await_run(self, job, known=()):
        """The one that a sensor or a schedule launches."""
        (run,) = _wait_for(lambda: self.runs(job).keys() - known, 240)
        return run

    def log(self, run):
        events = self.query(
            """query($run: ID!) { logsForRun(runId: $run) { ... on EventConnection { events {
              ... on MessageEvent { message }
              ... on ExecutionStepFailureEvent { error { message } } } } } }""",
            run=run,
        )["events"]
        return "\n".join(each["message"] + each.get("error", {}).get("message", "") for each in events)

    def finish(self, run, status="SUCCESS"):
        """Waits for the run to end so, and returns its log."""

        def ending():
            found = self.query("query($run: ID!) {runOrError(runId: $run) {...on Run {status}}}", run=run)
            return found["status"] in ENDED and found["status"]

        assert _wait_for(ending, 400) == status, self.log(run)
        return self.log(run)

    def run(self, job, config=None, status="SUCCESS"):
        return self.finish(self.launch(job, config), status)

    def _node(self, asset, fields):
        text = "query($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) { ... on AssetNode { %s } } }"
        return self.query(text % fields, key={"path": asset.split("/")})

    def materialization(self, asset):
        """The newest one's metadata, with its data version."""
        node = self._node(asset, f"dataVersion assetMaterializations(limit: 1) {{ {_METADATA} }}")
        return _metadata(node["assetMaterializations"][0]) | {"version": node["dataVersion"]}

    def check(self, asset, name):
        """As the asset graph shows it."""
        node = self._node(
            asset,
            "assetChecksOrError { ... on AssetChecks { checks { name executionForLatestMaterialization {"
            f" evaluation {{ success severity description {_METADATA} }} }} }} }} }}",
        )
        (check,) = (each for each in node["assetChecksOrError"]["checks"] if each["name"] == name)
        if not (found := (check["executionForLatestMaterialization"] or {}).get("evaluation")):
            return Evaluation("grey", "", {})
        colour = "green" if found["success"] else "red" if found["severity"] == "ERROR" else "yellow"
        return Evaluation(colour, found["description"], _metadata(found))

    def await_check(self, asset, name, colour, saying=""):
        def is_so():
            found = self.check(asset, name)
            return found.colour == colour and saying in found.description and found

        try:
            return _wait_for(is_so, 180)
        except AssertionError:
            raise AssertionError(f"{name} is not {colour}: {self.check(asset, name)}") from None

    def kill(self):
        """All of its processes at once, as when its machine or container goes."""
        reaper.kill_trees([psutil.Process(self.pid)])

    def ticks(self, name):
        """Of a sensor or schedule, newest first."""
        return self.query(
            """query($which: InstigationSelector!) { instigationStateOrError(instigationSelector: $which) {
              ... on InstigationState { ticks(limit: 500) { status skipReason error { message } } } } }""",
            which={**REPOSITORY, "name": name},
        ).get("ticks", [])

    def await_polls(self, sensor, count=3):
        seen = len(self.ticks(sensor))
        _wait_for(lambda: len(self.ticks(sensor)) > seen + count, 120)


def flink(stack):
    with stack.settings() as settings:
        return FlinkRest(settings.section(FlinkSettings))


def active_jobs(stack):
    with flink(stack) as rest:
        return [job.id for job in rest.jobs() if not job.has_ended]


def execute(definitions, job, **options):
    """Runs the job in this process."""
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    return definitions.resolve_job_def(job).execute_in_process(quiet, raise_on_error=False, **options)


def tick_of(definitions, schedule, instance):
    import dagster as dg

    repository = definitions.get_repository_def()
    with dg.build_schedule_context(instance, None, definitions.resources, repository) as context:
        return definitions.resolve_schedule_def(schedule).evaluate_tick(context)


@contextmanager
def stopping(process):
    """Ends it as Ctrl-C would, and then insists that it left nothing behind."""
    try:
        yield process
    finally:
        children = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(90)
        process.kill()
        _, left = psutil.wait_procs(children, 30)
        left = [each for each in left if each.status() != psutil.STATUS_ZOMBIE]
        for each in left:
            each.kill()
    assert not left


@contextmanager
def serving(start, log):
    """`start` takes a port and the options for `Popen`."""
    port = free_port()
    dagster = Dagster(port)
    with log.open("ab") as output, stopping(start(port, stdout=output, stderr=output)) as process:

        def is_loaded():
            assert process.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                return dagster.assets()

        _wait_for(is_loaded, 240)
        dagster.pid = process.pid
        yield dagster


class Webhook(InThread):
    def __init__(self):
        self.posts, self.status = [], 200
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                if hook.status == 200:
                    hook.posts.append(body)
                self.send_response(hook.status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hooks/s3cret"

    def events(self, check):
        return [each["event"] for each in self.posts if each["check"] == check]
