"""Resubmits the job. The supervisor runs this after restarting the JobManager, which forgets its jobs."""

import logging
import sys

from tenacity import RetryCallState, Retrying, before_sleep_log, retry_if_exception, wait_exponential

from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.rest import DriverBusyError, FlinkRefusedError, FlinkUnavailableError
from kgraph_platform.processes.running import supervised
from kgraph_platform.settings import Settings
from kgraph_platform.stack.job import JobControl
from kgraph_platform.store.base import StoreUnavailableError
from kgraph_platform.store.lease import LeaseHeldError, LeaseLostError

logger = logging.getLogger(__name__)

_TRANSIENT = (FlinkUnavailableError, DriverBusyError, StoreUnavailableError, LeaseHeldError, LeaseLostError)
# Limit the retries, because Flink refuses alike while it is starting and when the job can never run.
_MOST_FLINK_REFUSALS = 5


def revive_job() -> bool:
    """Retry for as long as the stack is up and a part is down or busy. Return False on giving up."""
    refusals = 0

    def is_worth_retrying(error: BaseException) -> bool:
        nonlocal refusals
        if isinstance(error, _TRANSIENT):
            return True
        refusals += 1
        return isinstance(error, FlinkRefusedError) and refusals < _MOST_FLINK_REFUSALS

    def is_stack_gone(_: RetryCallState) -> bool:
        return not supervised(Settings.load().home)

    retrying = Retrying(
        retry=retry_if_exception(is_worth_retrying),
        stop=is_stack_gone,
        wait=wait_exponential(multiplier=0.5, max=15),
        before_sleep=before_sleep_log(logger, logging.INFO),
        reraise=True,
    )
    try:
        if retrying(lambda: JobControl(Settings.load(), logger.info).recover()):
            logger.info("The job is back.")
    except KgraphError as error:
        logger.error("Gave up on the job: %s\nWhen that is put right, run `kgraph job deploy`.", error)
        return False
    return True


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s")
    logger.setLevel(logging.INFO)
    sys.exit(0 if revive_job() else 1)
