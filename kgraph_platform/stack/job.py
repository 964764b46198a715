"""Deploys and stops the job. The command line and Dagster share this code, its record and its lease."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from msgspec.structs import replace

from kgraph_platform.engines.profile import STREAMING, migrate_store, open_store, profile_of
from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.cluster import TASKMANAGER
from kgraph_platform.flink.deployment import Deployment, Wanted
from kgraph_platform.flink.observe import JobStatus, Observed, flink_in_use, job_status, observe
from kgraph_platform.flink.plan import Desired, Plan, Step, plan
from kgraph_platform.flink.rest import FlinkRefusedError, FlinkRest, FlinkUnavailableError, Snapshot
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.flink.spec import JOB_MODULE, JobSpec, job_name, state_url
from kgraph_platform.flink.state_folder import StateFolder
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.processes.running import supervised
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import GraphStore, Role
from kgraph_platform.store.lease import holding
from kgraph_platform.store.migration import check_compatible

_MOST_FAILURES = 3


class JobControl:
    """Each action holds the deploy lease, and may be killed at any point and run again.

    `FlinkUnavailableError` means that the job's state is unknown, and `LeaseHeldError` that someone else is
    acting on it.
    """

    def __init__(self, settings: Settings, progress: Callable[[str], None] = lambda _: None) -> None:
        self._settings = settings
        self._progress = progress
        self._flink = settings.section(FlinkSettings)
        self._state_url = state_url(settings)
        self._folder = StateFolder(self._state_url)
        self.name = job_name(settings.section(KafkaSettings))

    def spec(self) -> JobSpec:
        """Return the job that the settings, the registry and the installed code describe."""
        return JobSpec.of(self._settings, load_registry(self._settings.registry))

    def status(self) -> JobStatus:
        if self._is_down():
            return JobStatus("unknown", "Flink is not running. Start it with `kgraph up`.")
        return job_status(self._settings)

    def is_wanted(self) -> bool:
        """Return whether the job should run. It should not before the first deploy, or after `stop`."""
        with open_store(self._settings) as store:
            return Deployment.read(store).wanted == "running"

    def plan(self, restore_from: str | None = None) -> Plan:
        with self._connected("reader"):
            return plan(self._desired(self.spec(), restore_from), self._observe())

    def deploy(self, restore_from: str | None = None) -> Plan:
        """Deploy, wait for the job's first checkpoint, and return what was done."""
        with self._with_lease():
            return self._deploy(restore_from)

    def recover(self) -> Plan | None:
        """Deploy again if the job should run and has ended. Flink itself restarts one that is only sick."""
        with self._with_lease():
            if self._record.wanted != "running" or self._observe().active:
                return None
            # Use the store's registry, since the folder may be faulty or hold a change that is not rolled
            # out.
            return self._deploy(None, self._store.registry())

    def stop(self) -> str | None:
        """Stop the job, and return the snapshot that the next deploy will resume from."""
        with self._with_lease():
            self._refuse_while_dropping()
            self._end("stopped")
            return self._observe().snapshot

    def savepoint(self, folder: str | None = None) -> str:
        """Take a savepoint, and return its path.

        The job keeps running, and kgraph never removes the savepoint.
        """
        with self._with_lease():
            observed = self._observe()
            if observed.status.health != "running":
                raise KgraphError(
                    f"A savepoint needs a running job, and this one is: {observed.status.detail}."
                )
            return self._rest.savepoint(observed.active[-1], folder or f"{self._state_url}/savepoints")

    def drop_state(self, name: str) -> None:
        """Empty the job's state, the events topic and the store, and start again from what Kafka holds."""
        from kgraph_platform.indexer.rebuild import reset_graph

        if name != self.name:
            raise KgraphError(f"Nothing was dropped. To confirm, give the job's name: {self.name}")
        with self._with_lease():
            self.spec()
            self._end("dropped")
            self._progress("Empty the job's state, the events topic and the store")
            self._folder.clear()
            reset_graph(self._settings)
            # A changed identity can be migrated only now, while the store is empty.
            migrate_store(self._settings)
            self._begin_job(None, wanted="running")
            self._deploy(None)

    def _is_down(self) -> bool:
        """Return whether the local Flink is down.

        Whatever answers on its port is then another data folder's.
        """
        return self._flink.is_local and TASKMANAGER not in supervised(self._settings.home)

    @contextmanager
    def _connected(self, role: Role) -> Iterator[None]:
        if self._is_down():
            is_streaming = profile_of(self._settings) == STREAMING
            cause = "Flink is not running" if is_streaming else "Only the streaming profile has a job"
            raise FlinkUnavailableError(f"{cause}. Start it with `kgraph up`.")
        with FlinkRest(flink_in_use(self._settings)) as rest, open_store(self._settings, role) as store:
            self._rest: FlinkRest = rest
            self._store: GraphStore = store
            self._record = Deployment.read(store)
            yield

    @contextmanager
    def _with_lease(self) -> Iterator[None]:
        with (
            self._connected("writer"),
            holding(lambda: open_store(self._settings, "writer"), "deploy", wait_seconds=0) as lease,
        ):
            self._lease = lease
            self._record = Deployment.read(self._store)
            yield

    def _update_record(self, **changes: Any) -> None:
        self._lease.check()
        self._record = replace(self._record, **changes)
        self._record.write(self._store)

    def _begin_job(self, restored_from: str | None, **changes: Any) -> None:
        job_id = self._record.next_job_id()
        self._update_record(
            job_id=job_id, restored_from=restored_from, has_checkpointed=False, final_snapshot=None, **changes
        )

    def _observe(self) -> Observed:
        def settled() -> Observed | None:
            observed = observe(self._rest, self._flink, self.name, self._record, self._folder)
            return None if observed.status.flink_state == "INITIALIZING" else observed

        return self._rest.wait("the job to be initialised", settled)

    def _desired(self, spec: JobSpec, restore_from: str | None) -> Desired:
        return Desired(spec.fingerprint, self._flink.is_local, restore_from)

    def _refuse_while_dropping(self) -> None:
        if self._record.wanted == "dropped":
            raise KgraphError(
                "A restore, or dropping the state, was cut short. Run `kgraph restore` again, "
                f"or start afresh: kgraph job drop-state {self.name}"
            )

    def _end(self, wanted: Wanted) -> None:
        self._update_record(wanted=wanted)
        for step in plan(Desired(None), self._observe()).steps:
            self._progress(step.description)
            self._end_job(step)

    def _deploy(self, restore_from: str | None, registry: Registry | None = None) -> Plan:
        self._refuse_while_dropping()
        registry = registry or load_registry(self._settings.registry)
        spec = JobSpec.of(self._settings, registry)
        check_compatible(self._store, registry)
        observed = self._observe()
        if self._record.wanted == "stopped" and self._record.job_id in observed.active:
            # A stop was interrupted, and Flink may be about to finish it.
            self._end("stopped")
            observed = self._observe()
        planned = plan(self._desired(spec, restore_from), observed)
        if planned.refusal:
            raise KgraphError(planned.refusal)
        self._update_record(wanted="running")
        for step in planned.steps:
            self._progress(step.description)
            if step.action == "submit":
                self._submit(spec, restore_from)
            elif step.action == "restart_taskmanagers":
                self._restart_taskmanager()
            else:
                self._end_job(step)

        job_id = (self._observe().active or [self._record.job_id])[-1]
        self._await_checkpoint(job_id)
        self._update_record(job_id=job_id, has_checkpointed=True, final_snapshot=None)
        self._folder.prune()
        if self._observe().status.hash != spec.hash:
            # An earlier deploy was killed, and its submission, with other settings, arrived first.
            return self._deploy(None, registry)
        return planned

    def _end_job(self, step: Step) -> None:
        assert step.job_id
        self._lease.check()
        final = None
        if step.action == "stop":
            try:
                final = self._rest.stop(step.job_id, f"{self._state_url}/{step.job_id}")
            except FlinkRefusedError as error:
                self._progress(f"{error} The newest checkpoint will do instead")
        if final is None:
            self._rest.cancel(step.job_id)
        if not self._observe().active:
            newest = self._rest.newest_snapshot(step.job_id)
            if final := final or (newest.path if newest else None):
                self._update_record(job_id=step.job_id, has_checkpointed=True, final_snapshot=final)

    def _restart_taskmanager(self) -> None:
        before = self._rest.taskmanagers().keys()
        supervised(self._settings.home)[TASKMANAGER].stop()
        self._rest.wait(
            "the TaskManager to return", lambda: (now := self._rest.taskmanagers()) and before.isdisjoint(now)
        )

    def _submit(self, spec: JobSpec, restore_from: str | None) -> None:
        observed, record = self._observe(), self._record
        if observed.active:
            return
        snapshot = restore_from or observed.snapshot
        # Reuse the id of a killed deploy's submission, so that Flink accepts only one of the two.
        may_be_under_way = (
            record.job_id
            and not record.has_checkpointed
            and snapshot == record.restored_from
            and self._rest.job(record.job_id) is None
        )
        if not may_be_under_way:
            self._begin_job(snapshot)
        self._update_record(
            loaded_code={name: code or spec.code_hash for name, code in observed.taskmanagers.items()}
        )
        arguments = [
            "-pyclientexec",
            spec.python,
            "-pyexec",
            spec.python,
            "-pym",
            JOB_MODULE,
            spec.to_argument(),
        ]
        try:
            self._rest.run_python(self._record.job_id, arguments, spec.flink_options, snapshot)
        except FlinkRefusedError as error:
            if self._rest.job(self._record.job_id) is None:
                log = "`kgraph logs jobmanager`" if self._flink.is_local else "the JobManager's log"
                raise FlinkRefusedError(f"{error}\nThe reason is in {log}. The state is kept.") from error

    def _await_checkpoint(self, job_id: str) -> None:
        """Wait for a checkpoint, which alone shows that every operator has opened and restored its state."""
        is_asked = False

        def checkpoint() -> Snapshot | None:
            nonlocal is_asked
            job = self._rest.job(job_id)
            if job is None or job.state == "INITIALIZING":
                return None
            if not job.has_ended and (snapshot := self._rest.newest_snapshot(job_id)):
                return snapshot
            failures = self._rest.failures(job_id)
            if job.has_ended or len(failures) >= _MOST_FAILURES:
                raise FlinkRefusedError(f"The job does not run: {(failures or [job.state])[0]}")
            if job.has_all_tasks and not is_asked:
                is_asked = True
                with suppress(FlinkRefusedError):
                    self._rest.checkpoint(job_id)
            return None

        self._rest.wait("the job's first checkpoint", checkpoint)
