"""A real `pass` store, and a search for its secret in everything that a crawl leaves."""

import base64
import logging
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest

from kgraph_platform.crawler.connectors.credentials import CredentialError, Secrets
from tests.support.databases import PASSWORD, MariaDb, Postgres, need_mariadb, need_postgres, shared
from tests.support.kafka import PASSWORD as KAFKA_PASSWORD
from tests.support.kafka import USERNAME, broker, need_broker, read_topic, variables_of  # noqa: F401
from tests.support.live_sources import configure, nodes
from tests.support.needs import need_program, needs

WRONG = "wr0ng-but-still-secret"
ENTRIES = {"db/reader": PASSWORD, "db/stale": WRONG, "brokers/main": KAFKA_PASSWORD}


def urn(entry):
    return f"urn:robos:pass:{entry}"


def run(*command, input=None):
    subprocess.run(command, input=input, check=True, capture_output=True, encoding="utf-8")


def need_pass():
    for program in ("pass", "gpg"):
        need_program(program, "pass and GnuPG")


@pytest.fixture(scope="module")
def password_store():
    need_pass()
    # The path of gpg-agent's socket must be short.
    with tempfile.TemporaryDirectory(prefix="gpg-") as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GNUPGHOME", folder)
        patch.setenv("PASSWORD_STORE_DIR", f"{folder}/store")
        try:
            run("gpg", "--batch", "--passphrase=", "--quick-generate-key", "tests", "future-default")
            run("pass", "init", "tests")
            for entry, secret in ENTRIES.items():
                run("pass", "insert", "--multiline", entry, input=f"{secret}\nlogin: someone\n")
            yield Path(folder, "store")
        finally:
            run("gpgconf", "--kill", "gpg-agent")


@pytest.mark.slow
def test_a_secret_is_read_on_first_use_and_kept_for_the_run(password_store):
    secrets = Secrets()
    shutil.copy(password_store / "db/reader.gpg", password_store / "late.gpg")
    assert secrets.get(urn("late")) == PASSWORD
    (password_store / "late.gpg").unlink()
    assert secrets.get(urn("late")) == PASSWORD
    with pytest.raises(CredentialError, match=r"KGRAPH_SECRET_LATE is not set.*not in the password store"):
        Secrets().get(urn("late"))
    with pytest.raises(CredentialError, match="a folder"):
        secrets.get(urn("db"))


def test_a_variable_serves_where_there_is_no_pass(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("KGRAPH_SECRET_DB_ORDERS_RO", "hunter2\n")
    secrets = Secrets()
    assert secrets.get(urn("db/orders-ro")) == "hunter2"
    assert secrets.masked("refused: hunter2") == "refused: ***"
    with pytest.raises(CredentialError, match="`pass` is not installed"):
        secrets.get(urn("db/other"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["postgresql://reader:hunter2@127.0.0.1:1/shop"],
        ["postgresql://reader:hunter2/#?@127.0.0.1:1/shop"],
        ["postgresql://me@tenant:hunter2@127.0.0.1:1/shop"],
        ["mysql://reader@127.0.0.1:1/shop?password=hunter2"],
        ["https://hunter2@127.0.0.1:1/shop.git"],
        ["postgresql://reader@127.0.0.1:1/shop", "--credential", "hunter2"],
        ["postgresql://reader@127.0.0.1:1/shop", "--credential", "urn:robos:pass:../hunter2"],
        ["postgresql://reader@127.0.0.1:1/shop", "--option", "password=hunter2"],
        ["kafka://127.0.0.1:1", "--option", "schema_registry=http://me:hunter2@127.0.0.1:1"],
    ],
)
def test_a_secret_in_place_of_its_name_is_refused_and_not_repeated(kgraph, arguments):
    assert "hunter2" not in kgraph("crawl", *arguments, exit_code=1).output
    assert not kgraph.home.exists()


def spellings(secret):
    texts = (secret, quote(secret, safe=""), quote_plus(secret), ascii(secret)[1:-1], secret[:6], secret[-8:])
    return {*(each.encode() for each in texts), base64.b64encode(secret.encode())}


@pytest.mark.slow
@needs(need_pass)
@needs(need_broker)
@needs(need_postgres)
@needs(need_mariadb)
def test_no_secret_is_in_any_log_package_dead_letter_topic_or_store(
    kgraph,
    password_store,
    broker,  # noqa: F811
    tmp_path,
    caplog,
    monkeypatch,
):
    caplog.set_level(logging.DEBUG)
    Path("temporary").mkdir()
    kgraph("crawl", "temporary")
    kafka = broker.settings()
    kgraph.variables |= variables_of(kafka) | {"TMPDIR": str(tmp_path / "temporary")}
    urls = [each.url(each.create("CREATE TABLE one (id int)")) for each in map(shared, (Postgres, MariaDb))]
    sources = [{"url": url, "credential": urn("db/reader")} for url in urls]
    sources += [{"url": url, "credential": urn("db/stale"), "name": f"stale-{url[:5]}"} for url in urls]
    sources += [
        {"url": f"kafka://{USERNAME}@127.0.0.1:{broker.sasl_port}", "credential": urn("brokers/main")},
        {"name": "rotated", "url": urls[0], "credential": urn("db/reader")},
    ]
    sources[-2]["include"] = [f"{kafka.prefix}*"]
    configure(*sources, queue="kafka")
    # The worker's secret for one source is out of date, which makes a dead letter.
    configure(*sources[:-1], sources[-1] | {"credential": urn("db/stale")}, file="worker.toml")
    monkeypatch.setenv("KGRAPH_CONFIG", "worker.toml")
    with Path("worker.log").open("w") as log, kgraph.spawn("crawl-worker", stdout=log, stderr=log) as worker:
        monkeypatch.delenv("KGRAPH_CONFIG")
        try:
            said = kgraph("crawl", "--commit", exit_code=1).output
        finally:
            worker.send_signal(signal.SIGTERM)

    assert len(nodes(kgraph, "db.table")) == 2 and nodes(kgraph, "topic")
    letters = kgraph.json("dead-letters", "list")
    assert [(each["status"], each["tuple"]["metadata"]["robos:credentialUrn"]) for each in letters] == [
        ("UNAUTHENTICATED", urn("db/reader"))
    ]
    left = {str(path): path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    left |= {"output": said.encode(), "log": caplog.text.encode(), "export": str(kgraph.export()).encode()}
    for topic in ("crawl.tuples", "crawl.outcomes"):
        records = read_topic(kafka, kafka.prefix + topic)
        assert records
        left[topic] = b"".join(part for record in records for part in record)
    left["facts"] = b"".join(
        base64.b64decode(each.partition(b'"')[0]) for each in left["crawl.outcomes"].split(b'"facts":"')[1:]
    )
    assert any(name.endswith("package.jsonld") for name in left) and b"one" in left["facts"]
    sought = {spelling for secret in ENTRIES.values() for spelling in spellings(secret)}
    assert [(name, each) for name, content in left.items() for each in sought if each in content] == []
