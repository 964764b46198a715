"""Mistakes and outages that Dagster must show. Each starts a Dagster, and asserts what its operator sees."""

import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

import dagster_project
from kgraph_platform.demo.estates import SHOP
from kgraph_platform.demo.traffic import Traffic
from kgraph_platform.processes.running import Running
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.store.lease import holder_of
from kgraph_platform.traces.receiver.aggregator import Aggregator
from kgraph_platform.traces.receiver.settings import ReceiverSettings
from tests.faults.trial import VARIABLES
from tests.support.command import Kgraph, wait_for
from tests.support.dagster import TENANTS, Webhook, active_jobs, flink, serving
from tests.support.stack import Stack

CONFIG = '[dagster]\npoll_interval = "10s"\nregistry_schedule = "@yearly"\n'


class Operator:
    """Its Dagster has a kgraph.toml and a registry folder of its own, which no other part reads."""

    def __init__(self, stack, folder, webhook):
        self.stack, self.folder, self.webhook = stack, folder, webhook
        self.config, self.registry = folder / "kgraph.toml", folder / "registry"
        self.config.write_text(CONFIG)
        self.registry.mkdir()
        (folder / "dagster_project").symlink_to(Path(dagster_project.__file__).parent)

    def dagster(self, **variables):
        own = {
            "KGRAPH_CONFIG": str(self.config),
            "KGRAPH_REGISTRY": str(self.registry),
            "KGRAPH_DAGSTER_WEBHOOK_URL": self.webhook.url,
            "PYTHONPATH": os.pathsep.join([self.stack.variables["PYTHONPATH"], str(self.folder)]),
        }
        kgraph = Kgraph(self.stack.home, **self.stack.variables | own | variables)

        def start(port, **pipes):
            return kgraph.spawn("dagster", "--port", port, cwd=self.folder, **pipes)

        return serving(start, self.stack.home / "logs" / "dagster.log")

    def await_alerts(self, check, *events):
        wait_for(lambda: self.webhook.events(check) == list(events))
        failure = next(post for post in self.webhook.posts if post["check"] == check)
        assert "\nNext: " in failure["text"] and "runbook.md#" in failure["text"], failure


@contextmanager
def operating(trial):
    rmtree(trial.stack.home / "dagster", ignore_errors=True)
    with TemporaryDirectory() as folder, Webhook() as webhook:
        yield Operator(trial.stack, Path(folder), webhook)


def misspell_a_key_and_lose_the_job(trial):
    with operating(trial) as operator, operator.dagster() as dagster:
        dagster.await_check("flink_job", "is_running", "green")
        operator.config.write_text(CONFIG + 'hartbeat = "1m"\n')
        with flink(trial.stack) as rest:
            rest.cancel(*active_jobs(trial.stack))
        dagster.await_check("settings", "are_valid", "red", "did you mean 'heartbeat'?")
        dagster.finish(dagster.await_run("recover"))
        dagster.await_check("flink_job", "is_running", "green")
        operator.await_alerts("is_running", "failure", "recovery")
        (job,) = active_jobs(trial.stack)
        assert f"/{job}/" in dagster.materialization("flink_job")["flink_ui"]
        operator.config.write_text(CONFIG)
        operator.await_alerts("are_valid", "failure", "recovery")
    return "both were red and alerted, and Dagster recovered the job"


def keep_the_receiver_down(trial):
    """It is asked to stop, since one that is killed loses the spans of its last second."""
    supervisor = Running.read(trial.stack.home).supervisor.pid
    with operating(trial) as operator, operator.dagster() as dagster:
        dagster.await_check("evidence", "receiver_is_up", "green")
        os.kill(supervisor, signal.SIGSTOP)
        try:
            os.kill(trial.stack.pid("receiver"), signal.SIGTERM)
            began = time.monotonic()
            dagster.await_check("evidence", "receiver_is_up", "red", "kgraph logs receiver")
            seconds = time.monotonic() - began
        finally:
            os.kill(supervisor, signal.SIGCONT)
        operator.await_alerts("receiver_is_up", "failure", "recovery")
        dagster.await_check("evidence", "receiver_has_not_restarted", "yellow", "was restarted")
    return f"red and alerted after {seconds:.0f} s"


