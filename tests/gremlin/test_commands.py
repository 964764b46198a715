# ruff: noqa: E402
"""`kgraph query` and `kgraph gremlin`."""

import signal
import socket
import ssl
import subprocess

import psutil
import pytest

from kgraph_platform.gremlin.part import gremlin_part, is_healthy
from kgraph_platform.settings import Settings
from tests.support.command import Kgraph, free_port, wait_for
from tests.support.gremlin import need_gremlin, recipes, service, serving, stock_source
from tests.support.needs import need_program

need_gremlin()

from gremlin_python.driver.protocol import GremlinServerError

from kgraph_platform.gremlin.client import connect
from kgraph_platform.gremlin.errors import AuthenticationError, UnavailableError

slow = pytest.mark.slow
CALLERS = "g.V().has('service','service_name','basket').in('calls').values('service_name').order()"


@pytest.fixture
def ask(shop, shop_home):
    return Kgraph(shop_home, KGRAPH_GREMLIN_PORT=str(shop.settings.port))


@slow
@pytest.mark.parametrize(("traversal", "answer"), [pytest.param(*rest, id=name) for name, *rest in recipes()])
def test_the_cookbook(ask, traversal, answer):
    assert ask("query", traversal).stdout == answer


@slow
def test_the_running_server_is_used(ask):
    result = ask("query", CALLERS)
    assert (result.stdout, result.stderr) == ("checkout\nstorefront\n", "")


@slow
def test_a_server_is_started_when_the_running_one_has_another_graph(live, shop):
    live.write(service("only-here"))
    before = set(psutil.Process().children())
    kgraph = Kgraph(live.home, KGRAPH_GREMLIN_PORT=str(shop.settings.port))
    result = kgraph("query", "g.V().values('service_name')")
    assert result.stdout == "only-here\n"
    assert "Started a server" in result.stderr
    assert set(psutil.Process().children()) == before


@slow
def test_a_url_needs_no_data_folder(shop, tmp_path):
    assert Kgraph(tmp_path, KGRAPH_GREMLIN_URL=shop.settings.local_url).json("query", CALLERS) == [
        "checkout",
        "storefront",
    ]


@slow
def test_json_gives_elements_as_the_export_does(ask):
    (path,) = ask.json("query", "g.V('service::receipts').outE('calls').inV().path()")
    exported = ask.export()
    assert [each["type"] for each in path] == ["service", "calls", "service"]
    assert all(each in exported for each in path)


@slow
@pytest.mark.parametrize(
    ("traversal", "table", "as_json"),
    [
        ("g.V('absent')", "", []),
        ("g.V('service::mailer').groupCount()", "service::mailer  1\n", [{"service::mailer": 1}]),
        (
            "g.V('service::mailer').properties('service_name')",
            "service_name=mailer\n",
            [{"service_name": "mailer"}],
        ),
        (
            "g.V('service::mailer').elementMap('service_name')",
            "id            service::mailer\nlabel         service\nservice_name  mailer\n",
            [{"id": "service::mailer", "label": "service", "service_name": "mailer"}],
        ),
        ("g.inject([a: 1], [b: [2, 3]])", "A  B\n1\n   2, 3\n", [{"a": 1}, {"b": [2, 3]}]),
        ("g.inject(NaN, 1.5m, {2, 1})", "nan\n1.5\n1, 2\n", ["nan", 1.5, [1, 2]]),
        ("g.inject('\\u001b[2J')", "\\x1b[2J\n", ["\x1b[2J"]),
        ("g.inject([a: 1]).groupCount()", "{a: 1}  1\n", [{"{a: 1}": 1}]),
    ],
)
def test_results_of_each_shape(ask, traversal, table, as_json):
    assert ask("query", traversal).stdout == table
    assert ask.json("query", traversal) == as_json


@slow
def test_a_saved_query_is_read_from_standard_input(ask):
    saved = "\ufeff// callers\r\n\r\n" + CALLERS.replace(".in", "\r\n  .in") + ";\r\n"
    assert ask("query", "-", input=saved.encode()).stdout == "checkout\nstorefront\n"


