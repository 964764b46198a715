"""One shape for the imports, calls and constants of each language's tree."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

from tree_sitter import Language, Node, Parser, Query, QueryCursor

_SCRIPT = """
(import_statement source: (string) @import)
(export_statement source: (string) @import)
(call_expression function: (_) @callee arguments: (arguments) @arguments) @call
(new_expression constructor: (_) @callee arguments: (arguments) @arguments) @call
(variable_declarator name: (identifier) @name value: (_) @value)
(assignment_expression left: (_) @name right: (_) @value)
(pair key: (_) @key value: (_) @value)
"""
_TYPESCRIPT = f"""{_SCRIPT}
(public_field_definition name: (_) @name value: (_) @value)
(enum_assignment name: (_) @name value: (_) @value)
"""
_QUERIES = {
    "python": """
(import_statement name: [(dotted_name) @import (aliased_import name: (_) @import)])
(import_from_statement module_name: (dotted_name) @import)
(call function: (_) @callee arguments: (argument_list) @arguments) @call
(assignment left: (_) @name right: (_) @value)
(keyword_argument name: (_) @key value: (_) @value)
""",
    "go": """
(import_spec path: (_) @import)
(call_expression function: (_) @callee arguments: (_) @arguments) @call
(const_spec . name: (_) @name value: (expression_list . (_) @value))
(var_spec . name: (_) @name value: (expression_list . (_) @value))
(short_var_declaration left: (expression_list . (_) @name) right: (expression_list . (_) @value))
(keyed_element . (literal_element (_) @key) (literal_element (_) @value) .)
""",
    "java": """
(import_declaration (scoped_identifier) @import)
(method_invocation name: (_) @callee arguments: (_) @arguments) @call
(object_creation_expression type: (_) @callee arguments: (_) @arguments) @call
(annotation name: (_) @callee arguments: (_) @arguments) @call
(marker_annotation name: (_) @callee) @call
(variable_declarator name: (_) @name value: (_) @value)
(element_value_pair key: (_) @key value: (_) @value)
""",
    "javascript": f"{_SCRIPT} (field_definition property: (_) @name value: (_) @value)",
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT,
}
_STRINGS = {"string", "string_literal", "interpreted_string_literal", "raw_string_literal", "template_string"}
_NAMES = {"identifier", "attribute", "selector_expression", "field_access", "member_expression"}
_LISTS = {
    "list",
    "tuple",
    "set",
    "array",
    "element_value_array_initializer",
    "array_initializer",
    "literal_value",
}
_WRAPPERS = {"literal_element", "parenthesized_expression", "unary_expression", "as_expression"}
_KEYED = {"keyword_argument", "element_value_pair", "pair"}
_QUOTED = re.compile(r"""[A-Za-z]{0,2}("{3}|'{3}|["'`])(.*)\1""", re.DOTALL)
_MAX_STEPS = 8


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


class Call(NamedTuple):
    """Also a constructor, a decorator or an annotation."""

    name: str
    receiver: Node | None
    node: Node
    parentheses: Node | None

    @property
    def arguments(self) -> list[Node]:
        parts = self.parentheses.named_children if self.parentheses else []
        return [argument for argument in parts if argument.type not in _KEYED and not argument.is_extra]

    def keyword(self, *names: str) -> Node | None:
        """By name, or as a field of an object among the arguments."""
        for part in self.parentheses.named_children if self.parentheses else []:
            for member in part.named_children if part.type == "object" else [part]:
                if member.type in _KEYED and text_of(member.named_children[0]) in names:
                    return member.child_by_field_name("value")
        return None


@cache
def _grammar(name: str) -> tuple[Parser, Query]:
    if name in ("typescript", "tsx"):
        language = Language(getattr(import_module("tree_sitter_typescript"), f"language_{name}")())
    else:
        language = Language(import_module(f"tree_sitter_{name}").language())
    return Parser(language), Query(language, _QUERIES[name])


class Source:
    def __init__(self, grammar: str, text: str) -> None:
        parser, query = _grammar(grammar)
        self._tree = parser.parse(text.encode())
        self.has_faults = self._tree.root_node.has_error
        self.imports: list[tuple[str, int]] = []
        self.calls: dict[int, Call] = {}
        """By the id of its node."""
        self.bindings: dict[str, list[Node]] = defaultdict(list)
        self.fields: list[tuple[str, Node]] = []
        """Keyword arguments and the fields of literals."""
        for _, captured in QueryCursor(query).matches(self._tree.root_node):
            self._add({name: nodes[0] for name, nodes in captured.items()})

    def _add(self, found: dict[str, Node]) -> None:
        if node := found.get("import"):
            self.imports.append((text_of(node).strip("\"'`"), line_of(node)))
        elif node := found.get("call"):
            callee, receiver = found["callee"], node.child_by_field_name("object")
            if callee.type in _NAMES and callee.named_child_count > 1:
                receiver, callee = callee.named_children[0], callee.named_children[-1]
            name = (
                text_of(callee).partition("<")[0].rpartition(".")[2]
                if callee.end_byte - callee.start_byte < 200
                else ""
            )
            self.calls[node.id] = call = Call(name, receiver, node, found.get("arguments"))
            if name in ("require", "import") and not receiver and call.arguments:
                self.imports += [(module, line_of(node)) for module in self.constants(call.arguments[0])]
        elif node := found.get("name"):
            self.bindings[text_of(node).rpartition(".")[2]].append(found["value"])
        else:
            self.fields.append((text_of(found["key"]).strip("\"'"), found["value"]))

    def value_of(self, name: Node) -> Node | None:
        """What a name was last set to before this use, in a block around it. Failing that, its only value."""
        values = self.bindings.get(text_of(name).rpartition(".")[2], []) if name.type in _NAMES else []
        if len(values) == 1:
            return values[0] if not _encloses(values[0], name) else None
        earlier = (value for value in reversed(values) if value.end_byte <= name.start_byte)
        return next((value for value in earlier if _in_scope(value, name)), None)

    def constants(self, node: Node | None, steps: int = 0) -> list[str]:
        """An expression's text, or those in a list. Nothing if it is known only at run time."""
        if node is None or steps > _MAX_STEPS:
            return []
        parts = [child for child in node.named_children if not child.is_extra]
        if node.type in _STRINGS:
            quoted = _QUOTED.fullmatch(text_of(node))
            is_plain = not any(part.type in ("interpolation", "template_substitution") for part in parts)
            return [quoted[2]] if quoted and is_plain else []
        if node.type in _NAMES:
            return self.constants(self.value_of(node), steps + 1)
        if text_of(node.child_by_field_name("operator")) == "+" and len(parts) == 2:
            left, right = (self.constants(part, steps + 1) for part in parts)
            return [left[0] + right[0]] if len(left) == len(right) == 1 else []
        if (call := self.calls.get(node.id)) and call.name in ("of", "asList", "singleton", "singletonList"):
            parts = call.arguments
        elif node.type == "composite_literal":
            parts = parts[-1:]
        elif node.type not in _LISTS | _WRAPPERS:
            return []
        # A name within a list may be another list, so each step down counts twice.
        return [value for part in parts[:50] for value in self.constants(part, steps + 2)][:100]


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def _encloses(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def _in_scope(value: Node, use: Node) -> bool:
    block = next(
        (ancestor for ancestor in ancestors(value) if ancestor.type.endswith(("block", "body"))), None
    )
    return block is None or _encloses(block, use)
