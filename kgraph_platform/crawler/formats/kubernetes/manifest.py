"""What is stored of one file of Kubernetes objects."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from kgraph_platform.crawler.formats import CannotRead, Document, NothingToRead, ParseError
from kgraph_platform.crawler.formats.common.located_yaml import (
    UNRENDERED,
    as_dict,
    as_text,
    at,
    dicts,
    line_of,
    load_unless_template,
    texts,
)
from kgraph_platform.crawler.formats.common.values import Entry, command_digest, command_entries, scrub
from kgraph_platform.crawler.formats.common.withheld import fingerprint
from kgraph_platform.crawler.formats.kubernetes.kinds import KINDS, WorkloadKind
from kgraph_platform.crawler.formats.resources import Resource, resource_of

MEDIA_TYPE = "application/x-kubernetes+yaml"

_API_VERSION = re.compile(r"apiVersion(?!\W*backstage\.io/)")
_MADE_BY_OTHERS = {"Pod", "ReplicaSet", "ReplicationController", "Job"}
_GROUPS = {"", "apps", "batch", "extensions", "networking.k8s.io"}
_KIND = re.compile(r"""kind(?<![^\s{,"']kind)["']?\s*:""")
_LABEL_FIELD = re.compile(r"metadata\.(labels|annotations)\['(.+)'\]")


class Variable(Entry, array_like=True):
    config_map: str = ""
    key: str = ""
    """With a ConfigMap but no key, it stands for all the keys, and the name is their prefix."""
    is_namespace: bool = False


class Container(msgspec.Struct):
    name: str
    line: int
    image: str
    ports: dict[str, int]
    """By name and by number."""
    variables: list[Variable]
    arguments: list[Entry]
    mounted: list[str]
    """ConfigMaps."""
    command: int = 0


class Object(msgspec.Struct):
    kind: str
    name: str
    namespace: str
    line: int


class Controller(Object):
    """An object that runs pods, or a pod."""

    labels: dict[str, str]
    default_container: str
    containers: list[Container]
    short_name: str = ""
    """Without a release's prefix or suffix."""
    owner: tuple[str, str] | None = None
    """The kind and name of the object that made it."""
    serves: bool = False


class Service(Object):
    selector: dict[str, str]
    ports: list[tuple[int, str, str, int]]
    """Port, its name, target port and line."""
    external_name: str


class Ingress(Object):
    routes: list[tuple[str, str, str, int]]
    """Host, Service, its port or port name, and line."""


class ConfigMap(Object):
    values: list[Entry]
    file_lines: list[Entry]
    """From values of several lines, those that may hold an address."""


class Manifest(msgspec.Struct):
    workloads: list[Controller] = []
    services: list[Service] = []
    ingresses: list[Ingress] = []
    config_maps: list[ConfigMap] = []
    resources: list[Resource] = []

    def objects(self) -> list[Object | Resource]:
        return [*self.workloads, *self.services, *self.ingresses, *self.config_maps, *self.resources]


def recognises(name: str, text: str) -> object:
    return _API_VERSION.search(text) and _KIND.search(text)


def parse(document: Document) -> Manifest:
    contents = load_unless_template(document)
    manifest = manifest_of(contents)
    # Were the rest of the file read, the object's facts would go for a slip of the pen.
    for content in _objects(contents):
        if "metadata" in content and _is_built_in(content) and _is_misspelt(as_text(content.get("kind"))):
            raise ParseError(f"line {line_of(content)}: the object's kind is missing or misspelt")
    if manifest == Manifest():
        raise NothingToRead("holds no workload, Service, Ingress, ConfigMap or custom resource")
    return manifest


def _is_built_in(content: dict[str, Any]) -> bool:
    version = as_text(content.get("apiVersion"))
    return bool(version) and version.rpartition("/")[0] in _GROUPS


def _is_misspelt(kind: str) -> bool:
    known = (*(name for group, name in KINDS if group in _GROUPS), "Service", "Ingress", "ConfigMap")
    is_miscased = kind not in known and kind.lower() in map(str.lower, known)
    return is_miscased or not (kind.isascii() and kind.isalnum())


def manifest_of(contents: list[Any]) -> Manifest:
    manifest = Manifest()
    for content in _objects(contents):
        kind, metadata = as_text(content.get("kind")), as_dict(content.get("metadata"))
        name, namespace = as_text(metadata.get("name")), as_text(metadata.get("namespace"))
        if "{{" in kind + name + namespace:
            raise CannotRead(UNRENDERED)
        if resource := resource_of(content):
            manifest.resources.append(resource)
        if not name:
            continue
        group = as_text(content.get("apiVersion")).rpartition("/")[0]
        head = (kind, name, namespace, line_of(metadata["name"]))
        if row := KINDS.get((group, kind)) or (KINDS.get(("apps", kind)) if group in _GROUPS else None):
            if not _is_old_revision(content):
                manifest.workloads.append(_controller(head, content, row))
        elif resource or group not in _GROUPS:
            continue
        elif kind == "Service":
            manifest.services.append(_service(head, as_dict(content.get("spec"))))
        elif kind == "Ingress":
            manifest.ingresses.append(Ingress(*head, list(_routes(as_dict(content.get("spec"))))))
        elif kind == "ConfigMap":
            manifest.config_maps.append(_config_map(head, as_dict(content.get("data"))))
    return manifest


_Head = tuple[str, str, str, int]


def _objects(contents: list[Any]) -> Iterator[dict[str, Any]]:
    for content in dicts(contents):
        # A custom resource's kind may end so too, but it has a name.
        kind, name = as_text(content.get("kind")), at(content, "metadata", "name")
        if kind == "List" or (kind.endswith("List") and not name):
            yield from _objects(dicts(content.get("items")))
        else:
            yield content


def label_fingerprint(key: str, value: str) -> str:
    """Labels are only compared."""
    return fingerprint(f"{key}={value}")


def _labels(value: Any) -> dict[str, str]:
    return {str(key): label_fingerprint(key, as_text(text)) for key, text in as_dict(value).items()}


def _number(value: Any) -> int | None:
    return int(value) if re.fullmatch("[0-9]{1,5}", as_text(value)) else None


def _is_old_revision(content: dict[str, Any]) -> bool:
    is_copy = content["kind"] == "ReplicaSet" or _owner(content)
    return bool(is_copy) and at(content, "spec", "replicas") == "0"


def _owner(content: dict[str, Any]) -> tuple[str, str] | None:
    """What an operator makes beyond pods, such as a StatefulSet, is a workload of its own."""
    owners = dicts(at(content, "metadata", "ownerReferences"))
    for owner in sorted(owners, key=lambda owner: owner.get("controller") != "true"):
        kind, name = as_text(owner.get("kind")), as_text(owner.get("name"))
        runs_pods = any(kind == known for _, known in KINDS)
        if content["kind"] in _MADE_BY_OTHERS and name and kind not in ("", "Node"):
            return (kind, name) if runs_pods or content["kind"] == "Pod" else None
    return None


def without_affixes(name: str, prefixes: Iterable[str], suffixes: Iterable[str]) -> str:
    """Each is cut off once, if it is there. It is empty if none is."""
    short = name
    for prefix in prefixes:
        short = short.removeprefix(prefix)
    for suffix in suffixes:
        short = short.removesuffix(suffix)
    return short if short != name else ""


def without_release(name: str, release: str) -> str:
    return without_affixes(name, [f"{release}-"], []) or without_affixes(name, [], [f"-{release}"])


def _helm_release(labels: dict[str, Any]) -> str:
    if "Helm" not in (labels.get("app.kubernetes.io/managed-by"), labels.get("heritage")):
        return ""
    return as_text(labels.get("app.kubernetes.io/instance") or labels.get("release"))


def _controller(head: _Head, content: dict[str, Any], row: WorkloadKind) -> Controller:
    pod = as_dict(at(content, *filter(None, row.template.split("."))))
    volumes = {
        as_text(volume.get("name")): [
            name
            for source in (volume, *dicts(at(volume, "projected", "sources")))
            if (name := as_text(at(source, "configMap", "name")))
        ]
        for volume in dicts(at(pod, "spec", "volumes"))
    }
    # An init container that always restarts is a sidecar.
    starting = dicts(at(pod, "spec", "initContainers"))
    sidecars = [body for body in starting if body.get("restartPolicy") == "Always"]
    containers = [_container(body, pod, volumes) for body in dicts(at(pod, "spec", "containers")) + sidecars]
    if len(containers) == 1 and row.serves:
        containers[0].name = containers[0].name or head[1]
    return Controller(
        *head,
        _labels(at(pod, "metadata", "labels")),
        as_text(at(pod, "metadata", "annotations", "kubectl.kubernetes.io/default-container")),
        containers,
        without_release(head[1], _helm_release(as_dict(at(content, "metadata", "labels")))),
        _owner(content),
        row.serves,
    )


def _container(body: dict[str, Any], pod: dict[str, Any], volumes: dict[str, list[str]]) -> Container:
    ports = {
        name: number
        for port in dicts(body.get("ports"))
        if (number := _number(port.get("containerPort")))
        for name in filter(None, (str(number), as_text(port.get("name"))))
    }
    variables = [
        Variable(as_text(entry.get("prefix")), None, line_of(entry), name)
        for entry in dicts(body.get("envFrom"))
        if (name := as_text(at(entry, "configMapRef", "name")))
    ]
    variables += [_variable(entry, pod) for entry in dicts(body.get("env"))]
    command = texts(body.get("command")) + texts(body.get("args"))
    mounts = [as_text(mount.get("name")) for mount in dicts(body.get("volumeMounts"))]
    return Container(
        as_text(body.get("name")),
        line_of(body.get("name") or body),
        as_text(body.get("image")),
        ports,
        variables,
        command_entries((part, line_of(part)) for part in command),
        [name for mount in mounts for name in volumes.get(mount, ())],
        command_digest(command),
    )


def _variable(entry: dict[str, Any], pod: dict[str, Any]) -> Variable:
    name, line = as_text(entry.get("name")), line_of(entry.get("name"))
    if "valueFrom" not in entry:
        return Variable(name, scrub(name, as_text(entry.get("value"))), line)
    if key := as_text(at(entry, "valueFrom", "configMapKeyRef", "key")):
        return Variable(name, None, line, as_text(at(entry, "valueFrom", "configMapKeyRef", "name")), key)
    path = as_text(at(entry, "valueFrom", "fieldRef", "fieldPath"))
    if label := _LABEL_FIELD.fullmatch(path):
        return Variable(name, scrub(name, as_text(at(pod, "metadata", label[1], label[2]))), line)
    return Variable(name, None, line, is_namespace=path == "metadata.namespace")


def _service(head: _Head, spec: dict[str, Any]) -> Service:
    ports = []
    for port in dicts(spec.get("ports")):
        if number := _number(port.get("port")):
            target = as_text(port.get("targetPort")).lstrip("0") or str(number)
            ports.append((number, as_text(port.get("name")), target, line_of(port["port"])))
    return Service(*head, _labels(spec.get("selector")), ports, as_text(spec.get("externalName")))


def _routes(spec: dict[str, Any]) -> Iterator[tuple[str, str, str, int]]:
    for rule in dicts(spec.get("rules")):
        backends = [path.get("backend") for path in dicts(at(rule, "http", "paths"))]
        for backend in backends or [spec.get("defaultBackend")]:
            service = at(backend, "service", "name") or at(backend, "serviceName")
            port = at(backend, "service", "port")
            port = at(port, "number") or at(port, "name") or at(backend, "servicePort")
            if as_text(rule.get("host")) and as_text(service):
                yield as_text(rule["host"]), as_text(service), as_text(port), line_of(service)


def _config_map(head: _Head, data: dict[str, Any]) -> ConfigMap:
    config_map = ConfigMap(*head, [], [])
    for key, value in data.items():
        lines = as_text(value).rstrip().splitlines()
        if len(lines) <= 1:
            config_map.values.append(Entry(key, scrub(key, "".join(lines)), line_of(key)))
        else:
            config_map.file_lines += command_entries(
                (text, line_of(value) and line_of(value) + offset)
                for offset, text in enumerate(lines)
                if re.search(r"(?i)://|\w:\d\d|host|server|addr", text) and not text.lstrip().startswith("#")
            )
    return config_map
