"""No server lets strangers in beyond loopback, unless it is told to."""

import os
import signal
from contextlib import contextmanager
from subprocess import PIPE

import httpx
import pytest

from kgraph_platform.crawler.runner.service.server import ParserService
from kgraph_platform.crawler.settings import CrawlSettings
from kgraph_platform.errors import KgraphError
from tests.support.command import Kgraph, free_port
from tests.support.crawling import write_files
from tests.support.needs import need_module, needs
from tests.support.stack import need_streaming

EVERYWHERE = "0.0.0.0"
SERVE = ("serve", "--grpc-port", 0, "--http-port", 0)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KGRAPH_EXPLORER_PORT", "0")


@pytest.fixture(autouse=True)
def started(monkeypatch):
    """The programs that commands would have become. No command keeps this process, or its signals."""
    programs = []
    monkeypatch.setattr(os, "execve", lambda _, argv, __: programs.append(argv))
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield programs
    signal.set_wakeup_fd(-1)
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.mark.parametrize("host", [EVERYWHERE, "::", ""])
@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        (SERVE, "Set KGRAPH_RECEIVER_TOKEN, or pass --allow-anonymous"),
        (("ui",), "Set KGRAPH_EXPLORER_TOKEN, or pass --allow-anonymous"),
        (("flink", "jobmanager"), "pass --allow-anonymous"),
        (("flink", "taskmanager"), "pass --allow-anonymous"),
    ],
)
def test_it_is_refused_before_anything_is_made(kgraph, command, remedy, host):
    assert remedy in kgraph(*command, "--host", host, exit_code=1).stderr
    assert not kgraph.home.exists()


@pytest.mark.parametrize("table", ["receiver", "explorer"])
@pytest.mark.parametrize("token", ["", 'token = ""'])
@pytest.mark.parametrize("command", [SERVE, pytest.param(("up",), marks=needs(need_streaming))])
def test_an_address_in_the_settings_is_refused_too(kgraph, tmp_path, table, token, command):
    (tmp_path / "kgraph.toml").write_text(f'[{table}]\nhost = "{EVERYWHERE}"\n{token}')
    assert f"{table}.allow_anonymous" in kgraph(*command, exit_code=1).stderr
    assert not kgraph.home.exists()


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", ":0", "0.0.0.0"])
def test_the_parser_service_is_refused(address):
    with pytest.raises(KgraphError, match="pass --allow-anonymous"):
        ParserService(address, CrawlSettings())


@pytest.mark.parametrize("address", ["127.0.0.1:0", "localhost:0"])
def test_the_parser_service_needs_no_permission_on_loopback(address):
    service = ParserService(address, CrawlSettings())
    service.close()
    assert service.port


@needs(need_module, "dagster_webserver", "dagster")
def test_dagster_needs_the_permission_only_to_listen(kgraph, started):
    command = ("dagster", "--host", EVERYWHERE, "--port", free_port())
    assert "dagster.allow_anonymous" in kgraph(*command, exit_code=1).stderr
    kgraph(*command, "--only", "daemon")
    kgraph(*command, "--allow-anonymous")
    Kgraph(kgraph.home, KGRAPH_DAGSTER_ALLOW_ANONYMOUS="true")(*command)
    assert [EVERYWHERE in argv for argv in started] == [False, True, True]


@pytest.mark.slow
@needs(need_streaming)
@pytest.mark.parametrize("part", ["jobmanager", "taskmanager"])
def test_the_permission_lets_flink_start(kgraph, started, part):
    kgraph("flink", part, "--host", EVERYWHERE, "--advertise", "127.0.0.1", "--allow-anonymous")
    assert len(started) == 1


@contextmanager
def listening(kgraph, announcement, *command):
    """Gives the port in the line that has the announcement."""
    with kgraph.spawn(*command, stderr=PIPE, text=True) as server:
        line = next(line for line in server.stderr if announcement in line)
        yield int(line.rpartition(":")[2].partition("/")[0].partition(".")[0])
        server.terminate()
        assert server.wait(60) == 0


@pytest.mark.slow
@pytest.mark.parametrize("way", ["flag", "ALLOW_ANONYMOUS", "TOKEN"])
@pytest.mark.parametrize(
    ("table", "command", "announcement", "path"),
    [
        ("RECEIVER", SERVE, "over HTTP", "/healthz"),
        ("EXPLORER", SERVE, "The explorer", "/api/openapi.json"),
        ("EXPLORER", ("ui",), "The explorer", "/api/openapi.json"),
    ],
)
def test_a_token_or_the_permission_lets_it_listen(kgraph, way, table, command, announcement, path):
    kgraph.variables[f"KGRAPH_{table}_HOST"] = EVERYWHERE
    if way == "flag":
        command = (*command, "--allow-anonymous")
    else:
        kgraph.variables[f"KGRAPH_{table}_{way}"] = "true"
    headers = {"Authorization": "Bearer true"} if way == "TOKEN" else {}
    with listening(kgraph, announcement, *command) as port:
        assert (
            httpx.get(f"http://127.0.0.1:{port}{path}", headers=headers, trust_env=False).status_code == 200
        )


@pytest.mark.slow
def test_the_permission_lets_the_parser_service_listen(kgraph, tmp_path):
    repository = write_files(tmp_path / "shop", {"a.proto": "service A {}"})
    command = ("parser-service", "--listen", f"{EVERYWHERE}:0")
    assert "pass --allow-anonymous" in kgraph(*command, exit_code=1).stderr
    with listening(kgraph, "Parsing at", *command, "--allow-anonymous") as port:
        crawler = Kgraph(kgraph.home, KGRAPH_CRAWL_PARSER_SERVICE=f"127.0.0.1:{port}")
        assert crawler.json("crawl", repository)[0]["parsed"] == 1
