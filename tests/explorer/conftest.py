import shutil
from contextlib import ExitStack

import httpx
import pytest

from kgraph_platform.demo.tour import build_demo
from kgraph_platform.explorer.server import serving_explorer
from kgraph_platform.settings import Settings
from tests.support.command import Kgraph
from tests.support.declared import Declared
from tests.support.needs import need, need_module
from tests.support.spans import Span, call, ingest


@pytest.fixture(scope="session")
def shop_home(tmp_path_factory):
    """The graph of `kgraph demo`. Tests only read it."""
    settings, _ = build_demo(tmp_path_factory.mktemp("explorer") / "shop")
    return settings.home


@pytest.fixture(scope="session")
def shop(shop_home):
    with serving_explorer(Settings(shop_home), port=0) as url:
        yield url


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """Five teams of ten services, in one chain. All use `config`, and only 25 fit on a map."""
    kgraph = Kgraph(tmp_path_factory.mktemp("large"))
    with Declared(kgraph, is_linked=True) as declared:
        declared.kubernetes("even", "config", hosts=["config.example"])
        for number in range(50):
            uses = ["config.example", *[f"s{number + 1:02}.example"] * (number < 49)]
            namespace, name = "odd" if number // 10 % 2 else "even", f"s{number:02}"
            declared.kubernetes(
                namespace, name, hosts=[f"{name}.example"], uses=uses, owners=[f"team-{number // 10}"]
            )
    with serving_explorer(Settings(kgraph.home, tables={"explorer": {"max_nodes": 25}}), port=0) as url:
        yield url


@pytest.fixture(scope="session")
def namesakes_home(tmp_path_factory):
    kgraph = Kgraph(tmp_path_factory.mktemp("namesakes"))
    placed = [
        ("blue", "api"),
        ("evergreen", "api"),
        ("green", "api"),
        ("red", "cart"),
        ("bored", "carts"),
        ("blue", "carts"),
    ]
    callees = [{"service.name": name, "service.namespace": namespace} for namespace, name in placed]
    callees += [
        "café",
        "cafe",
        "cafeteria",
        "smørrebrød",
        "Mail",
        "mail",
        *(f"worker-{n}" for n in range(15)),
    ]
    web = {"service.name": "web", "k8s.pod.name": "web-7f9", "k8s.namespace.name": "shop"}
    servers = [
        {"db.system": "postgresql", "server.address": "pg", "server.port": port} for port in (5432, 5433)
    ]
    ingest(
        kgraph,
        *(span for callee in callees for span in call(web, callee)),
        *(Span(web, "client", server) for server in servers),
        Span({"service.name": "job", "host.name": "n1"}, "server"),
        Span({"service.name": "cron", "k8s.node.name": "n1"}, "server"),
    )
    return kgraph.home


@pytest.fixture(scope="session")
def namesakes(namesakes_home):
    with serving_explorer(Settings(namesakes_home), port=0) as url:
        yield url


@pytest.fixture
def explore():
    """Serves a data folder with some `[explorer]` settings and other tables, and gives the URL."""
    with ExitStack() as stack:
        yield lambda home, others=None, **table: stack.enter_context(
            serving_explorer(Settings(home, tables={"explorer": table, **(others or {})}), port=0)
        )


@pytest.fixture(scope="session")
def http():
    with httpx.Client(timeout=120, trust_env=False) as client:
        yield client


# Playwright keeps an event loop running while it is open, so it must not outlive its module.
@pytest.fixture(scope="module")
def browser():
    need_module("playwright", "dev")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    need(program, "install chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


def is_fault(line):
    return line.type == "error" and "Failed to load resource" not in line.text


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the page's policy, or a request to another host."""
    faults = []
    with browser.new_context(viewport={"width": 1400, "height": 850}) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: is_fault(line) and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
    assert faults == []
