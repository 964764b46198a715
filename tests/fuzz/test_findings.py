"""One input for each fault that was found by fuzzing, or by saving a file in another way."""

import json

import pytest

from kgraph_platform.crawler.formats.common.values import pairs
from kgraph_platform.lifecycle.frames import encode_frame
from tests.fuzz.documents import REPOSITORY
from tests.fuzz.mutation import framed
from tests.fuzz.targets import TARGETS
from tests.support.documents import facts, parsed
from tests.support.needs import need_module

_HEAD = ["service::a", None, [], 1, 1, None, "", ""]
_SPAN = {"service.name": "a", "span.kind": "client"}
_PACKAGE = "kgraphs/organization/package.jsonld"


def changed(target, seed, old, new):
    data = TARGETS[target].seeds[seed]
    assert old.encode() in data
    return TARGETS[target].run(seed, data.replace(old.encode(), new.encode()))


@pytest.mark.parametrize(
    ("target", "seed", "frame"),
    [
        ("state-frames", "node.frame", encode_frame(1)),
        ("state-frames", "node.frame", encode_frame([*_HEAD[:4], "one", *_HEAD[5:]])),
        ("state-frames", "contributor.frame", encode_frame([{}, 1, [1]])),
        ("state-frames", "contributor.frame", framed(b"\x83\xa1\x61a\xf7\x01\xf6")),
        ("waiting-spans", "window.frame", encode_frame([[_SPAN], {b"a": 1}, []])),
        ("waiting-spans", "window.frame", encode_frame([[{"service.name": "a"}], {}, [[b"a", 0]]])),
        ("waiting-spans", "window.frame", encode_frame([[_SPAN], [], []])),
    ],
)
def test_valid_cbor_of_another_shape_is_a_damaged_frame(target, seed, frame):
    assert "A state frame is damaged" in str(TARGETS[target].run(seed, frame))


@pytest.mark.parametrize(
    ("target", "seed"), [("events", "edge"), ("declarations", "node"), ("packages", _PACKAGE)]
)
@pytest.mark.parametrize(("old", "new"), [('"line"', '"lime"'), ('"crawl"', "1")])
def test_provenance_that_would_fail_every_question_is_refused(target, seed, old, new):
    error = changed(target, seed, old, new)
    assert isinstance(error, Exception)
    assert "kgraph.source.repository" in str(error)


@pytest.mark.parametrize(
    ("target", "seed", "old", "new", "message"),
    [
        ("records", "status", "updated_at", "x", "missing required field `updated_at_unix_ms`"),
        ("records", "source", '"crawl"', '"import"', "missing required field `from_unix_ms`"),
        ("packages", "kgraph.yaml", "id: repository", "x: y", "needs its name"),
        ("packages", "kgraph.yaml", "Knowledge graph", "2001-13-45", "kgraph.yaml cannot be read"),
        ("packages", "kgraph.yaml", "Knowledge graph", "[" * 500, "kgraph.yaml cannot be read"),
        ("packages", "kgraph.yaml", "title", r'"\ud800"', "kgraph.yaml cannot be read"),
        ("packages", _PACKAGE, '"attributes"', '"x"', "missing required field `attributes`"),
        ("packages", _PACKAGE, "kgraph:elementId", "x", "needs its `@id` and `kgraph:elementId`"),
        ("helm", "chart/Chart.yaml", "common,", "a" * 300 + ",", "a dependency's name"),
    ],
    ids=lambda value: value[:20],
)
def test_the_error_names_the_cause(target, seed, old, new, message):
    assert message in str(changed(target, seed, old, new))


def test_a_deeply_nested_record_of_the_crawl_queue_is_no_record():
    need_module("confluent_kafka", "kafka")
    # From Python 3.14 only the size of the stack limits the depth.
    assert "nested too deeply" in str(TARGETS["crawl-queue"].run("Result", b'{"a":' + b"[" * 10_000_000))


def test_a_backwards_range_costs_only_its_line_of_codeowners():
    result = parsed("CODEOWNERS", "[z-a]/x @one\n/desk @two\n")
    assert (result.note, len(json.loads(result.facts))) == ("line 1: not a pattern", 1)


