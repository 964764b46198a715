"""Logins, TLS and tenants, and what is said when a back end cannot be read."""

import base64
import logging
import socket

import pytest

from tests.support.back_ends import HttpDouble, TempoDouble, trace
from tests.support.command import free_port
from tests.support.needs import needs
from tests.support.servers import need_openssl, write_certificate

pytestmark = pytest.mark.slow

SECRET = "s3cr3t-w0rd"
CREDENTIAL = ("--credential", "urn:robos:pass:tempo/reader")
BASIC = base64.b64encode(f"reader:{SECRET}".encode()).decode()


@pytest.fixture(autouse=True)
def _prepared(kgraph, tempo, monkeypatch, caplog):
    kgraph.variables["KGRAPH_SECRET_TEMPO_READER"] = f"{SECRET}\n"
    monkeypatch.setattr("kgraph_platform.traces.pull.server._FIRST_WAIT_SECONDS", 0)
    caplog.set_level(logging.DEBUG)
    tempo.add([trace("web", "cart", 60)])


def assert_no_secret(kgraph, caplog, *results):
    stored = [file.read_bytes().decode("latin-1") for file in kgraph.home.rglob("*") if file.is_file()]
    for text in (*stored, caplog.text, *(result.output for result in results)):
        assert SECRET not in text and BASIC not in text


@pytest.mark.parametrize(
    ("login", "options", "sent"),
    [
        ("", CREDENTIAL, f"Bearer {SECRET}"),
        ("reader@", CREDENTIAL, f"Basic {BASIC}"),
        (f"reader:{SECRET}@", (), f"Basic {BASIC}"),
        (f"{SECRET}@", (), f"Basic {base64.b64encode(f'{SECRET}:'.encode()).decode()}"),
    ],
)
def test_a_secret_is_sent_and_is_kept_nowhere(kgraph, tempo, caplog, login, options, sent):
    url = tempo.url.replace("//", f"//{login}")
    done = kgraph("pull", "tempo", url, *options)
    assert {headers["Authorization"] for _, _, headers in tempo.requests} == {sent}
    assert [record["locations"] for record in kgraph.json("sources")] == [[tempo.url]]
    tempo.intercept = lambda path, query, headers: (401, f"{SECRET} in {sent} is wrong".encode())
    refused = kgraph("pull", "tempo", url, *options, exit_code=1)
    assert "401 Unauthorized" in refused.stderr and "Check the secret" in refused.stderr
    assert_no_secret(kgraph, caplog, done, refused)


@pytest.mark.parametrize(
    "words",
    [
        "tempo http://reader:{secret}/x@{host}",
        "tempo http://reader:12/{secret}@{host}",
        "tempo http://reader:#{secret}@{host}",
        "tempo http://{host}/?token={secret}",
        "tempo reader:{secret}@{host}",
        "tempo ftp://reader:{secret}@{host}",
        "tempo http://{host} --credential {secret}",
        "tempo http://reader:{secret}@{host} more",
        "http://reader:{secret}@{host}",
    ],
)
def test_a_command_line_that_is_refused_is_not_quoted(kgraph, tempo, caplog, words):
    typed = words.format(secret=SECRET, host=tempo.url.removeprefix("http://"))
    assert_no_secret(kgraph, caplog, kgraph("pull", *typed.split(), exit_code=2))
    assert not tempo.requests


def test_the_settings_hold_no_login(kgraph, tempo, tmp_path, caplog):
    url = tempo.url.replace("//", f"//reader:{SECRET}@")
    (tmp_path / "kgraph.toml").write_text(f'[[pull.sources]]\nkind = "tempo"\nurl = "{url}"\n')
    refused = kgraph("pull", exit_code=1)
    assert "pull.sources.0" in refused.stderr and "name a credential" in refused.stderr
    assert_no_secret(kgraph, caplog, refused)


def test_a_secret_that_is_missing_or_unusable_is_named(kgraph, tempo, caplog):
    kgraph.variables |= {"KGRAPH_SECRET_TEMPO_READER": f"{SECRET}\nmore", "PATH": ""}
    unusable = kgraph("pull", "tempo", tempo.url, *CREDENTIAL, exit_code=1)
    assert "characters that HTTP does not allow" in unusable.stderr
    missing = kgraph("pull", "tempo", tempo.url, "--credential", "urn:robos:pass:other", exit_code=1)
    assert "KGRAPH_SECRET_OTHER is not set" in missing.stderr
    assert_no_secret(kgraph, caplog, unusable)


