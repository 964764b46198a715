"""What is known of modules that are not in the source. `modules/` describes the common ones."""

import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from kgraph_platform.crawler.formats.terraform.configuration import Configuration
from kgraph_platform.crawler.formats.terraform.hcl import parse_body
from kgraph_platform.regexes import regex

_FOLDER = Path(__file__).with_name("modules")
_ON_GITHUB = regex(r"(?:.*[/@:])?github\.com[:/]([\w-]+)/terraform-([a-z0-9]+)-([\w-]+?)(?:\.git)?(/.*)?")
_IN_A_REGISTRY = regex(
    r"(?:tfr://)?(?:registry\.(?:terraform\.io|opentofu\.org))?/?([\w-]+/[\w-]+/\w+)(/.*)?"
)


def _in_registry(source: str) -> str:
    """As `namespace/name/provider//folder`, or else the source as it is."""
    source = source.partition("?")[0].lower()
    if found := _ON_GITHUB.fullmatch(source):
        module, folder = f"{found[1]}/{found[3]}/{found[2]}", found[4]
    elif found := _IN_A_REGISTRY.fullmatch(source):
        module, folder = found.groups()
    else:
        return source
    return f"{module}//{(folder or '').strip('/.')}".removesuffix("//")


@cache
def _descriptions() -> dict[str, Path]:
    return {path.stem.lower(): path for path in _FOLDER.glob("*.tf")}


@cache
def _configuration(path: Path) -> Configuration:
    configuration = Configuration()
    configuration.add(parse_body(path.read_text(encoding="utf-8"), ""))
    return configuration


@cache
def _lines(name: str) -> list[list[str]]:
    lines = (_FOLDER / name).read_text(encoding="utf-8").lower().splitlines()
    return [words for line in lines if (words := line.partition("#")[0].split())]


def described(source: str) -> Configuration | None:
    stem = re.sub("/+", ".", _in_registry(source))
    stems = (stem, *(other for pattern, other in _lines("aliases.txt") if fnmatchcase(stem, pattern)))
    return next((_configuration(_descriptions()[one]) for one in stems if one in _descriptions()), None)


def is_harmless(source: str) -> bool:
    """Whether it declares nothing that the graph would show."""
    names = (name := _in_registry(source), name.partition("//")[0])
    return any(fnmatchcase(name, pattern) for pattern, *_ in _lines("harmless.txt") for name in names)
