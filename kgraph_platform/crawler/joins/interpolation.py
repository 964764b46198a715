"""Compose's `${VARIABLE:-default}` syntax."""

from collections.abc import Mapping

from kgraph_platform.crawler.formats.common.references import references, variable_key
from kgraph_platform.crawler.formats.common.values import MAX_LENGTH

_MAX_DEPTH = 32


def interpolate(text: str, variables: Mapping[str, str], depth: int = 0) -> str:
    """`variables` go by `variable_key`. An unset one is empty, also if required: whoever deploys gives it."""
    filled, position = "", 0
    for reference in references(text):
        if reference.is_kubernetes:
            continue
        value = variables.get(variable_key(reference.name)) if reference.name else "$"
        is_set = bool(value) if reference.operator.startswith(":") else value is not None
        if reference.operator.endswith("+" if is_set else "-") and depth < _MAX_DEPTH:
            value = interpolate(reference.operand, variables, depth + 1)
        filled += text[position : reference.start] + (value or "")
        position = reference.end
        # Variables that each repeat the one before would fill the memory.
        if len(filled) > MAX_LENGTH:
            return ""
    return filled + text[position:]
