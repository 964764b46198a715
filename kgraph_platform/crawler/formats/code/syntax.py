"""One shape for the imports, calls, names and constants of each language's tree."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node, QueryCursor

from kgraph_platform.crawler.formats.code.grammars import parser_and_query
from kgraph_platform.crawler.formats.code.nodes import (
    LISTS,
    MEMBERS,
    NAMES,
    STRINGS,
    WRAPPERS,
    Call,
    last_name,
    line_of,
    literal,
    parts_of,
    tail_of,
    text_of,
)
from kgraph_platform.regexes import regex

_MAX_STEPS = 8
_MAX_DEPTH = 128
_MAX_VALUES = 3
_MAX_CALLERS = 32
_OWN_RECEIVER = regex(r"\$?this|self|[a-z]{0,2}")
LIST_MAKERS = {"of", "asList", "singleton", "singletonList", "listOf", "arrayOf", "setOf", "vec"}
_OWN = regex(r"(?:\$?this|self|cls|static|[A-Z]\w*)(?:\.|->|::)\$?\w+|@@?\w+")
_PARAMETER = regex(r"[A-Za-z_]\w*")


class Function(NamedTuple):
    node: Node
    name: str
    parameters: Node | None

    @property
    def parameter_names(self) -> list[str]:
        """In the order of a call's arguments."""
        names: list[str] = []
        for part in parts_of(self.parameters) if self.parameters else []:
            # Go declares several at once.
            named = part.children_by_field_name("name") or part.children_by_field_name("pattern")
            names += map(last_name, named or part.named_children[:1] or [part])
        return [name for name in names if name not in ("self", "cls")]


