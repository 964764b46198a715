"""A Markdown page for each package, with Mermaid diagrams of its dependencies and tables."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import lru_cache

from kgraph_platform.crawler.formats.common.prose import OWN_PAGE
from kgraph_platform.crawler.packages import Packages, write_atomically
from kgraph_platform.crawler.packages.linked_data import ELEMENT_ID, EVIDENCE, RECORD, JsonNode, iri
from kgraph_platform.crawler.packages.package import Package, StoredNode, remembered
from kgraph_platform.model.elements import node_id, type_of
from kgraph_platform.model.provenance import provenance_of
from kgraph_platform.model.text import printable
from kgraph_platform.regexes import regex

FOLDER = "docs"

_DEPENDENCIES = ("connects_to", "depends_on", "publishes_to", "consumes_from", "mentions")
# Mermaid refuses a diagram of more than 500 edges or 50,000 characters.
_MAX_EDGES = 150
_MAX_DIAGRAM_SIZE = 30_000
_MAX_COLUMNS = 100
_MAX_ROWS = 1000
_MARKUP = regex(r"[\\`*_\[\]<>|&~$!#]")
_NOT_IN_A_LABEL = regex(r"[^\w ./@-]")

_Nodes = dict[str, StoredNode]


def _plain(value: object) -> str:
    return printable(" ".join(str(value).split()))


def _text(value: object) -> str:
    return _MARKUP.sub(lambda character: f"\\{character[0]}", _plain(value))


def _label(value: object) -> str:
    plain = _plain(value)[:60]
    return '"' + (_NOT_IN_A_LABEL.sub(lambda character: f"#{ord(character[0])};", plain) or " ") + '"'


@lru_cache(maxsize=4096)
def _word(text: str) -> str:
    """Mermaid allows neither quotes nor escapes in a column's name or type."""
    word = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_")[:60]
    return word if word[:1].isalpha() and word.upper() not in ("PK", "FK", "UK") else f"_{word}"


def _diagram(heading: str, lines: Sequence[str]) -> list[str]:
    return ["```mermaid", heading, *(f"  {line}" for line in lines), "```", ""]


@remembered
def _title(node: JsonNode) -> str:
    return _label(node.get("dcterms:title"))


@remembered
def _as_target(node: JsonNode) -> tuple[bool, list[str], str]:
    """Whether it receives telemetry, what it leads to, and the same address without a port."""
    scope, host = node.get("attribute:server.scope"), node.get("attribute:server.address")
    portless = iri(node_id("address", (scope, host, None)))
    return bool(node.get("attribute:server.telemetry")), node.get("link:resolves_to", []), portless


def _ends(relationship: str, target: StoredNode, nodes: _Nodes) -> list[str]:
    """For an address, what a manifest says that it leads to, or else the address."""
    is_telemetry, ends, portless = _as_target(target)
    if is_telemetry:
        return []
    if not ends and portless in nodes:
        ends = _as_target(nodes[portless])[1]
    return ends if ends and relationship == "connects_to" else [target.outline.iri]


def _is_telemetry(node: JsonNode, relationship: str, target: str) -> bool:
    links = (evidence.get("links", {}).get(relationship, {}) for evidence in node.get(EVIDENCE, {}).values())
    target_id = target.removeprefix(iri(""))
    stated = [origin for link in links for origin in provenance_of(link.get(target_id, {}))]
    return bool(stated) and all(origin.is_telemetry for origin in stated)


@remembered
def _links(node: JsonNode) -> list[tuple[str, str]]:
    return [
        (relationship, target)
        for relationship in _DEPENDENCIES
        for target in node.get(f"link:{relationship}", ())
        if not _is_telemetry(node, relationship, target)
    ]


def _dependencies(own: list[StoredNode], nodes: _Nodes) -> Iterator[str]:
    edges = (
        (node.outline.iri, relationship, end)
        for node in own
        for relationship, target in _links(node)
        if target in nodes
        for end in _ends(relationship, nodes[target], nodes)
        if end in nodes
    )
    listed = list(dict.fromkeys(edges))
    yield from ("## Dependencies", "") if listed else ()
    for start in range(0, len(listed), _MAX_EDGES):
        part = listed[start : start + _MAX_EDGES]
        ends = list(dict.fromkeys(end for source, _, target in part for end in (source, target)))
        names = {end: f"n{number}" for number, end in enumerate(ends)}
        boxes = [f"{name}[{_title(nodes[end])}]" for end, name in names.items()]
        arrows = [
            f"{names[source]} -->|{kind.replace('_', ' ')}| {names[target]}" for source, kind, target in part
        ]
        yield from _diagram("flowchart LR", boxes + arrows)


