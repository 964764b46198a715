import struct
from zipfile import ZIP_BZIP2

import pytest

from kgraph_platform.crawler.formats import archives, office
from tests.support.crawling import write_files
from tests.support.documents import docx, facts, parsed, pdf, zipped
from tests.support.needs import need_module

COMPOSE = "services: {checkout: {image: a}, product-catalog: {image: b}, web: {image: c}, cart: {image: d}}"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("# Use Kafka\n\n## Status\n\nAccepted\n", "accepted"),
        ("\ufeff---\r\nstatus: Proposed\r\n---\r\n# Use Kafka\r\n", "proposed"),
        ("Use Kafka\n===\n\n* **Status:** superseded by [7](7.md)\n", "superseded"),
        ("# Use *Kafka*\n\n| field | value |\n|---|---|\n| Status | Rejected |\n", "rejected"),
        ("# Use Kafka\n\n## Status\n\nThe page shows what was accepted.\n", ""),
    ],
)
def test_a_decision_record_has_a_title_and_a_status(text, status):
    page = facts("a.md", text)
    assert (page["title"], page["status"], page["is_decision"]) == ("Use Kafka", status, bool(status))


def test_a_page_links_to_the_services_that_it_names(declared):
    repository = declared(
        {
            "compose.yaml": COMPOSE,
            "adr/1.md": "# One\n\nThe Product Catalog service\nis called by checkout, and by `web`.",
            "notes.md": "On the web, run `git checkout` and see https://example.org/cart.\n```\ncart\n```",
        }
    )
    assert repository.places("mentions") == {
        "adr/1.md -> product-catalog": ["adr/1.md:3"],
        "adr/1.md -> checkout": ["adr/1.md:4"],
        "adr/1.md -> web": ["adr/1.md:4"],
    }
    assert repository.nodes("document")["adr/1.md"]["document.kind"] == "decision"


def test_a_page_means_the_service_of_its_own_project(declared):
    projects = {f"{name}/compose.yaml": "services: {cart: {build: .}, " + name + "-db: {}}" for name in "ab"}
    repository = declared(projects | {"a/README.md": "The cart."})
    assert repository.places("mentions") == {"a/README.md -> cart": ["a/README.md:1"]}


def test_no_word_of_a_page_is_kept():
    assert b"hunter2" not in parsed("a.md", "# Title\nThe password is hunter2, or `hunter2`.").facts


def test_without_tika_the_ledger_names_the_extra(monkeypatch):
    monkeypatch.setattr(office, "_HAS_TIKA", False)
    result = parsed("a.pdf", pdf("a", "b"))
    assert (result.status, result.facts) == ("OK", None)
    assert "'.[documents]'" in result.note


def test_members_of_archives_are_read_as_files(declared):
    library = zipped(
        {"META-INF/maven/g/a/pom.properties": "groupId=g\nartifactId=a\nversion=1", "README.md": "x"}
    )
    members = {
        "db/schema.sql": "\nCREATE TABLE t (a int);",
        "lib.jar": library,
        "../out.proto": "service S {}",
    }
    repository = declared({"compose.yaml": "services: {app: {build: app}}", "app/all.zip": zipped(members)})
    assert repository.places("contains") == {"app/all.zip!/db -> t": ["app/all.zip!/db/schema.sql:2"]}
    assert repository.edges("requires") == {"app -> 1"}


def nested(depth, copies=1, core=b"service S {}"):
    content = zipped({"a.proto": core})
    for _ in range(depth - 1):
        content = zipped({f"{number}.zip": content for number in range(copies)})
    return content


def understated():
    content = bytearray(zipped({"a.proto": b" " * 2**20}))
    struct.pack_into("<I", content, content.rindex(b"PK\1\2") + 24, 10)
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "status", "reason"),
    [
        (
            lambda: nested(4),
            "RESOURCE_EXHAUSTED",
            "0.zip: 0.zip: 0.zip: archives are nested more than 3 deep",
        ),
        (lambda: zipped({"a.bin": bytes(17 * 2**20)}), "RESOURCE_EXHAUSTED", "expands past 16 MiB"),
        (lambda: nested(3, 40), "RESOURCE_EXHAUSTED", "more than 100 files"),
        (lambda: nested(2)[:-30], "INVALID_ARGUMENT", "damaged or cut short"),
        (understated, "INVALID_ARGUMENT", "damaged or cut short"),
        (lambda: zipped({"compose.yaml": "services: ["}), "INVALID_ARGUMENT", "compose.yaml: line 2"),
        (lambda: zipped({"a.proto": "service S {}"}, ZIP_BZIP2), "OK", "neither stored nor deflated"),
    ],
)
def test_an_archive_that_cannot_be_read_says_why(content, status, reason, monkeypatch):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 100)
    result = parsed("a.zip", content())
    assert (result.status, result.facts) == (status, None)
    assert reason in result.note


@pytest.mark.slow
def test_a_bomb_and_damaged_documents_get_clear_messages_and_lose_nothing(kgraph, tmp_path):
    need_module("iscc_tika", "documents")
    whole = pdf("Run book", "Restart checkout first.")
    files = {
        "cut.pdf": whole,
        "garbled.pdf": whole,
        "page.pdf": whole,
        "plan.docx": docx("Split the cart."),
        "a.zip": nested(3),
    }
    root = write_files(tmp_path / "shop", files | {"compose.yaml": COMPOSE})
    assert kgraph.json("crawl", root)[0]["dead_letters"] == []
    before = kgraph.export()
    titles = {each["attributes"]["document.title"] for each in before if each["type"] == "document"}
    named = {each["target_id"].rpartition(":")[2] for each in before if each["type"] == "mentions"}
    assert (titles, named) == ({"Run book", "plan"}, {"checkout", "cart"})
    assert "rpc.service:S" in {each["id"] for each in before}

    damaged = {
        "cut.pdf": whole[:400],
        "garbled.pdf": whole[:9] + bytes(range(256)) + whole[-6:],
        "page.pdf": whole.replace(b"<</Length", b"<</Filter/FlateDecode/Length"),
        "plan.docx": docx("<"),
        # 40 GiB in all.
        "a.zip": nested(3, 200, b" " * 2**20),
    }
    write_files(root, damaged)
    (report,) = kgraph.json("crawl", root, "--check", exit_code=3)
    reasons = {each["file"]: each["reason"] for each in report["dead_letters"]}
    assert "the archive expands past" in reasons.pop("a.zip")
    assert reasons == {
        key: f"the {key.partition('.')[2].upper()} file is damaged, cut short or locked with a password"
        for key in ("cut.pdf", "garbled.pdf", "page.pdf", "plan.docx")
    }
    assert kgraph.export() == before
