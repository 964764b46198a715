"""Where code looks up a variable, a config key or a flag, and what it takes if that is not set."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from kgraph_platform.crawler.formats.code.nodes import (
    INDEXES,
    Call,
    index_of,
    last_name,
    literal,
    parts_of,
    tail_of,
    text_of,
)
from kgraph_platform.crawler.formats.code.syntax import Source
from kgraph_platform.crawler.formats.common.setting_names import words
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.regexes import regex

VARIABLE = regex(r"[A-Z][A-Z0-9]*(?:_+[A-Z0-9]+)+")

_ENVIRONMENT = word_set("env getenv environ environment envvar dotenv")
_CONFIG = _ENVIRONMENT | word_set("""
    config configs configuration conf cfg settings viper properties props nconf koanf section
""")
_GETTERS = word_set("""
    get fetch lookup require required must read string str var url int setdefault value opt optional property
    db cache list default
""")
_SETTERS = word_set("set put unset setenv putenv unsetenv with add load is has remove delete clear new")
_LOOKUP_CALLS = word_set("""
    getProperty getRequiredProperty GetConnectionString GetSection GetRequiredSection SetDefault set_default
    config ConfigProperty BindConfiguration
""")
_FLAG = regex(r"(String|Int)(Slice)?(Var)?P?")
_OPTIONS = word_set("add_argument add_option option Option")
_DEFAULTS = ("default", "defaultValue", "default_value", "fallback")
_KEY = regex(r"[A-Za-z_][\w.:/-]{0,120}", re.ASCII)
_TAG = regex(r"""\b(\w+) ?[:=] ?"([^"]*)\"""")
_NAME_TAGS = ("env", "envconfig", "from", "mapstructure", "koanf", "long")
_DEFAULT_TAGS = regex(r"""(?i)\bdefault(?:_value)? ?(?:[:=] ?"([^"]*)"|[:=]([^,"]*))|envDefault:"([^"]*)""")
_MAX_SCHEMA_FIELDS = 10
_DECLARATIONS = word_set("field_declaration formal_parameter property_declaration class_parameter parameter")


class Lookup(NamedTuple):
    node: Node
    name: str
    default: Node | str | None = None
    """If it is `node` itself, that is the default of a variable which is declared beside it."""
    is_section: bool = False
    """It stands for all the keys below its name."""


def find_lookups(source: Source) -> dict[int, Lookup]:
    """By the id of the node. Variables that annotations and patterns fill are bound in `source`."""
    found = [_in_call(source, call) for call in _bind_annotated(source)]
    found += (_in_index(source, node) for node in source.marked["index"])
    for node in source.marked["declared"]:
        found += _DECLARED[node.type](source, node)
    found += _property_classes(source)
    found += (_in_schema(source, value) for key, value in source.fields if key == "env")
    return {lookup.node.id: lookup for lookup in found if lookup and _KEY.fullmatch(lookup.name)}


def _bind_annotated(source: Source) -> Iterator[Call]:
    """Binds each field to its `@Value`, and then gives all calls."""
    for call in source.calls.values():
        if call.name in ("Value", "ConfigProperty", "Property") and source.grammar in ("java", "kotlin"):
            holder = next((node for node in source.ancestors(call.node) if _is_declaration(node)), None)
            if holder and (name := _declared_name(holder)):
                source.bind(name, call.node)
    yield from source.calls.values()


def _is_declaration(node: Node) -> bool:
    return node.type in _DECLARATIONS or node.type.endswith("_declaration")


def _declared_name(node: Node) -> Node | None:
    inner = next((part for part in node.named_children if part.type.startswith("variable_decl")), node)
    return next((part for part in inner.named_children if part.type == "identifier"), None)


@lru_cache(maxsize=4096)
def _holds_settings(name: str) -> bool:
    parts = words(name)
    return parts[-1] in _CONFIG or (parts[-1] in ("service", "manager") and parts[0] in _CONFIG)


@lru_cache(maxsize=4096)
def _says_lookup(name: str) -> bool:
    parts = words(name)
    return name in _LOOKUP_CALLS or (parts[0] not in _SETTERS and not _ENVIRONMENT.isdisjoint(parts))


def _in_call(source: Source, call: Call) -> Lookup | None:
    if call.name in _OPTIONS:
        return _option(call)
    is_flag = bool(_FLAG.fullmatch(call.name)) and bool(re.search("(?i)flag|^fs?$", tail_of(call.receiver)))
    is_evident = is_flag or _says_lookup(call.name)
    if not (is_evident or words(call.name)[0] in _GETTERS):
        return None
    arguments = call.arguments
    if named := call.keyword("name", "key"):
        arguments = [named, *arguments]
    # A helper may take the variable to fill, or a context, before the name.
    for position, argument in enumerate(arguments[: 2 if is_evident else 1]):
        names = [text] if (text := literal(argument)) else source.constants(argument)
        if len(names) != 1:
            continue
        name, rest = names[0], arguments[position + 1 + (is_flag and call.name.endswith("P")) :]
        section = _section(source, call.receiver)
        if not (
            is_evident or section or _holds_settings(last_name(call.receiver)) or VARIABLE.fullmatch(name)
        ):
            return None
        rest = [part for part in rest if part.type != "class_literal"]
        default = call.keyword(*_DEFAULTS) or next(iter(rest), call.node.child_by_field_name("block"))
        prefix = "ConnectionStrings." if call.name == "GetConnectionString" else section
        return Lookup(call.node, prefix + name, default, call.name.endswith("Section"))
    return None


def _section(source: Source, holder: Node | None) -> str:
    """The prefix of the keys in what `GetSection("Cart")` gave."""
    maker = source.calls.get((source.value_of(holder) or holder).id) if holder else None
    if not (maker and maker.name.endswith("Section")):
        return ""
    return "".join(f"{name}." for name in source.constants(next(iter(maker.arguments), None))[:1])


def _option(call: Call) -> Lookup | None:
    """Of argparse, click or commander."""
    flags = [text for argument in call.arguments if (text := literal(argument))]
    flag = re.search(r"--([\w-]+)", " ".join(flags))
    name = literal(call.keyword("envvar", "env_var")) or (flag[1] if flag else "")
    third = call.arguments[2] if call.name == "option" and len(call.arguments) == 3 else None
    return Lookup(call.node, name, call.keyword("default") or third)


def _in_index(source: Source, node: Node) -> Lookup | None:
    if node.type not in INDEXES:
        is_method = node.parent and node.parent.child_by_field_name("function") == node
        return None if is_method else Lookup(node, last_name(node))
    holder, prefix = last_name(node.named_child(0)), _section(source, node.named_child(0))
    if not (prefix or _holds_settings(holder) or holder == "_SERVER") or not (index := index_of(node)):
        return None
    if node.parent and node.parent.child_by_field_name("left") == node and "assign" in node.parent.type:
        return None
    return Lookup(node, prefix + (literal(index) or "".join(source.constants(index)[:1])))


def _in_schema(source: Source, variable: Node) -> Lookup | None:
    """As in convict's `{default: "db", env: "DB_HOST"}`."""
    name = literal(variable) or ""
    for schema in source.ancestors(variable)[1:2] if name.isupper() else ():
        for field in parts_of(schema)[:_MAX_SCHEMA_FIELDS]:
            if last_name(field.child_by_field_name("key")) == "default":
                return Lookup(value := field.named_children[-1], name, value)
    return None


