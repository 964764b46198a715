"""Adds the registry's derived attributes to a span's labels."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import lru_cache

from kgraph_platform.extraction.conditions import Labels, compile_derivations
from kgraph_platform.registry.definitions import Registry

_CACHED_SHAPES = 1_024
_CACHED_VALUES = 10_000

_Names = tuple[str, ...]


def compile_derived_attributes(
    registry: Registry, wanted: Collection[str]
) -> Callable[[dict[str, str]], None]:
    """Return a function that adds the `wanted` ones to labels, in place.

    Attributes are remembered by the labels that they follow from, so a new pod costs only those that name it.
    """
    derivations = {}
    depends_on: dict[str, set[str]] = {}
    for name, attribute in registry.attributes.items():
        if attribute.derive:
            derivations[name] = compile_derivations(attribute.derive)
            inputs = {read for rule in attribute.derive for read in rule.inputs}
            # A derived attribute reads only those before it.
            depends_on[name] = inputs.union([name], *(depends_on.get(read, ()) for read in inputs))

    @lru_cache(_CACHED_SHAPES)
    def steps(names: _Names) -> list[tuple[str, Callable[[Labels], str]]]:
        needed = set().union(*(depends_on[name] for name in names))
        return [(name, derivation) for name, derivation in derivations.items() if name in needed]

    @lru_cache(_CACHED_SHAPES)
    def groups(*present: str) -> list[tuple[_Names, _Names]]:
        by_inputs = defaultdict(list)
        for name in filter(wanted.__contains__, depends_on):
            by_inputs[tuple(sorted(depends_on[name].intersection(present)))].append(name)
        return [(inputs, tuple(names)) for inputs, names in by_inputs.items()]

    @lru_cache(_CACHED_VALUES)
    def derive(inputs: _Names, names: _Names, *values: str) -> dict[str, str]:
        labels = dict(zip(inputs, values, strict=True))
        for name, derivation in steps(names):
            if value := derivation(labels):
                labels[name] = value
        return {name: labels[name] for name in names if name in labels}

    def add_derived(labels: dict[str, str]) -> None:
        value_of = labels.__getitem__
        for derived in [derive(inputs, names, *map(value_of, inputs)) for inputs, names in groups(*labels)]:
            labels.update(derived)

    return add_derived
