"""The kinds of node that mean the same in each grammar, and what can be read from one node alone."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from tree_sitter import Node

from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.regexes import regex

STRINGS = word_set("""
    string string_literal interpreted_string_literal raw_string_literal template_string encapsed_string
    multiline_string_literal verbatim_string_literal interpolated_string_expression bare_string
""")
MEMBERS = word_set("""
    attribute selector_expression field_access member_expression member_access_expression field_expression
    navigation_expression scoped_identifier scope_resolution class_constant_access_expression
    scoped_property_access_expression
""")
NAMES = MEMBERS | word_set("identifier name variable_name constant instance_variable class_variable")
LISTS = word_set("""
    list tuple set array element_value_array_initializer array_initializer literal_value composite_literal
    array_creation_expression implicit_array_creation_expression initializer_expression collection_expression
    collection_literal string_array array_expression
""")
ARGUMENTS = word_set("argument attribute_argument value_argument")
WRAPPERS = ARGUMENTS | word_set("""
    literal_element parenthesized_expression unary_expression as_expression non_null_expression
    postfix_unary_expression cast_expression reference_expression try_expression arrow_expression_clause
    collection_element expression_element array_element_initializer interpolation template_substitution
    parenthesized_statements satisfies_expression
""")
"""They have the value of the one expression in them."""
INDEXES = word_set("""
    subscript subscript_expression element_access_expression element_reference index_expression
    element_binding_expression
""")

_KEYED = word_set("keyword_argument element_value_pair pair")
_OBJECTS = word_set("object hash")
_NO_VALUE = word_set("""
    interpolation_brace interpolation_format_clause interpolation_alignment_clause type_conversion
    format_specifier string_start string_end raw_string_start raw_string_end interpolation_start
    interpolation_quote predefined_type cast_type type_identifier mutable_specifier
""")
_ESCAPES = {"\\\\": "\\", "\\$": "$", "\\/": "/", '\\"': '"', "\\'": "'"}
_LAST_NAME = regex(r"\w+(?=\W*$)")
_MAX_NAME_LENGTH = 200


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def tail_of(node: Node | None) -> str:
    """The end of its text. Each link of a chain of calls holds all those before it."""
    while node and node.end_byte - node.start_byte > _MAX_NAME_LENGTH:
        node = node.child(node.child_count - 1) if node.child_count else None
    return text_of(node)


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def parts_of(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra and child.type not in _NO_VALUE]


def pieces(string: Node) -> Iterator[str | Node]:
    """A string's literal texts, and the expressions between them."""
    for part in parts_of(string):
        if part.type == "escape_sequence":
            yield _ESCAPES.get(text_of(part), " ")
        elif part.type.endswith(("_content", "_fragment")):
            yield text_of(part).replace("\\\\", "\\")
        else:
            yield part


def literal(node: Node | None) -> str | None:
    """The text of a string that holds no expression, or of a symbol."""
    while node and node.type in ARGUMENTS:
        node = node.named_children[-1] if node.named_child_count else None
    if node and node.type == "simple_symbol":
        return text_of(node)[1:]
    if not node or node.type not in STRINGS:
        return None
    found = list(pieces(node))
    texts = [piece for piece in found if isinstance(piece, str)]
    return "".join(texts) if len(texts) == len(found) else None


def index_of(node: Node) -> Node | None:
    """What stands between the brackets."""
    index = node.named_children[-1] if node.named_child_count else None
    return next(iter(index.named_children), None) if index and index.type.endswith("_list") else index


def last_name(node: Node | None) -> str:
    """`host` for `self.host`, `$this->host`, `@host`, `config["host"]` and `"host"`."""
    if node is None:
        return ""
    if node.type == "identifier":
        return text_of(node)
    if (text := literal(index_of(node) if node.type in INDEXES else node)) is not None:
        return text[:_MAX_NAME_LENGTH]
    found = _LAST_NAME.search(tail_of(node)[-80:])
    return found[0] if found else ""


def _is_keyed(argument: Node) -> bool:
    return argument.type in _KEYED or (argument.type in ARGUMENTS and len(parts_of(argument)) > 1)


class Call(NamedTuple):
    """Also a constructor, a decorator, an annotation or a macro."""

    name: str
    receiver: Node | None
    node: Node
    parentheses: Node | None

    @classmethod
    def of(cls, node: Node, callee: Node, parentheses: Node | None) -> "Call":
        if callee.type == "generic_function":
            callee = callee.named_children[0]
        if callee.type in MEMBERS and callee.named_child_count > 1:
            receiver: Node | None = callee.named_child(0)
            callee = callee.named_children[-1]
        else:
            first = node.named_child(0)
            is_before = first and first.end_byte <= callee.start_byte and first.type != "type_arguments"
            receiver = first if is_before else None
        name = text_of(callee) if callee.end_byte - callee.start_byte < _MAX_NAME_LENGTH else ""
        name = name.partition("<")[0].rpartition(".")[2].rpartition("\\")[2]
        return cls(name, receiver, node, parentheses)

    @property
    def arguments(self) -> list[Node]:
        """Those without a name."""
        if self.parentheses is None:
            return []
        if self.parentheses.type == "token_tree":
            return list(_macro_arguments(self.parentheses))
        plain = (part for part in parts_of(self.parentheses) if not _is_keyed(part))
        return [(parts_of(part) or [part])[0] if part.type in ARGUMENTS else part for part in plain]

    def keyword(self, *names: str) -> Node | None:
        """By name, or as a field of an object among the arguments."""
        for part in self.parentheses.named_children if self.parentheses else []:
            for member in part.named_children if part.type in _OBJECTS else [part]:
                if _is_keyed(member) and last_name(member.named_children[0]) in names:
                    return member.named_children[-1]
        return None


def _macro_arguments(tokens: Node) -> Iterator[Node]:
    """Rust leaves them as tokens. One of several tokens is given as punctuation, which has no value."""
    inner = (token for token in tokens.children[1:-1] if token.type != "&" and not token.is_extra)
    for is_comma, group in groupby(inner, lambda token: token.type == ","):
        if not is_comma:
            first, *others = islice(group, 2)
            yield tokens.children[0] if others and first.type not in STRINGS else first
