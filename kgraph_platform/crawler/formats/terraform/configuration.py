"""The files of a module, as one set of declarations."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from kgraph_platform.crawler.formats import Document, ParseError, folder_of
from kgraph_platform.crawler.formats.terraform.hcl import parse_body
from kgraph_platform.crawler.formats.terraform.json_syntax import parse_json_body, parse_json_values
from kgraph_platform.crawler.formats.terraform.roots import module_files
from kgraph_platform.crawler.formats.terraform.syntax import Body, Expression, dotted
from kgraph_platform.regexes import regex

_LABELS = {"resource": 2, "data": 2, "ephemeral": 2, "module": 1, "output": 1, "provider": 1, "variable": 1}
_OVERRIDE = regex(r"(?i)(.*_)?override\.")


@dataclass
class Configuration:
    declared: dict[str, dict[str, Body]] = field(default_factory=lambda: {kind: {} for kind in _LABELS})
    """By the type of block, and then by its labels and its alias, with dots between them."""
    locals: dict[str, Expression] = field(default_factory=dict)
    backend: Body | None = None

    def add(self, file: Body, overrides: bool = False) -> None:
        for block in file.blocks:
            if block.type == "locals":
                self.locals |= block.attributes
            elif block.type == "terraform":
                self.backend = next(block.blocks_of("backend", "cloud"), self.backend)
            elif block.type in _LABELS:
                if len(block.labels) != _LABELS[block.type]:
                    where = f"{block.type.file}, line {block.type.line}"
                    raise ParseError(f"{where}: a {block.type} block takes {_LABELS[block.type]} label(s)")
                alias = dotted(block.attributes.get("alias")) if block.type == "provider" else ""
                name, known = ".".join(filter(None, (*block.labels, alias))), self.declared[block.type]
                known[name] = _overridden(known[name], block) if overrides and name in known else block


def _overridden(block: Body, override: Body) -> Body:
    replaced = {*map(nested_type, override.blocks), *override.attributes}
    kept = {name: value for name, value in block.attributes.items() if name not in replaced}
    blocks = [inner for inner in block.blocks if nested_type(inner) not in replaced]
    return replace(block, attributes=kept | override.attributes, blocks=blocks + override.blocks)


def nested_type(block: Body) -> str:
    return block.labels[0] if block.type == "dynamic" and block.labels else block.type


class Files:
    """A document's files. Each is parsed once, however many stacks and calls use it."""

    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self.contents = contents
        self._by_folder: dict[str, list[str]] = {}
        for key in sorted(contents):
            self._by_folder.setdefault(folder_of(key), []).append(key)
        self._configurations: dict[str, Configuration | None] = {}

    def in_folder(self, folder: str) -> list[str]:
        return self._by_folder.get(folder, [])

    def text(self, key: str) -> str:
        try:
            return Document(key, self.contents[key]).text()
        except ParseError as error:
            raise ParseError(f"{key}: {error}") from None

    def body(self, key: str) -> Body:
        if not key.lower().endswith(".json"):
            return parse_body(self.text(key), key)
        return (parse_json_values if ".tfvars." in key.lower() else parse_json_body)(self.text(key), key)

    def configuration(self, folder: str) -> Configuration | None:
        if folder not in self._configurations:
            keys = module_files(self.in_folder(folder))
            self._configurations[folder] = self._merged(keys) if keys else None
        return self._configurations[folder]

    def _merged(self, keys: Iterable[str]) -> Configuration:
        configuration = Configuration()
        for overrides, key in sorted((bool(_OVERRIDE.match(posixpath.basename(key))), key) for key in keys):
            configuration.add(self.body(key), overrides)
        return configuration
