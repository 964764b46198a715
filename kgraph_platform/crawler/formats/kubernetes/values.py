"""The settings in values whose chart is not there to give them a meaning, or in a custom resource's spec."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats.common.cloud_references import GENERATED, HANDLE, UNKNOWN
from kgraph_platform.crawler.formats.common.embedded import embedded_settings
from kgraph_platform.crawler.formats.common.flatten import leaves
from kgraph_platform.crawler.formats.common.located_yaml import (
    Text,
    as_dict,
    as_text,
    dicts,
    line_of,
    load_all,
    texts,
)
from kgraph_platform.crawler.formats.common.references import reference_to
from kgraph_platform.crawler.formats.common.setting_names import (
    names_a_host,
    names_a_port,
    names_an_address,
    words,
)
from kgraph_platform.crawler.formats.common.values import setting_claims
from kgraph_platform.crawler.formats.kubernetes.charts import PART_KEYS
from kgraph_platform.crawler.formats.kubernetes.fields import (
    as_host,
    at_line,
    every,
    first_text,
    resource_handles,
    roles_of,
)
from kgraph_platform.crawler.formats.kubernetes.pods import arguments_of, as_excerpt, variable_of
from kgraph_platform.crawler.formats.kubernetes.routes import gateways_of
from kgraph_platform.crawler.formats.kubernetes.shapes import (
    SECRET,
    Backend,
    Container,
    Router,
    Values,
    Variable,
)
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

RELEASE_NAME, RELEASE_NAMESPACE = "HELM_RELEASE_NAME", "HELM_RELEASE_NAMESPACE"
"""The variables that stand for what a chart would fill in."""

_RELEASE_FIELD = regex(r"\{\{-? *\$?\.Release\.(Name|Namespace) *-?\}\}")
# These hold what is downloaded, how pods are placed or checked, and secrets, but no address that is called.
_PASSED_OVER = regex(
    r"(.* )?(annotations|labels|selector|affinity|tolerations|context|probes?|dashboards|plugins|relabelings"
    r"|rules|rules map|links|bookmarks|(service|pod) monitors?|network polic(y|ies)"
    r"|image (registry|repository)"
    r"|(external|public|root|site|home|icon|logo|docs|download|redirect|callback|runbook|repo) ur[il]s?)"
    r"|registry|repo|repositor(y|ies)|resources|rbac|secrets?|string data|tls|dns names|domain|host aliases"
    r"|extra (objects|manifests|deploy)"
)
_SECRETS = regex("secrets?|stringData")
_ROUTES = regex(r"(?i)(.*ingress(es)?|(http|grpc)?routes?|ingressroute)")
_ROUTE_HOSTS = "host hostname hostName hosts hostnames hosts.host hosts.name rules.host"
_VARIABLES = regex(r"(?i)(.*[a-z_])?env(s|_?vars?|ironment(variables)?)?")
_COMMAND = regex(r"(?i).*(args|arguments|command|flags)")
_CONFIG_MAP = regex(r"(?i).*(configmaps?(name)?|varscm)")
_SECRET = regex(r"(?i).*(existingsecret|secretname)")
_SECRET_OF_VARIABLES = regex(r"(?i)secretref|envfromsecrets?|extraenvvarssecret")
_IMAGE = regex(r"[\w./:@-]{1,400}", re.ASCII)
_ADDRESS_LIKE = regex(r"://|[\w}]:\d\d|\.svc\b")
_DOWNLOAD = regex(
    r"(oci|git|github|gitlab)://|https?://([\w-]+\.)?(github(usercontent)?|gitlab|grafana)\.(com|io)/"
)
_MAX_COMPONENTS = 40


def inner_yaml(text: str) -> dict[str, Any]:
    """A mapping that another file holds as a text, with the lines of that file."""
    start = line_of(text)
    content = as_dict(next(iter(load_all(text, with_lines=bool(start))), None))
    # A YAML alias repeats one text, whose line must be shifted only once.
    for held in {id(held): held for held in _texts_within(content)}.values() if start else ():
        held.line += start - 1
    return content


def _texts_within(value: Any) -> Iterable[Text]:
    for path, text in leaves(value):
        yield from (step for step in (*path, text) if isinstance(step, Text))


def values_of(content: dict[str, Any], release: str = "", has_parts: bool = True) -> Values:
    """`release` is the name of the release, if that is known."""
    sections = {key: as_dict(content[key]) for key in PART_KEYS if has_parts and as_dict(content.get(key))}
    reader = _Reader(release)
    reader.read({key: value for key, value in content.items() if key not in sections}, "")
    values = reader.values
    values.is_enabled = {"true": True, "false": False}.get(as_text(content.get("enabled")))
    values.full_name = reader.name(content.get("fullnameOverride"))
    values.chart_name = reader.name(content.get("nameOverride"))
    values.parts = {key: values_of(section, release, False) for key, section in sections.items()}
    named = (*as_dict(content.get("service")), *as_dict(content.get("controllers")), *content)
    components = (key for key in named if key not in sections and not isinstance(content.get(key), str))
    values.components = list(dict.fromkeys("-".join(words(key)) for key in components))[:_MAX_COMPONENTS]
    return values


def _is_passed_over(key: str) -> bool:
    return bool(_PASSED_OVER.fullmatch(" ".join(words(key))))


def _takes_a_bare_word(key: str) -> bool:
    """Under other keys, a bare word is a class, a claim or a mode that may be named like a service."""
    return names_a_host(key) or names_a_port(key) or words(key)[-1] in ("service", "svc")


def _has_handle(text: str) -> bool:
    """Whether it names a cloud's resource or a stored value, which it may do under any key."""
    return any(handle not in (UNKNOWN, GENERATED) for handle in HANDLE.findall(text))