class Source:
    def __init__(self, grammar: str, text: str) -> None:
        parser, query = parser_and_query(grammar)
        self.grammar, self.text = grammar, text
        self._tree = parser.parse(text.encode())
        self.root = self._tree.root_node
        self.has_faults = self._tree.root_node.has_error
        self.imports: list[tuple[str, int]] = []
        self.calls: dict[int, Call] = {}
        """By the id of its node."""
        self.bindings: dict[str, list[Node]] = defaultdict(list)
        self.targets: dict[int, Node] = {}
        """What each of those values is bound to, by the value's id."""
        self.fields: list[tuple[str, Node]] = []
        """Keyword arguments and the fields of literals."""
        self.functions: list[Function] = []
        self.marked: dict[str, list[Node]] = defaultdict(list)
        """The nodes that the query captures as `string`, `index`, `declared` or `returned`."""
        for _, found in QueryCursor(query).matches(self._tree.root_node):
            self._add(found)
        self.functions.sort(key=lambda function: function.node.start_byte)
        self._by_scope: dict[str, dict[int, list[Node]]] = {}
        self._parameters: dict[int, set[str]] = {}
        self._passed: dict[tuple[int, str], list[Node]] = {}
        for call in self.calls.values():
            if call.name in ("require", "import") and not call.receiver and grammar != "php":
                modules = self.constants(next(iter(call.arguments), None))
                self.imports += [(module, line_of(call.node)) for module in modules]

    def _add(self, found: dict[str, list[Node]]) -> None:
        if "call" in found:
            call = Call.of(found["call"][0], found["callee"][0], found.get("arguments", [None])[0])
            self.calls[call.node.id] = call
        elif "name" in found:
            self.bind(found["name"][0], found["value"][0])
        elif "key" in found:
            self.fields.append((last_name(found["key"][0]), found["value"][0]))
        elif "import" in found:
            self.imports.append((text_of(found["import"][0]).strip("\"'`"), line_of(found["import"][0])))
        elif "scope" in found:
            title, parameters = found.get("title", [None])[0], found.get("parameters", [None])[0]
            self.functions.append(Function(found["scope"][0], text_of(title), parameters))
        else:
            for capture, nodes in found.items():
                self.marked[capture] += nodes

    def bind(self, target: Node, value: Node) -> None:
        """Call it before any name is followed."""
        self.bindings[last_name(target)].append(value)
        self.targets[value.id] = target

    def ancestors(self, node: Node) -> list[Node]:
        """The nearest first. A node has none if it lies so deep that finding them would take too long."""
        path = [self._tree.root_node]
        while (child := path[-1].child_with_descendant(node)) and child != node:
            if len(path) > _MAX_DEPTH:
                return []
            path.append(child)
        return path[::-1]

    @cached_property
    def _nesting(self) -> tuple[list[int], list[int]]:
        """Where each function starts, and the index of the one around it."""
        outer: list[int] = []
        for index, function in enumerate(self.functions):
            around = index - 1
            while around >= 0 and self.functions[around].node.end_byte <= function.node.start_byte:
                around = outer[around]
            outer.append(around)
        return [function.node.start_byte for function in self.functions], outer

    def functions_around(self, node: Node) -> Iterator[Function]:
        """The innermost first."""
        starts, outer = self._nesting
        index = bisect_right(starts, node.start_byte) - 1
        while index >= 0:
            if node.end_byte <= self.functions[index].node.end_byte:
                yield self.functions[index]
            index = outer[index]

    def scope_of(self, value: Node) -> int:
        """The id of the function whose local variable has the value, or 0."""
        if _OWN.fullmatch(text_of(self.targets[value.id])):
            return 0
        return next((function.node.id for function in self.functions_around(value)), 0)

    def values_of(self, use: Node, name: str = "") -> list[Node]:
        """The last few values that a name may have here. `name` is for one within the node's text."""
        if not name and use.type not in NAMES:
            return []
        written, name = name or text_of(use), name or last_name(use)
        if name not in self.bindings:
            return []
        if name not in self._by_scope:
            self._by_scope[name] = defaultdict(list)
            for value in sorted(self.bindings[name], key=lambda value: value.end_byte):
                self._by_scope[name][self.scope_of(value)].append(value)
        is_own, is_member = _OWN.fullmatch(written), use.type in MEMBERS
        for function in [*(() if is_own else self.functions_around(use)), None]:
            values = self._by_scope[name].get(function.node.id if function else 0, [])
            end = bisect_right(values, use.start_byte, key=lambda value: value.end_byte)
            # A function may use what the file binds below it.
            near = values[max(end - _MAX_VALUES, 0) : end] or ([] if function else values[:_MAX_VALUES])
            near = [
                value
                for value in near
                if not value.start_byte <= use.start_byte < value.end_byte
                and (is_own or not is_member or text_of(self.targets[value.id]) == written)
            ]
            if near or (function and not is_member and name in self._parameters_of(function)):
                return near
        return []

    def passed_as(self, use: Node, name: str = "") -> list[Node]:
        """What the file's own calls pass for the parameter that is used here."""
        name = name or ("" if use.type in MEMBERS else last_name(use))
        function = next((one for one in self.functions_around(use) if name in self._parameters_of(one)), None)
        if not (function and function.name):
            return []
        key = (function.node.id, name)
        if key not in self._passed:
            names, calls = function.parameter_names, self._calls_by_name.get(function.name, [])
            matched = (dict(zip(names, call.arguments, strict=False)) for call in calls[:_MAX_CALLERS])
            self._passed[key] = [arguments[name] for arguments in matched if name in arguments]
        return self._passed[key]

    @cached_property
    def _calls_by_name(self) -> dict[str, list[Call]]:
        """Those that may be of the file's own functions. In Go, a method's receiver has a short name."""
        calls = defaultdict(list)
        for call in self.calls.values():
            if _OWN_RECEIVER.fullmatch(tail_of(call.receiver)):
                calls[call.name].append(call)
        return calls

    @cached_property
    def calls_given(self) -> dict[str, list[Call]]:
        """By the text of their first argument, in their order."""
        given = defaultdict(list)
        for call in sorted(self.calls.values(), key=lambda call: call.node.start_byte):
            if call.arguments:
                given[tail_of(call.arguments[0])].append(call)
        return given

    def _parameters_of(self, function: Function) -> set[str]:
        if function.node.id not in self._parameters:
            self._parameters[function.node.id] = set(_PARAMETER.findall(text_of(function.parameters)))
        return self._parameters[function.node.id]

    def value_of(self, name: Node) -> Node | None:
        """What a name was last set to before this use, in a function around it or else in the file."""
        return next(reversed(self.values_of(name)), None)

    def items(self, node: Node) -> list[Node] | None:
        """Those of a list, or `None` if it is none."""
        if (call := self.calls.get(node.id)) and call.name in LIST_MAKERS:
            return call.arguments
        return parts_of(node) if node.type in LISTS else None

    def leaves(self, node: Node, depth: int = 0) -> list[Node]:
        """The items of a list and of the lists in it, or else the node itself."""
        items = parts_of(node) if node.type in WRAPPERS else self.items(node)
        if node.type == "array_element_initializer" and node.named_child_count > 1:
            return []
        if items is None or depth > _MAX_STEPS:
            return [node]
        return [leaf for item in items[:50] for leaf in self.leaves(item, depth + 1)]

    def constants(self, node: Node | None, steps: int = 0) -> list[str]:
        """An expression's text, or those in a list. Nothing if it is known only at run time."""
        if node is None or steps > _MAX_STEPS:
            return []
        if node.type in STRINGS:
            return [] if (text := literal(node)) is None else [text]
        if node.type in NAMES:
            return self.constants(self.value_of(node), steps + 1)
        parts = parts_of(node)
        if text_of(node.child_by_field_name("operator")) == "+" and len(parts) == 2:
            left, right = (self.constants(part, steps + 1) for part in parts)
            return [left[0] + right[0]] if len(left) == len(right) == 1 else []
        if node.type not in WRAPPERS:
            parts = self.items(node) or []
        # A name within a list may be another list, so each step down counts twice.
        return [value for part in parts[:50] for value in self.constants(part, steps + 2)][:100]
