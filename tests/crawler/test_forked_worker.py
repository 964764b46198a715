import multiprocessing
import signal
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from kgraph_platform.crawler.formats import compose, dotenv
from kgraph_platform.crawler.runner.service.client import ParserClient
from kgraph_platform.crawler.runner.service.messages import Chunk
from kgraph_platform.crawler.settings import CrawlSettings

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")]

SOUND = Chunk(".env", dotenv.MEDIA_TYPE, b"PORT=1")


@pytest.fixture(scope="module")
def with_one_thread():
    """Runs a function in a process that may fork, which pytest's own may not."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda function: pool.submit(function).result()


@contextmanager
def forked(**options):
    with closing(ParserClient(CrawlSettings(workers=1, **options), may_fork=True)) as client:
        (worker,) = psutil.Process().children()
        assert worker.cmdline() == psutil.Process().cmdline()
        yield client, worker
    assert psutil.Process().children() == []


def statuses(client, *chunks):
    return [parsed.status for parsed in client.parse_many(list(chunks))]


def hang():
    with forked(parse_timeout=1) as (client, worker):
        worker.suspend()
        return statuses(client, SOUND, SOUND)


def crash():
    with forked() as (client, worker):
        # The stream is read while the document is being sent.
        stream = SimpleNamespace(read=lambda size: worker.kill())
        return [client.parse(SOUND, stream).note, *statuses(client, SOUND)]


def compose_of(items):
    return Chunk("compose.yaml", compose.MEDIA_TYPE, b"services: {}\nx-a: [" + b"a," * items + b"]")


def use_memory(items):
    # The parent's own data is more than the limit, and does not count.
    held = bytes(200 * 2**20)
    with forked(parse_memory="100MiB") as (client, _):
        del held
        return statuses(client, compose_of(items), SOUND)


def list_descriptors():
    with Path(__file__).open(), forked() as (_, worker):
        return sorted(entry.name for entry in Path(f"/proc/{worker.pid}/fd").iterdir())


def start_beside_a_thread():
    ended = threading.Event()
    threading.Thread(target=ended.wait).start()
    with closing(ParserClient(CrawlSettings(), may_fork=True)) as client:
        forks = len(psutil.Process().children())
        ended.set()
        return forks, statuses(client, SOUND)


def start_ignoring_children():
    earlier = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with closing(ParserClient(CrawlSettings(), may_fork=True)) as client:
        found = statuses(client, SOUND)
    signal.signal(signal.SIGCHLD, earlier)
    return found


def test_a_hang_costs_one_document(with_one_thread):
    assert with_one_thread(hang) == ["DEADLINE_EXCEEDED", "OK"]


def test_a_crash_costs_one_document(with_one_thread):
    assert with_one_thread(crash) == ["the parser process died (exit code -9)", "OK"]


def test_the_memory_limit_holds_for_what_the_parsers_use(with_one_thread):
    assert with_one_thread(partial(use_memory, 20_000))[0] != "RESOURCE_EXHAUSTED"
    assert with_one_thread(partial(use_memory, 4_000_000)) == ["RESOURCE_EXHAUSTED", "OK"]


def test_a_fork_keeps_none_of_its_parents_files(with_one_thread):
    assert with_one_thread(list_descriptors) == ["0", "1", "2"]


def test_a_process_that_ignores_its_children_can_parse(with_one_thread):
    assert with_one_thread(start_ignoring_children) == ["OK"]


def test_a_process_with_threads_does_not_fork(with_one_thread):
    assert with_one_thread(start_beside_a_thread) == (0, ["OK"])
