"""Parses registry files into raw definitions, with the line of each value."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from kgraph_platform.registry.faults import Fault

MAX_FILE_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 100_000

KeyPath = tuple[str | int, ...]


@dataclass
class RegistryFile:
    path: Path
    content: Any
    lines: dict[KeyPath, int]

    def fault(self, keys: KeyPath, message: str) -> Fault:
        """Make a fault at the line of the deepest of `keys` that the file has."""
        line = next(
            self.lines[keys[:depth]] for depth in range(len(keys), -1, -1) if keys[:depth] in self.lines
        )
        return Fault(self.path, line, message)


class _TooLargeError(Exception):
    pass


def parse_folder(folder: Path, faults: list[Fault]) -> Iterator[RegistryFile]:
    for path in sorted(folder.rglob("*")):
        # Hidden folders hold editors' copies, and the second copy of each file in a mounted ConfigMap.
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.suffix.lower() in (".yaml", ".yml") and path.is_file() and not hidden:
            try:
                yield from _parse_file(path, faults)
            except yaml.MarkedYAMLError as error:
                line = error.problem_mark.line + 1 if error.problem_mark else 1
                faults.append(Fault(path, line, f"not valid YAML: {error.problem}"))
            except (yaml.YAMLError, OSError, _TooLargeError) as error:
                faults.append(Fault(path, 1, " ".join(str(error).split())))


def _parse_file(path: Path, faults: list[Fault]) -> Iterator[RegistryFile]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise _TooLargeError(f"a registry file may hold {MAX_FILE_BYTES >> 20} MiB at most")
    text = path.read_bytes()
    _check_nesting(text)
    for root in yaml.compose_all(text, yaml.CSafeLoader):
        file = RegistryFile(path, None, {(): root.start_mark.line + 1})
        file.content = _read_node(root, (), file, faults)
        if file.content:
            yield file


def _check_nesting(text: bytes) -> None:
    """Check the depth first, because composing recurses in C, and too deep a document would crash it."""
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _TooLargeError(f"values nest deeper than {MAX_DEPTH} levels")


def _read_node(node: yaml.Node, keys: KeyPath, file: RegistryFile, faults: list[Fault]) -> Any:
    """Keep scalars as text, since the definitions know their types and YAML would read `on` as true."""
    if len(keys) > MAX_DEPTH or len(file.lines) > MAX_VALUES:
        raise _TooLargeError(f"aliases expand past {MAX_DEPTH} levels or {MAX_VALUES:,} values")
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else node.value
    if isinstance(node, yaml.SequenceNode):
        file.lines.update({(*keys, index): item.start_mark.line + 1 for index, item in enumerate(node.value)})
        return [_read_node(item, (*keys, index), file, faults) for index, item in enumerate(node.value)]
    mapping = {}
    for key_node, value_node in node.value:
        key = str(key_node.value)
        file.lines[*keys, key] = key_node.start_mark.line + 1
        if key in mapping:
            faults.append(file.fault((*keys, key), f"'{key}' is given twice"))
        mapping[key] = _read_node(value_node, (*keys, key), file, faults)
    return mapping
