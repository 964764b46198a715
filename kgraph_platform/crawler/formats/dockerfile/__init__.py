"""What a Dockerfile builds its image from, and the ports, variables and command that it gives it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from kgraph_platform.crawler.claims import MAX_LISTED, Claim, Project, Setting, Stage, Stages
from kgraph_platform.crawler.formats import Document, Format, LimitError, NothingToRead, is_vendored, key_from
from kgraph_platform.crawler.formats.common.names import name_digest
from kgraph_platform.crawler.formats.common.values import command_entries, setting_claims
from kgraph_platform.crawler.formats.dockerfile.instructions import (
    bind_mounts,
    instructions,
    modules_in,
    split,
)
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.crawler.formats.package_manifests.manifest import Package, requirements_of
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

MEDIA_TYPE = "text/x-dockerfile"

_VARIABLE = regex(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]{0,512}))?\})")
_IMAGE = regex(r"((?:[\w.-]+:\d+/)?[\w./-]+)(?::([^@]+))?(?:@(.+))?")
_MAX_VALUE_LENGTH = 2048
_MAX_STAGES = 256
_NO_DOCKERFILE = (
    ".md",
    ".py",
    ".go",
    ".js",
    ".ts",
    ".java",
    ".dockerignore",
    ".yml",
    ".yaml",
    ".json",
    ".sh",
)


class Dockerfile(msgspec.Struct):
    images: list[Package]
    stages: dict[str, Stage]
    ports: list[str]
    """Of its last stage."""
    settings: list[Setting]


@dataclass
class _State:
    """What a stage has so far."""

    stage: Stage = field(default_factory=lambda: Stage([], [], []))
    ports: list[str] = field(default_factory=list)
    variables: dict[str, tuple[str, int]] = field(default_factory=dict)
    commands: dict[str, list[tuple[str, int]]] = field(default_factory=dict)

    def settings(self, file: str) -> list[Setting]:
        variables = ((name, *value) for name, value in self.variables.items())
        command = command_entries(self.commands.get("ENTRYPOINT", []) + self.commands.get("CMD", []))
        return setting_claims(file, variables, "image") + [
            Setting(Place(file, entry.line), entry.name, entry.value or "", "image") for entry in command
        ]

    def take(self, other: Stage) -> None:
        for own, theirs in zip(self.stage, other, strict=True):
            own[:] = list(dict.fromkeys(own + theirs))[:MAX_LISTED]


class _Reader:
    def __init__(self) -> None:
        self.images: list[Package] = []
        self.named: dict[str, _State] = {}
        self.state = _State()
        self._numbered: dict[str, _State] = {}
        self._values: dict[str, str] = {}

    def read(self, instruction: str, arguments: str, line: int) -> None:
        written = split(arguments)
        words = [self._filled(word) for word in written if not word.startswith("--")]
        if instruction in ("CMD", "ENTRYPOINT"):
            # The shell fills these in when the container starts, from variables that a manifest may replace.
            is_json = arguments.startswith("[")
            self.state.commands[instruction] = [
                (part, line) for part in (written if is_json else [arguments])
            ]
        if instruction in ("CMD", "ENTRYPOINT", "RUN", "COPY", "ADD"):
            modules = modules_in([self._filled(word) for word in written])
            self.state.take(Stage([], [], [name_digest(name) for name in modules if name]))
        if not words:
            return
        if instruction in ("ARG", "ENV"):
            self._set(words, line, is_kept=instruction == "ENV")
        elif instruction == "EXPOSE":
            ports = (port.lower() for port in words if re.fullmatch(r"[\d-]+(/\w+)?", port))
            self.state.ports += [port if "/" in port else f"{port}/tcp" for port in ports][:MAX_LISTED]
        elif instruction == "FROM":
            self._start(words, line)
        elif instruction in ("COPY", "ADD"):
            origin = next((word.partition("=")[2] for word in written if word.startswith("--from=")), "")
            self._copy(origin, words[:-1])
        elif instruction == "RUN":
            for mount in bind_mounts(written):
                self._copy(mount.get("from", ""), [self._filled(mount.get("source", mount.get("src", ".")))])

    def _filled(self, word: str) -> str:
        word = _VARIABLE.sub(lambda use: self._values.get(use[1] or use[2]) or use[3] or use[0], word)
        return word[:_MAX_VALUE_LENGTH]

    def _set(self, words: list[str], line: int, is_kept: bool) -> None:
        is_paired = "=" in words[0]
        named = (
            [word.partition("=")[::2] for word in words] if is_paired else [(words[0], " ".join(words[1:]))]
        )
        self._values |= {name: value for name, value in named if value}
        if is_kept:
            self.state.variables |= {
                name: (value, line) for name, value in named if name.isidentifier() or "." in name
            }

    def _start(self, words: list[str], line: int) -> None:
        if len(self._numbered) >= _MAX_STAGES:
            raise LimitError(f"line {line}: more than {_MAX_STAGES} stages")
        base = words[0].lower()
        earlier = self.named.get(base, _State())
        self.state = _State(
            ports=earlier.ports[:MAX_LISTED],
            variables=dict(earlier.variables),
            commands=dict(earlier.commands),
        )
        self.state.take(earlier.stage)
        if base not in self.named and base != "scratch" and (image := _IMAGE.fullmatch(words[0])):
            name = image[1].removeprefix("docker.io/").removeprefix("library/")
            version = image[2] or image[3] or ""
            self.images.append(Package("docker", name, "" if "$" in version else version, line))
            self.state.stage.bases.append(name)
        self._numbered[str(len(self._numbered))] = self.named[""] = self.state
        if len(words) == 3:
            self.named[words[2].lower()] = self.state

    def _copy(self, origin: str, sources: list[str]) -> None:
        if not origin:
            paths = (key_from(".", source.lstrip("/")) for source in sources if not source.startswith("<<"))
            self.state.take(Stage([], list(filter(None, paths)), []))
        elif other := self.named.get(origin.lower()) or self._numbered.get(origin):
            self.state.take(other.stage)


def _parse(document: Document) -> Dockerfile:
    if is_vendored(document.key):
        raise NothingToRead("another project's file")
    reader, key = _Reader(), document.key
    for instruction in instructions(document.text()):
        reader.read(*instruction)
    if not reader.named:
        raise NothingToRead("has no FROM")
    settings = [
        msgspec.structs.replace(setting, stage=name)
        for name, state in reader.named.items()
        for setting in state.settings(key)
    ]
    stages = {name: state.stage for name, state in reader.named.items()}
    return Dockerfile(reader.images, stages, reader.state.ports, settings)


def _recognises(name: str, text: str) -> bool:
    return not name.endswith(_NO_DOCKERFILE)


def _claims(facts: Facts) -> Iterator[Claim]:
    for key, file in facts.of(MEDIA_TYPE, Dockerfile):
        yield Project(Place(key), file.ports)
        yield Stages(Place(key), file.stages)
        yield from file.settings
        yield from requirements_of(key, file.images)


_NAMES = ("dockerfile", "dockerfile[._-]*", "*[._-]dockerfile", "containerfile", "containerfile.*")

FORMATS = [Format(MEDIA_TYPE, _NAMES, _parse, _recognises, version=4, claims=_claims)]
