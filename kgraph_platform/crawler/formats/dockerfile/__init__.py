"""A Dockerfile's base images and ports. Its variables and commands are not kept."""

import re
from collections.abc import Iterator

import msgspec

from kgraph_platform.crawler.claims import Claim, Project
from kgraph_platform.crawler.formats import Document, Format, NothingToRead, is_vendored
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.crawler.formats.package_manifests import Package, requirements_of
from kgraph_platform.model.provenance import Place

MEDIA_TYPE = "text/x-dockerfile"

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})")
_IMAGE = re.compile(r"((?:[\w.-]+:\d+/)?[\w./-]+)(?::([^@]+))?(?:@(.+))?")
_HEREDOC = re.compile(r"""\s<<-?["']?([A-Za-z_]\w*)""")
_MAX_VALUE_LENGTH = 512


class Dockerfile(msgspec.Struct):
    images: list[Package]
    ports: list[str]
    """Of its last stage."""


def _instructions(text: str) -> Iterator[tuple[str, list[str], int]]:
    escape = "`" if re.match(r"(?i)(#.*\n)?#\s*escape\s*=\s*`", text) else "\\"
    words: list[str] = []
    start, ends = 0, list[str]()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if ends:
            ends = ends[1:] if line == ends[0] else ends
        elif line and not line.startswith("#"):
            start = start if words else number
            words += line.removesuffix(escape).split()
            if not line.endswith(escape):
                yield words[0].upper(), words[1:], start
                words, ends = [], _HEREDOC.findall(" ".join(words))


def _parse(document: Document) -> Dockerfile:
    if is_vendored(document.key):
        raise NothingToRead("another project's file")
    file, values = Dockerfile([], []), dict[str, str]()
    stages: dict[str, list[str]] = {"scratch": []}
    has_stage = False

    def filled(word: str) -> str:
        word = _VARIABLE.sub(lambda use: values.get(use[1] or use[2]) or use[3] or use[0], word)
        return word.strip("\"'")[:_MAX_VALUE_LENGTH]

    for instruction, words, line in _instructions(document.text()):
        words = [word for word in words if not word.startswith("--")]
        if instruction in ("ARG", "ENV") and words:
            named = (
                [word.partition("=")[::2] for word in words]
                if "=" in words[0]
                else [(words[0], " ".join(words[1:]))]
            )
            values |= {name: filled(value) for name, value in named if value}
        elif instruction == "EXPOSE":
            ports = (port.lower() for port in map(filled, words) if re.fullmatch(r"[\d-]+(/\w+)?", port))
            file.ports += [port if "/" in port else f"{port}/tcp" for port in ports]
        elif instruction == "FROM" and words:
            base, has_stage = filled(words[0]), True
            if base.lower() not in stages and (image := _IMAGE.fullmatch(base)):
                name = image[1].removeprefix("docker.io/").removeprefix("library/")
                version = image[2] or image[3] or ""
                file.images.append(Package("docker", name, "" if "$" in version else version, line))
            file.ports = list(stages.get(base.lower(), ()))
            if len(words) == 3:
                stages[words[2].lower()] = file.ports
    if not has_stage:
        raise NothingToRead("has no FROM")
    return file


def _recognises(name: str, text: str) -> bool:
    return not name.endswith((".md", ".py", ".go", ".js", ".ts", ".java", ".dockerignore"))


def _claims(facts: Facts) -> Iterator[Claim]:
    for key, file in facts.of(MEDIA_TYPE, Dockerfile):
        yield Project(Place(key), file.ports)
        yield from requirements_of(key, file.images)


FORMATS = [
    Format(
        MEDIA_TYPE,
        ("dockerfile", "dockerfile.*", "*.dockerfile", "containerfile"),
        _parse,
        _recognises,
        claims=_claims,
    )
]