def test_a_row_of_asterisks_in_codeowners_is_matched_at_once():
    declared = TARGETS["link"].run("CODEOWNERS", b"* @one\n" + b"*" * 200 + b"x @two\n")
    teams = " ".join(each for each in declared if each.startswith("team:"))
    assert "one" in teams
    assert "two" not in teams


def test_a_type_with_an_empty_size_costs_only_its_statement():
    result = parsed("schema.sql", "CREATE TABLE a (b varchar([] x, c int[]);\nCREATE TABLE d (e int);")
    assert (result.note, len(json.loads(result.facts))) == ("line 1: a statement is not understood", 1)


def test_a_long_chain_of_assignments_still_gives_its_route():
    code = f"from fastapi import FastAPI\n{'app = ' * 3_000}FastAPI()\n@app.get('/books')\ndef books(): ..."
    assert "/books" in parsed("app.py", code).facts.decode()


def test_an_ingress_with_an_endless_port_leads_to_its_service_without_one():
    declared = changed("link", "deploy/all.yaml", "number: 80", "number: " + "9" * 5_000)
    assert "address:k8s%2Fnorth%2Flibrary:desk:" in declared


def test_long_words_in_settings_are_passed_over():
    """A pattern that starts again at each letter would never end."""
    assert dict(pairs("OPTIONS", "a" * 200_000 + " host: 'db'"))["host"] == "db"


def test_an_emoji_that_json_escapes_is_kept():
    contract = {"openapi": "3.0.0", "info": {"title": "Desk 📚"}}
    assert facts("openapi.json", json.dumps(contract))["title"] == "Desk 📚"
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a", "annotations": {"a": "📚"}}}
    assert len(facts("service.json", json.dumps(service))["services"]) == 1


@pytest.mark.parametrize("kind", ["", "kind: deployment", "kind: Deployment."])
def test_an_object_without_a_proper_kind_is_named(kind):
    result = parsed("all.yaml", REPOSITORY["deploy/all.yaml"].replace(b"kind: Deployment", kind.encode()))
    assert result.status == "INVALID_ARGUMENT"
    assert result.note == "line 1: the object's kind is missing or misspelt"


def test_an_entity_without_a_kind_fails_its_catalog_file():
    result = parsed("catalog-info.yaml", REPOSITORY["desk/catalog-info.yaml"].replace(b"Component", b""))
    assert result.note == "line 1: the entity's kind is missing or misspelt"


def test_spaces_around_a_protocol_do_not_hide_the_broker():
    (use, _) = facts("asyncapi.json", REPOSITORY["desk/asyncapi.json"].replace(b'"sqs"', b'" sqs "'))["uses"]
    assert use["system"] == "aws_sqs"


def test_a_run_of_operators_in_terraform_is_refused_with_its_line():
    result = parsed("main.tf", b"locals {\n  a = { b " + b"=" * 1000 + b" 1 }\n}\n")
    assert result.note == "main.tf, line 2: this is not valid HCL"


@pytest.mark.parametrize(
    ("name", "text"), [("composer.json", '{"name": N}'), ("pyproject.toml", "[project]\nname = N")]
)
def test_an_endless_number_in_a_manifest_is_named(name, text):
    assert parsed(name, text.replace("N", "1" * 5_000).encode()).note == "a number in it has too many digits"


def test_half_of_a_surrogate_pair_costs_no_other_fact():
    assert b"express" in parsed("package.json", rb'{"dependencies": {"\ud800": "1", "express": "4"}}').facts
    assert b"8080" in parsed("Dockerfile", b'FROM node\nEXPOSE 8080\nCOPY ["\\ud800", "."]\n').facts


@pytest.mark.parametrize("index", ["1e999", "9" * 5_000], ids=["power", "endless"])
def test_an_index_after_a_dot_must_be_a_whole_number(index):
    result = parsed("main.tf", f"locals {{\n  a = var.b.{index}\n}}\n".encode())
    assert result.note == "main.tf, line 2: this is not valid HCL"
