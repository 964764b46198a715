"""The text that an expression gives, in which each look-up is a reference with its default."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, pairwise, product

from tree_sitter import Node

from kgraph_platform.crawler.formats.code.constants import constant_key
from kgraph_platform.crawler.formats.code.lookups import Lookup, find_lookups
from kgraph_platform.crawler.formats.code.nodes import (
    NAMES,
    STRINGS,
    WRAPPERS,
    Call,
    last_name,
    parts_of,
    pieces,
    tail_of,
    text_of,
)
from kgraph_platform.crawler.formats.code.operations import (
    BLOCKS,
    CONDITIONS,
    FALLBACK_FUNCTIONS,
    FALLBACK_METHODS,
    FALLBACK_OPERATORS,
    FORMATS,
    SAME_AS_ARGUMENT,
    SAME_AS_RECEIVER,
)
from kgraph_platform.crawler.formats.code.partial import UNKNOWN, known_part
from kgraph_platform.crawler.formats.code.syntax import Source
from kgraph_platform.crawler.formats.common.references import MAX_LENGTH, reference_to, variable_key
from kgraph_platform.crawler.formats.common.setting_names import names_an_address, words
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.regexes import regex

Texts = list[str]
"""Those that an expression may give, as each branch of a condition has its own."""

_NUMBERS = word_set("integer number int_literal decimal_integer_literal integer_literal number_literal")
_PATH_WORDS = word_set("path uri url endpoint route resource query")
_SLOT = regex(r"%(?:\((\w+)\))?[sdv]|(?<!\$)\{(\w*)(?::[^{}]*)?\}")
_PDO_DRIVER = regex(r"^[a-z]+:(?=host=|[Ss]erver=|dbname=)")
_TEMPLATE_NAME = regex(r"\$([A-Za-z_]\w*)")
_BARE_REFERENCE = regex(r"\$\{([\w.]+)\}")
_CONSTANT = regex(r"(?:\w+(?:\.|::))*?(?:(\w+)(?:\.|::))?([A-Z]\w*)", re.ASCII)
_MAX_DEPTH = 40
_MAX_TEXTS = 16


class Evaluator:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.lookups = find_lookups(source)
        self.defaults: set[int] = set()
        """The ids of the values that have served as a look-up's default, and so do not count alone."""
        self.foreign: dict[str, str] = {}
        """The `constant_key` of each constant that another file may define, by its reference's key."""
        self.joined: list[Node] = []
        """The values that are a look-up's default by the statements around them."""
        self._texts: dict[int, Texts] = {}
        self._depth = 0
        self.returned: dict[str, list[Node]] = defaultdict(list)
        """By the function's name."""
        for value in source.marked["returned"]:
            if (function := next(source.functions_around(value), None)) and function.name:
                self.returned[function.name].append(value)
        if self.lookups:
            self._join_defaults()

    def _join_defaults(self) -> None:
        """As in `v := os.Getenv("A"); if v == "" { v = "x" }`, in either order, and with `return`."""
        for values in (*self.source.bindings.values(), *self.returned.values()):
            for pair in pairwise(values):
                first, second = map(self._variable_in, pair)
                if bool(first) == bool(second) or not self._are_branches(*pair):
                    continue
                default = pair[1] if first else pair[0]
                joined = self._with_default(first or second, default)
                self._texts.update(dict.fromkeys((value.id for value in pair), joined))
                self.joined.append(default)

    def _variable_in(self, value: Node) -> str:
        lookup = self.lookups.get((self.source.value_of(value) or value).id)
        return lookup.name if lookup and lookup.default is None else ""

    def _are_branches(self, first: Node, second: Node) -> bool:
        around = [next(self.source.functions_around(value), None) for value in (first, second)]
        near = (node for value in (first, second) for node in islice(self.source.ancestors(value), 6))
        return around[0] in (None, around[1]) and any(node.type.startswith(("if", "unless")) for node in near)

    def texts(self, node: Node | None) -> Texts:
        if node is None or self._depth > _MAX_DEPTH:
            return [UNKNOWN]
        if node.id not in self._texts:
            # A name that is defined by itself finds this, which ends the cycle.
            self._texts[node.id] = [UNKNOWN]
            self._depth += 1
            lookup = self.lookups.get(node.id)
            found = self._looked_up(lookup) if lookup else self._evaluate(node)
            self._texts[node.id] = _few(found)
            self._depth -= 1
        return self._texts[node.id]

    def _looked_up(self, lookup: Lookup) -> Texts:
        if isinstance(lookup.default, str):
            return [reference_to(lookup.name, self._escaped(lookup.default))]
        if lookup.default == lookup.node:
            return _defaulted(lookup.name, self._evaluate(lookup.node))
        return self._with_default(lookup.name, lookup.default)

    def _with_default(self, name: str, default: Node | None) -> Texts:
        if default:
            self.defaults.update(value.id for value in self.source.values_of(default))
        return _defaulted(name, self.texts(default))

    def _evaluate(self, node: Node) -> Iterable[str]:
        if node.type in STRINGS:
            return self._string(node)
        if node.type in _NUMBERS:
            return [text_of(node)]
        if call := self.source.calls.get(node.id):
            return self._call(call)
        if node.type in NAMES:
            return self._name(node)
        parts, operator = parts_of(node), text_of(node.child_by_field_name("operator"))
        if node.type in WRAPPERS | BLOCKS and parts:
            return self.texts(parts[0] if node.type in ("as_expression", "interpolation") else parts[-1])
        if node.type in CONDITIONS and len(parts) > 1:
            return self._either(self._branches(node, parts))
        if operator in FALLBACK_OPERATORS:
            return self._either(parts)
        if operator in ("+", ".") or node.type == "concatenated_string":
            return _joined(self._operand(part, position) for position, part in enumerate(parts))
        if operator == "%" and len(parts) == 2:
            return self._formatted(parts[0], self.source.items(parts[1]) or parts[1:], None)
        return []

    def _branches(self, node: Node, parts: list[Node]) -> list[Node]:
        if node.type == "match_expression":
            arms = parts_of(parts[-1])
            return [parts[0], *arms[-1:]] if text_of(parts[-1]).lstrip("{ \n").startswith("Ok(") else arms
        if self.source.grammar == "python":
            return [parts[0], parts[-1]]
        # Rust's `if let Ok(host) = env::var("HOST")` has the look-up in its condition.
        return [parts[0].named_children[-1], parts[-1]] if parts[0].type == "let_condition" else parts[-2:]

    def _either(self, branches: list[Node]) -> Texts:
        """A branch that looks up a variable makes the others its default."""
        for branch in branches[:_MAX_TEXTS]:
            text = self.texts(branch)[0]
            if (bare := self._open_reference(text)) and len(branches) == 2:
                other = branches[1] if branch == branches[0] else branches[0]
                defaulted = self._with_default(bare[1], other)
                if not text[bare.end() :].strip("}") and not text[: bare.start()].rpartition(":-")[2]:
                    return [text[: bare.start()] + inner + text[bare.end() :] for inner in defaulted]
                return [text, *defaulted]
        return [text for branch in branches[:_MAX_TEXTS] for text in self.texts(branch) if text != UNKNOWN]

    def _open_reference(self, text: str) -> re.Match[str] | None:
        found = _BARE_REFERENCE.finditer(text)
        return next((bare for bare in found if variable_key(bare[1]) not in self.foreign), None)

    def _escaped(self, text: str) -> str:
        """On the JVM, a framework fills in `${a.key}`."""
        is_placeholder = "${" in text and self.source.grammar in ("java", "kotlin")
        return _PDO_DRIVER.sub("", text if is_placeholder else text.replace("$", "$$"))

    def _string(self, node: Node) -> Texts:
        parts: list[Texts] = []
        for is_text, group in groupby(pieces(node), lambda piece: isinstance(piece, str)):
            if not is_text:
                parts += [self._operand(part, len(parts)) for part in group if isinstance(part, Node)]
                continue
            text = "".join(map(str, group))
            split = _TEMPLATE_NAME.split(text) if self.source.grammar == "kotlin" else [text]
            parts += [
                self._name(node, part) if position % 2 else [self._escaped(part)]
                for position, part in enumerate(split)
            ]
        return _joined(parts)

    def _operand(self, node: Node, position: int) -> Texts:
        """What is called a path is taken to start with a slash, and so to end the host before it."""
        texts = self.texts(node)
        is_path = position and texts == [UNKNOWN] and words(last_name(node))[-1] in _PATH_WORDS
        return [f"/{UNKNOWN}"] if is_path else texts

    def _name(self, node: Node, name: str = "") -> Texts:
        if values := self.source.values_of(node, name) or self.source.passed_as(node, name):
            return self._any_of(values)
        if not (constant := _CONSTANT.fullmatch(name or tail_of(node))):
            return [UNKNOWN]
        return [self.foreign_constant(constant[1] or "", constant[2])]

    def foreign_constant(self, holder: str, name: str) -> str:
        """A reference that is filled in once all the source's files are read."""
        written = constant_key(holder, name)
        variable = f"constant_{written.replace('.', '_')}"
        self.foreign[variable_key(variable)] = written
        return reference_to(variable)

    def _any_of(self, values: list[Node]) -> Texts:
        texts = [text for value in reversed(values) for text in self.texts(value)]
        return _few(text for text in texts if text.strip(UNKNOWN))

    def _call(self, call: Call) -> Iterable[str]:
        arguments, receiver = call.arguments, call.receiver
        if call.name in FORMATS:
            if receiver and self.texts(receiver)[0] != UNKNOWN and _SLOT.search(self.texts(receiver)[0]):
                return self._formatted(receiver, arguments, call)
            return self._formatted(arguments[0], arguments[1:], call) if arguments else []
        if call.name == "JoinHostPort" and len(arguments) == 2:
            return _joined([self.texts(arguments[0]), [":"], self.texts(arguments[1])])
        if call.name in FALLBACK_METHODS and receiver and arguments:
            return self._either([receiver, arguments[0]])
        if call.name in FALLBACK_FUNCTIONS:
            return self._either(arguments)
        if call.name in SAME_AS_ARGUMENT and arguments:
            return self.texts(arguments[0])
        if call.name in SAME_AS_RECEIVER:
            return self.texts(receiver)
        is_own = not receiver or tail_of(receiver) in ("this", "self", "$this")
        return self._any_of(self.returned.get(call.name, [])[:_MAX_TEXTS]) if is_own else []

    def _formatted(self, template: Node, arguments: list[Node], call: Call | None) -> Iterator[str]:
        for text in self.texts(template):
            parts, position, unnamed = list[Texts](), 0, iter(arguments)
            for slot in _SLOT.finditer(text):
                name = slot[1] or slot[2]
                if not name or name.isdecimal():
                    value = next(iter(arguments[int(name[:4]) :] if name else unnamed), None)
                else:
                    value = call.keyword(name) if call else None
                filled = self._operand(value, slot.start()) if value else self._name(template, name or "_")
                parts += [[text[position : slot.start()]], filled]
                position = slot.end()
            yield from _joined([*parts, [text[position:]]])


def _few(texts: Iterable[str]) -> Texts:
    distinct = dict.fromkeys(text for text in texts if len(text) <= MAX_LENGTH)
    return list(distinct)[:_MAX_TEXTS] or [UNKNOWN]


def _joined(parts: Iterable[Texts]) -> Texts:
    choices = islice(product(*parts), _MAX_TEXTS)
    return _few("".join(choice) for choice in choices if sum(map(len, choice)) <= MAX_LENGTH)


def without_slots(text: str) -> str:
    """What a template leaves open is known only at run time."""
    return _SLOT.sub(UNKNOWN, text)


def _defaulted(name: str, defaults: Iterable[str]) -> Texts:
    known = (known_part(without_slots(text), names_an_address(name)) for text in defaults)
    return [reference_to(name, text or None) for text in known]
