"""What one answer reads: the estate, and the stored graph around it for hosts, tables and the like."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from difflib import get_close_matches
from operator import attrgetter

from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.model import Estate, Evidence, Owners, Thing
from kgraph_platform.estate.names import display_names, spellings_of_node
from kgraph_platform.estate.owners import owners_of
from kgraph_platform.estate.snapshot import Snapshot
from kgraph_platform.estate.vocabulary import DATABASE, FOLDER, TABLE, TEAM
from kgraph_platform.model.elements import Edge, Node
from kgraph_platform.model.placement import placements_of
from kgraph_platform.model.provenance import without_provenance

_ALSO_SUGGESTED = (DATABASE, TABLE, TEAM, "host", "k8s.node", "cloud.zone")
_MAX_LISTED = 10
_MAX_SCOPES = 5


class UnknownNameError(KgraphError):
    def __init__(self, name: str, suggestions: list[str], hint: str = "", subject: str = "Nothing") -> None:
        self.suggestions = suggestions
        if suggestions and not hint:
            hint = f"Did you mean {' or '.join(suggestions)}?"
        hint = hint or "`kgraph deps` lists what is."
        super().__init__(f"{subject} is named '{name}'. {hint}")


class AmbiguousNameError(KgraphError):
    def __init__(self, name: str, choices: list[str]) -> None:
        self.choices = choices
        more = f", and {len(choices) - _MAX_LISTED:,} more" if len(choices) > _MAX_LISTED else ""
        super().__init__(f"'{name}' could be any of these: {', '.join(choices[:_MAX_LISTED])}{more}.")


def only_match(name: str, matches: list[Thing]) -> Thing:
    if len(matches) > 1:
        # Nodes of different types may have one name, and then only their ids tell them apart.
        is_clear = len({match.name for match in matches}) == len(matches)
        raise AmbiguousNameError(name, sorted(match.name if is_clear else match.id for match in matches))
    return matches[0]


@dataclass(frozen=True)
class View:
    estate: Estate
    snapshot: Snapshot
    filter: Filter

    def find(self, name: str) -> Thing:
        """What a display name, a longer form or an element id means."""
        return only_match(name, self.find_all(name))

    def find_all(self, name: str) -> list[Thing]:
        estate, name = self.estate, name.strip()
        if found := estate.by_node.get(name) or estate.by_name.get(name.casefold()):
            things = [estate.things[thing_id] for thing_id in found]
            return [thing for thing in things if thing.name == name] or things
        parts, vocabulary = name.split("/"), self.snapshot.vocabulary
        # A short name may hold slashes itself.
        shorts = {"/".join(parts[start:]) for start in range(min(len(parts), _MAX_SCOPES))} | {parts[-1]}
        nodes = list(self.snapshot.nodes_by_id([name]).values()) or [
            node
            for node in filter(self.filter.shows, self.snapshot.nodes_named(shorts))
            if name.casefold() in map(str.casefold, spellings_of_node(node, vocabulary))
        ]
        if not nodes:
            raise UnknownNameError(name, self._suggestions(name), self._why_hidden(name))
        return self.describe(nodes)

    def describe(self, nodes: list[Node]) -> list[Thing]:
        """Nodes that are no part of the estate, each named so that it differs from the others of its type."""
        namesakes = self.snapshot.nodes_named({self.snapshot.vocabulary.name_of(node) for node in nodes})
        things = {node.id: self._thing(node) for node in (*filter(self.filter.shows, namesakes), *nodes)}
        names = {
            node_type: display_names(thing for thing in things.values() if thing.type == node_type)
            for node_type in {node.type for node in nodes}
        }
        for node in nodes:
            things[node.id].name = names[node.type][node.id]
        return [things[node_id] for node_id in sorted(node.id for node in nodes)]

    def _thing(self, node: Node) -> Thing:
        vocabulary = self.snapshot.vocabulary
        role, name = vocabulary.role(node.id), vocabulary.name_of(node)
        member = Evidence(node.id, node.type, role, name, self.filter.evidence(node), ())
        spellings, attributes = spellings_of_node(node, vocabulary), without_provenance(node.attributes)
        return Thing(node.id, node.type, role, name, spellings, attributes, [member], Owners())

    def is_in_estate(self, thing: Thing) -> bool:
        return thing.id in self.estate.things

    def owners(self, thing: Thing) -> Owners:
        """What is no part of the estate has its own owners, and those of the folder that holds it."""
        if self.is_in_estate(thing) and thing.role != "interface":
            return thing.owners
        holders = (node for _, node in self.into([thing.id], "contains") if node.type == FOLDER)
        owned = self.snapshot.nodes_by_id([thing.id]) | {folder.id: folder for folder in holders}
        return owners_of(
            (owned[edge.source_id], self.snapshot.vocabulary.name_of(team), self.filter.evidence(edge))
            for edge, team in self.out(owned, "owned_by")
        )

    def out(self, node_ids: Collection[str], *types: str) -> list[tuple[Edge, Node]]:
        """The edges of these types, or of all, each with the node at its far end."""
        return self._with_ends(self.snapshot.edges_from(node_ids, types or None), attrgetter("target_id"))

    def into(self, node_ids: Collection[str], *types: str) -> list[tuple[Edge, Node]]:
        return self._with_ends(self.snapshot.edges_to(node_ids, types or None), attrgetter("source_id"))

    def _with_ends(self, edges: list[Edge], far_end: Callable[[Edge], str]) -> list[tuple[Edge, Node]]:
        shown = sorted(filter(self.filter.shows, edges), key=far_end)
        ends = self.snapshot.nodes_by_id(set(map(far_end, shown)))
        return [(edge, ends[far_end(edge)]) for edge in shown if far_end(edge) in ends]

    def things_at(self, node_id: str, edge: Edge) -> list[Thing]:
        """What one end of an edge stands for. Where namesakes share that node, its evidence decides."""
        things = [self.estate.things[thing_id] for thing_id in self.estate.by_node.get(node_id, ())]
        return [thing for thing in things if len(things) == 1 or self.concerns(edge, thing)]

    def concerns(self, edge: Edge, thing: Thing) -> bool:
        placements = placements_of(edge.attributes)
        if placements and thing.role == "service":
            is_start = edge.source_id in thing.member_ids
            namespaces = {one.namespace if is_start else one.target_namespace for one in placements}
            return not namespaces.isdisjoint(thing.namespaces or [""])
        sources = {provenance.source.name for provenance in thing.provenance}
        return any(provenance.source.name in sources for provenance in self.filter.evidence(edge))

    def _why_hidden(self, name: str) -> str:
        named = self.snapshot.nodes_named([name])
        if any(map(self.filter._replace(all_variants=True).shows, named)):
            return "Only a variant for tests, examples or local work has that name. Add --all-variants."
        return "What has that name is left out by --env or --live." if named else ""

    def _suggestions(self, name: str) -> list[str]:
        snapshot, wanted = self.snapshot, name.casefold()
        others = filter(
            self.filter.shows, snapshot.nodes(list(filter(snapshot.registry.knows, _ALSO_SUGGESTED)))
        )
        known = [
            *(thing.short_name for thing in self.estate.things.values()),
            *map(snapshot.vocabulary.name_of, others),
        ]
        names = {known_name.casefold(): known_name for known_name in sorted(known)}
        containing = sorted((folded for folded in names if wanted and wanted in folded), key=len)
        near = get_close_matches(wanted, names, n=3, cutoff=0.7)
        return [names[folded] for folded in dict.fromkeys([*near, *containing])][:3]
