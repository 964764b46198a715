"""What a registry file may say, and the resolved registry that everything else reads."""

import json
import re
from collections.abc import Mapping
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from kgraph_platform.durations import PositiveSeconds
from kgraph_platform.errors import check_format_version

FORMAT_VERSION = 5

EvidenceSource = Literal["service_graph", "discovery", "peer", "declared"]
SpanKind = Literal["internal", "server", "client", "producer", "consumer"]
Side = Literal["client", "server"]
AttributeType = Literal[
    "string",
    "enum",
    "word",
    "int",
    "double",
    "boolean",
    "presence",
    "string[]",
    "ip",
    "list",
    "name",
    "route",
    "operation",
    "repository",
]
Role = Literal[
    "service",
    "workload",
    "controller",
    "resource",
    "consumer",
    "topic",
    "address",
    "server",
    "interface",
    "entry",
    "managed",
]

TRACE_SOURCES: tuple[EvidenceSource, ...] = ("service_graph", "discovery", "peer")

# These are a span's own fields, which evidence carries beside the attributes.
SPAN_KIND = "span.kind"
SPAN_NAME = "span.name"

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_GROUP = re.compile(r"\(\?P<(\w+)>")
UNCHECKED_PATTERNS = "unchecked patterns"


def _compiles(pattern: str, info: ValidationInfo) -> str:
    # Every question reads the stored registry, whose patterns were checked before it was stored.
    if info.context == UNCHECKED_PATTERNS:
        return pattern
    try:
        re.compile(pattern, re.DOTALL)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


def _is_unset(value: object) -> bool:
    """Leave an unset key out of the JSON, so that a registry stored without it keeps its hash."""
    return not value


Patterns = dict[str, Annotated[str, AfterValidator(_compiles)]]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]


class Definition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)


class Conditional(Definition):
    """Applies if every `when` pattern matches its attribute, and no `unless` pattern does.

    An absent attribute is matched as the empty string.
    """

    when: Patterns = {}
    unless: Patterns = {}

    @property
    def tested(self) -> tuple[str, ...]:
        return (*self.when, *self.unless)

    @property
    def captures(self) -> dict[str, str]:
        """For each named group of a `when` pattern, the attribute that it is a part of."""
        return {group: name for name, text in self.when.items() for group in _GROUP.findall(text)}

    def origins(self, template: str) -> list[str]:
        """List the attributes whose values a template takes, in whole or in part."""
        return [self.captures.get(name, name) for name in PLACEHOLDER.findall(template)]


class Derivation(Conditional):
    value: str
    """A template such as `k8s/{k8s.namespace.name}`. It may also name a group of a `when` pattern."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return (*self.tested, *self.origins(self.value))


class Change(Conditional):
    set: dict[str, str] = {}
    """For each attribute in turn, a template for its new value. An empty value removes the attribute."""

    @property
    def attributes(self) -> tuple[str, ...]:
        """All that it tests, reads or sets."""
        read = (name for template in self.set.values() for name in self.origins(template))
        return (*self.tested, *read, *self.set)


class Rewrite(Change):
    """Changes a span before it becomes evidence."""

    then: tuple[Change, ...] = ()
    """These follow in order, only for a span to which the rewrite applied."""

    @property
    def changes(self) -> tuple[Change, ...]:
        return (self, *self.then)


class Attribute(Definition):
    type: AttributeType = "string"
    brief: str = ""
    synonyms: Names = ()
    span_kinds: tuple[SpanKind, ...] = ()
    """Only spans of these kinds may give the attribute. If there are none, any span may."""
    derive: tuple[Derivation, ...] = ()
    """The first rule that applies gives the value. A derived attribute is never read from a span."""


class ShortLived(Conditional):
    ttl: PositiveSeconds


class Entity(Conditional):
    brief: str = ""
    identifying: Annotated[Names, Field(min_length=1)]
    optional: Names = ()
    """Identifying attributes that may be absent."""
    qualifier: str | None = Field(None, exclude_if=_is_unset)
    """An attribute that adds a last segment to the id, but only where it is present."""
    descriptive: Names = ()
    role: Role | None = Field(None, exclude_if=_is_unset)
    """How the questions treat entities of this type."""
    name: str = ""
    """The attribute that holds the display name. By default, it is the last required one."""
    sources: tuple[EvidenceSource, ...] = TRACE_SOURCES
    ttl: PositiveSeconds | None = None
    short_lived: ShortLived | None = None
    placed: bool = Field(False, exclude_if=_is_unset)
    """Whether its evidence notes the Kubernetes namespace, so that questions can tell namesakes apart."""
    package: str = "core-platform"
    """The crawler's package that holds entities of this type."""

    @property
    def attributes(self) -> tuple[str, ...]:
        return (*self.identifying, *filter(None, [self.qualifier]), *self.descriptive)

    def identity(self, attributes: Mapping[str, object]) -> list[object]:
        """Return the values that `node_id` takes."""
        values = [attributes.get(name) for name in self.identifying]
        return (
            [*values, attributes[self.qualifier]]
            if self.qualifier and self.qualifier in attributes
            else values
        )

    @property
    def required(self) -> tuple[str, ...]:
        return tuple(name for name in self.identifying if name not in self.optional)

    @cached_property
    def name_attribute(self) -> str:
        return self.name or self.required[-1]