def routed_to(routers: Iterable[Router], name: str, namespace: str, host: str) -> list[Router]:
    """The routes that values ask for, once it is known what they belong to."""
    return [
        replace(
            router,
            name=name,
            namespace=namespace,
            rules=[(hosts, [Backend(host, "", "", router.line)]) for hosts, _ in router.rules],
        )
        for router in routers
    ]


class _Reader:
    def __init__(self, release: str) -> None:
        self.values = Values(Container("", 0))
        self._container = self.values.container
        self._filled_in = {
            "Name": release or reference_to(RELEASE_NAME),
            "Namespace": reference_to(RELEASE_NAMESPACE),
        }
        self._variables: set[str] = set()

    def _text(self, value: Any) -> Text:
        return at_line(
            _RELEASE_FIELD.sub(lambda field: self._filled_in[field[1]], as_text(value)), line_of(value)
        )

    def name(self, value: Any) -> str:
        return as_host(self._text(value))

    def read(self, section: dict[str, Any], path: str) -> None:
        self._container.roles += roles_of(section)
        if section.get("type") == "configMap":
            self._mount(section)
        elif section.get("type") == "secret":
            self._mount(section, SECRET)
        for key, value in section.items():
            if value and not (isinstance(value, dict) and value.get("enabled") == "false"):
                self._field(key, value, f"{path}.{key}" if path else str(key))

    def _field(self, key: str, value: Any, path: str) -> None:
        if key == "fullnameOverride":
            self.values.hosts += filter(None, [self.name(value)])
        elif key.lower().endswith(("image", "images", "imagename")):
            self._image(value, path)
        elif _SECRET_OF_VARIABLES.fullmatch(key) or (path.endswith("].secret") and "envFrom" in path):
            if "envfrom" in path.lower() or key != "secretRef":
                names = (name for name in every(value, "", "name") if self.name(name))
                self._container.secrets += [(self.name(name), line_of(name)) for name in names]
        elif _is_passed_over(key):
            for steps, text in leaves([value]) if _SECRETS.fullmatch(key) else ():
                if handles := " ".join(resource_handles(text)):
                    self._value(key, at_line(handles, text.line), ".".join(map(str, (path, *steps[1:]))))
        elif _ROUTES.fullmatch(key) and (routers := list(self._routers(as_dict(value)))):
            self.values.routers += routers
        elif _VARIABLES.fullmatch(key) and not isinstance(value, str):
            self._environment(value, path)
        elif _COMMAND.fullmatch(key) and not dicts(value):
            for entry in arguments_of([self._text(part) for part in texts(value)]):
                setting = Setting(Place("", entry.line), entry.name, entry.value or "")
                is_download = "init" in words(path) and "://" in setting.value
                self._container.settings.append(as_excerpt(setting) if is_download else setting)
        elif key == "configMapRef" or (key.endswith("VarsCM") and isinstance(value, str)):
            name = self.name(first_text(value, "", "name"))
            self._container.variables += [Variable("", None, line_of(value), name)] if name else []
        else:
            if _CONFIG_MAP.fullmatch(key):
                self._mount(value)
            elif _SECRET.fullmatch(key):
                self._mount(value, SECRET)
            self._value(key, value, path)

    def _value(self, key: str, value: Any, path: str) -> None:
        if isinstance(value, dict):
            self.read(value, path)
        elif isinstance(value, list) and value and len(texts(value)) == len(value) and names_an_address(key):
            self._value(key, at_line(",".join(value), line_of(value[0])), path)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                self._value(key, item, f"{path}[{index}]")
        elif "\n" in (text := self._text(value)).rstrip():
            name = key if "." in key else f"{key}.yaml"
            self._container.settings += embedded_settings(str(name), text, Place("", text.line))
        elif _has_handle(text):
            self._container.settings += setting_claims("", [(path, text, text.line)], "manifest")
        elif _takes_a_bare_word(key) or _ADDRESS_LIKE.search(text):
            is_link = _DOWNLOAD.match(text) or (text.startswith("http") and not names_an_address(key))
            for setting in setting_claims("", [(path, text, text.line)], "manifest"):
                self._container.settings.append(as_excerpt(setting) if is_link else setting)

    def _mount(self, value: Any, prefix: str = "") -> None:
        names = map(self.name, every(value, "", "name"))
        self._container.mounted += [prefix + name for name in names if name]

    def _image(self, value: Any, path: str) -> None:
        """Keeps the image of the release itself or of its first container, and not that of a helper."""
        is_main = path in ("image", "imageName") or ".containers." in path
        name = first_text(value, "", "repository", "name")
        image = "/".join(filter(None, (first_text(value, "registry"), name)))
        if is_main and name and _IMAGE.fullmatch(image):
            self._container.image = self._container.image or image

    def _environment(self, value: Any, path: str) -> None:
        held: Any
        entries = dicts(value) if isinstance(value, list) else []
        for text in texts(value) if isinstance(value, list) else ():
            name, _, held = text.partition("=")
            entries.append({"name": at_line(name, line_of(text)), "value": held})
        for name, held in as_dict(value).items():
            if not isinstance(held, dict) or "value" in held or "valueFrom" in held:
                entries.append({"name": name} | (held if isinstance(held, dict) else {"value": held}))
            elif "secretKeyRef" in held or "configMapKeyRef" in held:
                entries.append({"name": name, "valueFrom": held})
            elif not _is_passed_over(name):
                self._environment(held, f"{path}.{name}")
        for entry in entries:
            if not (name := as_text(entry.get("name"))):
                self.read(entry, path)
                continue
            variable = variable_of(entry | {"value": self._text(entry.get("value"))}, {})
            # Each of a release's containers has its own variables.
            variable.name = f"{path}.{name}" if name in self._variables else name
            self._variables.add(name)
            self._container.variables.append(variable)

    def _routers(self, section: dict[str, Any]) -> Iterator[Router]:
        """A section is one route to the release, or holds several by name."""
        for route in (section, *dicts(list(section.values()))):
            spec = as_dict(route.get("spec")) or route
            hosts = [host for host in texts(every(spec, *_ROUTE_HOSTS.split())) if "." in self.name(host)]
            if hosts and route.get("enabled") != "false":
                rules: list[tuple[list[str], list[Backend]]] = [(list(map(self.name, hosts)), [])]
                gateways = gateways_of(every(spec, "parentRefs")) or None
                yield Router("Ingress", "", "", line_of(hosts[0]), rules, gateways)