def test_a_redirect_is_not_followed(kgraph, tempo):
    with HttpDouble() as other:
        tempo.intercept = lambda *_: (302, b"", ("Location", f"{other.url}/login?state={SECRET}"))
        said = kgraph("pull", "tempo", tempo.url, *CREDENTIAL, exit_code=1).stderr
    assert f"to {other.url}/login, and no redirect is followed" in said and not other.requests


def test_each_tenant_is_a_source_of_its_own(kgraph, tempo):
    kgraph("pull", "tempo", tempo.url, "--tenant", "blue")
    kgraph("pull", "tempo", tempo.url, "--tenant", "green", "--tenant-header", "X-Team")
    sent = {(headers["X-Scope-OrgID"], headers["X-Team"]) for _, _, headers in tempo.requests}
    assert sent == {("blue", None), (None, "green")} and len(kgraph.json("sources")) == 2


@needs(need_openssl)
def test_tls_is_verified_and_takes_a_client_certificate(kgraph, tmp_path):
    certificate, key = write_certificate(tmp_path)
    trusting = ("--ca-file", certificate.name)
    with TempoDouble(certificate, key, certificate) as tempo:
        tempo.add([trace("web", "cart", 60)])
        assert "--ca-file" in kgraph("pull", "tempo", tempo.url, exit_code=1).stderr
        assert (
            "absent.pem cannot be used"
            in kgraph("pull", "tempo", tempo.url, "--ca-file", "absent.pem", exit_code=1).stderr
        )
        kgraph("pull", "tempo", tempo.url, *trusting, exit_code=1)
        assert not tempo.requests
        kgraph("pull", "tempo", tempo.url, *trusting, "--certificate-file", certificate, "--key-file", key)
    assert kgraph.deps() == {"web -> cart"}


def test_a_server_that_is_down_or_silent_is_named(kgraph):
    url = f"http://127.0.0.1:{free_port()}"
    assert f"{url} cannot be read: " in kgraph("pull", "zipkin", url, exit_code=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"127.0.0.1:{silent.getsockname()[1]}"
        assert "Raise --timeout" in kgraph("pull", "zipkin", url, "--timeout", "50ms", exit_code=1).stderr


@pytest.mark.parametrize("kind", ["jaeger", "tempo", "zipkin", "prometheus"])
@pytest.mark.parametrize(
    "body", [b"<html>Sign in</html>", b'{"ok": true}', b"[1]", b"", b"\xff", b'{"data": [']
)
def test_a_reply_of_another_program_is_no_empty_window(kgraph, tempo, kind, body):
    tempo.intercept = lambda *_: (200, body)
    assert "Check the kind and the URL" in kgraph("pull", kind, tempo.url, exit_code=1).stderr


@pytest.mark.parametrize(
    "reply", [(404, b"no route"), (200, b'{"result": {}}\n{"error": {"message": "lost"}}')]
)
def test_a_search_of_jaeger_that_failed_is_no_empty_page(kgraph, tempo, reply):
    tempo.intercept = lambda path, *_: (200, {"services": ["web"]}) if path.endswith("services") else reply
    assert "cannot be read" in kgraph("pull", "jaeger", tempo.url, exit_code=1).stderr


def test_a_busy_server_is_asked_again(kgraph, tempo):
    statuses = [429, 503]
    tempo.intercept = lambda path, *_: (statuses.pop(), b"") if statuses and "traces" in path else None
    kgraph("pull", "tempo", tempo.url)
    assert kgraph.deps() == {"web -> cart"} and not statuses


def test_an_early_jaeger_with_the_former_name_for_scopes_is_read(kgraph, tempo):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "web"}}]}
    span = {"traceId": "1" * 32, "spanId": "1" * 16, "kind": "SPAN_KIND_SERVER", "startTimeUnixNano": "1"}
    found = {
        "result": {
            "resourceSpans": [{"resource": resource, "instrumentationLibrarySpans": [{"spans": [span]}]}]
        }
    }
    tempo.intercept = lambda path, *_: (200, {"services": ["web"]} if path.endswith("services") else found)
    assert kgraph.json("pull", "jaeger", tempo.url)[0]["spans"] == 1
