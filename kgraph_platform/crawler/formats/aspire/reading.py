"""From the syntax tree of an AppHost's file to its steps."""

import re
from bisect import bisect_right

from tree_sitter import Node

from kgraph_platform.crawler.formats.aspire.steps import ASSIGN, JOIN, MAIN, RETURN, Function, Step
from kgraph_platform.crawler.formats.code.nodes import MEMBERS, Call, last_name, line_of, parts_of, text_of
from kgraph_platform.crawler.formats.code.syntax import Source
from kgraph_platform.crawler.formats.common.values import scrub
from kgraph_platform.regexes import regex

_FUNCTIONS = {"method_declaration", "local_function_statement"}
_NOT_RUN = {*_FUNCTIONS, "class_declaration", "namespace_declaration", "using_directive"}
# The grammar does not know the block in which C# 14 names a receiver for several methods.
_EXTENSION = re.compile(rb"\bextension(?:<[^>(]{1,80}>)?\([^()]{1,200} (\w+)\)")
_PATTERN_VARIABLE = regex(r"\b(?:case|is) IResourceBuilder<\w+> (\w+)")
_NAME = regex(r"[A-Za-z][\w.:-]{0,99}")
_PATH = regex(r"[\w./\\ :-]{1,200}")
# After a name, these take an image or a path. Any other text may be a secret.
_TAKES_PATHS = regex(
    r"Add(\w*App|\w*Project|Container|Dockerfile|Executable|Python\w+)|With(Image|Dockerfile|BindMount)"
)


def functions_in(text: str) -> list[Function]:
    source = Source("c_sharp", text)
    functions = [Function(MAIN, [], _Steps(source, source.root.named_children).steps)]
    blocks = list(_EXTENSION.finditer(text.encode()))
    for function in source.functions:
        if function.node.type in _FUNCTIONS and (body := function.node.child_by_field_name("body")):
            declared = function.parameters.named_children if function.parameters else []
            names = [text_of(parameter.child_by_field_name("name")) for parameter in declared]
            is_extension = bool(declared) and text_of(declared[0]).startswith("this ")
            before = bisect_right(blocks, function.node.start_byte, key=re.Match.start)
            receiver = blocks[before - 1][1].decode() if before else ""
            name = MAIN if function.name == "Main" else function.name
            functions.append(
                Function(name, names if is_extension else [receiver, *names], _Steps(source, [body]).steps)
            )
    return functions


class _Steps:
    def __init__(self, source: Source, nodes: list[Node]) -> None:
        self._source = source
        self.steps: list[Step] = []
        for node in nodes:
            self._value(node)

    def _add(self, call: str, operands: list[int | str], texts: list[str], node: Node) -> int:
        self.steps.append(Step(call, operands, texts, line_of(node)))
        return len(self.steps) - 1

    def _value(self, node: Node | None) -> int | str:
        if node is None or node.type in _NOT_RUN:
            return ""
        if node.type == "identifier":
            return text_of(node)
        if node.type == "invocation_expression" and (call := self._source.calls.get(node.id)):
            return self._call(call)
        if node.type in MEMBERS:
            owner = self._value(node.named_child(0))
            return (
                self._add("Builder", [owner], [], node) if last_name(node) == "ApplicationBuilder" else owner
            )
        parts = parts_of(node)
        if node.type in ("variable_declarator", "assignment_expression") and len(parts) > 1:
            value = self._value(parts[-1])
            return (
                self._add(ASSIGN, [value], [text_of(parts[0])], node)
                if parts[0].type == "identifier"
                else value
            )
        if node.type in ("is_pattern_expression", "switch_statement") and parts[0].type == "identifier":
            # A pattern gives what it tests a second name.
            for name in _PATTERN_VARIABLE.findall(text_of(node)):
                self._add(ASSIGN, [text_of(parts[0])], [name], node)
        if node.type == "if_statement" and self._is_off(parts[0]):
            parts = parts[2:]
        operands = [operand for operand in map(self._value, parts) if operand != ""]
        if node.type in ("return_statement", "arrow_expression_clause"):
            return self._add(RETURN, operands, [], node)
        return self._add(JOIN, operands, [], node) if len(operands) > 1 else next(iter(operands), "")

    def _is_off(self, condition: Node) -> bool:
        return [text_of(value) for value in self._source.values_of(condition)] == ["false"]

    def _call(self, call: Call) -> int:
        arguments = [parts_of(part)[-1] for part in parts_of(call.parentheses or call.node) if parts_of(part)]
        operands = [self._value(call.receiver), *map(self._value, arguments)]
        callee = call.node.child_by_field_name("function") or call.node
        name = callee.named_children[-1] if callee.type in MEMBERS else callee
        index = self._add(call.name, operands, self._texts(call.name, arguments), name)
        if project := re.fullmatch(r"Add\w+<(?:[\w.:]*\.)?(\w+)>", text_of(name)):
            self.steps[index].project = project[1]
        return index

    def _texts(self, call: str, arguments: list[Node]) -> list[str]:
        texts = [next(iter(self._source.constants(argument)), "") for argument in arguments[:3]]
        if call.startswith("Add") and texts and not texts[0] and arguments[0].type in MEMBERS:
            # A constant of another file is mostly named as its value is.
            names = re.findall(r"\w+", text_of(arguments[0]).lower())
            texts[0] = next((name for name in reversed(names) if name not in ("name", "resource")), "")
        if call == "WithEnvironment" and len(texts) == 2 and _NAME.fullmatch(texts[0]):
            return [texts[0], scrub(texts[0], texts[1])]
        if _TAKES_PATHS.fullmatch(call):
            kept = texts if call.endswith("Dockerfile") or call == "AddExecutable" else texts[:2]
            return [text if _PATH.fullmatch(text) else "" for text in kept]
        return texts[:1] if call.startswith("Add") and texts and _NAME.fullmatch(texts[0]) else []
