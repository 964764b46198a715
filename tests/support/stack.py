"""The streaming profile on free ports, started as a user would start it."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from unittest.mock import patch

from kgraph_platform.engines.profile import open_store
from kgraph_platform.flink.spec import SOURCE_ROOT
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.operations.doctor.machine import has_shared_python
from kgraph_platform.processes.running import supervised
from kgraph_platform.processes.supervisor import stop_all
from kgraph_platform.settings import Settings
from tests.support.command import Kgraph, free_port, wait_for
from tests.support.needs import need, need_maven, need_module

PORTS = (
    "KAFKA_PORT",
    "KAFKA_CONTROLLER_PORT",
    "FLINK_PORT",
    "FLINK_RPC_PORT",
    "RECEIVER_GRPC_PORT",
    "RECEIVER_HTTP_PORT",
    "EXPLORER_PORT",
    "GREMLIN_PORT",
)


def need_streaming():
    need_module("pyflink", "streaming")
    need_module("confluent_kafka", "streaming")
    need_maven()
    need(has_shared_python(), "install a shared libpython (on Debian: libpython3-dev)")


class Stack:
    def __init__(self, folder, **variables):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.home = folder, folder / "home"
        own = {f"KGRAPH_{name}": str(free_port()) for name in PORTS}
        self.kgraph = Kgraph(self.home, **own | {"KGRAPH_FLINK_CHECKPOINT_INTERVAL": "1s"} | variables)
        self.variables = self.kgraph.variables

    def copy_code(self):
        """Run from a copy of the source, which a test may then change. Returns its folder."""
        code = self.folder / "code"
        for package in ("kgraph_platform", "flink_jobs", "registry_defs"):
            shutil.copytree(SOURCE_ROOT / package, code / package)
        self.variables["PYTHONPATH"] = str(code)
        return code

    def spawn(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return self.kgraph.spawn(*arguments, cwd=self.folder, text=True, **pipes)

    def run(self, *arguments, exit_code=0):
        """The command in a process of its own. Returns all that it printed."""
        process = self.spawn(*arguments)
        output = process.communicate()[0]
        assert process.returncode == exit_code, output
        return output

    @contextmanager
    def running(self, *options):
        need_streaming()
        try:
            self.run("up", *options)
            yield self
        finally:
            stop_all(self.home)

    @contextmanager
    def settings(self):
        """Sections read the environment, so use them inside the block."""
        with patch.dict(os.environ, self.variables):
            yield Settings(self.home)

    @property
    def kafka(self):
        with self.settings() as settings:
            return KafkaSettings.of(settings)

    @contextmanager
    def store(self):
        with self.settings() as settings, open_store(settings) as store:
            yield store

    def pid(self, part):
        return supervised(self.home)[part].pid

    def kill(self, part):
        """Returns when the supervisor has started it again."""
        pid = self.pid(part)
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: self.pid(part) != pid)
