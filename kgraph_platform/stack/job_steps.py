"""Carries out the steps of a plan on the cluster, and writes the job's record before each one."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.cluster import TASKMANAGER
from kgraph_platform.flink.deployment import Deployment, Resumable, Wanted
from kgraph_platform.flink.kept_settings import Kept, as_deployed
from kgraph_platform.flink.observe import Observed, observe
from kgraph_platform.flink.plan import Desired, Plan, Step, plan
from kgraph_platform.flink.rest import FlinkRefusedError, FlinkRest
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.flink.spec import JobSpec, job_name, state_url
from kgraph_platform.flink.state_folder import StateFolder
from kgraph_platform.flink.submission import await_checkpoint, submit
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.processes.running import supervised
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import GraphStore
from kgraph_platform.store.lease import Lease


class JobSteps:
    """Without the deploy lease, it can only observe and plan."""

    def __init__(
        self,
        settings: Settings,
        rest: FlinkRest,
        store: GraphStore,
        progress: Callable[[str], None],
        lease: Lease | None = None,
    ) -> None:
        self.rest = rest
        self.store = store
        self.record = Deployment.read(store)
        self._settings = settings
        self._flink = settings.section(FlinkSettings)
        self._progress = progress
        self._lease = lease

    @property
    def folder(self) -> StateFolder:
        return StateFolder(self._deployed_state_url, state_url(self._settings))

    @property
    def _deployed_state_url(self) -> str:
        return state_url(as_deployed(self._settings, self.record.settings))

    def observe(self) -> Observed:
        name, folder = job_name(self._settings.section(KafkaSettings)), self.folder

        def settled() -> Observed | None:
            observed = observe(self.rest, self._flink, name, self.record, folder)
            return None if observed.status.flink_state == "INITIALIZING" else observed

        return self.rest.wait("the job to be initialised", settled)

    def plan(self, spec: JobSpec, restore_from: str | None = None) -> Plan:
        return plan(Desired(spec.fingerprint, self._flink.is_local, restore_from), self.observe())

    def update_record(self, **changes: Any) -> None:
        self._check_lease()
        self.record = replace(self.record, **changes)
        self.record.write(self.store)

    def begin_job(self, restored_from: str | None, earlier: Resumable | None = None, **changes: Any) -> None:
        self.update_record(
            job_id=self.record.next_job_id(),
            restored_from=restored_from,
            earlier=earlier,
            has_checkpointed=False,
            final_snapshot=None,
            **changes,
        )

    def end(self, wanted: Wanted) -> None:
        self.update_record(wanted=wanted)
        for step in plan(Desired(None), self.observe()).steps:
            self._progress(step.description)
            self._end_job(step)

    def carry_out(self, planned: Plan, spec: JobSpec, kept: Kept, restore_from: str | None = None) -> None:
        """Return once the job has a checkpoint."""
        self.update_record(wanted="running")
        for step in planned.steps:
            self._progress(step.description)
            if step.action == "submit":
                self.submit(spec, kept, restore_from)
            elif step.action == "restart_taskmanagers":
                self.restart_taskmanager()
            else:
                self._end_job(step)
        self.await_checkpoint()
        self.folder.prune()
        observed = self.observe()
        if observed.status.hash != spec.hash or len(observed.active) > 1:
            # An earlier deploy was killed, and its submission arrived after all.
            if (remaining := self.plan(spec)).refusal:
                raise KgraphError(remaining.refusal)
            self.carry_out(remaining, spec, kept)
        self.update_record(settings=kept)

    def await_checkpoint(self) -> None:
        job_id = (self.observe().active or [self.record.job_id])[-1]
        await_checkpoint(self.rest, job_id)
        self.update_record(job_id=job_id, has_checkpointed=True, earlier=None, final_snapshot=None)

    def restart_taskmanager(self) -> None:
        before = self.rest.taskmanagers().keys()
        supervised(self._settings.home)[TASKMANAGER].stop()
        self.rest.wait(
            "the TaskManager to return", lambda: (now := self.rest.taskmanagers()) and before.isdisjoint(now)
        )

    def submit(self, spec: JobSpec, kept: Kept, restore_from: str | None = None) -> None:
        observed, record = self.observe(), self.record
        if observed.active:
            return
        snapshot = restore_from or observed.resumable.snapshot
        changes: dict[str, Any] = {
            "earlier": observed.resumable,
            "settings": kept,
            "loaded_code": {name: code or spec.code_hash for name, code in observed.taskmanagers.items()},
        }
        # Reuse the id of a killed deploy's submission, so that Flink accepts only one of the two.
        may_be_under_way = (
            record.job_id
            and not record.has_checkpointed
            and snapshot == record.restored_from
            and self.rest.job(record.job_id) is None
        )
        if may_be_under_way:
            self.update_record(**changes)
        else:
            self.begin_job(snapshot, **changes)
        submit(self.rest, self.record.job_id, spec, snapshot)

    def _end_job(self, step: Step) -> None:
        assert step.job_id
        self._check_lease()
        final = None
        if step.action == "stop":
            # The savepoint goes where the job already writes, since a new folder may be mistyped.
            try:
                final = self.rest.stop(step.job_id, f"{self._deployed_state_url}/{step.job_id}")
            except FlinkRefusedError as error:
                self._progress(f"{error} The newest checkpoint will do instead")
        if final is None:
            self.rest.cancel(step.job_id)
        if not self.observe().active:
            newest = self.rest.newest_snapshot(step.job_id)
            if final := final or (newest.path if newest else None):
                self.update_record(job_id=step.job_id, has_checkpointed=True, final_snapshot=final)

    def _check_lease(self) -> None:
        assert self._lease
        self._lease.check()
