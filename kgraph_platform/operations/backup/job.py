"""The job's side of a restore."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.plan import plan
from kgraph_platform.stack.job import JobControl


class RestoringJob(JobControl):
    """The record says `dropped` until the restore ends, so that nothing resumes a job with partial state."""

    @contextmanager
    def emptied(self) -> Iterator[None]:
        """Remove the job and its state. After the block, start the job with the state that the block made."""
        with self._with_lease():
            planned = plan(self._desired(self.spec(), "the backup"), self._observe())
            if planned.refusal:
                raise KgraphError(planned.refusal)
            self._end("dropped")
            try:
                self._progress("Empty the job's state, the topics and the store")
                self._folder.clear()
                if any(step.action == "restart_taskmanagers" for step in planned.steps):
                    self._restart_taskmanager()
                yield
                self._update_record(wanted="running")
                self._deploy(None)
            except KgraphError as error:
                raise KgraphError(
                    f"{error}\nThe restore is unfinished. Run it again, with --replace."
                ) from error

    @contextmanager
    def taking_seeds(self) -> Iterator[None]:
        """Run the job on seeds alone.

        Evidence waits, since it would reach some elements before their seeds.
        """
        self._progress("Make the job's state from the backup")
        self._begin_job(None)
        self._submit(replace(self.spec(), is_restoring=True), None)
        self._await_checkpoint(self._record.job_id)
        self._update_record(has_checkpointed=True)
        yield
        self._end("dropped")
