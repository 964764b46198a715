"""Maven's project files."""

import re

from kgraph_platform.crawler.formats.common.names import image_names
from kgraph_platform.crawler.formats.package_manifests.manifest import (
    Manifest,
    load_xml,
    packages,
)
from kgraph_platform.regexes import regex

_PROPERTY = regex(r"\$\{([^}]{1,200})\}")
# Where Jib, Spring Boot and the Docker plugins are told what to call the image.
_IMAGE_PATHS = ("to/image", "image/name", "imageName", "repository", "images/image/name")
_IMAGE_PLUGIN = regex("jib|docker|spring-boot")
_APPLICATION_PLUGINS = {"spring-boot-maven-plugin", "micronaut-maven-plugin"}


def pom(text: str) -> Manifest:
    project = load_xml(text)
    known = {
        setting.tag.rpartition("}")[2]: setting.text or "" for setting in project.iterfind("{*}properties/*")
    }
    for name in ("groupId", "version", "artifactId"):
        inherited = project.findtext(f"{{*}}parent/{{*}}{name}", "")
        known[f"project.{name}"] = project.findtext(f"{{*}}{name}") or inherited
    known["project.name"] = known["project.artifactId"]

    def filled(value: str | None) -> str:
        return _PROPERTY.sub(lambda use: known.get(use[1], use[0])[:200], value or "").strip()

    wanted = []
    for dependency in project.iterfind("{*}dependencies/{*}dependency"):
        tags = ("groupId", "artifactId", "version", "scope")
        group, name, version, scope = (filled(dependency.findtext(f"{{*}}{tag}")) for tag in tags)
        if scope != "test":
            wanted.append((f"{group}:{name}", version))
    manifest = Manifest(packages("maven", wanted), filled(project.findtext("{*}artifactId")))
    if parent := filled(project.findtext("{*}parent/{*}artifactId")):
        manifest.modules = [parent]
    if filled(project.findtext("{*}packaging")) == "pom":
        manifest.role = "no service"
        return manifest
    for plugin in project.iterfind(".//{*}build/{*}plugins/{*}plugin"):
        name = filled(plugin.findtext("{*}artifactId"))
        if name in _APPLICATION_PLUGINS:
            manifest.role = "application"
        elif name == "quarkus-maven-plugin":
            manifest.role = "server"
        for path in _IMAGE_PATHS if _IMAGE_PLUGIN.search(name) else ():
            found = plugin.iterfind(".//{*}configuration/{*}" + path.replace("/", "/{*}"))
            manifest.images += image_names(filled(filled(image.text)) for image in found)
    return manifest


def built_jar(text: str) -> Manifest:
    fields = dict(re.findall(r"(?m)^(\w+)=(\S+)", text))
    if not fields.keys() >= {"groupId", "artifactId"}:
        return Manifest()
    name = f"{fields['groupId']}:{fields['artifactId']}"
    return Manifest(packages("maven", [(name, fields.get("version", ""))]))
