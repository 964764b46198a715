"""What a plan does not know yet, from the references that it lists for each argument."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from kgraph_platform.crawler.formats.cloud.stack import Block, Stack
from kgraph_platform.crawler.formats.cloud.table import listed, rows
from kgraph_platform.crawler.formats.common.cloud_references import UNKNOWN
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_list, as_text, at, dicts, texts
from kgraph_platform.crawler.formats.terraform.labels import steps_of, without_keys
from kgraph_platform.regexes import regex

_REFERENCE = regex(r"((?:data\.)?([\w-]+)\.([\w-]+))(\[[^]]*\])?(?:\.([\w-]+))?")


class Plan:
    """For a state, it has nothing to add."""

    def __init__(self, content: dict[str, Any], stack: Stack, addresses: Iterable[str]) -> None:
        self._stack = stack
        self._content = content
        changes = dicts(content.get("resource_changes"))
        self._unknown = {as_text(one.get("address")): at(one, "change", "after_unknown") for one in changes}
        self._instances: dict[str, list[str]] = defaultdict(list)
        for address in dict.fromkeys(addresses):
            self._instances[_without_index(address)].append(address)
        self._declared = dict(_declared(as_dict(at(content, "configuration", "root_module")), ""))
        self._found: dict[tuple[tuple[str, ...], str, str], list[str]] = {}

    def region_of(self, address: str) -> str:
        key = as_text(at(self._declared.get(without_keys(address)), "provider_config_key"))
        region = at(self._content, "configuration", "provider_config", key, "expressions", "region")
        variable = next(iter(texts(at(region, "references"))), "").removeprefix("var.")
        return as_text(at(region, "constant_value") or at(self._content, "variables", variable, "value"))

    def complete(self, block: Block) -> None:
        if not (unknown := self._unknown.get(block.address)):
            return
        expressions = at(self._declared.get(without_keys(block.address)), "expressions")
        modules = tuple(f"module.{name}{key}." for name, key in steps_of(block.address)[:-1])
        index = block.address.removeprefix(_without_index(block.address))

        def filled(value: Any, unknown: Any, expression: Any) -> Any:
            is_block = isinstance(expression, list) or "references" not in as_dict(expression)
            if unknown is True:
                # Without an argument, it is an attribute that the cloud will give.
                return " ".join(self._handles(modules, expression, index)) or UNKNOWN if expression else value
            if isinstance(unknown, dict) and isinstance(value, dict | None):
                inner = {key: at(expression, key) if is_block else expression for key in unknown}
                found = {key: filled(at(value, key), unknown[key], inner[key]) for key in unknown}
                return (value or {}) | found
            if isinstance(unknown, list) and isinstance(value, list) and len(value) == len(unknown):
                inners = [*as_list(expression), *[None if is_block else expression] * len(value)]
                return [*map(filled, value, unknown, inners)]
            return value

        block.fields = as_dict(filled(block.fields, unknown, expressions))
        documents = (path.partition(".")[0] for path in listed(rows()[block.type].policy))
        if any(at(unknown, name) is True and at(expressions, name) for name in documents):
            self._stack.blind_spot(block.place, "unset", without_keys(block.address))

    def _handles(self, modules: tuple[str, ...], expression: Any, index: str) -> list[str]:
        """`modules` leads to the module that the expression is in. `index` is its resource's own."""
        references = texts(at(expression, "references"))
        # A reference is listed again without each of its last steps.
        longest = [
            one
            for before, one in zip(["", *references], references, strict=False)
            if not before.startswith((f"{one}.", f"{one}["))
        ]
        return list(dict.fromkeys(one for text in longest for one in self._followed(modules, text, index)))

    def _followed(self, modules: tuple[str, ...], text: str, index: str) -> list[str]:
        if (key := (modules, text, index)) not in self._found:
            self._found[key] = []
            if reference := _REFERENCE.match(text):
                self._found[key] = self._targets(modules, reference, index)
        return self._found[key]

    def _targets(self, modules: tuple[str, ...], reference: re.Match[str], index: str) -> list[str]:
        whole, kind, name, own_index, attribute = reference.groups("")
        prefix = "".join(modules)
        if kind == "var":
            call = self._declared.get(without_keys(prefix).removesuffix("."))
            return self._handles(modules[:-1], at(call, "expressions", name), "") if modules else []
        if kind == "module":
            output = at(self._declared.get(without_keys(prefix) + whole), "module", "outputs", attribute)
            return self._handles((*modules, f"{whole}{own_index}."), at(output, "expression"), "")
        instances = self._instances.get(prefix + whole, []) if kind in rows() else []
        address = prefix + whole + (own_index or index)
        addresses = [address] if address in instances else instances[: len(instances) == 1]
        return [self._stack.within(self._stack.handle(address), attribute or "id") for address in addresses]


def _without_index(address: str) -> str:
    return address.removesuffix(steps_of(address)[-1][1])


def _declared(module: dict[str, Any], prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The resources and the calls of modules, by address."""
    yield from ((prefix + as_text(one.get("address")), one) for one in dicts(module.get("resources")))
    for name, call in as_dict(module.get("module_calls")).items():
        yield f"{prefix}module.{name}", as_dict(call)
        yield from _declared(as_dict(at(call, "module")), f"{prefix}module.{name}.")
