"""Where a host name leads for a caller: in its own variant first, then in the deployment's other parts."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from kgraph_platform.crawler.claims import Name, Route, Scope, Variant, shared_depth
from kgraph_platform.crawler.formats.common.withheld import by_fingerprint
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.crawler.link.identity.services import Services
from kgraph_platform.crawler.link.variants import PROGRAMS, Variants
from kgraph_platform.estate.vocabulary import CLOUD_RESOURCE
from kgraph_platform.regexes import regex

# Thousands of projects may each define a `db`, so only so many are looked at in each folder above the caller.
_MAX_DEFINITIONS = 32
_NUMBERED = regex(r"(.+)[_-][0-9]{1,3}")
_DOMAIN_ENDINGS = word_set(
    "cloud corp example home info internal local localhost online shop site store tech test"
)


class Address(NamedTuple):
    """A host and port, as a variant uses or defines them."""

    variant: Variant
    scope: Scope
    host: str
    port: int | None

    @classmethod
    def of(cls, name: Name | Route) -> "Address":
        return cls(name.variant, name.scope, name.host.lower(), name.port)

    @property
    def is_short(self) -> bool:
        """Only a short name depends on where it is used."""
        return "." not in self.host and ":" not in self.host


class _Spelling(NamedTuple):
    """One reading of a host."""

    host: str
    scope: Scope
    needs_scope: bool = False


def _spellings(host: str, scope: Scope) -> Iterator[_Spelling]:
    """The host itself, then the Kubernetes Service that `[pod-0.]name[.namespace[.svc...]]` would mean.

    Compose also calls a service's containers `project-name-1`, `project-name-2` and so on.
    """
    yield _Spelling(host, scope)
    if scope.platform == "compose" and (numbered := _NUMBERED.fullmatch(host)):
        project = scope.parts[0].rpartition("/")[2]
        if numbered[1].startswith((f"{project}_", f"{project}-")):
            yield _Spelling(numbered[1][len(project) + 1 :], scope)
    labels, cluster = host.split("."), scope.parts[0] if scope.platform == "k8s" else ""
    if "svc" in labels[2:4]:
        end = labels.index("svc", 2)
        yield _Spelling(labels[end - 2], Scope("k8s", (cluster, labels[end - 1])))
        return
    if len(labels) in (2, 3) and labels[0].rpartition("-")[2].isdigit():
        labels = labels[1:]
        if len(labels) == 1:
            yield _Spelling(labels[0], scope)
    if len(labels) == 2:
        # `example.org` is not the Service `example` of a manifest that names no namespace.
        may_be_a_domain = len(labels[1]) < 4 or labels[1] in _DOMAIN_ENDINGS
        yield _Spelling(labels[0], Scope("k8s", (cluster, labels[1])), needs_scope=may_be_a_domain)


class Names:
    def __init__(self, names: Iterable[Name], services: Services, variants: Variants) -> None:
        self._services = services
        self._variants = variants
        # By host, and by the scope or any folder above the variant: what each variant defines.
        self._defined: dict[tuple[str, Hashable], list[list[Name]]] = defaultdict(list)
        self._own: dict[tuple[Variant, str], dict[Scope, list[Name]]] = defaultdict(dict)
        self._found: dict[Address, list[Name]] = {}
        # A Service may select the pods of another part of its deployment, but not those of an alternative.
        self.all = [
            name
            for name in names
            if not name.workload or services.may_be_wired(name.variant, name.workload.variant)
        ]
        for name in self.all:
            host = name.host.lower()
            listed = self._own[name.variant, host].setdefault(name.scope, [])
            for near in () if listed else _surroundings(name.scope, name.variant):
                self._defined[host, near].append(listed)
            listed.append(name)
        # A public host in a setting is mostly the workload's own, so an Ingress does not make a word a host.
        self._internal: dict[str, set[Scope]] = defaultdict(set)
        for name in self.all:
            if name.workload or name.holders or (name.thing and name.thing.entity == CLOUD_RESOURCE):
                self._internal[name.host.lower()].add(name.scope)
        self.by_fingerprint = by_fingerprint(
            spelled
            for host, scopes in self._internal.items()
            for spelled in (
                host,
                *(f"{host}.{scope.parts[-1]}" for scope in scopes if scope.platform == "k8s"),
            )
        )

    def is_defined(self, scope: Scope, host: str) -> bool:
        """Whether any variant defines it where a caller in this scope could reach it."""
        for name, wanted, needs_scope in _spellings(host, scope):
            scopes = self._internal.get(name, ())
            unstated = wanted._replace(parts=(*wanted.parts[:-1], ""))
            may_be_any = unstated in scopes or (wanted == unstated and any(map(wanted.overlaps, scopes)))
            # A program may be run beside any deployment.
            may_be_any = may_be_any or (scope.platform == PROGRAMS.platform and bool(scopes))
            # A cloud's DNS answers whoever asks.
            may_be_any = may_be_any or ("." in name and any(one.platform == "cloud" for one in scopes))
            if wanted in scopes or (may_be_any and not needs_scope):
                return True
        return False

    def look_up(self, address: Address) -> list[Name]:
        """The definitions that it leads to. There are none if they would be a guess."""
        if address not in self._found:
            self._found[address] = next(filter(None, self._attempts(address)), [])
        return self._found[address]

    def _attempts(self, address: Address) -> Iterator[list[Name]]:
        spellings = list(_spellings(address.host, address.scope))
        for spelling in spellings:
            own = self._own.get((address.variant, spelling.host), {})
            for scopes in _nearest_scopes(spelling, own):
                if scopes:
                    yield self._agreed(address, [own[scope] for scope in scopes])
                    return
        for spelling in spellings:
            parts = self._in_other_parts(address.variant, spelling)
            for scopes in _nearest_scopes(spelling, parts):
                yield self._agreed(address, [names for scope in scopes for names in parts[scope].values()])

    def _in_other_parts(self, caller: Variant, spelling: _Spelling) -> dict[Scope, dict[Variant, list[Name]]]:
        parts: dict[Scope, dict[Variant, list[Name]]] = defaultdict(dict)
        for near in _surroundings(spelling.scope, caller):
            for names in self._defined.get((spelling.host, near), [])[:_MAX_DEFINITIONS]:
                if self._services.may_be_wired(caller, names[0].variant):
                    parts[names[0].scope][names[0].variant] = names
        return parts

    def _agreed(self, address: Address, definitions: Sequence[Sequence[Name]]) -> list[Name]:
        """In each environment, what all the definitions say, or else all the nearest ones."""
        by_environment = defaultdict(list)
        for names in definitions:
            if on_port := _on_port(names, address.port):
                by_environment[self._variants.mark(names[0].variant).environment].append(on_port)
        if (own := self._variants.mark(address.variant).environment) and own in by_environment:
            by_environment.pop(None, None)
        agreed, path = [], address.variant.path
        for answers in by_environment.values():
            nearest = max(shared_depth(path, names[0].variant.path) for names in answers)
            answers = [names for names in answers if shared_depth(path, names[0].variant.path) == nearest]
            if len(set(map(self.targets, answers))) == 1:
                agreed += [name for names in answers for name in names]
        return agreed

    def targets(self, names: Iterable[Name]) -> frozenset[Hashable]:
        """The services and other hosts that definitions lead to."""
        led_to = (
            self._services.of[name.workload]
            if name.workload
            else name.forward or (name.thing and repr(name.thing))
            for name in names
        )
        return frozenset(filter(None, led_to))


def _surroundings(scope: Scope, variant: Variant) -> list[Hashable]:
    folders = variant.path.split("/")
    return [scope, *("/".join(folders[:depth]) for depth in range(len(folders) + 1))]


def _nearest_scopes(spelling: _Spelling, scopes: Collection[Scope]) -> Iterator[list[Scope]]:
    """The caller's own scope, then those that it may be, then those of other projects and platforms."""
    wanted = spelling.scope
    yield [wanted] if wanted in scopes else []
    if not spelling.needs_scope:
        yield [scope for scope in scopes if scope != wanted and wanted.overlaps(scope)]
        # A short name never leads into another namespace.
        is_short = "." not in spelling.host and ":" not in spelling.host
        yield [
            scope
            for scope in scopes
            if not wanted.overlaps(scope) and not (is_short and scope.platform == wanted.platform == "k8s")
        ]


def _on_port(names: Sequence[Name], port: int | None) -> list[Name]:
    leading = [name for name in names if name.leads]
    return [name for name in leading if name.port == port] or [name for name in leading if name.port is None]
