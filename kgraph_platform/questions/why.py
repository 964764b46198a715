"""The evidence for a thing or a dependency."""

from typing import NotRequired, TypedDict

from msgspec.structs import replace

from kgraph_platform.estate.model import Dependency, Evidence, Thing
from kgraph_platform.estate.vocabulary import RELATIONSHIPS
from kgraph_platform.model.provenance import Basis, Provenance, Purpose
from kgraph_platform.questions.calls import CallMatcher, is_in_environment
from kgraph_platform.questions.deps import Row, row_of
from kgraph_platform.questions.settings import TracesSettings
from kgraph_platform.questions.view import View
from kgraph_platform.store.base import Record
from kgraph_platform.store.examples import examples_of


class Citation(TypedDict):
    source: str
    kind: str
    environment: str | None
    places: list[str]
    from_unix_ms: NotRequired[int]
    until_unix_ms: NotRequired[int]
    revision: NotRequired[str]
    purpose: NotRequired[Purpose]
    basis: NotRequired[Basis]
    telemetry: NotRequired[bool]


class Fact(TypedDict):
    element_id: str
    statement: str
    first_seen_unix_ms: int | None
    sources: list[Citation]
    reasons: list[str]


class ExampleTrace(TypedDict):
    id: str
    url: str | None
    failed: bool
    """Whether the call failed in it."""


class Explanation(TypedDict):
    name: str
    dependency: Row | None
    evidence: list[Fact]
    ambiguous: list[str]
    example_trace: ExampleTrace | None


def why_thing(view: View, thing: Thing, traces: TracesSettings) -> Explanation:
    nodes = [replace(node, label=f"{node.type} {node.label}") for node in (*thing.members, *thing.addresses)]
    candidates = sorted(map(view.estate.name_of, thing.candidates))
    # The examples of its users are read only if it calls nothing, since it may have thousands of users.
    example = _example(view, list(thing.dependencies.values()), traces) or _example(
        view, view.estate.dependents(thing.id), traces
    )
    return _explanation(thing.name, None, _facts(view, nodes), candidates, example)


def why_dependency(view: View, source: Thing, target: Thing, traces: TracesSettings) -> Explanation:
    """With no such dependency, the explanation holds no evidence."""
    name = f"{source.name} -> {target.name}"
    through_topics = (used for used in source.dependencies.values() if target.id in used.brokers)
    if not (dependency := source.dependencies.get(target.id) or next(through_topics, None)):
        return _explanation(name, None, [], [], None)
    row, facts = row_of(view.estate, dependency), _facts(view, dependency.evidence)
    return _explanation(name, row, facts, row.get("ambiguous", []), _example(view, [dependency], traces))


def _explanation(
    name: str, row: Row | None, facts: list[Fact], ambiguous: list[str], example: ExampleTrace | None
) -> Explanation:
    return {
        "name": name,
        "dependency": row,
        "evidence": facts,
        "ambiguous": ambiguous,
        "example_trace": example,
    }


def _example(view: View, dependencies: list[Dependency], traces: TracesSettings) -> ExampleTrace | None:
    estate, matcher, at_ms = view.estate, CallMatcher(view.estate), view.snapshot.at_ms
    wanted = {(dependency.source, dependency.target) for dependency in dependencies}
    sources = {
        stated.source.name for found in dependencies for stated in found.provenance if not stated.is_declared
    }
    callers = {member.label for source, _ in wanted for member in estate.things[source].members}
    examples = [
        example
        for source in sorted(sources)
        for call, example in examples_of(view.snapshot.store, source, callers).items()
        if is_in_environment(call, view.filter) and (at_ms is None or example.at_ms <= at_ms)
        if (found := matcher.dependency_of(call)) and (found.source, found.target) in wanted
    ]
    if not examples:
        return None
    best = max(examples, key=lambda example: (example.rank, example.trace_id))
    return {"id": best.trace_id, "url": traces.link(best.trace_id), "failed": best.is_failed}


def _facts(view: View, elements: list[Evidence]) -> list[Fact]:
    records = view.snapshot.source_records()
    first_seen = view.snapshot.first_seen_ms({element.id for element in elements}, view.filter)
    return [
        {
            "element_id": element.id,
            "statement": element.label,
            "first_seen_unix_ms": first_seen.get(element.id),
            "sources": [
                _citation(stated, element.type, records.get(stated.source.name, {}))
                for stated in element.provenance
            ],
            "reasons": list(dict.fromkeys(element.reasons)),
        }
        for element in elements
    ]


def _citation(provenance: Provenance, element_type: str, record: Record) -> Citation:
    (name, kind), environment, places, purpose, _, is_telemetry = provenance
    citation = Citation(source=name, kind=kind, environment=environment, places=list(map(str, places)))
    if purpose:
        citation["purpose"] = purpose
    if provenance.is_declared and element_type in RELATIONSHIPS:
        citation["basis"] = provenance.basis_for(element_type)
    if is_telemetry:
        citation["telemetry"] = True
    for key in ("from_unix_ms", "until_unix_ms", "revision"):
        if value := record.get(key):
            citation[key] = value
    return citation
