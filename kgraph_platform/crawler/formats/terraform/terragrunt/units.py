"""Which files a unit may include, and which modules it may deploy. It only searches text."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from kgraph_platform.crawler.formats import folder_of, key_from, upwards
from kgraph_platform.crawler.formats.common.tree import Tree
from kgraph_platform.regexes import regex

UNIT = "terragrunt.hcl"
STACK = "terragrunt.stack.hcl"

_INCLUDES = regex(r"(?m)^[ \t]*include\b")
# The end of a quoted text, after whatever is interpolated in it.
_TAIL = regex(r'(?<=["}])[\w./-]{1,255}(?=["?])')
_SOURCE = regex(r"(?m)\b\w*source\w*[ \t]*=(.*)")
_OTHER_FILES = (".hcl", ".json", ".yaml", ".yml", ".tf", ".tfvars", ".tpl", ".tftpl", ".tmpl")


class Unit(NamedTuple):
    files: list[str]
    modules: list[str]


def is_terragrunt(key: str) -> bool:
    return posixpath.basename(key).lower() in (UNIT, STACK)


def units_in(
    tree: Tree, keys: Iterable[str], modules: Collection[str], text_of: Callable[[str], str]
) -> dict[str, Unit]:
    """By key. A file that has units below it, and includes nothing, is only there to be included."""
    text_of = cache(text_of)
    heads = list(filter(is_terragrunt, keys))
    above = {folder for key in heads for folder in list(upwards(folder_of(key)))[1:]}
    units = {}
    for head in (key for key in heads if folder_of(key) not in above or _INCLUDES.search(text_of(key))):
        folder, files = folder_of(head), [head]
        # The list grows meanwhile.
        for text in (text_of(key) for key in files if key.endswith(".hcl")):
            named = (*_paths(text, folder), *(key_from(up, UNIT) or "" for up in upwards(folder)))
            found = (key for key in named if key in tree.keys and key.endswith(_OTHER_FILES))
            files += [key for key in dict.fromkeys(found) if key not in files]
        sources = [line for key in files if key.endswith(".hcl") for line in _SOURCE.findall(text_of(key))]
        called = [key for line in sources for key in _paths(line, folder) if key in modules]
        units[head] = Unit(files, list(dict.fromkeys([*called, *[folder][: folder in modules]])))
    return units


def _paths(text: str, folder: str) -> Iterator[str]:
    """Terragrunt's functions give a unit's folder or one above it, so a path may start from any of them."""
    tails = dict.fromkeys(tail.lstrip("/") for tail in _TAIL.findall(text))
    return (key for tail in tails for start in upwards(folder) if (key := key_from(start, tail)))