class Rule(Conditional):
    """A rule for edges from any of `from_types` to any of `to_types`. Conditions test the `from` side."""

    from_types: Annotated[Names, Field(alias="from", min_length=1)]
    to_types: Annotated[Names, Field(alias="to", min_length=1)]
    sources: tuple[EvidenceSource, ...] = TRACE_SOURCES
    scope: Literal["observation", "interaction"] = "observation"
    connection: str | None = None
    from_side: Side = "client"
    other: Conditional | None = Field(None, exclude_if=_is_unset)
    """For an interaction, a condition on the `to` side."""


class Relationship(Definition):
    brief: str = ""
    rules: Annotated[tuple[Rule, ...], Field(min_length=1)]
    ttl: PositiveSeconds | None = None

    @cached_property
    def endpoints(self) -> list[tuple[str, str]]:
        return sorted({(a, b) for rule in self.rules for a in rule.from_types for b in rule.to_types})


class Connection(Definition):
    """A kind of pair, selected by the `connection_type` label."""

    connection_type: str
    client: SpanKind
    server: SpanKind | None = None
    server_names: str | None = None
    """If there is no server span, the `server` label holds the value of this attribute of the client."""


class AddressCandidate(Definition):
    host: str
    """An attribute that holds a host, `host:port` or a URL."""
    port: str | None = None


class PeerAddress(Definition):
    host: str
    port: str
    candidates: tuple[AddressCandidate, ...]


class Evidence(Definition):
    metrics: dict[EvidenceSource, str]
    service: Names
    """The attributes that tell services apart. The last is what the `client` and `server` labels hold."""
    environment: str
    namespace: str = Field("", exclude_if=_is_unset)
    reporter: str = Field("", exclude_if=_is_unset)
    """This attribute and `namespace` give a `Placement`."""
    connections: dict[str, Connection]
    rewrites: tuple[Rewrite, ...] = Field((), exclude_if=_is_unset)
    span_kind: tuple[Derivation, ...] = ()
    """Corrections to the kind that a span states."""
    peer_address: PeerAddress


class Registry(Definition):
    format_version: int = FORMAT_VERSION
    attributes: dict[str, Attribute]
    entities: dict[str, Entity]
    relationships: dict[str, Relationship]
    evidence: Evidence

    def to_json(self, indent: int | None = None) -> str:
        return self.model_dump_json(by_alias=True, indent=indent)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Registry":
        fields = json.loads(text)
        check_format_version("The stored registry", fields["format_version"], FORMAT_VERSION)
        return cls.model_validate(fields, context=UNCHECKED_PATTERNS)

    @cached_property
    def hash(self) -> str:
        return sha256(self.to_json().encode()).hexdigest()

    def knows(self, element_type: str) -> bool:
        return element_type in self.entities or element_type in self.relationships

    def evidence_attributes(self, source: EvidenceSource) -> list[str]:
        """List the attributes that a producer must keep for one metric, after it has reduced the address."""
        evidence = self.evidence
        needed = {*evidence.service, evidence.environment, evidence.namespace, evidence.reporter} - {""}
        conditionals: list[Conditional] = [
            conditional
            for relationship in self.relationships.values()
            for rule in relationship.rules
            if source in rule.sources and (source == "service_graph" or not rule.connection)
            for conditional in (rule, rule.other)
            if conditional
        ]
        for entity in self.entities.values():
            if source in entity.sources:
                needed.update(entity.attributes)
                conditionals += [entity, entity.short_lived] if entity.short_lived else [entity]
        needed.update(name for conditional in conditionals for name in conditional.tested)
        if source != "service_graph":
            needed.update(name for rule in self.evidence.span_kind for name in rule.inputs)
        # A derived attribute reads only those before it, so one pass backwards finds every input.
        for name, attribute in reversed(self.attributes.items()):
            if name in needed and attribute.derive:
                needed.remove(name)
                needed.update(read for rule in attribute.derive for read in rule.inputs)
        return sorted(needed - {SPAN_KIND})

    @cached_property
    def carried_attributes(self) -> frozenset[str]:
        """Those that some metric keeps."""
        return frozenset(name for source in TRACE_SOURCES for name in self.evidence_attributes(source))

    @cached_property
    def rewritten_attributes(self) -> frozenset[str]:
        """Those that rewrites test, read or set."""
        changes = (change for rewrite in self.evidence.rewrites for change in rewrite.changes)
        return frozenset(name for change in changes for name in change.attributes) - {SPAN_KIND}


def storage_name(name: str) -> str:
    """Return a type's collection or an attribute's alias. ArangoDB neither allows nor indexes dots."""
    return re.sub(r"\W", "_", name)
