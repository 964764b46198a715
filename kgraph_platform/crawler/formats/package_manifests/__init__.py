"""The libraries that a project asks for. Lock files are not read."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

import msgspec

from kgraph_platform.crawler.claims import BuiltHere, Claim, Project, Thing, Uses
from kgraph_platform.crawler.formats import Document, Format, NothingToRead, ParseError, is_vendored
from kgraph_platform.crawler.formats.common.flatten import load_toml
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, at, texts
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place

MEDIA_TYPE = "application/vnd.kgraph.package-manifest"

# Not a URL or a path, which may hold a credential.
_VERSION = re.compile(r"[\w.*+^~<>=!|, \[\]()-]{1,100}")
_GO_REQUIRE = re.compile(r"^require[ \t]*(?:\(([^)]*)\)|(.+))", re.MULTILINE)
_GRADLE = re.compile(
    r"""^[ \t]*(?:api|implementation|compile|compileOnly|runtime|runtimeOnly)\b
    [ \t(]*(?:(?:enforcedP|p)latform\()?
    (?:["']([\w.-]+):([\w.-]+)(?::([^"'\n]+))?["']
    |group\s*[:=]\s*["']([\w.-]+)["'],\s*name\s*[:=]\s*["']([\w.-]+)["']
    (?:,\s*version\s*[:=]\s*["']([^"'\n]+))?)""",
    re.MULTILINE | re.VERBOSE,
)

_Found = Iterator[tuple[str, str]]


class Package(msgspec.Struct, array_like=True):
    ecosystem: str
    name: str
    version: str
    line: int | None


def _requirements(lines: Iterable[str]) -> _Found:
    from packaging.requirements import InvalidRequirement, Requirement

    for line in lines:
        try:
            requirement = Requirement(re.split(r"\s(?:#|--)|\\$", line)[0].strip())
        except InvalidRequirement:
            continue
        yield requirement.name, str(requirement.specifier).removeprefix("==")


def _toml(text: str) -> _Found:
    content = load_toml(text)
    yield from _requirements(texts(at(content, "project", "dependencies")))
    for name, wanted in as_dict(
        at(content, "tool", "poetry", "dependencies") or content.get("packages")
    ).items():
        if name != "python":
            yield name, as_text(at(wanted, "version") or wanted).removeprefix("==")


def _npm(text: str) -> _Found:
    try:
        content: Any = json.loads(text)
    except json.JSONDecodeError as error:
        raise ParseError(f"line {error.lineno}: not valid JSON") from None
    for section in ("dependencies", "optionalDependencies", "peerDependencies"):
        yield from ((name, as_text(version)) for name, version in as_dict(at(content, section)).items())


def _go(text: str) -> _Found:
    direct = re.sub(r"//.*", "", re.sub(r"(?m)^.*// indirect.*", "", text))
    for block, single in _GO_REQUIRE.findall(direct):
        for words in map(str.split, (block or single).splitlines()):
            if len(words) == 2:
                yield words[0].strip('"'), words[1]


def _maven(text: str) -> _Found:
    try:
        project = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ParseError(f"line {error.position[0]}: not valid XML") from None
    known = {
        setting.tag.rpartition("}")[2]: setting.text or "" for setting in project.iterfind("{*}properties/*")
    }
    for name in ("groupId", "version"):
        known[f"project.{name}"] = project.findtext(f"{{*}}{name}") or project.findtext(
            f"{{*}}parent/{{*}}{name}", ""
        )
    for dependency in project.iterfind("{*}dependencies/{*}dependency"):
        group, name, version, scope = (
            re.sub(
                r"\$\{([^}]+)\}",
                lambda use: known.get(use[1], use[0]),
                dependency.findtext(f"{{*}}{tag}", ""),
            ).strip()
            for tag in ("groupId", "artifactId", "version", "scope")
        )
        if scope != "test":
            yield f"{group}:{name}", version


def _gradle(text: str) -> _Found:
    known = dict(re.findall(r"""\b(\w+)[ \t]*=[ \t]*["']([\w.+-]+)["']""", text))
    for match in _GRADLE.finditer(text):
        group, name, version = match.group(1, 2, 3) if match[1] else match.group(4, 5, 6)
        yield (
            f"{group}:{name}",
            re.sub(r"\$\{?(\w+)\}?", lambda use: known.get(use[1], use[0]), version or ""),
        )


def _built_jar(text: str) -> _Found:
    fields = dict(re.findall(r"(?m)^(\w+)=(\S+)", text))
    if fields.keys() >= {"groupId", "artifactId"}:
        yield f"{fields['groupId']}:{fields['artifactId']}", fields.get("version", "")


_READERS: dict[str, tuple[str, Callable[[str], _Found]]] = {
    "pyproject.toml": ("pypi", _toml),
    "pipfile": ("pypi", _toml),
    "package.json": ("npm", _npm),
    "go.mod": ("golang", _go),
    "pom.xml": ("maven", _maven),
    "pom.properties": ("maven", _built_jar),
    "build.gradle": ("maven", _gradle),
    "build.gradle.kts": ("maven", _gradle),
}


def _parse(document: Document) -> list[Package]:
    if is_vendored(document.key):
        raise NothingToRead("another project's file")
    requirements = ("pypi", lambda text: _requirements(text.splitlines()))
    ecosystem, read = _READERS.get(document.key.rpartition("/")[2].lower(), requirements)
    text, lines, packages = document.text(), dict[str, int](), []
    for number, line in enumerate(text.split("\n"), 1):
        for word in () if line.lstrip().startswith(("#", "//")) else re.findall(r"[\w@./-]+", line):
            lines.setdefault(word, number)
    for name, version in read(text):
        number_of_line = lines.get(name.rpartition(":")[2])
        canonical = re.sub(r"[-_.]+", "-", name).lower() if ecosystem == "pypi" else name
        packages.append(
            Package(ecosystem, canonical, version if _VERSION.fullmatch(version) else "", number_of_line)
        )
    return packages


def requirements_of(key: str, packages: list[Package]) -> Iterator[Claim]:
    for package in packages:
        attributes = {
            "code.package.ecosystem": package.ecosystem,
            "code.package.name": package.name,
            "code.package.version": package.version,
        }
        yield Uses(Place(key, package.line), BuiltHere(), "requires", Thing("code.package", attributes))


def _claims(facts: Facts) -> Iterator[Claim]:
    for key, packages in facts.of(MEDIA_TYPE, list[Package]):
        yield Project(Place(key))
        yield from requirements_of(key, packages)


FORMATS = [
    Format(
        MEDIA_TYPE, (*_READERS, "requirements*.txt", "requirements*.in"), _parse, priority=4, claims=_claims
    )
]
