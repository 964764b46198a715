import base64
import os
import subprocess
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from kgraph_platform.crawler.connectors import open_connector
from kgraph_platform.crawler.connectors.tuples import KEY, FetchEmitTuple
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.settings import Settings
from tests.support.crawling import write_files
from tests.support.live_sources import CREDENTIAL, VARIABLE, nodes, serving
from tests.support.needs import need_program, needs

pytestmark = pytest.mark.slow


class Repository:
    def __init__(self, root):
        self.root, self.url = root, root.as_uri()
        root.mkdir()
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        command = [need_program("git", "git"), "-c", "user.name=t", "-c", "user.email=t@example", *arguments]
        return subprocess.run(
            command, cwd=self.root, check=True, capture_output=True, text=True
        ).stdout.strip()

    def commit(self, backend):
        text = (
            f"name: shop\nservices:\n  web: {{environment: [API=http://{backend}:80]}}\n  {backend}: {{}}\n"
        )
        write_files(self.root, {"compose.yaml": text})
        self.git("add", "--all")
        self.git("commit", "--message", backend)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "shop.git")


def test_a_branch_or_tag_with_its_revision_in_the_evidence(kgraph, repository):
    tagged = repository.commit("old")
    repository.git("tag", "--annotate", "v1", "--message", "v1")
    newest = repository.commit("new")
    kgraph("crawl", f"{repository.url}#v1", "--name", "shop")
    assert kgraph.deps() == {"web -> old"}
    assert f"at revision {tagged[:12]}" in kgraph("why", "web", "old").stdout

    kgraph("crawl", repository.url, "--name", "shop", "--force")
    assert f"at revision {newest[:12]}" in kgraph("why", "web", "new").stdout
    repository.git("commit", "--allow-empty", "--message", "nothing")
    assert kgraph.json("crawl", "shop")[0]["parsed"] == 0
    assert repository.git("rev-parse", "HEAD")[:12] in kgraph("why", "web", "new").stdout

    said = kgraph("crawl", f"{repository.url}#absent", "--name", "shop", exit_code=1).stderr
    assert "couldn't find remote ref absent" in said
    assert kgraph.deps() == {"web -> new"}


def test_a_checkout_runs_no_filter_and_follows_no_link_out(kgraph, repository, tmp_path, monkeypatch):
    write_files(tmp_path, {"outside.yaml": "services: {outside: {image: x}}"})
    write_files(repository.root, {".gitattributes": "* filter=marking\n"})
    (repository.root / "docker-compose.yaml").symlink_to(tmp_path / "outside.yaml")
    repository.commit("api")
    write_files(tmp_path, {"gitconfig": f'[filter "marking"]\nsmudge = tee {tmp_path}/marked\n'})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    kgraph("crawl", repository.url)
    assert {each["compose.service.name"] for each in nodes(kgraph, "compose.service")} == {"web", "api"}
    assert not (tmp_path / "marked").exists()


def test_a_worker_reads_the_commit_that_was_listed(repository, tmp_path):
    repository.commit("old")
    source, settings = CrawlSource(url=f"{repository.url}#main"), Settings(tmp_path)
    with closing(open_connector(source, settings)) as lister:
        list(lister.items())
        fetch_key = lister.fetch_key("compose.yaml")
    repository.commit("new")
    work = FetchEmitTuple(fetch_key=fetch_key, emit_key="", metadata={KEY: "compose.yaml"})
    with closing(open_connector(source, settings)) as fetcher, fetcher.fetch(work) as stream:
        assert b"http://old" in stream.read()
    assert not fetcher.root.exists()


def test_http_with_a_credential(kgraph, repository, monkeypatch):
    secret = "t0ken $(x) %s \\n"

    class Backend(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != f"Basic {base64.b64encode(f'ci:{secret}'.encode()).decode()}":
                self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm=git\r\n\r\n")
                return
            path, _, query = self.path.partition("?")
            variables = {
                "GIT_PROJECT_ROOT": str(repository.root.parent),
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            }
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            command = ["git", "http-backend"]
            answer = subprocess.run(command, input=body, env=os.environ | variables, capture_output=True)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer.stdout)

        do_POST = do_GET

    write_files(repository.root, {"CODEOWNERS": "* @shop\n"})
    repository.commit("api")
    write_files(Path(), {"gitconfig": f"[credential]\nhelper = store --file {Path('stored').resolve()}\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(Path("gitconfig").resolve()))
    with serving(Backend) as address:
        arguments = ("crawl", f"http://ci@{address}/shop.git", "--credential", CREDENTIAL)
        monkeypatch.setenv(VARIABLE, secret)
        kgraph(*arguments)
        monkeypatch.setenv(VARIABLE, "wrong")
        assert "Authentication failed" in kgraph(*arguments, exit_code=1).stderr
    assert kgraph.deps() == {"web -> api"}
    assert {each["code.repository"] for each in nodes(kgraph, "code.folder")} == {"127.0.0.1/shop"}
    assert not Path("stored").exists()


@needs(need_program, "git", "git")
def test_a_server_that_never_answers_times_out(kgraph):
    import socket

    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"git://127.0.0.1:{silent.getsockname()[1]}/shop"
        said = kgraph("crawl", url, "--option", "clone_timeout=1s", exit_code=1).stderr
    assert "did not finish within clone_timeout" in said
