"""The `kgraph` command, in this process or in one of its own."""

import json
import os
import random
import socket
import sys
import time
from contextlib import suppress

from click.testing import CliRunner

from kgraph_platform.cli.main import main
from tests.support.processes import Child

# Each is given out once, by one worker. All are below those of monitoring, and of outgoing connections.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_OWN_PORTS = range(12_000 + _WORKER, 20_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)))
_PORTS = iter(random.sample(_OWN_PORTS, len(_OWN_PORTS)))


class Kgraph:
    def __init__(self, home, **variables):
        self.home = home
        self.variables = {"KGRAPH_HOME": str(home), **variables}

    def __call__(self, *arguments, exit_code=0, input=None):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), input=input, env=self.variables, catch_exceptions=False
        )
        assert result.exit_code == exit_code, result.output
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def deps(self, *arguments):
        return {f"{row['from']} -> {row['to']}" for row in self.json("deps", *arguments)}

    def export(self):
        return [json.loads(line) for line in self("export", "--format", "jsonl").stdout.splitlines()]

    def spawn(self, *arguments, **options):
        command = [sys.executable, "-m", "kgraph_platform", *map(str, arguments)]
        return Child(command, env=os.environ | self.variables, **options)


def free_port():
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise RuntimeError("no port is free")


def wait_for(condition, seconds=60):
    """The first true value of `condition`. The limit only ends a test that would otherwise hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.1)
    return value
