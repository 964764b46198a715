"""Runs a deployment's containers as local processes, with nothing but their own commands and variables.

Each pod has a loopback address of its own, so that the ports stay as they are written. Only addresses and
paths are rewritten: `0.0.0.0` to the pod's address, a host to its pod or stand-in, a path to its volume.
"""

import os
import random
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count

import httpx
from platformdirs import user_cache_path

from tests.deploy.manifests import DEPLOY
from tests.support.collector import collector_binary
from tests.support.command import wait_for
from tests.support.processes import Child

_KGRAPH = [sys.executable, "-P", "-m", "kgraph_platform"]
_PATH = re.compile(r"(?:(?<=file://)|(?<![\w/]))/(?:var|etc|run)/[\w./-]+")
_FROM_OUTSIDE = ("PATH", "JAVA_HOME", "LD_LIBRARY_PATH")


def _image_variables():
    last_stage = (DEPLOY / "Dockerfile").read_text().rpartition("\nFROM ")[2]
    return dict(each.split("=") for line in re.findall(r"(?m)^ENV (.*)", last_stage) for each in line.split())


class Machine:
    """`stand_ins` maps a HOST:PORT to the real one of a server that the test runs."""

    def __init__(self, deployment, folder, stand_ins, variables=None):
        self.containers, self._services = deployment.containers, deployment.services
        self._folder, self._stand_ins, self._variables = folder, stand_ins, variables or {}
        network = f"127.{random.SystemRandom().randrange(1, 255)}.{os.getpid() % 256}"
        pods = sorted({each.pod for each in self.containers.values()})
        self._addresses = {pod: f"{network}.{number}" for pod, number in zip(pods, count(2))}
        self._processes = {}

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for name in list(self._processes):
            if failure:
                print(f"--- {name}\n{self.log(name)[-3000:]}")
            self.kill(name)

    def address(self, name):
        return self._addresses[self.containers[name].pod]

    def log(self, name):
        return (self._folder / f"{name}.log").read_text()

    def local(self, name, text):
        """The text as it must be outside the container."""
        container = self.containers[name]

        def path(found):
            for target in sorted(container.mounts, key=len, reverse=True):
                if f"{found[0]}/".startswith(f"{target}/"):
                    if not container.mounts[target].exists():
                        container.mounts[target].mkdir(parents=True)
                    return f"{container.mounts[target]}{found[0].removeprefix(target)}"
            return f"{self._folder / 'roots' / name}{found[0]}"

        def address(found):
            pod = self._services.get(found[0]) or self._services.get(found[1])
            return self._stand_ins.get(found[0]) or (
                f"{self._addresses[pod]}:{found[2]}" if pod else found[0]
            )

        text = re.sub(r"0\.0\.0\.0|127\.0\.0\.1", self.address(name), _PATH.sub(path, text))
        return re.sub(r"([a-z][\w-]*):(\d+)", address, text)

    def _spawn(self, name, command, **options):
        container = self.containers[name]
        own = _image_variables() | container.variables
        # What listens on a container's loopback gets the pod's address too.
        own.setdefault("KGRAPH_DAGSTER_HOST", "127.0.0.1")
        variables = {key: os.environ[key] for key in _FROM_OUTSIDE if key in os.environ}
        variables["XDG_CACHE_HOME"] = str(user_cache_path())
        variables |= {key: self.local(name, value) for key, value in own.items()} | self._variables
        os.makedirs(variables["HOME"], exist_ok=True)  # noqa: PTH103
        argv = [
            self._addresses.get(word, word) if before == "--advertise" else word
            for before, word in zip(
                ["", *command], (self.local(name, each) for each in command), strict=False
            )
        ]
        program = {"kgraph": _KGRAPH, "otelcol": None}.get(argv[0], argv[:1]) or [collector_binary()]
        return Child(
            [*program, *argv[1:]], env=variables, cwd=variables["HOME"], stderr=subprocess.STDOUT, **options
        )

    def start(self, *names):
        for name in names:
            container = self.containers[name]
            entrypoint = {"kgraph": "kgraph", "otel/opentelemetry-collector-contrib": "otelcol"}
            command = [entrypoint[container.image.partition(":")[0]], *container.arguments]
            with (self._folder / f"{name}.log").open("ab") as log:
                self._processes[name] = self._spawn(name, command, stdout=log, start_new_session=True)

    def exec(self, name, *command):
        """As `docker exec`. Returns the exit code and the output."""
        process = self._spawn(name, command, stdout=subprocess.PIPE, text=True)
        output = process.communicate()[0]
        return process.returncode, output

    def wait(self, *names):
        """Until each has ended well, or passes all its probes."""
        for name in names:
            if self.containers[name].runs_once:
                assert self._processes[name].wait(240) == 0, self.log(name)
            for probe in self.containers[name].probes:
                wait_for(lambda name=name, probe=probe: self._passes(name, probe) or time.sleep(0.5), 300)

    def _passes(self, name, probe):
        assert self._processes[name].poll() is None, f"{name} has ended"
        with suppress(OSError, httpx.TransportError):
            match probe:
                case int():
                    with socket.create_connection((self.address(name), probe), 5):
                        return True
                case str():
                    return httpx.get(self.local(name, probe), trust_env=False).is_success
                case _:
                    return self.exec(name, *probe)[0] == 0

    def kill(self, name):
        """With all that it started, as when a container ends."""
        self._processes.pop(name).kill_tree()
