"""What files say, in terms that all formats share. Formats make claims, and `link` makes elements of them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain, takewhile
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar
from urllib.parse import quote

import msgspec

from kgraph_platform.estate.scopes import can_be_same
from kgraph_platform.model.elements import node_id
from kgraph_platform.model.provenance import Basis, Place

# Parser workers import this module, and should not pay for Pydantic.
if TYPE_CHECKING:
    from kgraph_platform.crawler.settings import CrawlSource
    from kgraph_platform.registry.definitions import Registry


@dataclass(frozen=True)
class Context:
    """All that claims and elements depend on, apart from what the source's files say."""

    source: "CrawlSource"
    registry: "Registry"
    remote: str | None = None
    listing: Collection[str] = ()
    """The key of every item, whether it was read or not."""
    taken: Mapping[str, str] = field(default_factory=dict)
    """Names that must mean one thing over all sources, each with the location that has reserved it."""
    known_names: Callable[[], Mapping[str, str]] = dict
    """The hosts and services that the graph has, by fingerprint. They are costly, and seldom needed."""
    known_resources: Callable[[], Mapping[tuple[str, str], str]] = dict
    """The same for the names of a cloud's resources, by service or messaging system and fingerprint."""
    disclosed: Mapping[str, str] = field(default_factory=dict)
    """The withheld texts that have been read again, by ticket."""
    unread: Mapping[str, "Gap"] = field(default_factory=dict)
    """The items that might declare something, and of which nothing is known."""

    @property
    def repository(self) -> str:
        return self.remote or self.source.name

    def id_of(self, thing: "Thing") -> str:
        identity = self.registry.entities[thing.entity].identity(without_empty(thing.attributes))
        return node_id(thing.entity, identity)


class Thing(msgspec.Struct, tag=True):
    """A node, by its entity type and attributes. Empty attributes are left out."""

    entity: str
    attributes: dict[str, Any]


def without_empty(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value not in (None, "", [])}


class Folder(msgspec.Struct, tag=True):
    path: str


class BuiltHere(msgspec.Struct, tag=True):
    """Whatever is built from the folder of the claim's file. Failing that, the folder of its project."""

    folder: str = ""
    """Another folder, where the file speaks for it, as a Gradle build does for its modules."""


class Implementers(msgspec.Struct, tag=True):
    contract: Thing


class Claim(msgspec.Struct, tag=True):
    place: Place


class Problem(Claim):
    """Something that the crawl's report should warn of."""

    message: str


class Scope(NamedTuple):
    """Where a short host name has its meaning: a Compose project, a namespace or a cloud's account."""

    platform: str
    parts: tuple[str, ...]
    """A part that is not stated is empty."""

    def overlaps(self, other: "Scope") -> bool:
        """A part that is not stated may turn out to be any."""
        return self.platform == other.platform and can_be_same(self.parts, other.parts)

    @property
    def is_stated(self) -> bool:
        """Whether namesakes within it are one object."""
        return all(self.parts) if self.platform == "cloud" else self.parts[-1] not in ("", "default")

    def __str__(self) -> str:
        return "/".join([self.platform, *(quote(part, safe="") for part in self.parts)])


class Variant(NamedTuple):
    """One way to deploy a source: a Compose project, an overlay, a chart with its values, a folder."""

    platform: str
    path: str
    """The file or folder that it is named after. It is `.` for a live system."""
    base: str = ""
    """The path of the variant whose settings it overrides."""


def shared_depth(one: str, other: str) -> int:
    """How many leading parts two paths have in common."""
    return sum(takewhile(bool, map(str.__eq__, one.split("/"), other.split("/"))))


class WorkloadKey(NamedTuple):
    variant: Variant
    name: str
    """It is unique within the variant."""


class Holder(NamedTuple):
    """A node around a workload or a name, such as its Deployment or namespace."""

    entity: str
    attributes: dict[str, str]
    place: Place


Layer = Literal["code", "file", "image", "manifest"]
"""Where a setting is written. Each overrides those before it."""


