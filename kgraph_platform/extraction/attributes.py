"""Reads a span's attributes under the registry's names."""

from collections.abc import Callable
from functools import cached_property

from kgraph_platform.extraction.conditions import Labels, compile_derivations, compile_rewrites
from kgraph_platform.extraction.values import MAX_LENGTH, clean, split_address
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import SPAN_KIND, AttributeType, Registry


class AttributeReader:
    """A producer reduces each span. Extraction reduces it again, so that any producer's is read alike."""

    def __init__(self, registry: Registry, tally: Tally) -> None:
        self._registry = registry
        self._attributes = registry.attributes
        self._peer = registry.evidence.peer_address
        self._tally = tally
        self._corrected_kind = compile_derivations(registry.evidence.span_kind)
        self._lists = [name for name, attribute in registry.attributes.items() if attribute.type == "list"]
        self._derived = {
            name: compile_derivations(attribute.derive)
            for name, attribute in registry.attributes.items()
            if attribute.derive
        }
        # An address is read whole, since a cut could make its login look like its host.
        self._hosts = {candidate.host for candidate in self._peer.candidates}
        self._address_only = self._hosts - {
            name for entity in registry.entities.values() for name in entity.attributes
        }
        # Each key maps to the attributes that it gives, with the key's rank among that attribute's synonyms.
        self._meanings: dict[str, list[tuple[str, int]]] = {}
        for name, attribute in registry.attributes.items():
            if not attribute.derive and name != SPAN_KIND:
                for rank, key in enumerate((name, *attribute.synonyms)):
                    self._meanings.setdefault(key, []).append((name, rank))

    def reads(self, key: str, span_kind: str) -> bool:
        return key in self._meanings and any(self._allows(name, span_kind) for name in self._names(key))

    def reads_only_address(self, key: str) -> bool:
        """Return whether only the host and port in this key's value are needed."""
        names = [name for name in self._names(key) if self._attributes[name].type != "presence"]
        return bool(names) and self._address_only.issuperset(names)

    def reads_as(self, key: str, attribute_type: AttributeType) -> bool:
        return all(self._attributes[name].type == attribute_type for name in self._names(key))

    def _names(self, key: str) -> list[str]:
        return [name for name, _ in self._meanings[key]]

    def reduce_span(self, raw: Labels, span_kind: str) -> dict[str, str]:
        """Apply the rewrites, and then `reduce`. Only a producer does this, so no rewrite applies twice."""
        # A pattern's time may grow faster than its text. What is cut here is still refused as too long.
        labels = {
            name: text if name in self._hosts else text[: MAX_LENGTH + 1]
            for name, text in self._known(raw, span_kind).items()
        }
        labels[SPAN_KIND] = span_kind
        self._rewrite(labels)
        kept = {name: text for name, text in labels.items() if name not in self._for_rewrites_only}
        return self._cleaned(kept, span_kind)

    @cached_property
    def _rewrite(self) -> Callable[[dict[str, str]], None]:
        """Extraction never rewrites, and should not pay for compiling the patterns."""
        return compile_rewrites(self._registry.evidence.rewrites)

    @cached_property
    def _for_rewrites_only(self) -> frozenset[str]:
        of_peer = {name for candidate in self._peer.candidates for name in (candidate.host, candidate.port)}
        return (self._registry.rewritten_attributes - self._registry.carried_attributes - of_peer) | {
            SPAN_KIND
        }

    def reduce(self, raw: Labels, span_kind: str) -> dict[str, str]:
        """Keep only known attributes, under their current names, and reduce the peer to a host and a port."""
        return self._cleaned(self._known(raw, span_kind), span_kind)

    def _known(self, raw: Labels, span_kind: str) -> dict[str, str]:
        labels: dict[str, str] = {}
        ranks: dict[str, int] = {}
        for key, text in raw.items():
            for name, rank in self._meanings.get(key, ()):
                if text and rank <= ranks.get(name, rank) and self._allows(name, span_kind):
                    labels[name], ranks[name] = text, rank
        return labels

    def _cleaned(self, labels: dict[str, str], span_kind: str) -> dict[str, str]:
        self._reduce_address(labels)
        reduced = {SPAN_KIND: span_kind}
        for name, text in labels.items():
            try:
                if cleaned := clean(text, self._attributes[name].type):
                    reduced[name] = cleaned
            except ValueError as error:
                self.reject(name, str(error))
        # Reduce it again, because cleaning may have turned the peer's name into an address.
        self._reduce_address(reduced)
        reduced[SPAN_KIND] = self._corrected_kind(reduced) or span_kind
        return reduced

    def for_each_item(self, labels: dict[str, str]) -> list[dict[str, str]]:
        """A span that names several of a kind, such as tables, counts as one span for each."""
        name = next((name for name in self._lists if "," in labels.get(name, "")), None)
        return [labels | {name: item} for item in labels[name].split(",")] if name else [labels]

    def add_derived(self, labels: dict[str, str]) -> None:
        for name, derive in self._derived.items():
            if value := derive(labels):
                labels[name] = value

    def reject(self, name: str, reason: str) -> None:
        self._tally.warn("bad_values", name, f"A value of {name} was left out: {reason}.")

    def _allows(self, name: str, span_kind: str) -> bool:
        kinds = self._attributes[name].span_kinds
        return not kinds or span_kind in kinds

    def _reduce_address(self, labels: dict[str, str]) -> None:
        found: list[tuple[str, int | None]] = []
        for candidate in self._peer.candidates:
            if candidate.host in labels and (address := split_address(labels[candidate.host])):
                stated = labels.get(candidate.port or "", "")
                usable = stated.isdecimal() and len(stated) <= 5 and 0 < int(stated) < 65536
                found.append((address[0], int(stated) if usable else address[1]))
        for name in (self._peer.host, self._peer.port, *self._address_only):
            labels.pop(name, None)
        if found:
            labels[self._peer.host] = host = found[0][0]
            if port := next((port for other, port in found if other == host and port), None):
                labels[self._peer.port] = str(port)
