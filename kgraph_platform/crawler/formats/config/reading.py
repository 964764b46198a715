"""From a config file's name and text to its settings."""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats.common.setting_names import names_a_port, names_an_address
from kgraph_platform.crawler.formats.common.values import address_claims, setting_claims
from kgraph_platform.crawler.formats.common.withheld import WORD, fingerprint
from kgraph_platform.crawler.formats.config import kinds
from kgraph_platform.crawler.formats.config.blocks import with_overrides
from kgraph_platform.crawler.formats.config.choice import NGINX, READERS
from kgraph_platform.crawler.formats.config.nginx import read_nginx
from kgraph_platform.crawler.formats.config.profiles import by_profile
from kgraph_platform.crawler.formats.config.syntaxes import Entries
from kgraph_platform.crawler.formats.config.templates import Template
from kgraph_platform.crawler.formats.config.tools import FRAMEWORK_KEY, Address, host_of, split_by_tool
from kgraph_platform.regexes import regex

_ADDRESS = regex(r"(?i)://|[a-z}]:\d\d|(?:host|server|source) ?=")
# Keys are stored, and one that is a token or a sentence is data.
_KEY = regex(r"(?:[\w.:/*$\[\]-]| (?=\w+(?:\.|$))){1,200}", re.ASCII)
_LONG_WORD = regex(r"[A-Za-z\d]{20,}")
_SENTENCE = regex(r"[A-Za-z](?: [a-z]{1,20}){4} ")
_KEY_IN_A_LIST, _KEY_OF_A_RECORD, _ANY_KEY = map(re.compile, (r"^\[", r"^\[|\]\.", ""))
_PROFILE = regex(r"[\w\s,!&|()-]{0,200}")
_DAPR_INVOCATION = regex(r"/v1\.0/invoke/([\w-]+)")
# These give no key of their own.
_ONLY_FOR_TOOLS = {"logstash", "fluent", "httpd", "haproxy", "caddy", "vcl"}


class ConfigFile(msgspec.Struct, omit_defaults=True):
    settings: list[Setting] = []
    passes: list[tuple[str, Setting]] = []
    """nginx's routes, each with the fingerprint of its host, which may be the name of an upstream block."""
    upstreams: dict[str, list[Setting]] = {}
    """The servers of nginx's blocks, by the fingerprint of the block's name."""


def read_config(key: str, text: str, syntax: str, is_given: bool = False) -> ConfigFile:
    """`is_given` says that a workload is given the file. Call it within `withholding`."""
    if syntax == NGINX:
        return _nginx(key, text)
    template = Template(text)
    # XML takes a reference anywhere, and its reader fills in some.
    plain = template.restored(template.text) if syntax == "xml" else template.text
    documents = [
        [(template.restored(name), template.restored(value), line) for name, value, line in entries]
        for entries in READERS[syntax](plain)
    ]
    is_read_as_config = is_given or kinds.lies_with_config(key)
    if not is_read_as_config:
        # A list at the top is mostly data, or a list of tasks.
        documents = [entries for entries in documents if not (entries and entries[0][0].startswith("["))]
    keys = (name for entries in documents for name, _, _ in entries)
    if kinds.is_named_as_config(key) or any(map(FRAMEWORK_KEY.match, keys)):
        may_be_data = _KEY_IN_A_LIST
    else:
        may_be_data = _KEY_OF_A_RECORD if is_read_as_config else _ANY_KEY
    settings: list[Setting] = []
    for document in documents:
        for profile, entries in by_profile(
            with_overrides(document) if syntax == "hocon" else document
        ).items():
            if _PROFILE.fullmatch(profile):
                found = _settings(key, entries, syntax, may_be_data)
                settings += (replace(setting, profile=profile) for setting in found)
    return ConfigFile(settings)


def _settings(file: str, entries: Entries, syntax: str, may_be_data: re.Pattern[str]) -> Iterator[Setting]:
    """The keys that may as well be data give excerpts, and only where they may hold an address."""
    addresses, others = split_by_tool(entries)
    addresses += [
        Address("", f"lb://{invoked[1]}", line, "route")
        for _, text, line in entries
        if (invoked := _DAPR_INVOCATION.search(text))
    ]
    for key, text, line, use in addresses:
        for setting in address_claims(file, [(text, line)], use):
            yield replace(setting, key=key) if _is_key(key) else setting
    for key, text, line in () if syntax in _ONLY_FOR_TOOLS else others:
        # Quarkus quotes the parts of a key that hold a dot.
        key, text = key.replace('"', ""), "" if _SENTENCE.search(text) else text
        is_excerpt = bool(may_be_data.search(key))
        if (is_excerpt or syntax == "xml") and not (text and _may_be_an_address(key, text)):
            continue
        for setting in setting_claims(file, [(key, text, line)]) if _is_key(key) else ():
            if setting.value or not is_excerpt:
                yield replace(setting, is_excerpt=is_excerpt)


def _may_be_an_address(key: str, text: str) -> bool:
    return bool(_ADDRESS.search(text)) or names_an_address(key) or names_a_port(key)


def _is_key(text: str) -> bool:
    is_token = any(len(re.findall(r"\d+", word)) > 2 for word in _LONG_WORD.findall(text))
    return bool(_KEY.fullmatch(text)) and not is_token


def _nginx(key: str, text: str) -> ConfigFile:
    passes, upstreams, telemetry = read_nginx(text)
    return ConfigFile(
        address_claims(key, telemetry, "telemetry"),
        [
            (fingerprint(host_of(address).lower()), route)
            for address, line in passes
            for route in address_claims(key, [(address, line)], "route")
        ],
        {fingerprint(name): address_claims(key, servers, "route") for name, servers in upstreams.items()},
    )


def settings_in(file: ConfigFile, other_upstreams: dict[str, list[Setting]]) -> list[Setting]:
    """`other_upstreams` are those of the files that nginx reads together with this one."""
    settings, resolved = list(file.settings), set()
    for name, route in file.passes:
        if name not in file.upstreams and name not in other_upstreams:
            # Without a scheme nginx needs a port, so a lone word is a block that is written elsewhere.
            settings += [] if re.fullmatch(WORD, route.value) else [route]
        elif name not in resolved:
            resolved.add(name)
            # A setting belongs to the workloads of its file, so it stays in this one.
            elsewhere = (replace(server, place=route.place) for server in other_upstreams.get(name, ()))
            settings += file.upstreams.get(name, elsewhere)
    return settings
