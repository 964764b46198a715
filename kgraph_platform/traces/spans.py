"""Reads spans. This runs for every span, so it recognises repeats by their raw attribute bytes."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue

from kgraph_platform.extraction.attributes import AttributeReader
from kgraph_platform.extraction.conditions import Labels
from kgraph_platform.model.tally import Tally
from kgraph_platform.model.wire import ResourceView, StatusView, items_of, text_of
from kgraph_platform.registry.definitions import SPAN_NAME, Registry
from kgraph_platform.traces.files.building import STATUS_ERROR
from kgraph_platform.traces.sides import Side, SideMaker

_KINDS = {2: "server", 3: "client", 4: "producer", 5: "consumer"}
_REQUEST_KINDS = (2, 3)
_KEY_LENGTH = 24
_NO_PARENT = (b"", bytes(8))
_MAX_CACHED = 100_000
_CACHED_PARTS = 4_096
_MAX_CACHED_BYTES = 256
# This skips a string's tag and length, and captures up to a URL's path. Text with an `@` is captured whole,
# since what looks like a path may be part of a password.
_UP_TO_PATH = re.compile(rb"\n[\x80-\xff]*[\x00-\x7f]([^@]*+@.*|(?:[^/?#]*//)?[^/?#]*)", re.DOTALL)


class SpanBatch(NamedTuple):
    sides: dict[bytes, Side]
    """The keys are the trace id followed by the span id."""
    references: list[tuple[bytes, Side]]
    """The keys of parents and links, except those that the same service sent in this request."""
    rejected: int
    earliest_ns: int
    repeats: Sequence[tuple[bytes, Side]] = ()
    """Spans whose key an earlier one of the request has, as in Zipkin a server's has its client's."""
    outgoing: Sequence[tuple[bytes, bytes, Side]] = ()
    """The spans that make a call, each with its key and its parent's."""


class _Plan:
    """Which attributes to read from spans of one kind that have one set of keys."""

    __slots__ = ("address_keys", "kind", "present_keys", "values", "whole_keys")

    def __init__(self, kind: str, keys: tuple[str, ...], reader: AttributeReader) -> None:
        read = [key for key in keys if reader.reads(key, kind) and key != SPAN_NAME]
        self.kind = kind
        self.address_keys = [key for key in read if reader.reads_only_address(key)]
        self.present_keys = [key for key in read if reader.reads_as(key, "presence")]
        self.whole_keys = whole = [key for key in read if key not in self.address_keys + self.present_keys]
        self.values: Callable[[Any], tuple[bytes, ...]] = (
            itemgetter(*whole)
            if len(whole) > 1
            else lambda attributes: (attributes[whole[0]],) if whole else ()
        )

    def addresses(self, attributes: Any) -> tuple[bytes, ...]:
        """Return the addresses without their paths, so that they repeat and can be cached."""
        values = [attributes[key] for key in self.address_keys]
        return tuple(
            [match[1] if (match := _UP_TO_PATH.match(value)) else _number(value) for value in values]
        )


def _number(value: bytes) -> bytes:
    """OpenTracing gives an IPv4 address as a number."""
    try:
        return text_of(AnyValue.FromString(value)).encode()
    except DecodeError:
        return b""


def _is_error(status: bytes) -> bool:
    try:
        return bool(StatusView.FromString(status).code == STATUS_ERROR)
    except DecodeError:
        return False


def _text_reader(attributes: AttributeReader) -> Callable[[str, bytes], str]:
    def decode(key: str, encoded: bytes) -> str:
        value = AnyValue.FromString(encoded)
        return items_of(value) if attributes.reads_as(key, "list") else text_of(value)

    # A new pod differs from its siblings in only a few values.
    decode_short = lru_cache(_CACHED_PARTS)(decode)

    def text(key: str, encoded: bytes) -> str:
        try:
            return (decode_short if len(encoded) <= _MAX_CACHED_BYTES else decode)(key, encoded)
        except DecodeError:
            attributes.reject(key, "it is not UTF-8, or not valid Protobuf")
            return ""

    return text


def _resource_reader(
    attributes: AttributeReader, text_of_value: Callable[[str, bytes], str]
) -> Callable[[bytes, str], Labels]:
    @lru_cache(_CACHED_PARTS)
    def read_keys(keys: frozenset[str], kind: str) -> list[str]:
        return [key for key in keys if attributes.reads(key, kind)]

    @lru_cache(len(_KINDS) + 1)
    def labels(resource: bytes, kind: str) -> Labels:
        stated = ResourceView.FromString(resource).attributes
        keys = read_keys(frozenset(stated), kind)
        return {key: text for key in keys if (text := text_of_value(key, stated[key]))}

    return labels