@remembered
def _scope(node: JsonNode) -> str:
    return str(node.get("attribute:db.table.scope") or "")


@remembered
def _database(node: JsonNode) -> str:
    return _text(node.get("dcterms:title", node[ELEMENT_ID]))


@remembered
def _table(table: JsonNode) -> tuple[list[str], list[str]]:
    """The lines for its columns, and the tables that it refers to."""
    lines, keys = [], table.get("attribute:db.table.primary_key", ())
    for column in table.get("attribute:db.table.columns", ())[:_MAX_COLUMNS]:
        title, _, kind = column.partition(" ")
        lines.append(f"  {_word(kind or 'any')} {_word(title)}{' PK' if title in keys else ''}")
    return lines, table.get("link:references", [])


def _tables(own: list[StoredNode], nodes: _Nodes) -> Iterator[str]:
    by_scope: dict[str, deque[StoredNode]] = defaultdict(deque)
    for node in own:
        if scope := _scope(node):
            by_scope[scope].append(node)
    for scope, tables in by_scope.items():
        database = nodes.get(iri(scope))
        yield from (f"## Tables of {_database(database) if database else _text(scope)}", "")
        while tables:
            yield from _diagram("erDiagram", _take_tables(tables, nodes))


def _take_tables(tables: deque[StoredNode], nodes: _Nodes) -> list[str]:
    """As many as fit one diagram. A table that they refer to and that does not fit is shown by name."""
    names: dict[str, str] = {}
    lines, arrows, drawn, size = list[str](), list[str](), set[str](), 0

    def name_of(table: str) -> str:
        return names.setdefault(table, f"t{len(names)}")

    while tables and size < _MAX_DIAGRAM_SIZE and len(arrows) + len(drawn) < _MAX_EDGES:
        table = tables.popleft()
        name, (columns, referred) = name_of(table.outline.iri), _table(table)
        drawn.add(table.outline.iri)
        lines += (box := [f"{name}[{_title(table)}] {{", *columns, "}"])
        size += sum(map(len, box)) + 3 * len(box)
        arrows += [f"{name} }}o--|| {name_of(target)} : references" for target in referred if target in nodes]
    named = [f"{name}[{_title(nodes[node])}]" for node, name in names.items() if node not in drawn]
    return lines + named + arrows


def _origin(node: JsonNode) -> str:
    if RECORD in node:
        return "{source}: {file} (its type is not adopted yet)".format_map(node[RECORD]["@value"])
    for source, evidence in sorted(node.get(EVIDENCE, {}).items()):
        for place in (place for origin in provenance_of(evidence["attributes"]) for place in origin.places):
            return f"{source}: {place}"
    return ""


@remembered
def _row(node: JsonNode) -> str:
    title = node.get("dcterms:title")
    values = (value for key, value in sorted(node.items()) if key.startswith("attribute:"))
    details = dict.fromkeys(value for value in values if isinstance(value, str) and value != title)
    return f"| {_text(title)} | {_text(', '.join(details))} | {_text(_origin(node))} |"


def _inventory(own: list[StoredNode]) -> Iterator[str]:
    by_type = defaultdict(list)
    for node in own:
        by_type[type_of(node.outline.element_id or "")].append(node)
    for entity, listed in sorted(by_type.items()):
        yield from (
            f"## `{entity}` ({len(listed):,})",
            "",
            "| name | details | declared in |",
            "|---|---|---|",
        )
        yield from map(_row, listed[:_MAX_ROWS])
        yield from (
            ("", f"The package holds {len(listed) - _MAX_ROWS:,} more.", "")
            if len(listed) > _MAX_ROWS
            else ("",)
        )


def _page(package: Package, nodes: _Nodes) -> str:
    own = [node for node in package.nodes if node.outline.element_id is not None]
    body = [*_dependencies(own, nodes), *_tables(own, nodes), *_inventory(own)] or [
        "Nothing is declared here.",
        "",
    ]
    return "\n".join([OWN_PAGE, "", f"# {_text(package.head.get('dcterms:title', ''))}", "", *body])


def _write_pages(packages: Packages) -> None:
    nodes = {node.outline.iri: node for node in packages.nodes() if node.outline.element_id is not None}
    for name, package in packages.by_id.items():
        write_atomically(packages.folder / FOLDER / f"{name}.md", _page(package, nodes).encode())


EMITTERS = [_write_pages]
