"""Formats values for Dagster's UI."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import dagster as dg

from kgraph_platform.operations.advice import in_ui_terms

_MARKUP = re.compile(r"[\\\[\]<*~#|]|(?<![^\W_])_|_(?![^\W_])")


def prose(text: str) -> str:
    """Escape Markdown, since a description may quote a crawled file. Backticks still mark code."""
    return _MARKUP.sub(r"\\\g<0>", text).replace("\n", "  \n")


def code_block(lines: Iterable[str], language: str = "") -> dg.MetadataValue[Any]:
    """Show the lines as a code block, with a fence that nothing in them can close."""
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return dg.MetadataValue.md(f"{fence}{language}\n{text}\n{fence}")


def changes(lines: list[str]) -> dg.MetadataValue[Any]:
    return code_block(lines, "diff") if lines else dg.MetadataValue.text("No change.")


def shown(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _shown(name, value) for name, value in facts.items() if value not in (None, [])}


def _shown(name: str, value: Any) -> Any:
    if name == "flink_ui":
        return dg.MetadataValue.url(value)
    return code_block(map(in_ui_terms, value)) if isinstance(value, list) else value
