"""The two halves of a Celery application that leaves its queue's name at the default."""

import os

from celery import Celery
from celery.worker import state
from opentelemetry.instrumentation.celery import CeleryInstrumentor

from tests.instrumentation.programs.tracing import main


def _task(name):
    app = Celery(name.partition(".")[0], broker=os.environ["BROKER_URL"])
    app.conf.update(worker_enable_remote_control=False, broker_transport_options={"confirm_publish": True})

    @app.task(name=name)
    def stop_the_worker():
        state.should_stop = 0

    return stop_the_worker


def delay(name):
    _task(name).delay()


def work(name):
    _task(name).app.worker_main(
        ["worker", "--pool=solo", "--without-heartbeat", "--without-mingle", "--without-gossip"]
    )


if __name__ == "__main__":
    main(globals(), CeleryInstrumentor())
