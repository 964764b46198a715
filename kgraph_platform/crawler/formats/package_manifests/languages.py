"""The package manifests of Python, JavaScript, Go, Ruby, PHP and Rust."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from kgraph_platform.crawler.formats import ParseError
from kgraph_platform.crawler.formats.common.flatten import load_toml
from kgraph_platform.crawler.formats.common.json_text import json_loaded
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, at, texts
from kgraph_platform.crawler.formats.package_manifests.manifest import Manifest, Package, packages
from kgraph_platform.regexes import regex

_GO_MODULE = regex(r'^module[ \t]+"?([\w./~-]+)', re.MULTILINE)
_GO_REQUIRE = regex(r"^require[ \t]*(?:\(([^)]*)\)|(.+))", re.MULTILINE)
_GEM = regex(r"""gem[ (]+["']([\w.-]+)["'](?:, *["']([^"']+)["'])?""")
_GROUPS = regex(r"(?:^group\b|\bgroups?(?::| *=>)) *(\[[^]]*|%i\[[^]]*|[^#]*)")


def _python_packages(wanted: Iterable[tuple[str, str]]) -> list[Package]:
    return packages("pypi", ((name, version.removeprefix("==")) for name, version in wanted))


def _requirements(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    from packaging.requirements import InvalidRequirement, Requirement

    for line in lines:
        try:
            requirement = Requirement(re.split(r"\s(?:#|--)|\\$", line)[0].strip())
        except InvalidRequirement:
            continue
        yield requirement.name, str(requirement.specifier)


def _versions(table: Any) -> Iterator[tuple[str, str]]:
    return ((name, as_text(at(wanted, "version") or wanted)) for name, wanted in as_dict(table).items())


def _json(text: str) -> Any:
    try:
        return json_loaded(text)
    except json.JSONDecodeError as error:
        raise ParseError(f"line {error.lineno}: not valid JSON") from None
    except ValueError:
        raise ParseError("a number in it has too many digits") from None


def requirements(text: str) -> Manifest:
    return Manifest(_python_packages(_requirements(text.splitlines())))


def python_project(text: str) -> Manifest:
    content = load_toml(text)
    poetry = at(content, "tool", "poetry")
    wanted = [
        *_requirements(texts(at(content, "project", "dependencies"))),
        *_versions(at(poetry, "dependencies") or content.get("packages")),
    ]
    name = as_text(at(content, "project", "name") or at(poetry, "name"))
    return Manifest(_python_packages(pair for pair in wanted if pair[0] != "python"), name)


def npm(text: str) -> Manifest:
    content, sections = _json(text), ("dependencies", "optionalDependencies", "peerDependencies")
    wanted = (pair for section in sections for pair in _versions(at(content, section)))
    manifest = Manifest(packages("npm", wanted), as_text(at(content, "name")))
    if re.search(r"\b(next|nuxt|nest|strapi) start\b|\bremix-serve\b", str(at(content, "scripts"))):
        manifest.role = "server"
    return manifest


def go(text: str) -> Manifest:
    direct = re.sub(r"//.*", "", re.sub(r"(?m)^.*// indirect.*", "", text))
    lines = (
        line.split()
        for block, single in _GO_REQUIRE.findall(direct)
        for line in (block or single).splitlines()
    )
    wanted = ((words[0].strip('"'), words[1]) for words in lines if len(words) == 2)
    module = _GO_MODULE.search(text)
    return Manifest(packages("golang", wanted), module[1] if module else "")


def _is_only_for_development(code: str) -> bool:
    listed = _GROUPS.search(code)
    groups = (
        set(re.findall(r"\b(?!do\b|i\b)(\w+)\b(?!:)", listed[1])) - {"true", "false"} if listed else set()
    )
    return bool(groups) and groups <= {"development", "test"}


def gemfile(text: str) -> Manifest:
    wanted, skipped_indent = [], None
    for line in text.splitlines():
        code = line.partition("#")[0].strip()
        indent = len(line) - len(line.lstrip())
        if skipped_indent is not None:
            skipped_indent = None if code == "end" and indent <= skipped_indent else skipped_indent
        elif _is_only_for_development(code[:200]):
            skipped_indent = indent if code.startswith("group") else None
        elif gem := _GEM.match(code):
            wanted.append((gem[1], gem[2] or ""))
    is_served = any(name in ("puma", "unicorn", "passenger", "thin") for name, _ in wanted)
    return Manifest(packages("gem", wanted), role="server" if is_served and "gemspec" not in text else "")


def composer(text: str) -> Manifest:
    content = _json(text)
    # What has no vendor is PHP itself or an extension.
    wanted = {name: version for name, version in _versions(at(content, "require")) if "/" in name}
    has_framework = not wanted.keys().isdisjoint(("laravel/framework", "symfony/framework-bundle"))
    manifest = Manifest(packages("composer", wanted.items()), as_text(at(content, "name")))
    if has_framework and at(content, "type") == "project":
        manifest.role = "server"
    return manifest


def cargo(text: str) -> Manifest:
    content = load_toml(text)
    wanted = _versions(content.get("dependencies"))
    return Manifest(packages("cargo", wanted), as_text(at(content, "package", "name")))
