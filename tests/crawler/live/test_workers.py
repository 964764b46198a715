import json
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests.support.command import Kgraph, wait_for
from tests.support.crawling import write_files
from tests.support.kafka import broker, read_topic, variables_of  # noqa: F401
from tests.support.live_sources import configure

pytestmark = pytest.mark.slow


class Crew:
    def __init__(self, kgraph, kafka, stack):
        from kgraph_platform.crawler.runner.sharing.topics import CrawlTopics

        self.kgraph, self.kafka, self._stack = kgraph, kafka, stack
        self.topics = CrawlTopics(kafka)
        self.topics.create(4)

    def spawn(self, *arguments, **variables):
        command = Kgraph(self.kgraph.home, **self.kgraph.variables | variables)
        process = command.spawn(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def count(self, topic):
        return sum(self.topics.end_offsets([topic]).values())


@pytest.fixture
def crew(kgraph, broker):  # noqa: F811
    # First, or a folder that is pointed at Kafka would count as a streaming one.
    kgraph("crawl", write_files(Path("seed"), {"CODEOWNERS": "* @all\n"}))
    kafka = broker.settings()
    kgraph.variables |= variables_of(kafka) | {"KGRAPH_CRAWL_QUEUE": "kafka"}
    with ExitStack() as stack:
        yield Crew(kgraph, kafka, stack)


def projects(count):
    text = "services:\n  web{0}: {{environment: [API=http://api{0}:80]}}\n  api{0}: {{}}\n"
    write_files(Path("repo"), {f"p{each}/compose.yaml": text.format(each) for each in range(count)})
    return {f"web{each} -> api{each}" for each in range(count)}


def test_a_killed_worker_loses_no_tuple(kgraph, crew, tmp_path):
    import socket

    expected = projects(40)
    configure({"path": "repo"}, queue_size=16)
    # Its parser service never answers, so it holds tuples that it cannot end.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        stuck = crew.spawn("crawl-worker", KGRAPH_CRAWL_PARSER_SERVICE=address)
        crawl = crew.spawn("crawl", "--json")
        silent.settimeout(120)
        with silent.accept()[0]:
            stuck.kill()
            stuck.wait()
    assert crawl.poll() is None and crew.count(crew.topics.outcomes) == 0
    assert kgraph.deps() == set()

    workers = [crew.spawn("crawl-worker") for _ in range(2)]
    output = crawl.communicate(timeout=240)[0]
    (report,) = json.loads(output[output.index("[") :])
    assert (report["parsed"], report["dead_letters"]) == (40, [])
    assert kgraph.deps() == expected
    assert crew.count(crew.topics.tuples) == 40

    wait_for(lambda: crew.topics.lag(crew.topics.worker_group, [crew.topics.tuples])[crew.topics.tuples] == 0)
    children = [child for each in workers for child in psutil.Process(each.pid).children(recursive=True)]
    for worker in workers:
        assert "Working off" in worker.stdout.readline()
        worker.send_signal(signal.SIGTERM)
        assert worker.wait(60) == 0
    assert not any(child.is_running() for child in children)


def test_without_a_worker_the_crawl_gives_up_and_changes_nothing(kgraph, crew):
    projects(1)
    configure({"path": "repo"}, worker_timeout=1)
    assert "kgraph crawl-worker" in kgraph("crawl", exit_code=1).stderr
    assert kgraph.deps() == set()


def test_a_worker_passes_over_rubbish_and_contacts_only_what_its_settings_name(kgraph, crew):
    from kgraph_platform.kafka.clients import Writer

    Writer(crew.kafka).write(crew.topics.tuples, [(None, b"\xff"), (None, b"{}"), ("tombstone", None)])
    Path("empty.db").touch()
    configure({"name": "db", "url": "sqlite:///empty.db"})
    configure({"name": "db", "url": "sqlite:///other.db"}, file="worker.toml")
    crew.spawn("crawl-worker", KGRAPH_CONFIG="worker.toml")
    assert "its settings have no source db" in kgraph("crawl", "--check", exit_code=3).stderr
