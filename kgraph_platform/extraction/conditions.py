"""Compiles the registry's conditions and templates into functions."""

import re
from collections.abc import Callable, Iterable, Mapping

from kgraph_platform.model.elements import id_segment
from kgraph_platform.registry.definitions import PLACEHOLDER, Change, Conditional, Derivation, Rewrite

Labels = Mapping[str, str]
Condition = Callable[[Labels], bool]


def compile_condition(conditional: Conditional) -> Condition:
    tests = [
        (name, re.compile(pattern, re.DOTALL).fullmatch, wanted)
        for patterns, wanted in ((conditional.when, True), (conditional.unless, False))
        for name, pattern in patterns.items()
    ]

    def holds(labels: Labels) -> bool:
        for name, matches, wanted in tests:  # noqa: SIM110 - a generator would double the cost
            if (matches(labels.get(name, "")) is not None) != wanted:
                return False
        return True

    return holds


def compile_derivations(rules: Iterable[Derivation]) -> Callable[[Labels], str]:
    """Return a function that gives the value of the first rule that applies, or an empty string."""
    # Encoding the parts keeps `a/b` + `c` apart from `a` + `b/c`.
    compiled = [
        (compile_condition(rule), _compile_captures(rule), _compile_template(rule.value, id_segment))
        for rule in rules
    ]

    def derive(labels: Labels) -> str:
        for holds, capture, fill in compiled:
            if holds(labels):
                return fill(labels, capture(labels))
        return ""

    return derive


def compile_rewrites(rewrites: Iterable[Rewrite]) -> Callable[[dict[str, str]], None]:
    """Return a function that changes a span's labels in place."""
    compiled = [
        (_needed(rewrite), _compile_change(rewrite), list(map(_compile_change, rewrite.then)))
        for rewrite in rewrites
    ]

    def rewrite(labels: dict[str, str]) -> None:
        present = labels.keys()
        for needed, first, following in compiled:
            if present >= needed and first(labels):
                for change in following:
                    change(labels)

    return rewrite


def _needed(conditional: Conditional) -> frozenset[str]:
    """Return the attributes without which it cannot apply. Most rewrites need one that most spans lack."""
    return frozenset(name for name, text in conditional.when.items() if not re.fullmatch(text, "", re.DOTALL))


def _compile_change(change: Change) -> Callable[[dict[str, str]], bool]:
    holds, capture = compile_condition(change), _compile_captures(change)
    templates = {name: _compile_template(template, str) for name, template in change.set.items()}

    def apply(labels: dict[str, str]) -> bool:
        if not holds(labels):
            return False
        captured = capture(labels)
        for name, fill in templates.items():
            if value := fill(labels, captured):
                labels[name] = value
            else:
                labels.pop(name, None)
        return True

    return apply


def _compile_captures(conditional: Conditional) -> Callable[[Labels], Labels]:
    patterns = {name: re.compile(conditional.when[name], re.DOTALL) for name in conditional.captures.values()}

    if not patterns:
        return lambda _: {}

    def capture(labels: Labels) -> Labels:
        matches = (pattern.fullmatch(labels.get(name, "")) for name, pattern in patterns.items())
        return {group: text for match in matches if match for group, text in match.groupdict("").items()}

    return capture


def _compile_template(template: str, encode: Callable[[str], str]) -> Callable[[Labels, Labels], str]:
    if alone := PLACEHOLDER.fullmatch(template):
        name = alone[1]
        return lambda labels, captured: captured.get(name) or labels.get(name, "")
    if not PLACEHOLDER.search(template):
        return lambda *_: template
    # The split gives the text before each placeholder, then its name, and at last the remaining text.
    *parts, end = PLACEHOLDER.split(template)
    pieces = list(zip(parts[::2], parts[1::2], strict=True))
    return lambda labels, captured: (
        "".join([text + encode(captured.get(name) or labels.get(name, "")) for text, name in pieces]) + end
    )
