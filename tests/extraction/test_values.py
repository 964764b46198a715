import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgraph_platform.extraction.attributes import AttributeReader
from kgraph_platform.extraction.values import clean, repository_name, split_address
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.cuts import CUTTABLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cart", ("cart", None)),
        ("cart:7070", ("cart", 7070)),
        ("https://user:p@ss@shop.example./a@b?c", ("shop.example", 443)),
        ("jdbc:postgresql://db:5432/shop", ("db", 5432)),
        ("dns:///cart:7070", ("cart", 7070)),
        ("a:9092,b:9092", ("a", 9092)),
        ("[2001:db8::1]:80", ("2001:db8::1", 80)),
        ("::1", ("::1", None)),
        ("::ffff:192.0.2.1", ("192.0.2.1", None)),
        ("cart:99999", ("cart", None)),
        ("/var/run/db.sock", None),
        ("/relative/path", None),
        ("http://user:not-a-port/", None),
        ("", None),
        ("postgres://appuser:48213/x@db", ("db", None)),
        ("postgres://appuser:48213?x@db:5432/app", ("db", 5432)),
        ("https://appuser:1234/x@api.example/p", ("api.example", 443)),
        ("jdbc:oracle:thin:scott/tiger@db:1521", ("db", 1521)),
        ("postgres://db:5432/app?user=me@corp", ("db", 5432)),
        ("http://users:8080/by-mail/me@corp.example", ("users", 8080)),
        ("http://users.corp.example:8080/me@corp.example", ("users.corp.example", 8080)),
        ("http://npm:4873/@scope/package", ("npm", 4873)),
    ],
)
def test_split_address(text, expected):
    assert split_address(text) == expected


@pytest.mark.parametrize(
    "url",
    [
        "https://u:p@Git.example/a/b.git",
        "git@git.example:a/b.git",
        "ssh://git@git.example:22/a/b/",
        "git.example/a/b",
    ],
)
def test_every_form_of_a_repository_has_one_name(url):
    assert repository_name(url) == "git.example/a/b"


ORDINARY = {
    "operation": [
        *("nightly report", "run/tasks.send_email", "com.acme.Job#execute", "Reports::DailyJob process"),
        *("App\\Jobs\\SendMail", "process order.created.v1", "job:cleanup", "i18n.reload", "s3-backup"),
        *("oteldemo.CartService/GetCart", "[cron] cleanup", "job getUserById", "日次 レポート", "HTTP GET"),
    ],
    "name": [
        *("orders.v1", "https://sqs.example/1/q", "arn:aws:sns:eu-west-1:1:t", "sensors/+/#", "#general"),
        *("My Database 2", "C:\\data\\app.db", "orders@v2", "amq.gen-Zx0k_-==", "R&D", "0", "<default>"),
    ],
    "route": [
        *("/a/{id}", "/a/:b?/c", "^api/(?P<x>\\d+)/$", "api/{controller=Home}/{id?}", "/users/@me"),
        *("/v1/{name=projects/*}:get", "/Users('{id}')", "/a/<int:b>", "GET /a", "orders#show"),
    ],
    "string": ["docker://image@sha256:ab", "1.2.3+build@4", "https://example.com/@scope/package"],
}


@pytest.mark.parametrize("attribute_type", ORDINARY)
def test_ordinary_names_are_kept_whole(attribute_type):
    assert [clean(text, attribute_type) for text in ORDINARY[attribute_type]] == ORDINARY[attribute_type]


@pytest.mark.parametrize(
    ("attribute_type", "text", "kept"),
    [
        ("operation", "AUTH swordfish", "AUTH"),
        ("operation", "send mail to me@corp.example", "send mail to"),
        ("operation", "mysql -u root -pswordfish", "mysql"),
        ("operation", "db.users.find({name: 'me'})", "db.users.find"),
        ("operation", "charge card 4111", "charge card"),
        ("name", "app?password=x", "app"),
        ("name", "postgres://appuser:48213/x@db/app?sslkey=x", "postgres://db/app"),
        ("name", "cache:6379,password=x", "cache:6379"),
        ("route", "/cart;jsessionid=x", "/cart"),
        ("route", "/users/me@corp.example/cart", "/users/*/cart"),
        ("repository", "https://ci:123/x@git.example/a/b.git", "git.example/a/b"),
    ],
)
def test_a_value_keeps_only_what_names_something(attribute_type, text, kept):
    assert clean(text, attribute_type) == kept


@pytest.mark.parametrize("part", ["a1a.", "a1Abc.", "ab12cd-", "a:Ab", "éA", "a://a@", "(", "_"])
def test_a_long_name_does_not_hang_the_patterns(part):
    text = f"a{part * (900 // len(part))}a"
    assert text.startswith(clean(text + "=", "operation"))
    assert all(len(clean(text, kind)) <= len(text) for kind in ("name", "route", "string"))


KEYS = ["url.full", "server.address", "net.peer.port", "peer.service", "http.route", "span.name", "db.name"]
PIECES = st.lists(
    st.sampled_from(["http://", "a", "b.c", ":", "80", "@", "/", "?", "=", " ", "::1"]), max_size=6
)


@given(st.dictionaries(st.sampled_from(KEYS), PIECES.map("".join)), st.sampled_from(["client", "server"]))
def test_extraction_does_not_change_what_a_producer_has_reduced(registry, raw, kind):
    reader = AttributeReader(registry, Tally())
    reduced = reader.reduce(raw, kind)
    assert reader.reduce(reduced, kind) == reduced


@given(st.text("aZ09_./-", min_size=1, max_size=30), st.sampled_from(["name", "route"]))
def test_a_value_that_the_collector_passes_by_needs_no_cut(text, kind):
    assert not re.search(CUTTABLE, text)
    assert clean(text, kind) == text
