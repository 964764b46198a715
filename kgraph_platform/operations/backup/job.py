"""The job's side of a restore."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.kept_settings import keep
from kgraph_platform.stack.job import JobControl
from kgraph_platform.stack.job_steps import JobSteps


class RestoringJob(JobControl):
    """The record says `dropped` until the restore ends, so that nothing resumes a job with partial state."""

    @contextmanager
    def emptied(self) -> Iterator[JobSteps]:
        """Remove the job and its state. After the block, start the job with the state that the block made."""
        with self._with_lease() as steps:
            planned = steps.plan(self.spec(), "the backup")
            if planned.refusal:
                raise KgraphError(planned.refusal)
            steps.end("dropped")
            try:
                self._progress("Empty the job's state, the topics and the store")
                steps.folder.clear()
                if any(step.action == "restart_taskmanagers" for step in planned.steps):
                    steps.restart_taskmanager()
                yield steps
                steps.update_record(wanted="running")
                self._deploy(steps)
            except KgraphError as error:
                raise KgraphError(
                    f"{error}\nThe restore is unfinished. Run it again, with --replace."
                ) from error

    @contextmanager
    def taking_seeds(self, steps: JobSteps) -> Iterator[None]:
        """Run the job on seeds alone.

        Evidence waits, since it would reach some elements before their seeds.
        """
        self._progress("Make the job's state from the backup")
        steps.begin_job(None)
        steps.submit(replace(self.spec(), is_restoring=True), keep(self._settings))
        steps.await_checkpoint()
        yield
        steps.end("dropped")
