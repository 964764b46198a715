"""Gradle's build scripts, in Groovy or Kotlin, with its settings and version catalogs."""

import re
from collections.abc import Iterator
from typing import Any

from kgraph_platform.crawler.formats.common.flatten import load_toml
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, at, texts
from kgraph_platform.crawler.formats.common.names import image_names
from kgraph_platform.crawler.formats.package_manifests.manifest import (
    Manifest,
    Package,
    packages,
)
from kgraph_platform.regexes import regex

ACCESSOR = "gradle-catalog"
"""The ecosystem of a package that a version catalog must name."""
ALL_MODULES = "*"

_COMMENT = regex(r"(?m)^[ \t]*(?://.*|/\*[\s\S]*?(?:\*/|\Z))")
_CONFIGURATION = r"""\b(?:api|implementation|compile|compileOnly|runtime|runtimeOnly)\b["']?(?=[ \t(])"""
_REQUIREMENT = regex(
    r"""["'](?P<group>[\w.-]+):(?P<name>[\w.-]+)(?::(?P<version>[^"'\n]+))?["']
    |\bgroup\s*[:=]\s*["'](?P<group2>[\w.-]+)["'],\s*name\s*[:=]\s*["'](?P<name2>[\w.-]+)["']
    (?:,\s*version\s*[:=]\s*["'](?P<version2>[^"'\n]+))?
    |\bproject\s*\((?:path\s*[:=]\s*)?["'](?P<project>[\w:.-]+)|\bprojects\.(?P<project2>[\w.]+)
    |\blibs\.(?P<accessor>[\w.]+)""",
    re.VERBOSE,
)
# A list of requirements goes on after a comma or an opening bracket.
_TOKEN = regex(
    rf"""(?P<requirement>{_CONFIGURATION}(?:[,(\[][ \t]*\n|[^\n{{}};]|(?<=\$)\{{[\w.]*\}})*)
    |(?P<all>\b(?:subprojects|allprojects|configure\s*\(\s*(?:sub|all)projects\s*\)))\s*\{{
    |\bproject\s*\(\s*["'](?P<module>[\w:.-]+)["']\s*\)\s*\{{
    |(?P<ignored>\bconstraints\s*\{{)|[{{}}]""",
    re.VERBOSE,
)
_IMAGE = regex(r"""\b(?:to\s*\{\s*image|to\.image|imageName)(?:\.set)?[ \t=(]+["']([^"'\n]+)""")
_PLUGIN = regex(
    r"""["'](?:(?:org\.springframework\.|spring-)boot|io\.micronaut\.application|io\.ktor\.plugin)["']"""
    r"|plugins\.spring\.?[bB]oot\b"
)


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Each statement that requires something, with the module whose block it lies in."""
    modules: list[str | None] = [""]
    for token in _TOKEN.finditer(text):
        if token["requirement"]:
            if modules[-1] is not None:
                yield token[0], modules[-1]
        elif token[0] == "}":
            if len(modules) > 1:
                modules.pop()
        elif token["all"] or token["module"]:
            modules.append(ALL_MODULES if token["all"] else token["module"].rpartition(":")[2])
        else:
            modules.append(None if token["ignored"] else modules[-1])


def build_script(text: str) -> Manifest:
    text, manifest = _COMMENT.sub("", text), Manifest()
    known = dict(re.findall(r"""\b(\w+)[ \t]*=[ \t]*["']([\w.+-]{1,100})["']""", text))

    def filled(value: str) -> str:
        return re.sub(r"\$\{?(\w+)\}?", lambda use: known.get(use[1], use[0]), value)

    for statement, module in _blocks(text):
        for found in _REQUIREMENT.finditer(statement.partition("exclude")[0]):
            if project := found["project"] or found["project2"]:
                manifest.modules += [] if module else [re.split("[:.]", project)[-1]]
                continue
            if found["accessor"]:
                package = Package(ACCESSOR, found["accessor"].removesuffix(".get"), "")
            else:
                name = f"{found['group'] or found['group2']}:{found['name'] or found['name2']}"
                [package] = packages("maven", [(name, filled(found["version"] or found["version2"] or ""))])
            package.module = module
            manifest.packages.append(package)
    manifest.images = image_names(map(filled, _IMAGE.findall(text)))
    if not re.search(r"\b(subprojects|allprojects)\b|\bapply[ (]false", text):
        manifest.role = "server" if re.search("""["']io.quarkus["']""", text) else ""
        manifest.role = "application" if _PLUGIN.search(text) else manifest.role
    return manifest


def settings_script(text: str) -> Manifest:
    name = re.search(r"""rootProject\.name[ \t]*=[ \t]*["']([\w. -]+)["']""", _COMMENT.sub("", text))
    return Manifest(name=name[1] if name else "")


def version_catalog(text: str) -> Manifest:
    content = load_toml(text)
    versions = as_dict(content.get("versions"))
    catalog = {
        _accessor(alias): packages("maven", [_library(library, versions)])
        for alias, library in as_dict(content.get("libraries")).items()
    }
    bundles = {
        f"bundles.{_accessor(alias)}": [
            package for member in texts(members) for package in catalog.get(_accessor(member), ())
        ]
        for alias, members in as_dict(content.get("bundles")).items()
    }
    return Manifest(catalog=catalog | bundles)


def _accessor(alias: str) -> str:
    return re.sub("[-_]", ".", alias)


def _library(library: Any, versions: dict[str, Any]) -> tuple[str, str]:
    coordinates = as_text(at(library, "module") or library)
    group, name, version, *_ = *coordinates.split(":"), "", ""
    group, name = group or as_text(at(library, "group")), name or as_text(at(library, "name"))
    stated = versions.get(as_text(at(library, "version", "ref"))) or at(library, "version")
    return f"{group}:{name}", version or as_text(stated)
