"""From HCL text to `syntax`, through tree-sitter."""

import re
from collections import deque
from collections.abc import Iterator
from functools import cache
from typing import Any

import tree_sitter_hcl
from tree_sitter import Language, Node, Parser

from kgraph_platform.crawler.formats import ParseError
from kgraph_platform.crawler.formats.common.cloud_references import UNKNOWN
from kgraph_platform.crawler.formats.common.located_yaml import Text
from kgraph_platform.crawler.formats.terraform.syntax import (
    ITEM,
    Body,
    Branch,
    Call,
    Conditional,
    Expression,
    Items,
    Literal,
    Loop,
    Name,
    Operation,
    Pairs,
    Repeat,
    Splat,
    Step,
    Template,
    located,
)
from kgraph_platform.crawler.formats.terraform.values import Invalid, to_number
from kgraph_platform.regexes import regex

_LEVELS = ("||", "&&", "== !=", "< <= > >=", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, group in enumerate(_LEVELS) for operator in group.split()}
_CHAINS = {"expression", "conditional", "operation", "binary_operation", "unary_operation"}
_CHAINS |= {"splat", "attr_splat", "full_splat"}
_WRAPPERS = {"literal_value", "collection_value", "template_expr", "for_expr"}
_DIRECTIVES = {"template_directive", "template_for", "template_if"}
_TAGS = {
    *("template_interpolation", "template_for_start", "template_for_end"),
    *("template_if_intro", "template_else_intro", "template_if_end"),
}
_ESCAPE = regex(r"\\(?:u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|.)|\$\$\{|%%\{")
_ESCAPED = {r"\n": "\n", r"\r": "\r", r"\t": "\t"}
_EXPONENT = re.compile(rb"(?<=\d)[eE][-+]?(?=\d)")
_END = "KGRAPH_END_OF_TEMPLATE"


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_hcl.language()))


def parse_body(text: str, file: str) -> Body:
    """Without a file's name, nothing in the result has a place."""
    reader = _Reader(text + "\n", file)
    return reader.body(reader.root, Body())


def parse_template(text: str, file: str, line: int = 1) -> Template:
    """The grammar reads a template only within an attribute."""
    reader = _Reader(f"x = <<{_END}\n{text}\n{_END}\n", file, line - 1)
    node = reader.root
    while node.type != "heredoc_template":
        node = node.named_children[-1]
    return reader.heredoc(node, dropped=1)


def _children(node: Node, *types: str) -> list[Node]:
    return [child for child in node.children if child.type in types]


def _chain(node: Node) -> Iterator[Node]:
    """The grammar groups conditionals from the left, so operands and operators are grouped anew."""
    due = [node]
    while due:
        node = due.pop()
        if node.type in _CHAINS:
            due += reversed(node.children)
        elif node.type != "comment":
            yield node


def _tags(node: Node) -> Iterator[Node]:
    for child in node.children:
        yield from _tags(child) if child.type in _DIRECTIVES else [child] if child.type in _TAGS else ()


def _is_faulty(node: Node) -> bool:
    return node.has_error or node.is_error


def _faults(root: Node) -> Iterator[Node]:
    """The grammar lets a quoted text run over lines, and so meets a missing quote only later."""
    # Each node comes with the one before it, since asking for that of a missing node is very slow.
    due = [(root, root)]
    while due:
        before, node = due.pop()
        children = node.children
        due += zip([*children[:1], *children], children, strict=False)
        if _is_faulty(node) and not any(map(_is_faulty, children)):
            yield before if node.is_missing else node
        for quote, text, after in zip(children, children[1:], children[2:], strict=False):
            is_quoted = quote.type == "quoted_template_start" and text.type == "template_literal"
            if is_quoted and after.start_point[0] > quote.start_point[0]:
                yield quote


def _unescaped(escape: re.Match[str]) -> str:
    text = escape[0]
    if text[1] in "uU" and text[2:]:
        # Half of a surrogate pair could not be stored.
        return chr(int(text[2:], 16)).encode(errors="replace").decode()
    return _ESCAPED.get(text, text[1:])


