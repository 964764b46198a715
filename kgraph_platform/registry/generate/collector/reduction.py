"""`AttributeReader.reduce` as statements in the Collector's language, OTTL.

Extraction repeats the reduction on whatever arrives. It is done here too so that nothing else of a span is
counted, kept in memory or written to Kafka.
"""

import re
from collections.abc import Iterable, Iterator
from typing import get_args

from kgraph_platform.registry.cuts import CUTS, CUTTABLE, IN_URLS, WITHOUT_LOGIN, Cut
from kgraph_platform.registry.definitions import (
    SPAN_NAME,
    AddressCandidate,
    Registry,
    SpanKind,
)
from kgraph_platform.registry.generate.collector.ottl import (
    Group,
    attribute,
    condition_of,
    group,
    kind_constant,
    literal,
)
from kgraph_platform.registry.generate.collector.rewriting import rewrite_spans

# The patterns of `extraction.values`, in the syntax of Go's `regexp`.
_ADDRESS = (
    r"(?s)^\s*(?:(?P<scheme>[a-z][\w+.:-]*)://|//)?"
    r"(?P<host>\[[0-9a-f:.]+(?:%[^\]]*)?\]|(?:[0-9a-f]*:){2,7}[0-9a-f.]*(?:%[\w.-]+)?|[\pL\pN_. -]+)"
    r"(?::(?P<port>[0-9]{0,5}))?(?:[/?#,;\\]|\s*$)"
)
_AROUND_HOST = r"^\[?::ffff:(\d+\.)|^\[|%.*|\]$|[. ]+$"
_DEFAULT_PORTS = {"80": ("http", "ws"), "443": ("https", "wss")}
_REPOSITORY = (
    r"^\s*(?:[\w+.-]+://)?(?:[^/]*@)?(?P<host>[^/:@]*)(?::\d+/|[:/])"
    r"/*(?P<path>[^?#@]+?)(?:\.git)?/*(?:[?#].*|\s*)$"
)
_AROUND_TEXT = r"^\s+|\s+$"

# A value cut to this many bytes is still too long in any script, so extraction refuses it.
_MAX_VALUE_BYTES = 4 * 1026

_HOST, _PORT = "kgraph.host", "kgraph.port"
STATED_KIND = "kgraph.stated_kind"
# The connectors take a service's name from the resource, which spans with different names may share.
# So the resource gets a stand-in, and the name travels in this attribute.
SERVICE = "kgraph.service"


def reduce_spans(registry: Registry) -> list[Group]:
    """Copy the resource's attributes to each span, and reduce them."""
    carried, service = registry.carried_attributes, registry.evidence.service[-1]
    candidates = registry.evidence.peer_address.candidates
    read = carried | {name for candidate in candidates for name in (candidate.host, candidate.port) if name}
    names = sorted((read | registry.rewritten_attributes) - {SPAN_NAME})
    keys = sorted({key for name in names for key in (name, *registry.attributes[name].synonyms)})
    return [
        group([f"keep_keys(resource.attributes, {literal(keys)})"]),
        group(
            [
                "set(span.events, nil)",
                'merge_maps(span.attributes, resource.attributes, "upsert")',
                *_spell_lists(registry, names),
                # Flattening gives the items of a list or a map new keys, which are then dropped.
                "flatten(span.attributes)",
                *_apply_synonyms(registry, names),
                *_keep_by_kind(registry, names),
                "stringify_all(span.attributes)",
            ]
        ),
        *map(rewrite_spans, registry.evidence.rewrites),
        *map(_read_address, candidates),
        *(_clean_repository(name) for name in names if registry.attributes[name].type == "repository"),
        group(_replace_address(registry, carried)),
        *_clean_values(registry, sorted(carried - {SPAN_NAME})),
        group(
            [*_limit_values(), f"set({attribute(SERVICE)}, {attribute(service)})", *_correct_kind(registry)]
        ),
        group(['keep_keys(resource.attributes, [""])', f'set(resource.attributes[{literal(service)}], "-")']),
    ]


def reduce_span_name() -> list[str]:
    return [
        *_cut("span.name", CUTS["operation"]),
        f"set({attribute(SPAN_NAME)}, span.name)",
        f"truncate_all(span.attributes, {_MAX_VALUE_BYTES})",
        f"set(span.name, {attribute(SPAN_NAME)})",
    ]


def _spell_lists(registry: Registry, names: list[str]) -> Iterator[str]:
    for name in names:
        if registry.attributes[name].type == "list":
            for value in map(attribute, (name, *registry.attributes[name].synonyms)):
                yield f"set({value}, String({value})) where {value} != nil"


def _apply_synonyms(registry: Registry, names: list[str]) -> Iterator[str]:
    for name in names:
        own = attribute(name)
        for other in map(attribute, registry.attributes[name].synonyms):
            yield f'set({own}, {other}) where {other} != nil and ({own} == nil or {own} == "")'


