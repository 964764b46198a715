"""Objects with a pod template, and their containers."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, at, dicts, line_of, texts
from kgraph_platform.crawler.formats.common.setting_names import ARGUMENT
from kgraph_platform.crawler.formats.common.values import Entry, command_digest, command_entries, scrub
from kgraph_platform.crawler.formats.dapr import app_id_of
from kgraph_platform.crawler.formats.kubernetes.fields import (
    as_host,
    as_port,
    every,
    first_text,
    labels_of,
    without_release,
)
from kgraph_platform.crawler.formats.kubernetes.kinds import KINDS, WorkloadKind
from kgraph_platform.crawler.formats.kubernetes.shapes import SECRET, Container, Controller, Head, Variable
from kgraph_platform.regexes import regex

_MADE_BY_OTHERS = {"Pod", "ReplicaSet", "ReplicationController", "Job"}
_INSTALLERS = {"helm.toolkit.fluxcd.io/name": "HelmRelease", "argocd.argoproj.io/instance": "Application"}
_LABEL_FIELD = regex(r"metadata\.(labels|annotations)\['(.+)'\]")
# Programs that wait for a host, which they take without a flag, or apart from its port.
_WAITS_FOR = regex(
    r"(?:\b(?:nc|ncat|netcat|nslookup|dig|ping|telnet|getent hosts|wait-?for[\w.-]{0,12})"
    r"(?: +(?:-[\w-]+(?:=\w+)?|\d+(?= ))){0,8} +|/dev/tcp/)[\"']?"
    r"(?P<host>(?:[a-z$][\w${}-]*|\$\(\w+\))(?:\.[\w${}-]+(?![\w${}(-])){0,8})[\"']?"
    r"(?:[ :/][\"']?(?P<port>\d{2,5}\b|\$[({]?\w+[)}]?))?",
    re.ASCII,
)

_Volumes = dict[str, list[tuple[str, dict[str, str]]]]
"""By name: its ConfigMaps, each with the key for each path, if it lists them."""


def is_old_revision(content: dict[str, Any]) -> bool:
    is_copy = content["kind"] == "ReplicaSet" or _owner(content)
    return bool(is_copy) and at(content, "spec", "replicas") == "0"


def _owner(content: dict[str, Any]) -> tuple[str, str] | None:
    """The object that it is a copy of. A StatefulSet that an operator makes is a workload of its own."""
    owners = dicts(at(content, "metadata", "ownerReferences"))
    for owner in sorted(owners, key=lambda owner: owner.get("controller") != "true"):
        kind, name = as_text(owner.get("kind")), as_text(owner.get("name"))
        runs_pods = any(kind == known for _, known in KINDS)
        if content["kind"] in _MADE_BY_OTHERS and name and kind not in ("", "Node"):
            return (kind, name) if runs_pods or content["kind"] == "Pod" else None
    return None


def _helm_release(labels: dict[str, Any]) -> str:
    if "Helm" not in (labels.get("app.kubernetes.io/managed-by"), labels.get("heritage")):
        return ""
    return as_text(labels.get("app.kubernetes.io/instance") or labels.get("release"))


def _installer(labels: dict[str, Any]) -> tuple[str, str] | None:
    named = ((kind, as_host(labels.get(label))) for label, kind in _INSTALLERS.items())
    return next((pair for pair in named if pair[1]), None) if _helm_release(labels) else None


def controller_of(head: Head, content: dict[str, Any], row: WorkloadKind) -> Controller:
    pod = as_dict(at(content, *filter(None, row.template.split("."))))
    labels = as_dict(at(content, "metadata", "labels"))
    volumes: _Volumes = {
        as_text(volume.get("name")): list(_sources(volume)) for volume in dicts(at(pod, "spec", "volumes"))
    }
    containers = [_container(body, pod, volumes) for body in dicts(at(pod, "spec", "containers"))]
    starting: list[Container] = []
    for body in dicts(at(pod, "spec", "initContainers")):
        # An init container that always restarts is a sidecar.
        (containers if body.get("restartPolicy") == "Always" else starting).append(
            _container(body, pod, volumes)
        )
    if len(containers) == 1 and row.serves:
        containers[0].name = containers[0].name or head[1]
    return Controller(
        *head,
        labels_of(at(pod, "metadata", "labels")),
        as_text(at(pod, "metadata", "annotations", "kubectl.kubernetes.io/default-container")),
        containers,
        without_release(head[1], _helm_release(labels)),
        _owner(content),
        row.serves,
        starting,
        as_host(first_text(pod, "spec.serviceAccountName", "spec.serviceAccount")),
        installed_by=_installer(labels),
        dapr_app_id=app_id_of(pod, head[1]),
    )


def _sources(volume: dict[str, Any]) -> Iterator[tuple[str, dict[str, str]]]:
    for field, prefix in (("configMap", ""), ("secret", SECRET)):
        for source in dicts(every(volume, field, f"projected.sources.{field}")):
            if name := first_text(source, "name", "secretName"):
                items = dicts(source.get("items"))
                yield prefix + name, {as_text(item.get("path")): as_text(item.get("key")) for item in items}


def _container(body: dict[str, Any], pod: dict[str, Any], volumes: _Volumes) -> Container:
    ports = {
        name: number
        for port in dicts(body.get("ports"))
        if (number := as_port(port.get("containerPort")))
        for name in filter(None, (str(number), as_text(port.get("name"))))
    }
    variables = [
        Variable(as_text(entry.get("prefix")), None, line_of(entry), name)
        for entry in dicts(body.get("envFrom"))
        if (name := as_text(at(entry, "configMapRef", "name")))
    ]
    variables += [variable_of(entry, pod) for entry in dicts(body.get("env"))]
    command = texts(body.get("command")) + texts(body.get("args"))
    return Container(
        as_text(body.get("name")),
        line_of(body.get("name") or body),
        as_text(body.get("image")),
        ports,
        variables,
        arguments_of(command),
        [name for mount in dicts(body.get("volumeMounts")) for name in _mounted(mount, volumes)],
        command_digest(command),
        [(str(name), line_of(name)) for name in every(body, "envFrom.secretRef.name") if as_host(name)],
    )


def _mounted(mount: dict[str, Any], volumes: _Volumes) -> Iterator[str]:
    within = as_text(mount.get("subPath"))
    for name, keys in volumes.get(as_text(mount.get("name")), ()):
        if not keys:
            yield f"{name}/{within}" if within else name
        for path, key in keys.items():
            if not within or f"{path}/".startswith(f"{within}/"):
                yield f"{name}/{key}"


def arguments_of(command: Sequence[str]) -> list[Entry]:
    """The addresses in a command's parts, and the hosts that it waits for."""
    entries = command_entries((part, line_of(part)) for part in command)
    scripts = [part for part in command if " " in part]
    lines = [(" ".join(part for part in command if " " not in part), line_of(command[0]))] if command else []
    for script in scripts:
        start = line_of(script)
        lines += [(text, start and start + offset) for offset, text in enumerate(script.splitlines())]
    for text, line in lines:
        for wait in _WAITS_FOR.finditer(text.partition("#")[0]):
            address = ":".join(filter(None, (wait["host"], wait["port"])))
            if kept := scrub(ARGUMENT, f"wait host={address}"):
                entries.append(Entry(ARGUMENT, kept, line))
    return entries


def as_excerpt(setting: Setting) -> Setting:
    """Marks a value that may be a mere link or download, so that it counts only if its host is known."""
    return replace(setting, layer="file", file_name="excerpt", is_excerpt=True)


def variable_of(entry: dict[str, Any], pod: dict[str, Any]) -> Variable:
    name, line = as_text(entry.get("name")), line_of(entry.get("name"))
    if "valueFrom" not in entry:
        return Variable(name, scrub(name, as_text(entry.get("value"))), line)
    for field, prefix in (("configMapKeyRef", ""), ("secretKeyRef", SECRET)):
        if key := as_text(at(entry, "valueFrom", field, "key")):
            return Variable(name, None, line, prefix + as_text(at(entry, "valueFrom", field, "name")), key)
    path = as_text(at(entry, "valueFrom", "fieldRef", "fieldPath"))
    if label := _LABEL_FIELD.fullmatch(path):
        return Variable(name, scrub(name, as_text(at(pod, "metadata", label[1], label[2]))), line)
    if path in ("status.podIP", "status.hostIP", "spec.nodeName"):
        # The pod or its node is no other service, and hides none.
        return Variable(name, scrub(name, "localhost"), line)
    return Variable(name, None, line, is_namespace=path == "metadata.namespace")
