"""From one file of Kubernetes objects to what is stored of it."""

import posixpath
from typing import Any

from kgraph_platform.crawler.formats import CannotRead, Document, NothingToRead, ParseError, dapr, key_from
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
from kgraph_platform.crawler.formats.common.values import Entry, scrub
from kgraph_platform.crawler.formats.kubernetes import shapes
from kgraph_platform.crawler.formats.kubernetes.config_maps import (
    config_map_of,
    secret_handles,
    secret_of,
    secret_template_of,
)
from kgraph_platform.crawler.formats.kubernetes.fields import (
    as_host,
    as_port,
    first_text,
    group_and_kind,
    labels_of,
    objects_in,
    roles_of,
)
from kgraph_platform.crawler.formats.kubernetes.gitops.installs import INSTALL_KINDS, installs_of
from kgraph_platform.crawler.formats.kubernetes.kinds import KINDS, OPERATOR_KINDS
from kgraph_platform.crawler.formats.kubernetes.operators import MONITOR_KINDS, monitor_of, operated_of
from kgraph_platform.crawler.formats.kubernetes.pods import controller_of, is_old_revision
from kgraph_platform.crawler.formats.kubernetes.policies import POLICY_KINDS, names_both_ends
from kgraph_platform.crawler.formats.kubernetes.routes import ROUTE_KINDS, router_of
from kgraph_platform.crawler.formats.kubernetes.shapes import Head, Manifest, Values
from kgraph_platform.crawler.formats.kubernetes.values import values_of
from kgraph_platform.crawler.formats.resources import resource_of
from kgraph_platform.regexes import regex

MEDIA_TYPE = "application/x-kubernetes+yaml"
VALUES = "application/vnd.kgraph.helm-values"

_API_VERSION = regex(r"apiVersion(?!\W*backstage\.io/)")
_IP = regex(r"[0-9]{1,3}(\.[0-9]{1,3}){3}")
_GROUPS = {"", "apps", "batch", "extensions", "networking.k8s.io"}
_KIND = regex(r"""kind(?<![^\s{,"']kind)["']?\s*:""")


def recognises(name: str, text: str) -> object:
    return _API_VERSION.search(text) and _KIND.search(text)


def parse(document: Document) -> Manifest:
    contents = load_unless_template(document)
    manifest = manifest_of(contents, document)
    # The file must fail, or a typing error would retract the object's facts.
    for content in objects_in(contents):
        if "metadata" in content and _is_built_in(content) and _is_misspelt(as_text(content.get("kind"))):
            raise ParseError(f"line {line_of(content)}: the object's kind is missing or misspelt")
    if manifest == Manifest():
        raise NothingToRead("holds no workload, Service, route, policy, ConfigMap or custom resource")
    return manifest


def parse_values(document: Document) -> Values:
    """Reads a values file that a release names."""
    return values_of(as_dict(next(iter(load_unless_template(document)), None)))


def _is_built_in(content: dict[str, Any]) -> bool:
    version = as_text(content.get("apiVersion"))
    return bool(version) and version.rpartition("/")[0] in _GROUPS


def _is_misspelt(kind: str) -> bool:
    known = (*(name for group, name in KINDS if group in _GROUPS), "Service", "Ingress", "ConfigMap")
    is_miscased = kind not in known and kind.lower() in map(str.lower, known)
    return is_miscased or not (kind.isascii() and kind.isalnum())


def is_read(content: dict[str, Any]) -> bool:
    """Whether a rendered object is worth reading. These kinds are large or many, and give nothing."""
    if (kind := as_text(content.get("kind"))) == "Secret":
        return bool(secret_handles(content))
    return kind not in ("CustomResourceDefinition", "Role", "ClusterRole")


def manifest_of(contents: list[Any], document: Document) -> Manifest:
    manifest = Manifest()
    for content in objects_in(contents):
        (group, kind), metadata = group_and_kind(content), as_dict(content.get("metadata"))
        name, namespace = as_text(metadata.get("name")), as_text(metadata.get("namespace"))
        if "{{" in kind + name + namespace:
            raise CannotRead(UNRENDERED)
        if resource := resource_of(content):
            manifest.resources.append(resource)
        if name:
            _add(manifest, group, (kind, name, namespace, line_of(metadata["name"])), content)
    want_values_files(manifest, document)
    return manifest


