"""A file that looks like one of ours is read, or is a dead letter."""

import json

import pytest

from kgraph_platform.crawler.formats.common.located_yaml import load_all, load_typed
from tests.support.documents import facts, parsed, zipped

SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: café}\n"
PADDING = "# A long remark.\n" * 5_000
ALERT = 'data:\n  summary: "{{ $labels.instance }} is down"\n  text: |\n    {{ .Value }} in all\n'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32"])
@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("k8s.yaml", SERVICE),
        ("stack.yaml", "services:\n  db:\n    image: postgres\n"),
        (".env", "DB_ADDR=db:5432\n"),
        ("a.sql", "CREATE TABLE café (id int);\n"),
        ("a.py", "import flask\n"),
    ],
)
def test_every_unicode_encoding_reads_alike(key, text, encoding):
    assert facts(key, text.replace("\n", "\r\n").encode(encoding)) == facts(key, text)


@pytest.mark.parametrize(
    ("text", "field"),
    [
        (SERVICE, "services"),
        ("services:  # all\n  db:\n    image: postgres\n", "services"),
        ("paths: {/a: {get: {}}}\nopenapi: 3.0.0\n", "operations"),
    ],
)
def test_a_file_is_known_by_all_of_its_content(text, field):
    assert facts("a.yaml", PADDING + text)[field]
    assert facts("a.zip", zipped({"a.yaml": PADDING + text}))[0]["facts"][field]


def test_a_manifest_that_holds_a_contract_is_a_manifest():
    contract = 'data:\n  api.json: |\n    {"openapi": "3.0.0", "asyncapi": "2.0.0"}\n'
    assert facts("a.yaml", SERVICE.replace("Service", "ConfigMap") + contract)["config_maps"]


def test_only_a_list_without_a_name_is_a_list():
    resource = {
        "apiVersion": "shop.example.org/v1",
        "kind": "AllowList",
        "metadata": {"name": "a"},
        "items": [],
    }
    listed = {"apiVersion": "shop.example.org/v1", "kind": "AllowListList", "items": [resource]}
    for content in (resource, listed):
        assert [each["kind"] for each in facts("a.json", json.dumps(content))["resources"]] == ["AllowList"]


def test_an_alias_means_the_last_anchor_of_its_name():
    text = "a: &x 1\nb: *x\nc: &x {d: 2}\ne: {<<: *x}\n&k f: 3\ng: {*k : 4}\n"
    expected = {"a": 1, "b": 1, "c": {"d": 2}, "e": {"d": 2}, "f": 3, "g": {"f": 4}}
    assert load_typed(text) == expected
    assert load_all(text) == [json.loads(json.dumps(expected), parse_int=str)]


@pytest.mark.parametrize(
    ("key", "rest", "is_template"),
    [
        ("a.yaml", "spec: {{ .Values.spec }}\n", True),
        ("a.yaml", "{{- if .Values.on }}\nspec: {}\n{{- end }}\n", True),
        ("a.yaml", "{% if on %}\nspec: {}\n{% endif %}\n", True),
        ("chart/templates/a.yaml", 'spec: "{{ default "a" .Values.spec }}"\n', True),
        ("a.yaml", "spec:\n  a: 1\n b: 2\n" + ALERT, False),
        ("a.yaml", ALERT + "spec:\n  a: 1\n b: 2\n", False),
        ("a.yaml", ALERT.replace("  summary", "  a: 'b'\n summary"), False),
    ],
)
def test_braces_make_a_template_only_where_they_break_the_file(key, rest, is_template):
    for head in (SERVICE, "kind: Dataset\nname: a\n"):
        result = parsed(key, head + rest)
        assert (result.is_unread, result.status == "OK", result.facts) == (is_template, is_template, None)


def test_a_manifest_with_a_misspelt_kind_fails():
    result = parsed("a.yaml", SERVICE.replace("Service", "service") + "---\n" + SERVICE)
    assert (result.status, result.note) == (
        "INVALID_ARGUMENT",
        "line 1: the object's kind is missing or misspelt",
    )
