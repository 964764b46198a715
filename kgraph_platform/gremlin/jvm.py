"""The launcher's JVM, which is compiled on first use and controlled over its standard input."""

import logging
import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import IO

from msgspec.json import encode

from kgraph_platform.errors import KgraphError
from kgraph_platform.processes.jvm import compile_jar, find_java, resolve_jars

logger = logging.getLogger(__name__)

JAVA_FOLDER = Path(__file__).with_name("java")

# TinkerPop warns of every slow client and unfinished answer.
_QUIET = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
_FAILED = 1
# This is all that ArangoDB's provider says when it may not record its version.
_FORBIDDEN = "ArangoDBException: Response: 403"


class JvmEndedError(KgraphError):
    def __init__(self, reason: str, status: int) -> None:
        if reason.startswith(_FORBIDDEN):
            reason += ". Give the reader's account Read/Write on the collection TINKERPOP-GRAPH-VARIABLES."
        super().__init__(f"Gremlin Server ended. {reason or f'Its exit status was {status}.'}")
        self.would_recur = status == _FAILED


def class_path(backend: str) -> str:
    """Return the class path, after fetching and compiling what the cache lacks."""
    poms = ["pom.xml", "arangodb-pom.xml"] if backend == "arangodb" else ["pom.xml"]
    jars = [f"{resolve_jars(JAVA_FOLDER / pom)}/*" for pom in poms]
    return os.pathsep.join([str(compile_jar("gremlin", JAVA_FOLDER, jars[0])), *jars])


def _log_lines(stream: IO[bytes]) -> None:
    with stream:
        for line in stream:
            logger.warning("%s", line.decode(errors="replace").strip())


class Jvm:
    """The JVM ends as soon as its input closes, so it cannot outlive this process."""

    def __init__(self, backend: str, options: Sequence[str]) -> None:
        self.process = subprocess.Popen(
            [find_java(), _QUIET, *options, "-cp", class_path(backend), "kgraph.Launcher"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        Thread(target=_log_lines, args=(self.process.stderr,), daemon=True).start()
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout

    def send(self, message: Mapping[str, object]) -> None:
        try:
            self._input.write(encode(message) + b"\n")
            self._input.flush()
        except BrokenPipeError:
            raise self._ended() from None

    def await_ready(self) -> None:
        said = b""
        for line in self._output:
            if line.strip() == b"ready":
                return
            said += line
        raise self._ended(said)

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            raise self._ended()

    def _ended(self, said: bytes = b"") -> JvmEndedError:
        said += b"" if self._output.closed else self._output.read()
        return JvmEndedError(said.decode(errors="replace").strip(), self.process.wait())

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._output.close()
        with suppress(BrokenPipeError):
            self._input.close()
