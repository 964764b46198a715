"""Compiles the registry's conditions and templates into functions."""

import re
from collections.abc import Callable, Iterable, Mapping

from kgraph_platform.model.elements import id_segment
from kgraph_platform.registry.definitions import PLACEHOLDER, Conditional, Derivation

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
    compiled = [(compile_condition(rule), _compile_template(rule.value)) for rule in rules]

    def derive(labels: Labels) -> str:
        for holds, fill in compiled:
            if holds(labels):
                return fill(labels)
        return ""

    return derive


def _compile_template(template: str) -> Callable[[Labels], str]:
    if alone := PLACEHOLDER.fullmatch(template):
        name = alone[1]
        return lambda labels: labels.get(name, "")
    if not PLACEHOLDER.search(template):
        return lambda _: template
    # Encoding the parts keeps `a/b` + `c` apart from `a` + `b/c`.
    return lambda labels: PLACEHOLDER.sub(lambda name: id_segment(labels.get(name[1], "")), template)