class _Reader:
    def __init__(self, text: str, file: str, first_line: int = 1) -> None:
        self._source = text.encode(errors="replace")
        self._file = file
        self._first_line = first_line
        # The grammar refuses `1e6`. Texts are taken from the source, so it may be shown `106` instead.
        shown = _EXPONENT.sub(lambda exponent: b"0" * len(exponent[0]), self._source)
        self.root = node = _parser().parse(shown).root_node
        if node.has_error:
            raise self._error(min(_faults(node), key=lambda fault: fault.start_byte))

    def _error(self, node: Node) -> ParseError:
        return ParseError(f"{self._file}, line {self._line(node)}: this is not valid HCL")

    def _line(self, node: Node) -> int:
        return node.start_point[0] + self._first_line if self._file else 0

    def _between(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")

    def _word(self, node: Node) -> Text:
        return located(self._between(node.start_byte, node.end_byte).strip('"'), self._file, self._line(node))

    def body(self, node: Node, body: Body) -> Body:
        if stray := _children(node, "object"):
            raise self._error(stray[0])
        for child in (child for inner in _children(node, "body") for child in inner.children):
            if child.type == "attribute":
                body.attributes[self._word(child.children[0])] = self._expressions(child)[0]
            elif child.type == "block":
                kind, *labels = map(self._word, _children(child, "identifier", "string_lit"))
                body.blocks.append(self.body(child, Body(kind, labels)))
        return body

    def _expressions(self, node: Node) -> list[Expression]:
        return [self._conditional(deque(_chain(child))) for child in _children(node, "expression")]

    def _conditional(self, chain: deque[Node]) -> Expression:
        condition = self._operation(chain, 0)
        if not (chain and chain[0].type == "?"):
            return condition
        chain.popleft()
        then = self._conditional(chain)
        chain.popleft()
        return Conditional(condition, then, self._conditional(chain))

    def _operation(self, chain: deque[Node], lowest: int) -> Expression:
        left = self._operand(chain)
        while chain and (level := _PRECEDENCE.get(chain[0].type, -1)) >= lowest:
            left = Operation(chain.popleft().type, left, self._operation(chain, level + 1))
        return left

    def _operand(self, chain: deque[Node]) -> Expression:
        node = chain.popleft()
        if node.type == "-":
            return Operation("-", Literal(0), self._operand(chain))
        if node.type == "!":
            return Conditional(self._operand(chain), Literal(False), Literal(True))
        if node.type == "(":
            # With parentheses, a name is no longer the literal key of an object.
            inner = self._conditional(chain)
            operand: Expression = Template([inner]) if isinstance(inner, Name) else inner
            chain.popleft()
        else:
            operand = self._term(node)
        return self._steps(operand, chain)

    def _steps(self, operand: Expression, chain: deque[Node]) -> Expression:
        """`[*]` applies all that follows to each item, and `.*` only the steps that begin with a dot."""
        while chain and chain[0].type in ("get_attr", "index", "[*]", ".*"):
            if (step := chain.popleft()).type == "[*]":
                return Splat(operand, self._steps(ITEM, chain))
            if step.type == ".*":
                each: Expression = ITEM
                while chain and chain[0].type in ("get_attr", "index") and self._word(chain[0])[0] == ".":
                    each = Step(each, self._key(chain.popleft()))
                operand = Splat(operand, each)
            else:
                operand = Step(operand, self._key(step))
        return operand

    def _key(self, step: Node) -> Expression:
        if step.type == "get_attr":
            return Literal(str(self._word(step.children[-1])))
        if key := next(iter(self._expressions(step.children[0])), None):
            return key
        try:
            return Literal(int(self._word(step)[1:]))
        except ValueError:
            # The grammar takes any number after a dot, though only digits are an index.
            raise self._error(step) from None

    def _term(self, node: Node) -> Expression:
        while node.type in _WRAPPERS:
            node = node.children[0]
        match node.type:
            case "variable_expr":
                return Name(self._word(node))
            case "numeric_lit":
                return Literal(self._number(node))
            case "bool_lit" | "null_lit":
                return Literal({"true": True, "false": False}.get(self._word(node)))
            case "string_lit" | "quoted_template":
                start, end = self._source.index(b'"', node.start_byte) + 1, node.end_byte - 1
                template = self._nested(deque(self._pieces(node, start, end, self._line(node))), node)
                is_literal = len(template.parts) == 1 and isinstance(template.parts[0], str)
                return Literal(template.parts[0]) if is_literal else template
            case "heredoc_template":
                return self.heredoc(node)
            case "tuple":
                return Items(self._expressions(node))
            case "object":
                pairs = map(self._expressions, _children(node, "object_elem"))
                return Pairs([(Literal(key.name) if type(key) is Name else key, item) for key, item in pairs])
            case "function_call":
                name = str(self._word(node.children[0]))
                for arguments in _children(node, "function_arguments"):
                    return Call(name, self._expressions(arguments), bool(_children(arguments, "ellipsis")))
                return Call(name, [])
            case "for_tuple_expr" | "for_object_expr":
                *key, value = self._expressions(node)
                condition = [self._expressions(child)[0] for child in _children(node, "for_cond")]
                names, collection = self._loop(_children(node, "for_intro")[0])
                groups = bool(_children(node, "ellipsis"))
                return Loop(names, collection, value, (*key, None)[0], (*condition, None)[0], groups)
        raise self._error(node)

    def _number(self, node: Node) -> float | str:
        try:
            return to_number(self._word(node))
        except Invalid:
            return UNKNOWN

    def _loop(self, node: Node) -> tuple[list[str], Expression]:
        return [str(self._word(name)) for name in _children(node, "identifier")], self._expressions(node)[0]

    def heredoc(self, node: Node, dropped: int = 0) -> Template:
        """`dropped` counts the bytes before its closing line that are no part of it."""
        start = self._source.index(b"\n", _children(node, "heredoc_identifier")[0].end_byte - 1) + 1
        end = self._source.rindex(b"\n", 0, node.end_byte) + 1 - dropped
        pieces = self._pieces(node, start, end, self._line(node) + 1)
        if self._word(node.children[0]).endswith("-"):
            _dedent(pieces)
        return self._nested(deque(pieces), node)

    def _pieces(self, node: Node, start: int, end: int, line: int) -> list[Any]:
        """Tags, and the literal lines between them. The grammar's own literals lack their spaces."""
        pieces: list[Any] = []
        is_quoted, strips = node.type != "heredoc_template", False
        for tag in (*_tags(node), None):
            opening = tag and self._source.index(b"{", tag.start_byte) - 1
            lines = re.findall(r"[^\n]*\n|[^\n]+", self._between(start, end if opening is None else opening))
            for index, text in enumerate(lines):
                text = text.lstrip() if strips and not index else text
                if opening and index == len(lines) - 1 and self._source[opening + 2] == ord("~"):
                    text = text.rstrip()
                text = _ESCAPE.sub(_unescaped, text) if is_quoted else re.sub(r"([$%])\1\{", r"\1{", text)
                pieces.append(located(text, self._file, line + index if self._file else 0))
            if tag:
                pieces.append(tag)
                start, line = tag.end_byte, tag.end_point[0] + self._first_line
                strips = self._source[start - 2] == ord("~")
        return pieces

    def _nested(self, pieces: deque[Any], node: Node) -> Template:
        """It stops before the tag that ends a directive."""
        parts: list[Any] = []
        while pieces and not (
            isinstance(pieces[0], Node) and pieces[0].type.endswith(("_end", "else_intro"))
        ):
            piece = pieces.popleft()
            if isinstance(piece, str):
                parts.append(piece)
            elif piece.type == "template_interpolation":
                parts += self._expressions(piece)
            elif piece.type == "template_for_start":
                parts.append(Repeat(*self._loop(piece), self._nested(pieces, piece)))
                pieces.popleft()
            else:
                then, otherwise = self._nested(pieces, piece), Template([])
                if pieces.popleft().type == "template_else_intro":
                    otherwise = self._nested(pieces, piece)
                    pieces.popleft()
                parts.append(Branch(self._expressions(piece)[0], then, otherwise))
        return Template(parts, self._file, self._line(node))


def _dedent(pieces: list[Any]) -> None:
    starts = [
        index
        for index, (before, piece) in enumerate(zip(["\n", *pieces], pieces, strict=False))
        if isinstance(before, str) and before.endswith("\n")
        if not (isinstance(piece, str) and piece.isspace() and piece.endswith("\n"))
    ]
    lines = [pieces[index] if isinstance(pieces[index], str) else "" for index in starts]
    if indent := min((len(line) - len(line.lstrip()) for line in lines), default=0):
        for index in starts:
            pieces[index] = located(pieces[index][indent:], pieces[index].file, pieces[index].line)
