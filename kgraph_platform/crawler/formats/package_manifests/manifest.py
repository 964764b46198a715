"""What is kept of a package manifest."""

from collections.abc import Iterable, Iterator
from typing import Literal
from xml.etree import ElementTree

import msgspec

from kgraph_platform.crawler.claims import BuiltHere, Claim, Thing, Uses
from kgraph_platform.crawler.formats import ParseError
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

# Not a URL or a path, which may hold a credential.
_VERSION = regex(r"[\w.*+^~<>=!|, \[\]()-]{1,100}")


class Package(msgspec.Struct, array_like=True):
    ecosystem: str
    name: str
    version: str
    line: int | None = None
    module: str = ""
    """Of a Gradle build: the module that requires it, or `*` for all of them."""


class Manifest(msgspec.Struct, omit_defaults=True):
    packages: list[Package] = []
    name: str = ""
    modules: list[str] = []
    """The names of the source's other projects that it requires or inherits from, apart from `packages`."""
    images: list[str] = []
    """Those that it builds."""
    role: Literal["", "server", "application", "no service"] = ""
    catalog: dict[str, list[Package]] = {}
    """Of a Gradle version catalog: what each accessor stands for."""


def packages(ecosystem: str, wanted: Iterable[tuple[str, str]]) -> list[Package]:
    return [
        Package(ecosystem, name, version if _VERSION.fullmatch(version) else "") for name, version in wanted
    ]


def load_xml(text: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ParseError(f"line {error.position[0]}: not valid XML") from None


def requirements_of(key: str, required: Iterable[Package], folder: str = "") -> Iterator[Claim]:
    for package in required:
        attributes = {
            "code.package.ecosystem": package.ecosystem,
            "code.package.name": package.name,
            "code.package.version": package.version,
        }
        yield Uses(Place(key, package.line), BuiltHere(folder), "requires", Thing("code.package", attributes))