def _destructured(source: Source, node: Node) -> Iterator[Lookup]:
    """As in `const {HOST = "db", PORT: port} = process.env`."""
    if last_name(node.child_by_field_name("value")) != "env":
        return
    for part in parts_of(node.named_children[0]):
        inner = part.child_by_field_name("value") or part
        target, default = inner.child_by_field_name("left") or inner, inner.child_by_field_name("right")
        source.bind(target, part)
        yield Lookup(part, last_name(part.child_by_field_name("key") or target), default)


def _tagged(source: Source, node: Node) -> Iterator[Lookup]:
    """A Go field's tag, or the attribute before a Rust field."""
    text = text_of(node)[:1000]
    tags, default = dict(_TAG.findall(text)), _DEFAULT_TAGS.search(text)
    name = next((tags[tag].partition(",")[0] for tag in _NAME_TAGS if tag in tags), "")
    field = node if source.grammar == "go" else node.next_named_sibling
    if (name or default) and field and field.type == "field_declaration":
        own = text_of(field.child_by_field_name("name"))
        yield Lookup(node, name or own, default[default.lastindex or 0] if default else None)


def _settings_class(source: Source, node: Node) -> Iterator[Lookup]:
    """Pydantic fills each field from the variable of its name."""
    if "Settings" not in text_of(node.child_by_field_name("superclasses")):
        return
    stated = re.search(r"""env_prefix\W{1,5}["'](\w+)""", text_of(node))
    for statement in node.named_children[-1].named_children:
        field = statement.named_child(0) if statement.named_child_count else statement
        if not field or field.type != "assignment":
            continue
        name = ((stated[1] if stated else "") + text_of(field.named_child(0))).upper()
        value = field.child_by_field_name("right")
        if value and (call := source.calls.get(value.id)) and call.name == "Field":
            name = literal(call.keyword("env", "alias", "validation_alias")) or name
            yield Lookup(value, name, call.keyword("default") or next(iter(call.arguments), None))
        elif not (value and "env" in text_of(value)[:40].partition("(")[0] and value.id in source.calls):
            yield Lookup(value or field, name, value)


def _property_classes(source: Source) -> Iterator[Lookup]:
    """Spring fills the fields of a `@ConfigurationProperties` class from the keys below its prefix."""
    for call in source.calls.values() if "ConfigurationProperties" in source.text else ():
        if call.name != "ConfigurationProperties":
            continue
        stated = call.keyword("prefix", "value") or next(iter(call.arguments), None)
        if not (prefix := "".join(source.constants(stated)[:1])):
            continue
        yield Lookup(call.node, prefix, is_section=True)
        holder = next(filter(_is_declaration, source.ancestors(call.node)), call.node)
        members = (member for part in holder.named_children for member in _members(part))
        for member in members if holder.type == "class_declaration" else ():
            name = _declared_name(member)
            value = name and source.value_of(name)
            if value and value.id not in source.calls and not text_of(name).isupper():
                yield Lookup(value, f"{prefix}.{text_of(name)}", value)


def _members(part: Node) -> list[Node]:
    if part.type == "primary_constructor":
        part = part.named_children[-1]
    return [member for member in part.named_children if member.type in _DECLARATIONS]


_DECLARED = {
    "variable_declarator": _destructured,
    "field_declaration": _tagged,
    "attribute_item": _tagged,
    "class_definition": _settings_class,
}
