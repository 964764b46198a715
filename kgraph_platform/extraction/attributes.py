"""Reads a span's attributes under the registry's names."""

from kgraph_platform.extraction.conditions import Labels, compile_derivations
from kgraph_platform.extraction.values import clean, split_address
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import SPAN_KIND, Registry


class AttributeReader:
    """Producers and extraction both call `reduce`, so that evidence from any producer is read alike."""

    def __init__(self, registry: Registry, tally: Tally) -> None:
        self._attributes = registry.attributes
        self._peer = registry.evidence.peer_address
        self._tally = tally
        self._corrected_kind = compile_derivations(registry.evidence.span_kind)
        self._derived = {
            name: compile_derivations(attribute.derive)
            for name, attribute in registry.attributes.items()
            if attribute.derive
        }
        self._address_only = {candidate.host for candidate in self._peer.candidates} - {
            name for entity in registry.entities.values() for name in entity.attributes
        }
        # Each key maps to the attributes that it gives, with the key's rank among that attribute's synonyms.
        self._meanings: dict[str, list[tuple[str, int]]] = {}
        for name, attribute in registry.attributes.items():
            if not attribute.derive and name != SPAN_KIND:
                for rank, key in enumerate((name, *attribute.synonyms)):
                    self._meanings.setdefault(key, []).append((name, rank))

    def reads(self, key: str, span_kind: str) -> bool:
        return any(self._allows(name, span_kind) for name, _ in self._meanings.get(key, ()))

    def reads_only_address(self, key: str) -> bool:
        """Return whether only the host and port in this key's value are needed."""
        return all(name in self._address_only for name, _ in self._meanings[key])

    def reduce(self, raw: Labels, span_kind: str) -> dict[str, str]:
        """Keep only known attributes, under their current names, and reduce the peer to a host and a port."""
        labels: dict[str, str] = {}
        ranks: dict[str, int] = {}
        for key, text in raw.items():
            for name, rank in self._meanings.get(key, ()):
                if text and rank <= ranks.get(name, rank) and self._allows(name, span_kind):
                    labels[name], ranks[name] = text, rank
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
