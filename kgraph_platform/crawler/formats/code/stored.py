"""What is stored of a file's texts: its settings, its constants and the keys that it reads."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from kgraph_platform.crawler.formats.code.addresses import Addresses
from kgraph_platform.crawler.formats.code.constants import constant_key
from kgraph_platform.crawler.formats.code.lookups import VARIABLE
from kgraph_platform.crawler.formats.code.nodes import STRINGS, literal, text_of
from kgraph_platform.crawler.formats.code.partial import UNKNOWN
from kgraph_platform.crawler.formats.code.syntax import Source
from kgraph_platform.crawler.formats.code.texts import Evaluator
from kgraph_platform.crawler.formats.common.references import import_key, references, relaxed_key
from kgraph_platform.crawler.formats.common.setting_names import names_a_credential, names_an_address
from kgraph_platform.crawler.formats.common.values import Entry, scrub
from kgraph_platform.crawler.formats.common.withheld import PLACEHOLDER
from kgraph_platform.regexes import regex

_MAY_BE_SHARED = regex(r"[A-Za-z][\w.-]{1,80}(:\d+)?|[\w+:]+://\S+|\$\{\S+")
_HOLDERS = ("class", "class_declaration", "class_definition", "interface_declaration", "object_declaration")
_MEMBER_READ = regex(r"\b(?:settings|[Cc]onfig|conf|cfg)((?:\.\w+)+)\b(?!\()")
_IMPORTED_CLASS = regex(r"[.\\]([A-Z]\w+)$")
_DEFAULTED = regex(r"\$\{(\w+):?-")
_CONSTANT_USE = regex(
    r"""(?<![\w"'`{$])(?:(\w{1,80})(?:\.|::))?([A-Z][A-Z0-9]*_[A-Z0-9_]{2,80})(?![\w"'`])"""
)
_ENVIRONMENTS = {"env", "ENV"}
# Here a framework reads a settings module's constants, which no code names again.
_READ_BY_FRAMEWORKS = {"python", "ruby", "php"}
_COMPONENT = regex(r"(?:^|/v1\.0/\w+/)([A-Za-z][\w.-]{0,62})(?:/|$)")
_KEY_LIKE = re.compile(rb"""["'`][A-Za-z][\w.:-]{4,80}["'`]""")
_SCRIPT_ENDING = regex(r"\.[cm]?[jt]s$")
_MAX_CONSTANTS = 300


def settings(evaluator: Evaluator) -> list[Entry]:
    """Each address once, at its first line."""
    entries: dict[object, Entry] = {}
    unused, imported = _shared_constants(evaluator)
    for key, text, line in (*Addresses(evaluator).entries(), *imported):
        if key not in unused and (value := scrub(key, text)):
            identity = (key, text) if PLACEHOLDER.search(value) or "://" not in value else value.rstrip("/")
            entries.setdefault(identity, Entry(key, value, line))
    # A variable that has a default somewhere in the file is not unset.
    defaulted = {f"${{{key}}}" for entry in entries.values() for key in _DEFAULTED.findall(entry.value or "")}
    return [entry for entry in entries.values() if entry.value not in defaulted]


def _shared_constants(evaluator: Evaluator) -> tuple[set[str], list[tuple[str, str, int]]]:
    """A constant that names an address counts where it is used, since one file often lists every service.

    Gives those that the file only defines, and an entry for each that it takes from another file.
    """
    source = evaluator.source
    if source.grammar in _READ_BY_FRAMEWORKS:
        return set(), []
    uses = defaultdict(list)
    for use in _CONSTANT_USE.finditer(source.text):
        if names_an_address(use[2]):
            uses[use[2]].append(use)
    unused, imported = set(), []
    for name, found in list(uses.items())[:_MAX_CONSTANTS]:
        if name in source.bindings:
            unused.update([name] * (len(found) == 1 and source.bindings[name][0].type in STRINGS))
        elif (use := found[-1])[1] not in _ENVIRONMENTS:
            line = source.text.count("\n", 0, use.start()) + 1
            imported.append((name, evaluator.foreign_constant(use[1] or "", name), line))
    return unused, imported


def constants(evaluator: Evaluator) -> dict[str, str]:
    """Those that may be a host, a URL, a path or a topic, by `constant_key`."""
    source, found = evaluator.source, dict[str, str]()
    for name, values in source.bindings.items():
        if not (name[:1].isupper() and name.isidentifier()) or names_a_credential(name):
            continue
        for value in values[:10]:
            if len(found) >= _MAX_CONSTANTS or next(source.functions_around(value), None):
                continue
            text = evaluator.texts(value)[0]
            if text.startswith("/") and value.type in STRINGS:
                stored = "/"
            elif _MAY_BE_SHARED.fullmatch(text) and UNKNOWN not in text and "${constant_" not in text:
                stored = scrub(name, text)
            else:
                continue
            holders = (
                node
                for node in source.ancestors(value)
                if node.type in (*_HOLDERS, "enum_declaration", "module")
            )
            holder = next((text_of(node.child_by_field_name("name")) for node in holders), "")
            if stored:
                found[constant_key(holder, name)] = stored
    return found


def reads(evaluator: Evaluator) -> list[str]:
    imported = (_SCRIPT_ENDING.sub("", name) for name, _ in evaluator.source.imports)
    files = (import_key(re.split(r"[./]", name)[-1]) for name in imported)
    return sorted({*map(relaxed_key, _read_names(evaluator)), *files})


def _read_names(evaluator: Evaluator) -> Iterator[str]:
    source = evaluator.source
    yield from (lookup.name for lookup in evaluator.lookups.values())
    yield from (found[1] for found in _MEMBER_READ.finditer(source.text))
    yield from (found[1] for name, _ in source.imports if (found := _IMPORTED_CLASS.search(name)))
    is_jvm = source.grammar in ("java", "kotlin")
    # Any word may be the name of one of Dapr's components.
    uses_dapr = "dapr" in source.text.lower()
    for string in source.marked["string"]:
        raw = string.text or b""
        if uses_dapr:
            yield from _COMPONENT.findall(literal(string) or "")
        if is_jvm and b"${" in raw:
            yield from _referred(literal(string) or "")
        elif (
            raw.isupper()
            and VARIABLE.fullmatch(text := literal(string) or "")
            and _is_argument(source, string)
        ):
            yield text
        elif _KEY_LIKE.fullmatch(raw) and names_an_address(key := raw[1:-1].decode()):
            yield key


def _is_argument(source: Source, node: Node) -> bool:
    return any("argument" in parent.type for parent in source.ancestors(node)[:1])


def _referred(text: str, depth: int = 0) -> Iterator[str]:
    for reference in references(text) if depth < 4 else ():
        yield reference.name
        yield from _referred(reference.operand, depth + 1)