def want_values_files(manifest: Manifest, document: Document) -> None:
    for release in manifest.releases:
        document.wants |= {name: VALUES for kind, name, _ in release.layers if kind == "file"}


def _add(manifest: Manifest, group: str, head: Head, content: dict[str, Any]) -> None:
    kind, spec = head[0], as_dict(content.get("spec"))
    typed, built_in = (group, kind), kind if group in _GROUPS else ""
    if row := KINDS.get(typed) or KINDS.get(("apps", built_in)):
        if not is_old_revision(content):
            manifest.workloads.append(controller_of(head, content, row))
    elif built_in == "Service":
        manifest.services.append(_service(head, content, spec))
    elif built_in == "ConfigMap":
        manifest.config_maps.append(config_map_of(head, as_dict(content.get("data"))))
    elif built_in == "Secret":
        if (secret := secret_of(head, content)).values:
            manifest.config_maps.append(secret)
    elif typed == ("external-secrets.io", "ExternalSecret"):
        if at(spec, "target", "template", "data"):
            manifest.config_maps.append(secret_template_of(head, spec))
    elif built_in == "ServiceAccount":
        if roles := roles_of(content["metadata"]):
            manifest.accounts.append(shapes.Account(*head, roles))
    elif built_in == "Namespace":
        if labels := labels_of(at(content, "metadata", "labels")):
            manifest.namespaces.append(shapes.Namespace(*head, labels))
    elif typed in ROUTE_KINDS:
        manifest.routers.append(router_of(group, head, spec))
    elif typed in POLICY_KINDS:
        if permits := list(filter(names_both_ends, POLICY_KINDS[typed](content))):
            manifest.policies.append(shapes.Policy(*head, permits))
    elif typed in OPERATOR_KINDS:
        controller, routers = operated_of(head, content, OPERATOR_KINDS[typed])
        manifest.workloads.append(controller)
        manifest.routers += routers
    elif typed in MONITOR_KINDS:
        manifest.monitors.append(monitor_of(group, head, spec))
    elif typed == dapr.KIND:
        manifest.components += dapr.components_in(content)
    elif typed in INSTALL_KINDS:
        manifest.releases += [install.stored() for install in installs_of(content)]
    elif typed == ("kustomize.toolkit.fluxcd.io", "Kustomization"):
        manifest.placements += _placements(head, spec)
    elif group == "source.toolkit.fluxcd.io" and kind in ("OCIRepository", "HelmChart"):
        chart = as_host(posixpath.basename(first_text(spec, "chart", "url")))
        manifest.chart_sources.append(shapes.ChartSource(*head, chart))


def _service(head: Head, content: dict[str, Any], spec: dict[str, Any]) -> shapes.Service:
    ports = []
    for port in dicts(spec.get("ports")):
        if number := as_port(port.get("port")):
            target = as_text(port.get("targetPort")).lstrip("0") or str(number)
            ports.append((number, as_text(port.get("name")), target, line_of(port["port"])))
    labels = labels_of(at(content, "metadata", "labels"))
    ips = list(filter(_IP.fullmatch, [as_text(spec.get("loadBalancerIP")), *texts(spec.get("externalIPs"))]))
    return shapes.Service(
        *head, labels_of(spec.get("selector")), ports, as_text(spec.get("externalName")), labels, ips
    )


def _placements(head: Head, spec: dict[str, Any]) -> list[shapes.Placement]:
    substitutes = as_dict(at(spec, "postBuild", "substitute"))
    variables = [
        Entry(name, scrub(name, as_text(value)), line_of(name)) for name, value in substitutes.items()
    ]
    holders = dicts(at(spec, "postBuild", "substituteFrom"))
    config_maps = [as_host(holder.get("name")) for holder in holders if holder.get("kind") == "ConfigMap"]
    if not (path := key_from(".", as_text(spec.get("path")).lstrip("/"))):
        return []
    components = [key for folder in texts(spec.get("components")) if (key := key_from(path, folder))]
    namespace = as_host(spec.get("targetNamespace"))
    return [shapes.Placement(*head, path, namespace, variables, config_maps, components)]
