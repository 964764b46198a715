"""Reads a span's attributes under the registry's names."""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from itertools import compress, starmap

from kgraph_platform.extraction.conditions import Labels, compile_derivations, compile_rewrites
from kgraph_platform.extraction.values import MAX_LENGTH, clean, split_address
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import SPAN_KIND, AttributeType, PeerAddress, Registry

_CACHED_SHAPES = 1_024
_CACHED_PEERS = 4_096


class AttributeReader:
    """A producer reduces each span. Extraction reduces it again, so that any producer's is read alike."""

    def __init__(self, registry: Registry, tally: Tally) -> None:
        self._registry = registry
        self._attributes = registry.attributes
        self._peer = registry.evidence.peer_address
        self._tally = tally
        self._corrected_kind = compile_derivations(registry.evidence.span_kind)
        self._lists = [name for name, attribute in registry.attributes.items() if attribute.type == "list"]
        self._types = {name: attribute.type for name, attribute in registry.attributes.items()}
        # An address is read whole, since a cut could make its login look like its host.
        self._hosts = {candidate.host for candidate in self._peer.candidates}
        self._address_only = self._hosts - {
            name for entity in registry.entities.values() for name in entity.attributes
        }
        replaced = {self._peer.host, self._peer.port, *self._address_only}
        ports = (candidate.port for candidate in self._peer.candidates if candidate.port)
        self._peer_parts = tuple({*replaced, *self._hosts, *ports})
        self._peer_change = lru_cache(_CACHED_PEERS)(
            partial(_peer_change, self._peer, replaced, self._peer_parts)
        )
        # Each key maps to the attributes that it gives, with the key's rank among that attribute's synonyms.
        self._meanings: dict[str, list[tuple[str, int]]] = {}
        for name, attribute in registry.attributes.items():
            if not attribute.derive and name != SPAN_KIND:
                for rank, key in enumerate((name, *attribute.synonyms)):
                    self._meanings.setdefault(key, []).append((name, rank))
        self._sources = lru_cache(_CACHED_SHAPES)(partial(_sources, registry, self._meanings))

    def reads(self, key: str, span_kind: str) -> bool:
        return key in self._meanings and any(
            _allows(self._registry, name, span_kind) for name in self._names(key)
        )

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
        labels = self._known(raw, span_kind)
        for name, text in labels.items():
            if len(text) > MAX_LENGTH and name not in self._hosts:
                labels[name] = text[: MAX_LENGTH + 1]
        labels[SPAN_KIND] = span_kind
        self._rewrite(labels)
        for name in self._for_rewrites_only.intersection(labels):
            del labels[name]
        return self._cleaned(labels, span_kind)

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
        return {name: text for name, key in self._sources(span_kind, frozenset(raw)) if (text := raw[key])}

    def _cleaned(self, labels: dict[str, str], span_kind: str) -> dict[str, str]:
        self._reduce_address(labels)
        try:
            texts = list(map(clean, labels.values(), map(self._types.__getitem__, labels)))
        except ValueError:
            texts = list(starmap(self._clean_or_reject, labels.items()))
        reduced = {SPAN_KIND: span_kind}
        reduced.update(compress(zip(labels, texts, strict=True), texts))
        # Reduce it again, because cleaning may have turned the peer's name into an address.
        self._reduce_address(reduced)
        reduced[SPAN_KIND] = self._corrected_kind(reduced) or span_kind
        return reduced

    def _clean_or_reject(self, name: str, text: str) -> str:
        try:
            return clean(text, self._types[name])
        except ValueError as error:
            self.reject(name, str(error))
            return ""

    def for_each_item(self, labels: dict[str, str]) -> list[dict[str, str]]:
        """A span that names several of a kind, such as tables, counts as one span for each."""
        for name in self._lists:
            if "," in labels.get(name, ""):
                return [labels | {name: item} for item in labels[name].split(",")]
        return [labels]

    def reject(self, name: str, reason: str) -> None:
        self._tally.warn("bad_values", name, f"A value of {name} was left out: {reason}.")

    def _reduce_address(self, labels: dict[str, str]) -> None:
        replaced, peer = self._peer_change(*map(labels.get, self._peer_parts))
        for name in replaced:
            del labels[name]
        labels.update(peer)


def _allows(registry: Registry, name: str, span_kind: str) -> bool:
    kinds = registry.attributes[name].span_kinds
    return not kinds or span_kind in kinds


def _sources(
    registry: Registry, meanings: dict[str, list[tuple[str, int]]], span_kind: str, keys: frozenset[str]
) -> list[tuple[str, str]]:
    """Pair each attribute with the keys that give it. The best key comes last, and so wins."""
    found = [
        (rank, name, key)
        for key in keys
        for name, rank in meanings.get(key, ())
        if _allows(registry, name, span_kind)
    ]
    return [(name, key) for _, name, key in sorted(found, reverse=True)]


def _peer_change(
    peer: PeerAddress, replaced: set[str], names: tuple[str, ...], *texts: str | None
) -> tuple[set[str], dict[str, str]]:
    """Return the labels to remove, and the host and port that take their place."""
    labels = {name: text for name, text in zip(names, texts, strict=True) if text is not None}
    found: list[tuple[str, int | None]] = []
    for candidate in peer.candidates:
        if candidate.host in labels and (address := split_address(labels[candidate.host])):
            stated = labels.get(candidate.port or "", "")
            usable = stated.isdecimal() and len(stated) <= 5 and 0 < int(stated) < 65536
            found.append((address[0], int(stated) if usable else address[1]))
    reduced = {}
    if found:
        reduced[peer.host] = host = found[0][0]
        if port := next((port for other, port in found if other == host and port), None):
            reduced[peer.port] = str(port)
    return replaced & labels.keys(), reduced
