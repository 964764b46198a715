"""The evidence for a thing or a dependency."""

from collections.abc import Iterable
from typing import NotRequired, TypedDict

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.model.elements import Element, Node
from kgraph_platform.model.provenance import Provenance
from kgraph_platform.questions.deps import Row, row_of
from kgraph_platform.questions.identity.resolver import Resolver
from kgraph_platform.questions.identity.scopes import Location
from kgraph_platform.questions.vocabulary import NETWORKED
from kgraph_platform.store.base import SOURCE_RECORDS, Record


class Citation(TypedDict):
    source: str
    kind: str
    environment: str | None
    places: list[str]
    from_unix_ms: NotRequired[int]
    until_unix_ms: NotRequired[int]
    revision: NotRequired[str]


class Fact(TypedDict):
    element_id: str
    statement: str
    first_seen_unix_ms: int | None
    sources: list[Citation]
    reasons: list[str]


class Explanation(TypedDict):
    name: str
    dependency: Row | None
    evidence: list[Fact]
    ambiguous: list[str]


def why_thing(resolver: Resolver, thing: Node) -> Explanation:
    graph, things = resolver.graph, resolver.things
    records = graph.store.records(SOURCE_RECORDS)
    facts = {
        member.id: _fact(
            resolver,
            records,
            member,
            f"{member.type} {_label(resolver, member)}",
            graph.filter.evidence(member),
            things.resolve(member).reasons,
        )
        for member in things.members(thing)
    }
    for dependency in resolver.dependents(thing):
        for _, start, end, _, reasons in dependency.support:
            if end.type in NETWORKED and end.id not in facts and dependency.target.id == thing.id:
                own_reasons = reasons[len(things.resolve(start).reasons) :]
                statement = f"{end.type} {_label(resolver, end)}"
                facts[end.id] = _fact(
                    resolver, records, end, statement, graph.filter.evidence(end), own_reasons
                )
    candidates = sorted(map(resolver.names.of, things.resolve(thing).candidates))
    return {
        "name": resolver.names.of(thing),
        "dependency": None,
        "evidence": list(facts.values()),
        "ambiguous": candidates,
    }


def why_dependency(resolver: Resolver, source: Node, target: Node) -> Explanation:
    """With no such dependency, the explanation holds no evidence."""
    name = f"{resolver.names.of(source)} -> {resolver.names.of(target)}"
    dependencies = resolver.dependencies(source)
    direct = [each for each in dependencies if each.target.id == target.id]
    through_topic = [each for each in dependencies if any(broker.id == target.id for broker in each.brokers)]
    for dependency in direct or through_topic:
        row, records = row_of(resolver, dependency), resolver.graph.store.records(SOURCE_RECORDS)
        facts = [
            _fact(
                resolver,
                records,
                edge,
                f"{_label(resolver, start)} {edge.type} {_label(resolver, end)}",
                provenance,
                reasons,
            )
            for edge, start, end, provenance, reasons in dependency.support
        ]
        return {"name": name, "dependency": row, "evidence": facts, "ambiguous": row.get("ambiguous", [])}
    return {"name": name, "dependency": None, "evidence": [], "ambiguous": []}


def _label(resolver: Resolver, node: Node) -> str:
    return str(Location.of(node)) if node.type in NETWORKED else resolver.graph.name_of(node)


def _fact(
    resolver: Resolver,
    records: dict[str, Record],
    element: Element,
    statement: str,
    provenance: list[Provenance],
    reasons: Iterable[str],
) -> Fact:
    citations = []
    for source, environment, places, _ in provenance:
        citation = Citation(
            source=source.name, kind=source.kind, environment=environment, places=list(map(str, places))
        )
        for key in ("from_unix_ms", "until_unix_ms", "revision"):
            if value := records.get(source.name, {}).get(key):
                citation[key] = value
        citations.append(citation)
    first_seen_ns = resolver.graph.store.first_seen_ns(element.id)
    return {
        "element_id": element.id,
        "statement": statement,
        "first_seen_unix_ms": first_seen_ns and first_seen_ns // NS_PER_MS,
        "sources": citations,
        "reasons": list(dict.fromkeys(reasons)),
    }