class SpanReader:
    """It is part of no reference cycle, so that its caches are freed as soon as it is replaced."""

    def __init__(
        self, registry: Registry, tally: Tally, make: Callable[[Labels, bool], Side | None] | None = None
    ) -> None:
        """`make` takes the place of `SideMaker.make`."""
        self._attributes = AttributeReader(registry, tally)
        self.maker = SideMaker(registry)
        self._make = make or self.maker.make
        self._tally = tally
        self._plans: dict[tuple[object, ...], _Plan] = {}
        self._sides: dict[bytes, dict[tuple[object, ...], Side | None]] = {}
        self._cached = 0
        self._text = _text_reader(self._attributes)
        self._resource_labels = _resource_reader(self._attributes, self._text)

    def forget(self) -> None:
        self._plans, self._sides, self._cached = {}, {}, 0

    def read(self, request: Any) -> SpanBatch:
        """`request` is a `TracesView`. Raises Protobuf's `DecodeError` for a broken resource."""
        if self._cached > _MAX_CACHED:
            self.forget()
        plans = self._plans
        sides: dict[bytes, Side] = {}
        references, repeats, outgoing = [], [], []
        total = rejected = 0
        earliest_ns = 2**63
        for group in request.resource_spans:
            resource = group.resource
            known = self._sides.setdefault(resource, {})
            self._cached += not known
            for scope in group.scope_spans:
                total += len(scope.spans)
                for span in scope.spans:
                    attributes, kind, parent_id = span.attributes, span.kind, span.parent_span_id
                    plan = plans.get(shape := (kind, *attributes)) or self._new_plan(shape)
                    is_root = parent_id in _NO_PARENT
                    signature = (
                        plan,
                        plan.values(attributes),
                        plan.addresses(attributes) if plan.address_keys else (),
                        span.name if is_root and kind not in _REQUEST_KINDS else None,
                        _is_error(status) if (status := span.status) else False,
                    )
                    side = known.get(signature) or self._new_side(known, resource, signature)
                    trace_id = span.trace_id
                    key = trace_id + span.span_id
                    if side is None or len(key) != _KEY_LENGTH:
                        rejected += 1
                        continue
                    if sides.setdefault(key, side) is not side:
                        repeats.append((key, side))
                    start_ns = span.start_ns
                    if start_ns >= side.newest_ns:
                        side.newest_ns, side.newest_key = start_ns, key
                    if 0 < start_ns < earliest_ns:
                        earliest_ns = start_ns
                    parent_key = trace_id + parent_id
                    if not is_root:
                        references.append((parent_key, side))
                    if side.is_outgoing:
                        outgoing.append((key, parent_key, side))
                        if side.kind == "consumer":
                            linked = {link.trace_id + link.span_id for link in span.links} - {parent_key}
                            references += [(linked_key, side) for linked_key in linked]
        self._tally.counts.update(spans=total, rejected_spans=rejected)
        open_references = [
            (key, side) for key, side in references if key not in sides or sides[key].service != side.service
        ]
        return SpanBatch(sides, open_references, rejected, earliest_ns, repeats, outgoing)

    def _new_plan(self, shape: tuple[Any, ...]) -> _Plan:
        self._cached += 1
        self._plans[shape] = plan = _Plan(_KINDS.get(shape[0], "internal"), shape[1:], self._attributes)
        return plan

    def _new_side(
        self, known: dict[tuple[object, ...], Side | None], resource: bytes, signature: tuple[Any, ...]
    ) -> Side | None:
        if signature not in known:
            plan, values, addresses, name, is_failed = signature
            raw = dict.fromkeys(plan.present_keys, "true")
            raw.update(zip(plan.whole_keys, map(self._text, plan.whole_keys, values), strict=True))
            for key, address in zip(plan.address_keys, addresses, strict=True):
                raw[key] = address.decode(errors="replace")
            raw.update(self._resource_labels(resource, plan.kind))
            raw[SPAN_NAME] = (name or b"").decode(errors="replace")
            labels = self._attributes.reduce_span(raw, plan.kind)
            if name is not None:
                labels.setdefault(SPAN_NAME, "")
            known[signature] = self._make(labels, is_failed)
            self._cached += 1
        return known[signature]