def _keep_by_kind(registry: Registry, names: list[str]) -> Iterator[str]:
    yield f"set(span.kind, {kind_constant('internal')}) where span.kind < 1 or span.kind > 5"
    for kind in get_args(SpanKind):
        kept = [name for name in names if kind in (registry.attributes[name].span_kinds or [kind])]
        yield f"keep_keys(span.attributes, {literal(kept)}) where span.kind == {kind_constant(kind)}"


def _read_address(candidate: AddressCandidate) -> Group:
    host, port, scheme = (f'span.cache["{part}"]' for part in ("host", "port", "scheme"))
    address = 'span.cache["address"]'
    statements = [
        f"set({address}, ToLowerCase({attribute(candidate.host)}))",
        *_cut(address, WITHOUT_LOGIN, f'IsMatch({address}, "@")'),
        f"set(span.cache, ExtractPatterns({address}, {literal(_ADDRESS)}))",
        _replace(host, _AROUND_HOST, "${1}"),
        f'set({attribute(_HOST)}, {host}) where {attribute(_HOST)} == nil and {host} != nil and {host} != ""',
    ]
    for number, schemes in _DEFAULT_PORTS.items():
        is_default = " or ".join(f'{scheme} == "{name}"' for name in schemes)
        statements.append(f'set({port}, "{number}") where {port} == "" and ({is_default})')
    is_peer = f"{attribute(_PORT)} == nil and {host} != nil and {host} == {attribute(_HOST)}"
    for text in [attribute(candidate.port), port] if candidate.port else [port]:
        is_port = f'{text} != nil and {text} != "" and Int({text}) > 0 and Int({text}) < 65536'
        statements.append(f"set({attribute(_PORT)}, {text}) where {is_peer} and {is_port}")
    return group(statements, f"{attribute(candidate.host)} != nil and {attribute(_PORT)} == nil")


def _replace_address(registry: Registry, carried: frozenset[str]) -> Iterator[str]:
    """Always delete the original attributes, so that an unreadable address is not passed on."""
    peer = registry.evidence.peer_address
    kept = sorted(carried - {peer.host, peer.port})
    yield f"keep_keys(span.attributes, {literal([*kept, _HOST, _PORT])})"
    for name, found in ((peer.host, attribute(_HOST)), (peer.port, attribute(_PORT))):
        yield f"set({attribute(name)}, {found}) where {found} != nil"


def _clean_repository(name: str) -> Group:
    host, path = 'span.cache["host"]', 'span.cache["path"]'
    statements = [
        *_cut(attribute(name), IN_URLS),
        f"set(span.cache, ExtractPatterns({attribute(name)}, {literal(_REPOSITORY)}))",
        f"delete_key(span.attributes, {literal(name)})",
        f'set({attribute(name)}, Concat([ToLowerCase({host}), {path}], "/")) where {path} != nil',
    ]
    return group(statements, f"{attribute(name)} != nil")


def _clean_values(registry: Registry, names: list[str]) -> Iterator[Group]:
    for name in names:
        kind = registry.attributes[name].type
        if cuts := CUTS.get(kind):
            # One test saves most values from several substitutions.
            cuttable = "(?s)." if kind == "operation" else CUTTABLE
            condition = f"{attribute(name)} != nil and IsMatch({attribute(name)}, {literal(cuttable)})"
            yield group(_cut(attribute(name), cuts), condition)


def _substitution(cut: Cut) -> tuple[str, str]:
    groups = "".join(f"${{{group + 1}}}" for group in range(re.compile(cut.pattern).groups))
    return f"(?s){cut.pattern}", groups + cut.filler


def _cut(path: str, cuts: Iterable[Cut], condition: str = "") -> list[str]:
    substitutions = [(_AROUND_TEXT, ""), *map(_substitution, cuts)]
    return [_replace(path, pattern, replacement, condition) for pattern, replacement in substitutions]


def _replace(path: str, pattern: str, replacement: str, condition: str = "") -> str:
    call = f"replace_pattern({path}, {literal(pattern)}, {literal(replacement)})"
    return f"{call} where {condition or f'{path} != nil'}"


def _limit_values() -> Iterator[str]:
    for pattern, replacement in map(_substitution, IN_URLS):
        yield f'replace_all_patterns(span.attributes, "value", {literal(pattern)}, {literal(replacement)})'
    yield f"truncate_all(span.attributes, {_MAX_VALUE_BYTES})"


def _correct_kind(registry: Registry) -> Iterator[str]:
    yield f"set({attribute(STATED_KIND)}, span.kind.string)"
    # The first rule that applies wins, since the others then find another kind than the stated one.
    is_uncorrected = f"{attribute(STATED_KIND)} == span.kind.string"
    for rule in registry.evidence.span_kind:
        yield f"set(span.kind, {kind_constant(rule.value)}) where {condition_of(rule)} and {is_uncorrected}"
