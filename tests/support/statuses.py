"""What the parts of a stack would leave behind, for tests that start none."""

import os

from kgraph_platform.engines.profile import open_store
from kgraph_platform.flink.deployment import Deployment
from kgraph_platform.flink.observe import JobStatus
from kgraph_platform.processes.running import Process, Running
from kgraph_platform.stack.job import JobControl
from kgraph_platform.store.base import now_ms


def say(settings, stage, seconds_ago=0, **record):
    with open_store(settings, "writer") as store:
        usual = {"running": True, "updated_at_unix_ms": now_ms() - seconds_ago * 1000, "counters": {}}
        store.put_record("status", stage, usual | record)


def want(settings, wanted):
    with open_store(settings, "writer") as store:
        Deployment(wanted=wanted, job_id="a1").write(store)


def see_job(monkeypatch, health, job_id="a1"):
    status = JobStatus(health, health, job_id, fingerprint={"code": "1"})
    monkeypatch.setattr(JobControl, "status", lambda _: status)


def supervise(settings, **parts):
    Running(supervisor=Process.of(os.getpid()), parts=parts).write(settings.home)
