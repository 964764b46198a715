"""Merges and checks the built-in definitions and a user's folder into one `Registry`."""

from collections import defaultdict
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kgraph_platform.errors import KgraphError
from kgraph_platform.registry.definitions import (
    Attribute,
    Definition,
    Entity,
    Evidence,
    Registry,
    Relationship,
)
from kgraph_platform.registry.faults import Fault, RegistryError
from kgraph_platform.registry.parse import KeyPath, RegistryFile, parse_folder
from kgraph_platform.registry.salvage import DefinitionT, salvage
from kgraph_platform.registry.validate import Faulty, find_faults

BUILT_IN = Path(str(files("registry_defs")))

_SECTIONS = ("attributes", "entities", "relationships")
# A second definition of a name may only add to these lists, or replace these values.
_APPENDED = {
    "attributes": {"synonyms"},
    "entities": {"descriptive", "sources"},
    "relationships": {"rules"},
    "evidence": {"rewrites"},
}
_REPLACED = {"ttl"}


def load_registry(user_folder: Path | None = None) -> Registry:
    """Load the registry, or raise `RegistryError` with every fault in every file."""
    if user_folder is None:
        return _built_in()
    if not user_folder.is_dir():
        raise KgraphError(f"The registry folder {user_folder} does not exist, or is not a folder.")
    return _load(BUILT_IN, user_folder)


@cache
def _built_in() -> Registry:
    return _load(BUILT_IN)


def _load(*folders: Path) -> Registry:
    draft = _Draft()
    for folder in folders:
        for file in parse_folder(folder, draft.faults):
            draft.add(file)
    return draft.resolve()


class _Draft:
    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self._faulty: Faulty = set()
        self._parts: dict[KeyPath, list[tuple[RegistryFile, dict[str, Any]]]] = defaultdict(list)

    def add(self, file: RegistryFile) -> None:
        for section, content in self._mapping(file, (), file.content).items():
            if section == "evidence":
                self._parts[section,].append((file, self._mapping(file, (section,), content)))
            elif section in _SECTIONS:
                for name, fields in self._mapping(file, (section,), content).items():
                    self._parts[section, name].append((file, self._mapping(file, (section, name), fields)))
            else:
                expected = ", ".join(_APPENDED)
                self.faults.append(file.fault((section,), f"unknown section '{section}'; use {expected}"))

    def resolve(self) -> Registry:
        attributes = self._section("attributes", Attribute)
        entities = self._section("entities", Entity)
        relationships = self._section("relationships", Relationship)
        evidence = self._definition(("evidence",), Evidence)
        registry = Registry(
            attributes=attributes, entities=entities, relationships=relationships, evidence=evidence
        )
        self.faults += [self._fault(keys, message) for keys, message in find_faults(registry, self._faulty)]
        if self.faults:
            raise RegistryError(self.faults)
        return registry

    def _mapping(self, file: RegistryFile, keys: KeyPath, content: object) -> dict[str, Any]:
        if content is not None and not isinstance(content, dict):
            self.faults.append(file.fault(keys, f"{_dotted(keys) or 'the file'} must be a mapping"))
        return content if isinstance(content, dict) else {}

    def _section(self, section: str, model: type[DefinitionT]) -> dict[str, DefinitionT]:
        return {str(keys[1]): self._definition(keys, model) for keys in self._parts if keys[0] == section}

    def _definition(self, keys: KeyPath, model: type[DefinitionT]) -> DefinitionT:
        fields = self._merge(keys, model)
        try:
            return model.model_validate(fields)
        except ValidationError as error:
            for fault in error.errors():
                message = {"extra_forbidden": "unknown key", "missing": "this is required"}.get(
                    fault["type"], fault["msg"].removeprefix("Value error, ")
                )
                # Pydantic also calls a list too short when its only items are faulty.
                if fault["type"] != "too_short" or not fault["input"]:
                    self.faults.append(self._fault((*keys, *fault["loc"]), message))
                location = (*keys, *fault["loc"])
                self._faulty.update(location[:depth] for depth in range(1, len(location) + 1))
        return salvage(model, fields)

    def _merge(self, keys: KeyPath, model: type[Definition]) -> dict[str, Any]:
        # Files that only add rewrites may come before the one that defines the evidence.
        (first, fields), *extensions = sorted(self._parts[keys], key=lambda part: "rewrites" in part[1])
        merged = {key: value for key, value in fields.items() if value is not None}
        appended = _APPENDED.get(str(keys[0]), set())
        for file, extension in extensions:
            for key, value in extension.items():
                default = model.model_fields[key].default if key in model.model_fields else None
                if key in appended:
                    earlier = _as_list(merged.get(key, default))
                    merged[key] = earlier + [item for item in _as_list(value) if item not in earlier]
                elif key in _REPLACED:
                    merged[key] = value
                elif key != "brief" and value != merged.get(key, default):
                    allowed = ", ".join(sorted((appended | _REPLACED) & model.model_fields.keys()))
                    hint = f"; another file may only add {allowed}" if allowed else ""
                    message = f"{_dotted(keys)} is already defined in {first.path.name}{hint}"
                    self.faults.append(file.fault((*keys, key), message))
        return merged

    def _fault(self, keys: KeyPath, message: str) -> Fault:
        """Place a fault in the file that gave the value, which for a merged list may be any of them."""
        owner = keys[:1] if keys[0] == "evidence" else keys[:2]
        parts, within = self._parts[owner], keys[len(owner) :]
        message = f"{_dotted(keys)}: {message}"
        givers = [(file, fields[str(within[0])]) for file, fields in parts if within and within[0] in fields]
        if len(within) > 1 and isinstance(index := within[1], int):
            for file, items in givers:
                if index < len(_as_list(items)):
                    return file.fault((*owner, within[0], index, *within[2:]), message)
                index -= len(_as_list(items))
        return (givers or parts)[-1][0].fault(keys, message)


def _as_list(value: object) -> list[Any]:
    return (
        list(value) if isinstance(value, list | tuple) else [value] if isinstance(value, str | dict) else []
    )


def _dotted(keys: KeyPath) -> str:
    return " > ".join(key for key in keys if isinstance(key, str))
