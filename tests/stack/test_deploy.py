"""Deploys that go wrong, on a double of Flink. `make faults` makes the same mistakes on a real one."""

import pytest

from kgraph_platform.engines.profile import migrate_store, open_store
from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.deployment import Deployment
from kgraph_platform.flink.plan import Plan
from kgraph_platform.flink.rest import FlinkRefusedError, FlinkRest, Job, Snapshot
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.flink.spec import FINGERPRINT_PREFIX, JobSpec
from kgraph_platform.settings import Settings
from kgraph_platform.stack import job
from kgraph_platform.stack.job_steps import JobSteps

SLOTS = 4
FOREIGN = "s3://state/of-another-job"


class Killed(BaseException):
    pass


class FlinkDouble(FlinkRest):
    """A job runs if it has slots and its snapshot is one that a job of this cluster took."""

    def __init__(self):
        self._flink = FlinkSettings(timeout=1)
        self.snapshots, self.started = set(), []
        self.is_deploy_killed = False
        self.forget_jobs()

    def forget_jobs(self):
        self._jobs, self._specs, self._newest, self._failures = {}, {}, {}, {}

    def close(self):
        pass

    def jobs(self):
        return list(self._jobs.values())

    def taskmanagers(self):
        return {"tm": SLOTS}

    def parameters(self, job_id):
        return {FINGERPRINT_PREFIX + name: digest for name, digest in self._specs[job_id].fingerprint.items()}

    def newest_snapshot(self, job_id):
        return self._newest.get(job_id)

    def failures(self, job_id):
        return self._failures.get(job_id, [])

    def restarts(self, job_id):
        return 0

    def run_python(self, job_id, arguments, options, restore_from):
        if "flink_jobs.snapshot_check" in arguments:
            is_read = restore_from in {*self.snapshots, FOREIGN}
            self._jobs[job_id] = Job(job_id, "check", "RUNNING" if is_read else "FAILED", 0, int(is_read), 0)
            self._failures[job_id] = ["FileNotFoundException"]
            return
        spec = self._specs[job_id] = JobSpec.from_argument(arguments[-1])
        self.started.append((spec, restore_from))
        self._jobs[job_id] = Job(job_id, spec.name, "RUNNING", len(self.started), 1, 1)
        if restore_from and restore_from not in self.snapshots:
            self._end(job_id, "FAILED")
            self._failures[job_id] = ["Cannot map the state"]
        elif int(options["parallelism.default"]) > SLOTS:
            self._failures[job_id] = ["NoResourceAvailableException"] * 3
        else:
            self._take(job_id, f"s3://state/{job_id}/chk-1")
        if self.is_deploy_killed:
            self.is_deploy_killed = False
            raise Killed

    def stop(self, job_id, folder):
        self._end(job_id, "FINISHED")
        return self._take(job_id, f"{folder}/savepoint")

    def cancel(self, job_id):
        self._end(job_id, "CANCELED")

    def _end(self, job_id, state):
        self._jobs[job_id] = self._jobs[job_id]._replace(state=state)

    def _take(self, job_id, path):
        self.snapshots.add(path)
        self._newest[job_id] = Snapshot(path, 2**62, 1)
        return path

    @property
    def active(self):
        return [job.id for job in self.jobs() if not job.has_ended]


@pytest.fixture
def flink(monkeypatch):
    double = FlinkDouble()
    monkeypatch.setattr(job, "FlinkRest", lambda _: double)
    monkeypatch.setattr(job.JobControl, "_check_kafka", lambda _: None)
    return double


@pytest.fixture
def control(tmp_path, flink):
    """Gives the control for some settings. With none, the job is already deployed."""

    def with_settings(**tables):
        cluster = {"url": "http://flink", "state_dir": "s3://state"} | tables.pop("flink", {})
        return job.JobControl(Settings(tmp_path, tables={"flink": cluster, **tables}))

    migrate_store(Settings(tmp_path))
    with_settings().deploy()
    return with_settings


def test_a_snapshot_that_flink_cannot_read_stops_nothing(control, flink):
    before = flink.active
    with pytest.raises(KgraphError, match=r"cannot read s3://typo, so the job stays as it is\. FileNotFound"):
        control().deploy("s3://typo")
    assert flink.active == before
    assert not control().deploy().steps