class Setting(Claim, omit_defaults=True):
    """A key and what may be stored of its value. Make it with `formats.common.values.setting_claims`.

    By itself, it belongs to the workloads that its file belongs to.
    """

    key: str
    value: str
    layer: Layer = "manifest"
    use: Literal["", "route", "telemetry"] = ""
    """The file's syntax says that the value is an address: a proxy's back end, or one for monitoring."""
    profile: str = ""
    """The file says that it holds only in this profile, which may be an expression such as `!local`."""
    file_name: str = ""
    """Of the file that it is written in, if another file holds that one, as a ConfigMap does."""
    is_excerpt: bool = False
    """The program may not take it for a setting: it may be data, a build's argument or a link to a manual."""
    stage: str = ""
    """In a Dockerfile, the target of the builds that it holds for. It is empty for those without one."""
    is_example: bool = False
    """It comes from an example that stands for a missing env file, so an unknown host is a placeholder."""
    template: str = ""
    """The chart's template that passes it on, if it is written in a values file."""


class Reads(Claim):
    """Source code looks up these settings, each by its `relaxed_key`, and imports by `import_key`."""

    keys: list[str]


class Enables(Claim):
    """Source code switches on a feature of its framework, as `@EnableEurekaServer` does."""

    feature: str


class EntryPoint(Claim):
    """A program starts in this file."""

    serves: bool = False
    """It is evidently a server or a worker, and not a script or a tool."""


class Messages(Claim):
    """Whatever the file belongs to uses a topic, a queue or an exchange."""

    relationship: Literal["publishes_to", "consumes_from", "mentions_topic"]
    system: str
    """As `messaging.system` names it, or empty."""
    name: str
    """It may hold references and placeholders, as a setting's value does."""


class Recipe(NamedTuple):
    """How an image is built within its context."""

    dockerfile: str = ""
    """Empty for the context's own."""
    target: str = ""
    arguments: tuple[str, ...] = ()
    """The `formats.common.names.name_digest` of each word in them that may name a module."""


class Workload(Claim, kw_only=True):
    """Something runs."""

    key: WorkloadKey
    entity: str
    """A type of the registry with the role `workload`."""
    identity: dict[str, str]
    name: str
    scope: Scope
    short_name: str = ""
    """The name without a release's prefix or suffix, if it has one."""
    image: str = ""
    """It may hold placeholders."""
    command: int = 0
    """From `command_digest`, or 0 for the image's own command."""
    build: tuple[str, Place] | None = None
    """The context of its build."""
    recipe: Recipe = Recipe()
    handlers: list[str] = []
    """For a function, how the path of the file that it starts in may end, without the file's type."""
    may_be_built_elsewhere: bool = False
    """Its format does not say where images are built, so a project of its name may be its folder."""
    settings: list[Setting] = []
    """In order. A later one replaces an earlier one of its key."""
    profiles: list[str] = []
    """If there are any, it runs only when one of them is chosen."""
    starts_after: list[tuple[WorkloadKey, Place]] = []
    holders: list[Holder] = []
    """The outermost first."""
    pod: Scope | None = None
    """Workloads of one pod reach each other's `ports` at `localhost`."""
    ports: list[int] = []
    beside: WorkloadKey | None = None
    """For a sidecar, the main workload of its pod."""
    mounts: list[str] = []
    """The source's files and folders that it is given."""
    working_folder: str = ""
    """The folder of the source that it starts in, where that is mounted."""
    roles: list[str] = []
    """The marks of the cloud's roles that it acts in."""
    published: list[int] = []
    """The ports at which the machine's `localhost` leads to it."""


class Reaches(Claim):
    """One workload calls another, or may, though the file gives no address."""

    caller: WorkloadKey
    callee: WorkloadKey
    basis: Basis
    is_telemetry: bool = False


Gap = Literal["no source", "no config", "secret", "unset", "unknown host", "not rendered", "unreadable"]


class BlindSpot(Claim):
    """There may be dependencies here that cannot be read."""

    gap: Gap
    name: str = ""
    """Of the setting, Secret or chart. It is stored, so it is never a value."""
    workload: WorkloadKey | None = None
    variant: Variant | None = None
    """For one of no workload."""


