import errno
import io
import subprocess
import threading
from contextlib import closing

import psutil
import pytest

from kgraph_platform.crawler.connectors.tuples import TransientError
from kgraph_platform.crawler.formats import compose, dotenv
from kgraph_platform.crawler.runner.service.client import ParserClient
from kgraph_platform.crawler.runner.service.messages import Chunk
from kgraph_platform.crawler.runner.service.server import ParserService
from kgraph_platform.crawler.settings import CrawlSettings
from tests.support.command import Kgraph
from tests.support.crawling import write_files

pytestmark = pytest.mark.slow

SOUND = Chunk(".env", dotenv.MEDIA_TYPE, b"PORT=1")
HUGE = Chunk("compose.yaml", compose.MEDIA_TYPE, b"[" + b"a," * 4_000_000 + b"]")


def workers():
    return [
        each
        for each in psutil.Process().children()
        if "kgraph_platform.crawler.runner.service.worker" in each.cmdline()
    ]


def parse(client, chunk):
    return client.parse(Chunk(chunk.key, chunk.media_type, b""), io.BytesIO(chunk.data))


@pytest.fixture
def client():
    with closing(ParserClient(CrawlSettings(workers=1, parse_timeout=2))) as started:
        assert parse(started, SOUND).status == "OK"
        yield started
    assert workers() == []


def test_a_hang_costs_one_document(client):
    workers()[0].suspend()
    assert parse(client, SOUND).status == "DEADLINE_EXCEEDED"
    assert parse(client, SOUND).facts == b'[["PORT","1",1]]'


def test_a_killed_worker_costs_one_document_of_its_batch(client):
    (worker,) = workers()
    worker.suspend()
    threading.Timer(0.5, worker.kill).start()
    statuses = [each.status for each in client.parse_many([SOUND] * 3)]
    assert statuses in (["ABORTED", "OK", "OK"], ["OK"] * 3)


def test_a_failed_read_is_transient_and_costs_one_document(client):
    class Failing(io.BytesIO):
        def read(self, size):
            raise OSError(errno.EIO, "Input/output error")

    with pytest.raises(TransientError, match="Input/output error"):
        client.parse(SOUND, Failing())
    assert parse(client, SOUND).facts == b'[["PORT","1",1]]'


def test_a_service_answers_as_workers_of_ones_own_do(client):
    faulty = Chunk("compose.yaml", compose.MEDIA_TYPE, b"services: [")
    with (
        closing(ParserService("127.0.0.1:0", CrawlSettings(workers=1))) as service,
        closing(ParserClient(CrawlSettings(parser_service=f"127.0.0.1:{service.port}"))) as shared,
    ):
        answers = client.parse_many([SOUND, faulty])
        assert [answer.status for answer in answers] == ["OK", "INVALID_ARGUMENT"]
        assert shared.parse_many([SOUND, faulty]) == answers
        assert [parse(shared, SOUND), parse(shared, faulty)] == answers


def test_exhausted_memory_costs_one_document():
    with closing(ParserClient(CrawlSettings(workers=1, parse_memory="100MiB"))) as client:
        assert parse(client, HUGE).status == "RESOURCE_EXHAUSTED"
        assert parse(client, SOUND).status == "OK"


def test_a_failure_within_a_batch_is_blamed_on_its_own_document():
    last = Chunk(".env", dotenv.MEDIA_TYPE, b"PORT=2")
    with closing(ParserClient(CrawlSettings(workers=1, parse_memory="100MiB"))) as client:
        before, failed, after = client.parse_many([SOUND, HUGE, last])
    assert failed.status == "RESOURCE_EXHAUSTED"
    assert (before.facts, after.facts) == (b'[["PORT","1",1]]', b'[["PORT","2",1]]')


def test_one_service_serves_several_crawlers(kgraph, tmp_path):
    repository = write_files(tmp_path / "shop", {"a.proto": "service A {}"})
    with kgraph.spawn(
        "parser-service", "--listen", "127.0.0.1:0", stderr=subprocess.PIPE, text=True
    ) as service:
        try:
            address = service.stderr.readline().partition("Parsing at ")[2].partition(". ")[0]
            for home in ("one", "two"):
                crawler = Kgraph(tmp_path / home, KGRAPH_CRAWL_PARSER_SERVICE=address)
                assert crawler.json("crawl", repository)[0]["parsed"] == 1
            assert psutil.Process(service.pid).children()
        finally:
            service.terminate()
    assert service.returncode == 0
