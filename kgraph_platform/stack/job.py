"""Deploys and stops the job. The command line and Dagster share this code, its record and its lease."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kgraph_platform.engines.profile import STREAMING, migrate_store, open_store, profile_of
from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.cluster import TASKMANAGER
from kgraph_platform.flink.deployment import Deployment, Wanted
from kgraph_platform.flink.kept_settings import as_deployed, keep
from kgraph_platform.flink.observe import JobStatus, flink_in_use, job_status
from kgraph_platform.flink.plan import Plan
from kgraph_platform.flink.rest import FlinkRefusedError, FlinkRest, FlinkUnavailableError
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.flink.spec import JobSpec, job_name, state_url
from kgraph_platform.flink.state_folder import as_url, is_no_snapshot
from kgraph_platform.flink.submission import why_unreadable
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.processes.running import supervised
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings
from kgraph_platform.stack.job_steps import JobSteps
from kgraph_platform.store.lease import holding
from kgraph_platform.store.migration import check_compatible


class JobControl:
    """Each action holds the deploy lease, and may be killed at any point and run again.

    `FlinkUnavailableError` means that the job's state is unknown, and `LeaseHeldError` that someone else is
    acting on it.
    """

    def __init__(self, settings: Settings, progress: Callable[[str], None] = lambda _: None) -> None:
        self._settings = settings
        self._progress = progress
        self._flink = settings.section(FlinkSettings)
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
        with self._connect() as rest, open_store(self._settings) as store:
            steps = JobSteps(self._settings, rest, store, self._progress)
            return self._plan(steps, self.spec(), restore_from and as_url(restore_from))

    def deploy(self, restore_from: str | None = None) -> Plan:
        """Deploy, wait for the job's first checkpoint, and return what was done.

        If the new job does not run, the one before it is put back, and the error says so.
        """
        with self._with_lease() as steps:
            return self._deploy(steps, restore_from and as_url(restore_from))

    def recover(self) -> Plan | None:
        """Resume the job as it last ran, if it should run and has ended. Flink itself restarts a sick one."""
        with self._with_lease() as steps:
            if steps.record.wanted != "running" or steps.observe().active:
                return None
            return self._resume(steps)

    def stop(self) -> str | None:
        """Stop the job, and return the snapshot that the next deploy will resume from."""
        with self._with_lease() as steps:
            self._refuse_while_dropping(steps)
            steps.end("stopped")
            return steps.observe().resumable.snapshot

    def savepoint(self, folder: str | None = None) -> str:
        """Take a savepoint, and return its path.

        The job keeps running, and kgraph never removes the savepoint.
        """
        with self._with_lease() as steps:
            observed = steps.observe()
            if observed.status.health != "running":
                raise KgraphError(
                    f"A savepoint needs a running job, and this one is: {observed.status.detail}."
                )
            target = as_url(folder) if folder else f"{state_url(self._settings)}/savepoints"
            return steps.rest.savepoint(observed.active[-1], target)

    def drop_state(self, name: str) -> None:
        """Empty the job's state, the events topic and the store, and start again from what Kafka holds."""
        from kgraph_platform.indexer.rebuild import reset_graph

        if name != self.name:
            raise KgraphError(f"Nothing was dropped. To confirm, give the job's name: {self.name}")
        with self._with_lease() as steps:
            self.spec()
            steps.end("dropped")
            self._progress("Empty the job's state, the events topic and the store")
            steps.folder.clear()
            reset_graph(self._settings)
            # A changed identity can be migrated only now, while the store is empty.
            migrate_store(self._settings)
            steps.begin_job(None, wanted="running")
            self._deploy(steps)

    def _is_down(self) -> bool:
        """Return whether the local Flink is down.

        Whatever answers on its port is then another data folder's.
        """
        return self._flink.is_local and TASKMANAGER not in supervised(self._settings.home)

    def _connect(self) -> FlinkRest:
        if self._is_down():
            is_streaming = profile_of(self._settings) == STREAMING
            cause = "Flink is not running" if is_streaming else "Only the streaming profile has a job"
            raise FlinkUnavailableError(f"{cause}. Start it with `kgraph up`.")
        return FlinkRest(flink_in_use(self._settings))

    @contextmanager
    def _with_lease(self) -> Iterator[JobSteps]:
        with (
            self._connect() as rest,
            open_store(self._settings, "writer") as store,
            holding(lambda: open_store(self._settings, "writer"), "deploy", wait_seconds=0) as lease,
        ):
            yield JobSteps(self._settings, rest, store, self._progress, lease)

    def _refuse_while_dropping(self, steps: JobSteps) -> None:
        if steps.record.wanted == "dropped":
            raise KgraphError(
                "A restore, or dropping the state, was cut short. Run `kgraph restore` again, "
                f"or start afresh: kgraph job drop-state {self.name}"
            )

    def _plan(self, steps: JobSteps, spec: JobSpec, restore_from: str | None) -> Plan:
        planned = steps.plan(spec, restore_from)
        if self._flink.is_local and (refusal := _local_refusal(steps.rest, spec, restore_from)):
            return Plan(planned.reason, refusal=refusal)
        return planned

    def _allowed_plan(
        self, steps: JobSteps, spec: JobSpec, registry: Registry, restore_from: str | None = None
    ) -> Plan:
        self._refuse_while_dropping(steps)
        check_compatible(steps.store, registry)
        if steps.record.wanted == "stopped" and steps.record.job_id in steps.observe().active:
            # A stop was interrupted, and Flink may be about to finish it.
            steps.end("stopped")
        planned = self._plan(steps, spec, restore_from)
        if planned.refusal:
            raise KgraphError(planned.refusal)
        return planned

    def _deploy(self, steps: JobSteps, restore_from: str | None = None) -> Plan:
        registry, was_wanted = load_registry(self._settings.registry), steps.record.wanted
        spec = JobSpec.of(self._settings, registry)
        planned = self._allowed_plan(steps, spec, registry, restore_from)
        if any(step.action == "stop" for step in planned.steps):
            self._check_kafka()
        if restore_from:
            self._progress(f"Check {restore_from}")
            if cause := why_unreadable(steps.rest, spec, restore_from):
                raise KgraphError(f"Flink cannot read {restore_from}, so the job stays as it is. {cause}")
        try:
            steps.carry_out(planned, spec, keep(self._settings), restore_from)
        except FlinkRefusedError as error:
            raise FlinkRefusedError(f"{error}\n{self._go_back(steps, was_wanted)}".strip()) from error
        return planned

    def _check_kafka(self) -> None:
        """A job that cannot reach its topics may still take a checkpoint, and so pass for working."""
        from kgraph_platform.kafka.admin import KafkaAdmin

        with KafkaAdmin(KafkaSettings.of(self._settings)) as admin:
            admin.end_offsets([admin.kafka.topics.evidence])

    def _resume(self, steps: JobSteps) -> Plan:
        settings = as_deployed(self._settings, steps.observe().resumable.settings)
        # The registry folder, too, may be faulty or hold a change that is not rolled out.
        registry = steps.store.registry() or load_registry(settings.registry)
        spec = JobSpec.of(settings, registry)
        planned = self._allowed_plan(steps, spec, registry)
        steps.carry_out(planned, spec, keep(settings))
        return planned

    def _go_back(self, steps: JobSteps, was_wanted: Wanted) -> str:
        """Undo a deploy whose job does not run, and say how things stand."""
        earlier, tried = steps.observe().resumable, steps.record
        state = f"The state is kept in {earlier.snapshot}" if earlier.snapshot else ""
        is_same = earlier.snapshot == tried.restored_from and earlier.settings in (None, tried.settings)
        if tried.has_checkpointed or (is_same and was_wanted != "running"):
            # There is nothing to go back to, so Flink and recovery may keep trying.
            return state
        self._progress("The new job does not run, so go back to the one before it")
        try:
            steps.end(was_wanted)
            if was_wanted != "running":
                return f"The job stays stopped. {state}"
            self._resume(steps)
        except KgraphError as error:
            return f"Going back failed too, so the job is down. {error}\n{state}"
        origin = f"from {earlier.snapshot}" if earlier.snapshot else "with empty state"
        return f"Nothing is lost: the job runs again with its earlier settings, {origin}"


def _local_refusal(rest: FlinkRest, spec: JobSpec, restore_from: str | None) -> str | None:
    """Another cluster may see other files than this machine does, and may add TaskManagers on demand."""
    if restore_from and is_no_snapshot(restore_from):
        return (
            f"There is no savepoint or checkpoint at {restore_from}, so the job stays as it is. "
            "Name the folder that holds its `_metadata` file."
        )
    parallelism, slots = int(spec.flink_options["parallelism.default"]), rest.overview()["slots-total"]
    if 0 < slots < parallelism:
        return (
            f"flink.parallelism is {parallelism}, and the local TaskManager has {slots} slots. "
            "To get more, run `kgraph down` and then `kgraph up`."
        )
    return None