@slow
@pytest.mark.parametrize(
    ("traversal", "reason"),
    [
        ("g.V().drop()", "refuses the step drop()"),
        ("g.V().outt()", "line 1"),
        ("", "line 1"),
        ("g", "not a traversal"),
    ],
)
def test_a_bad_query_exits_1_with_the_reason(ask, traversal, reason):
    result = ask("query", traversal, exit_code=1)
    assert reason in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("command", [["gremlin"], ["query", "g.V()"]])
def test_there_must_be_a_graph(kgraph, command):
    kgraph.variables["KGRAPH_GREMLIN_PORT"] = str(free_port())
    assert "There is no graph" in kgraph(*command, exit_code=1).stderr


def test_beyond_loopback_needs_a_password_or_the_flag(kgraph):
    assert "--allow-anonymous" in kgraph("gremlin", "--host", "0.0.0.0", exit_code=1).stderr


def test_a_taken_port_names_its_setting(kgraph):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "gremlin.port" in kgraph("gremlin", "--port", taken.getsockname()[1], exit_code=1).stderr


def test_a_silent_server_is_not_healthy(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert not is_healthy(Settings(tmp_path, tables={"gremlin": {"port": silent.getsockname()[1]}}), 0.1)


def test_its_part_imports_nothing_from_the_current_folder(tmp_path):
    (tmp_path / "click.py").write_text("raise SystemExit('imported from the current folder')")
    argv = [*gremlin_part(Settings(tmp_path)).argv, "--help"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@slow
@pytest.mark.parametrize(("ending", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_the_jvm_ends_with_its_parent(shop_home, ending, status):
    port = free_port()
    part = gremlin_part(Settings(shop_home, tables={"gremlin": {"port": port}}))
    kgraph = Kgraph(shop_home, KGRAPH_GREMLIN_PORT=str(port))
    with kgraph.spawn(part.argv[-1]) as parent:
        try:
            wait_for(part.is_healthy)
            kgraph("gremlin", "--check")
            (jvm,) = psutil.Process(parent.pid).children()
            assert "-Xmx2g" in jvm.cmdline()
            listening = [each.laddr.ip for each in jvm.net_connections() if each.status == "LISTEN"]
            assert [address.removeprefix("::ffff:") for address in listening] == ["127.0.0.1"]
        finally:
            parent.send_signal(ending)
    assert parent.returncode == status
    wait_for(lambda: has_ended(jvm))
    kgraph("gremlin", "--check", exit_code=1)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@slow
def test_password_and_tls(shop_home, tmp_path):
    openssl, certificate, key = (
        need_program("openssl", "OpenSSL"),
        tmp_path / "cert.pem",
        tmp_path / "key.pem",
    )
    subject = ["-subj", "/CN=graph", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([openssl, "genrsa", "-traditional", "-out", key], check=True)
    subprocess.run([openssl, "req", "-x509", "-key", key, "-out", certificate, *subject], check=True)
    secret = "sésame ouvre-toi"

    with serving(shop_home, password=secret, tls_certificate=certificate, tls_key=key) as server:
        url, port = server.settings.local_url, str(server.settings.port)
        assert secret not in str(server.jvm.process.args)

        stock = {"ssl_options": ssl.create_default_context(cafile=certificate), "username": "kgraph"}
        with stock_source(url, password=secret, **stock) as g:
            assert g.V().has_label("service").count().next() == 10
        with (
            stock_source(url, password="wrong", **stock) as g,
            pytest.raises(GremlinServerError, match="401"),
        ):
            g.V().next()

        own = {"KGRAPH_GREMLIN_PORT": port, "KGRAPH_GREMLIN_TLS_CERTIFICATE": str(certificate)}
        assert not Kgraph(shop_home, KGRAPH_GREMLIN_PASSWORD=secret, **own)("query", CALLERS).stderr
        assert "asks for a password" in Kgraph(shop_home, **own)("gremlin", "--check", exit_code=1).stderr

        with pytest.raises(UnavailableError, match="CERTIFICATE_VERIFY_FAILED"):
            connect(url, password=secret).g.V().next()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("KGRAPH_GREMLIN_TLS_CA", str(certificate))
            with pytest.raises(AuthenticationError):
                connect(url, password="wrong").g.V().next()
