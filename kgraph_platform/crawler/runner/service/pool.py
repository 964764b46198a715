"""Supervised workers. One that crashes, hangs or runs out of memory is replaced."""

import math
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, LifoQueue

import msgspec

from kgraph_platform.crawler.runner.service import worker
from kgraph_platform.crawler.runner.service.forking import ForkedWorker, can_fork
from kgraph_platform.crawler.runner.service.messages import Parsed, decode_parsed, read_frame, write_frame
from kgraph_platform.crawler.settings import CrawlSettings

_START_SECONDS = 60
# Starting a worker costs as much as parsing a small repository, so one must be busy for this long
# before another starts.
_ALONE_SECONDS = 1

_Process = subprocess.Popen[bytes] | ForkedWorker


def _spawn(channel: socket.socket, memory: int, seconds: float) -> _Process:
    # -P keeps the current folder, which may be the crawled repository, off the import path.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", worker.__name__, str(memory), str(seconds)],
        stdin=channel.fileno(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


class _Worker:
    def __init__(self, options: CrawlSettings) -> None:
        self._options = options
        self._process: _Process | None = None
        self.ready_since = math.inf

    def start(self, launch: Callable[[socket.socket, int, float], _Process]) -> bool:
        self.stop()
        try:
            self._connect(launch)
        except (OSError, EOFError):
            self.stop()
            return False
        return True

    def _connect(self, launch: Callable[[socket.socket, int, float], _Process]) -> None:
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._process = launch(theirs, int(self._options.parse_memory), self._options.parse_timeout)
        self._stream = self._channel.makefile("rwb")
        self._channel.settimeout(_START_SECONDS)
        read_frame(self._stream)
        self.ready_since = min(self.ready_since, time.monotonic())
        self._channel.settimeout(self._options.parse_timeout)

    def parse(self, documents: Sequence[Iterable[bytes]]) -> Iterator[Parsed]:
        """Each document is a series of chunks. The answers end early with one that cost the process."""
        is_running = self._process is not None and self._process.poll() is None
        if not (is_running or self.start(_spawn)):
            yield Parsed(note="a parser process did not start", status="UNAVAILABLE")
            return
        try:
            self._send(documents)
            for _ in documents:
                yield decode_parsed(read_frame(self._stream))
        except TimeoutError:
            self.stop()
            note = f"not parsed within crawl.parse_timeout ({self._options.parse_timeout:g}s)"
            yield Parsed(note=note, status="DEADLINE_EXCEEDED")
        except (OSError, EOFError, msgspec.DecodeError):
            yield self._after_exit()
        except BaseException:
            # The worker has received part of a document, so it cannot be used again.
            self.stop()
            raise

    def _send(self, documents: Sequence[Iterable[bytes]]) -> None:
        write_frame(self._stream, len(documents).to_bytes(4))
        for chunks in documents:
            for chunk in chunks:
                write_frame(self._stream, chunk)
            write_frame(self._stream, b"")
        self._stream.flush()

    def _after_exit(self) -> Parsed:
        code = None
        if process := self._process:
            with suppress(subprocess.TimeoutExpired):
                code = process.wait(5)
        self.stop()
        if code == worker.OUT_OF_MEMORY:
            note = f"needs more than crawl.parse_memory ({self._options.parse_memory.human_readable()})"
            return Parsed(note=note, status="RESOURCE_EXHAUSTED")
        return Parsed(note=f"the parser process died (exit code {code})", status="ABORTED")

    def kill(self) -> None:
        """Safe while another thread is using the worker."""
        if process := self._process:
            process.kill()
            process.wait()

    def stop(self) -> None:
        if self._process:
            self.kill()
            self._process = None
            with suppress(OSError):
                self._stream.close()
            self._channel.close()


class WorkerPool:
    def __init__(self, options: CrawlSettings, *, may_fork: bool = False) -> None:
        """With `may_fork`, the first worker starts now, as a fork, where that is safe."""
        self._workers = [_Worker(options) for _ in range(options.workers)]
        self._idle: LifoQueue[_Worker] = LifoQueue()
        self._closed = False
        self._idle.put(self._workers[0])
        self._spare = self._workers[1:]
        self._lock = threading.Lock()
        self._callers = 0
        self._busy_since = 0.0
        if may_fork and can_fork():
            self._workers[0].start(ForkedWorker)

    @contextmanager
    def _taken(self) -> Iterator[_Worker]:
        with self._lock:
            self._busy_since = self._busy_since if self._callers else time.monotonic()
            self._callers += 1
        chosen = self._take()
        try:
            yield chosen
        finally:
            self._idle.put(chosen)
            with self._lock:
                self._callers -= 1

    def _take(self) -> _Worker:
        # On a loaded machine the first worker's own start may take that long, so it does not count.
        while (
            left := max(self._busy_since, self._workers[0].ready_since) + _ALONE_SECONDS - time.monotonic()
        ) > 0:
            with suppress(Empty):
                return self._idle.get(timeout=min(left, _ALONE_SECONDS))
        with suppress(Empty):
            return self._idle.get_nowait()
        self._release_spare()
        return self._idle.get()

    def _release_spare(self) -> None:
        with suppress(IndexError):
            self._idle.put(self._spare.pop())

    def parse(self, chunks: Iterable[bytes]) -> Parsed:
        return self._parse([chunks])[0]

    def parse_many(self, documents: list[bytes]) -> list[Parsed]:
        """They go to a worker together, which then need not wait for this process between them."""
        answers: list[Parsed] = []
        while left := documents[len(answers) :]:
            answers += self._parse([[document] for document in left])
        return answers

    def _parse(self, documents: Sequence[Iterable[bytes]]) -> list[Parsed]:
        """Waits for a free worker. Workers start on first use."""
        with self._taken() as chosen:
            if self._closed:
                return [Parsed(note="the parser service is stopping", status="UNAVAILABLE")]
            return list(chosen.parse(documents))

    def close(self) -> None:
        self._closed = True
        for member in self._workers:
            member.kill()
            self._release_spare()
        for member in [self._idle.get() for _ in self._workers]:
            member.stop()
            self._idle.put(member)