@pytest.mark.parametrize(
    ("tables", "restore_from", "cause"),
    [({}, FOREIGN, "Cannot map"), ({"flink": {"parallelism": 9}}, None, "NoResource")],
)
def test_a_job_that_does_not_run_gives_way_to_the_one_before(control, flink, tables, restore_from, cause):
    with pytest.raises(FlinkRefusedError, match=cause) as raised:
        control(**tables).deploy(restore_from)
    spec, snapshot = flink.started[-1]
    assert (spec, len(flink.active)) == (control().spec(), 1)
    assert snapshot.endswith("/savepoint")
    assert str(raised.value).endswith(f"runs again with its earlier settings, from {snapshot}")
    assert not control().deploy().steps


def test_a_stopped_job_stays_stopped_and_keeps_its_savepoint(control, flink):
    savepoint = control().stop()
    with pytest.raises(FlinkRefusedError, match=f"stays stopped. The state is kept in {savepoint}"):
        control().deploy(FOREIGN)
    assert control().recover() is None
    control().deploy()
    assert flink.started[-1][1] == savepoint


@pytest.mark.parametrize("action", ["deploy", "recover"])
def test_a_killed_deploy_leaves_no_bad_snapshot_behind(control, flink, action):
    flink.is_deploy_killed = True
    with pytest.raises(Killed):
        control(flink={"parallelism": 2}).deploy(FOREIGN)
    getattr(control(), action)()
    spec, snapshot = flink.started[-1]
    assert (spec, snapshot.endswith("/savepoint")) == (control().spec(), True)


def test_a_failed_restore_does_not_pass_lost_state_off_as_none(control, flink):
    flink.forget_jobs()
    with pytest.raises(FlinkRefusedError, match="Going back failed too"):
        control().deploy(FOREIGN)
    with pytest.raises(KgraphError, match="The job had state"):
        control().deploy()


@pytest.mark.parametrize(
    "pending",
    [
        {"lifecycle": {"ttl": "2h", "ttl_by_type": {"service": "1h"}}},
        {"lifecycle": {"ttl": "soon"}},
        {"flink": {"parallelism": 3, "state_dir": "s3://other", "options": {"pipeline.name": "x"}}},
        {"kafka": {"bootstrap_servers": "other:9092", "tls": True, "max_message_size": "2MiB"}},
    ],
)
def test_a_recovery_rolls_out_no_pending_setting(control, flink, pending):
    deployed = {"lifecycle": {"grace": "1m"}, "flink": {"options": {"state.backend.rocksdb.thread.num": 4}}}
    control(**deployed).deploy()
    flink.cancel(*flink.active)
    assert control(**pending).recover()
    assert flink.started[-1][0] == control(**deployed).spec()


def test_a_recovery_has_the_settings_of_a_killed_deploy_whose_job_worked(control, flink):
    flink.is_deploy_killed = True
    with pytest.raises(Killed):
        control(flink={"parallelism": 2}).deploy()
    flink.cancel(*flink.active)
    control().recover()
    assert flink.started[-1][0] == control(flink={"parallelism": 2}).spec()


def test_a_refusal_ends_a_deploy_that_another_submission_overtook(control, flink, monkeypatch):
    """The other one has other code, which a TaskManager then keeps."""
    other, plan = control(flink={"parallelism": 3}).spec(), JobSteps.plan
    submit, before = flink.run_python, len(flink.started)

    def refusing_once_started(steps, *arguments):
        return Plan("", refusal="Restart tm") if len(flink.started) > before else plan(steps, *arguments)

    monkeypatch.setattr(JobSteps, "plan", refusing_once_started)
    monkeypatch.setattr(
        flink, "run_python", lambda job_id, _, *rest: submit(job_id, [other.to_argument()], *rest)
    )
    with pytest.raises(KgraphError, match="Restart tm"):
        control(flink={"parallelism": 2}).deploy()


def test_the_record_holds_no_credential(control, tmp_path):
    kafka = {"bootstrap_servers": "k:1", "sasl_mechanism": "plain", "username": "me", "password": "hunter2"}
    settings = {"kafka": kafka, "flink": {"options": {"s3.secret-key": "hunter2"}}}
    control(**settings).deploy()
    with open_store(Settings(tmp_path)) as store:
        assert "hunter2" not in repr(Deployment.read(store))
