"""The deployments left to themselves, and through failures. `make deployed` runs these, and CI does not."""

import json
import time

import httpx
import pytest

from tests.deploy.running import UNSCHEDULED, chart_release, compose_stack, need_chart_parts
from tests.support.command import free_port, wait_for
from tests.support.servers import Server, find_program

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


def flink(machine, name, path):
    return httpx.get(f"http://{machine.address(name)}:8081{path}", timeout=60).json()


def test_the_compose_stack_starts_its_job_unasked_and_again_after_all_was_down(tmp_path):
    with compose_stack(tmp_path) as stack:
        machine = stack.machine
        machine.wait("collector", "explorer", "gremlin")
        before = stack.send_a_call("collector")
        stack.await_call(before)
        wait_for(lambda: "SUCCESS" in stack.dagster.runs("deploy").values() or time.sleep(1), 300)

        lasting = [name for name, each in machine.containers.items() if not each.runs_once]
        for name in lasting:
            machine.kill(name)
        machine.start(*lasting)
        machine.wait(*lasting)
        stack.await_call(stack.send_a_call("collector"))
        stack.await_call(before)
        (job,) = flink(machine, "jobmanager", "/jobs/overview")["jobs"]
        assert flink(machine, "jobmanager", f"/jobs/{job['jid']}/checkpoints")["latest"]["restored"]


def test_a_standby_jobmanager_takes_the_job_over(tmp_path):
    values = {"taskmanager": {"replicas": 2}, "collector": {"replicas": 2, "router": {"replicas": 1}}}
    with chart_release(tmp_path, values, **UNSCHEDULED) as release:
        machine = release.machine
        release.dagster.run("deploy")
        machine.wait(*machine.containers)
        release.await_call(release.send_a_call("router"))
        (job,) = flink(machine, "jobmanager", "/jobs/overview")["jobs"]
        taskmanagers = flink(machine, "jobmanager", "/taskmanagers")["taskmanagers"]
        assert [each["slotsNumber"] - each["freeSlots"] for each in taskmanagers] == [1, 1]

        # So that only Flink itself can bring the job back.
        machine.kill("dagster-daemon")
        leader, standby = sorted(
            ("jobmanager", "jobmanager-2"), key=lambda name: "was granted leadership" not in machine.log(name)
        )
        machine.kill(leader)
        checkpoints = f"/jobs/{job['jid']}/checkpoints"
        wait_for(lambda: flink(machine, standby, checkpoints).get("latest", {}).get("restored"), 300)
        release.await_call(release.send_a_call("receiver"))


class ObjectStore(Server):
    """SeaweedFS, with the bucket `state`."""

    def __init__(self):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        ports = {
            f"{part}.port{kind}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        } | {"s3.port": self.port, "s3.port.iceberg": 0}
        key = {"name": "flink", "credentials": [{"accessKey": "key", "secretKey": "secret"}]}
        identities = [each | {"actions": ["Admin"]} for each in (key, {"name": "anonymous"})]
        (self.folder / "s3.json").write_text(json.dumps({"identities": identities}))
        self.process_options = {"env": {}}
        self.command = [
            *(find_program("weed", "seaweedfs from conda-forge"), "server", "-s3", "-dir=.", "-ip=127.0.0.1"),
            *(
                "-ip.bind=127.0.0.1",
                "-s3.config=s3.json",
                "-master.volumeSizeLimitMB=64",
                "-volume.max=100",
                "-master.telemetry=false",
            ),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]

    def is_up(self):
        try:
            return httpx.put(f"{self.url}/state").is_success
        except httpx.TransportError:
            return False


def test_the_state_can_be_in_s3(tmp_path, request):
    need_chart_parts()
    store = ObjectStore().start()
    request.addfinalizer(store.close)
    keys = {
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "secret",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    options = {"s3.endpoint": "http://s3:9000", "s3.path.style.access": True}
    values = {"flink": {"stateUrl": "s3://state/kgraph", "options": options}, "jobmanager": {"replicas": 1}}
    with chart_release(
        tmp_path, values, {"s3:9000": f"127.0.0.1:{store.port}"}, **keys, **UNSCHEDULED
    ) as release:
        machine = release.machine
        release.dagster.run("deploy")
        machine.wait(*machine.containers)
        release.await_call(release.send_a_call("collector"))

        # The way to upgrade.
        release.dagster.run("stop")
        for name in ("jobmanager", "taskmanager"):
            machine.kill(name)
            machine.start(name)
        machine.wait("jobmanager", "taskmanager")
        assert "Submit the job from s3://state/kgraph/" in release.dagster.run("deploy")
        release.await_call(release.send_a_call("collector"))
