"""Rewrites of a user's own."""

import pytest

from kgraph_platform.registry.faults import RegistryError
from kgraph_platform.registry.resolve import load_registry
from tests.support.spans import Span, ingest


def folder_with(tmp_path, rewrite):
    (folder := tmp_path / "model").mkdir()
    (folder / "own.yaml").write_text(f"evidence:\n  rewrites:\n    - {rewrite}\n")
    return folder


def test_it_follows_the_built_in_ones(kgraph, tmp_path):
    name = "messaging.destination.name"
    folder_with(tmp_path, f"{{when: {{{name}: '(?P<queue>.+)-[0-9]+'}}, set: {{{name}: 'all-{{queue}}'}}}}")
    (tmp_path / "kgraph.toml").write_text('registry = "model"')

    sent = ({"messaging.system": "aws_sqs", name: f"arn:aws:sqs:r:1:jobs-{tenant}"} for tenant in (1, 2))
    ingest(kgraph, *(Span("web", "producer", attributes) for attributes in sent))

    assert kgraph.deps() == {"web -> all-jobs"}


@pytest.mark.parametrize(
    ("rewrite", "fault"),
    [
        ("{set: {service.nam: a}}", "did you mean 'service.name'"),
        ("{set: {service.name: '{part}'}}", "unknown attribute 'part'"),
        ("{when: {service.name: '('}}", "not a regular expression"),
        ("{then: [{when: {server.scope: a}}]}", "'server.scope' is not known yet"),
        ("{set: {span.kind: client}}", "a rewrite cannot set it"),
        ("{when: {url.full: '(?P<all>.*)'}, set: {service.name: '{all}'}}", "'url.full' can carry secrets"),
    ],
)
def test_a_fault_is_reported_at_its_line(tmp_path, rewrite, fault):
    with pytest.raises(RegistryError) as raised:
        load_registry(folder_with(tmp_path, rewrite))

    assert "own.yaml:3" in str(raised.value)
    assert fault in str(raised.value)