def kill_dagster_in_a_deploy(trial):
    def is_deploying():
        with trial.stack.store() as store:
            return holder_of(store, "deploy")

    with operating(trial) as operator:
        # Another setting makes the deploy an upgrade.
        with operator.dagster(KGRAPH_FLINK_CHECKPOINT_INTERVAL="3s") as dagster:
            killed = dagster.launch("deploy")
            wait_for(is_deploying, 240)
            time.sleep(delay := trial.dice.uniform(0, 5))
            dagster.kill()
        with operator.dagster() as dagster:
            following = dagster.launch("deploy")
            assert "Its process has gone" in dagster.finish(killed, "FAILURE")
            dagster.finish(following)
            dagster.await_check("flink_job", "has_current_hash", "green")
    assert len(active_jobs(trial.stack)) == 1
    return f"SIGKILL {delay:.0f} s into the upgrade; the run failed, and the next one passed"


def remove_a_type_and_drop_the_state(trial):
    """The graph comes back from Kafka, under the registry that it began with."""

    def has_tenants():
        with trial.stack.store() as store:
            return "tenant" in store.counts()

    model = trial.stack.home / "generated" / "model.md"
    with operating(trial) as operator, operator.dagster() as dagster:
        (tenants := operator.registry / "tenants.yaml").write_text(TENANTS)
        dagster.run("deploy")
        messages = evidence_of_a_tenant(load_registry(operator.registry))
        trial.both.write(trial.stack.kafka.topics.evidence, messages)
        trial.expect(messages)
        wait_for(has_tenants, 120)

        tenants.unlink()
        dagster.run("deploy", status="FAILURE")
        dagster.await_check("registry", "is_compatible", "red", "`drop_state`")
        assert "tenant.name" in model.read_text()
        deploys = dagster.runs("deploy")
        dagster.run(
            "drop_state", {"ops": {"drop_job_state": {"config": {"confirm_job_name": "kgraph-lifecycle"}}}}
        )
        dagster.finish(dagster.await_run("deploy", known=deploys))
        assert dagster.check("registry", "is_compatible").colour == "green"
        assert "tenant.name" not in model.read_text() and not has_tenants()
    return "red, then green with fresh files after drop_state"


def evidence_of_a_tenant(registry):
    traces = TracesData.FromString(b"".join(Traffic(SHOP, time.time_ns()).requests(1)))
    for spans in traces.resource_spans:
        spans.resource.attributes.add(key="tenant.name", value={"string_value": "acme"})
    aggregator = Aggregator(registry, ReceiverSettings(), time.time_ns)
    aggregator.receive(traces.SerializeToString())
    return aggregator.flush(registry)


@contextmanager
def quiet_stack(folder):
    """It gets no load, and takes half a minute without evidence for an outage."""
    stack = Stack(folder / "quiet", **VARIABLES, KGRAPH_LIFECYCLE_OUTAGE_AFTER="30s")
    stack.copy_code()
    with stack.running():
        yield stack


def hear_nothing_after_a_restart(trial):
    with operating(trial) as operator, operator.dagster() as dagster:
        trial.send_calls("before")
        dagster.await_check("evidence", "is_fresh", "green")
        trial.stack.kill("taskmanager")
        dagster.await_check("flink_job", "has_not_restarted", "yellow", "Flink restarted the job")
        dagster.await_check("evidence", "is_fresh", "red", "no evidence has arrived for")
        trial.send_calls("after")
        operator.await_alerts("is_fresh", "failure", "recovery")
    return "the restart was yellow, and the silence red and alerted"


QUIET_FAULTS = {"dagster-no-evidence": hear_nothing_after_a_restart}
FAULTS = {
    "dagster-misspelt-key": misspell_a_key_and_lose_the_job,
    "dagster-receiver-down": keep_the_receiver_down,
    "dagster-killed": kill_dagster_in_a_deploy,
    "dagster-drop-state": remove_a_type_and_drop_the_state,
}