class Name(Claim):
    """A host name, on one port or on any, leads to a workload, an entry or another host."""

    variant: Variant
    scope: Scope
    host: str
    port: int | None = None
    workload: WorkloadKey | None = None
    forward: tuple[str, int | None] | None = None
    """The host and port that it stands for."""
    holders: list[Holder] = []
    """The outermost first. The last one exposes the workload on the port."""
    thing: Thing | None = None
    """A cloud's resource, or the entry of a public host that has several back ends."""

    @property
    def leads(self) -> bool:
        return bool(self.workload or self.forward or self.thing)


class Route(Claim):
    """An entry, such as an Ingress, sends requests to a host."""

    variant: Variant
    scope: Scope
    entry: Thing
    host: str
    port: int | None = None


class Reserves(Claim):
    """A name must mean one thing over all sources, and here it stands for this location."""

    name: str
    location: str


class Resource(Claim):
    """Something exists: a database, a table, a topic, a contract or an entry of a catalog."""

    thing: Thing
    within: Thing | Folder | None = None


class Uses(Claim):
    """A relationship that the file states. An end that no `Resource` defines is declared at this place."""

    subject: Thing | BuiltHere | Implementers
    relationship: str
    target: Thing | Folder


class Project(Claim):
    """The file makes its folder a project, as a Dockerfile or a package manifest does."""

    ports: list[str] = []
    name: str = ""
    """What the file calls the project, such as Maven's artifact."""
    libraries: list[str] = []
    """The folders of the source's other projects that it requires, or inherits from."""
    role: Literal["", "server", "application", "no service"] = ""
    """An application is a server if it has an entry point. Tests and an orchestrator are no services."""


class Builds(Claim):
    """A build tool, such as Skaffold or Jib, makes an image of a folder."""

    image: str
    context: str
    recipe: Recipe = Recipe()


MAX_LISTED = 200
"""The longest list in a `Stage`. A stage holds all that it takes from others, so lists would pile up."""


class Stage(NamedTuple):
    """A stage of a Dockerfile, with all the stages that it takes from."""

    bases: list[str]
    """The names of the images that they start from."""
    copies: list[str]
    """Paths within the context."""
    programs: list[str]
    """The `name_digest` of each module that they build or start."""


class Stages(Claim):
    """What a Dockerfile makes an image of."""

    by_name: dict[str, Stage]
    """The last one has the empty name too."""


class Endpoint(Claim):
    """Whatever is built from the file's folder serves an HTTP route."""

    method: str
    route: str


class Contract(Claim):
    """Whatever is built from the file's folder implements a contract, unless it is known to consume it."""

    thing: Thing
    service_names: list[str] = []
    """To find the implementer by, where the folder does not tell. If these fail too, the crawl warns."""


class Describes(Claim):
    """A document, with the words in it that may name a service."""

    document: Thing
    words: dict[str, int]
    """The first line of each, by digest."""


class Owns(Claim):
    """A rule that gives paths their owners. Within a section, the last rule that matches decides."""

    root: str
    """The folder that the pattern starts from."""
    pattern: str
    owners: list[str]
    section: str = ""


ClaimT = TypeVar("ClaimT", bound=Claim)


class Claims:
    """The claims of one source."""

    def __init__(self, claims: Iterable[Claim] = ()) -> None:
        self._by_kind: dict[type[Claim], list[Any]] = defaultdict(list)
        for claim in claims:
            self._by_kind[type(claim)].append(claim)
        self.tickets: set[str] = set()
        """Of the withheld texts that the formats asked for."""
        self.unfit: set[str] = set()
        """The items whose stored facts do not have the shape that their format expects."""

    def of(self, kind: type[ClaimT]) -> list[ClaimT]:
        """In the order of the formats' names, and then as each format made them."""
        return self._by_kind.get(kind, [])

    def with_more(self, claims: Iterable[Claim]) -> "Claims":
        """A copy, so that linking leaves the claims of the formats as they are."""
        return Claims(chain(*self._by_kind.values(), claims))

    def replacing(self, kind: type[ClaimT], claims: Iterable[ClaimT]) -> "Claims":
        copy = self.with_more(())
        copy._by_kind[kind] = list(claims)
        return copy
