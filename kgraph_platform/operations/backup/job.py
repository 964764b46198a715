"""The job's side of a restore."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.plan import plan
from kgraph_platform.stack.job import JobControl


class RestoringJob(JobControl):
    """The record says `dropped` until the end, so nothing resumes a job whose state is half made."""

    @contextmanager
    def emptied(self) -> Iterator[None]:
        """Inside it there is no job and no state. After it, the job runs with the state that it was given."""
        with self._acting():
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
                self._note(wanted="running")
                self._deploy(None)
            except KgraphError as error:
                raise KgraphError(
                    f"{error}\nThe restore is unfinished. Run it again, with --replace."
                ) from error

    @contextmanager
    def taking_seeds(self) -> Iterator[None]:
        """Evidence waits meanwhile, since it would reach some elements before their seeds."""
        self._progress("Make the job's state from the backup")
        self._begin_job(None)
        self._submit(replace(self.spec(), is_restoring=True), None)
        self._await_checkpoint(self._record.job_id)
        self._note(has_checkpointed=True)
        yield
        self._end("dropped")
