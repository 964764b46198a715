"""A workload's settings as its program would see them, and what they say of its name in traces."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats.common.references import interpolate, relaxed_key, variable_key
from kgraph_platform.crawler.formats.common.setting_names import ARGUMENT
from kgraph_platform.crawler.formats.common.values import RESOURCE_KEYS, stored_pairs
from kgraph_platform.crawler.formats.common.withheld import WORD, Disclosures, fingerprint, fingerprint_in
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

_NOT_IN_A_KEY = regex("[^a-z0-9]")
# A value may refer to a key that refers to another, up to this depth.
_MAX_DEPTH = 16


@lru_cache(maxsize=65_536)
def plain_key(key: str) -> str:
    """The variable `DB_URL` is a file's `db.url`."""
    return _NOT_IN_A_KEY.sub("", key.lower())


def is_word(value: str, *choices: str) -> bool:
    """Whether a withheld value is one of these, which are in lower case."""
    return bool(re.fullmatch(WORD, value)) and fingerprint_in(value) in map(fingerprint, choices)


class Values:
    """What the references in a workload's settings stand for."""

    def __init__(self) -> None:
        self._filled: dict[str, str] = {}
        self._written: dict[str, str] = {}
        self._filling: set[str] = set()
        self.asked: set[str] = set()
        """The keys, as references spell them, that some value refers to."""

    def set_variable(self, name: str, value: str) -> None:
        self._filled[variable_key(name)] = self._filled[relaxed_key(name)] = value

    def set_key(self, key: str, value: str) -> None:
        """A config file is read whole, so a key may refer to a later one, and is filled in on first use."""
        self._written.setdefault(variable_key(key), value)
        self._written.setdefault(relaxed_key(key), value)

    def fill(self, text: str, key: str = "") -> str:
        """In `db.host: ${DB_HOST:db}` the reference is to a variable, and not to the `key` itself."""
        self._filling = {variable_key(key), relaxed_key(key)} if key else set()
        return interpolate(text, self, is_complete=False)

    def get(self, key: str, /) -> str | None:
        self.asked.add(key)
        if key in self._filled or key not in self._written:
            return self._filled.get(key)
        if key in self._filling or len(self._filling) > _MAX_DEPTH:
            return None
        self._filling.add(key)
        self._filled[key] = interpolate(self._written[key], self, is_complete=False)
        self._filling.discard(key)
        return self._filled[key]


class Settings:
    def __init__(self, counting: Sequence[Setting]) -> None:
        """Takes the variables in their order, and the settings of files and code that they leave."""
        self.values = Values()
        variables: dict[object, Setting] = {}
        others = []
        for position, setting in enumerate(counting):
            if setting.key == ARGUMENT or setting.layer in ("code", "file"):
                others.append(setting)
            else:
                # A variable sees only the variables before it.
                setting = variables[position if setting.use else setting.key] = self._filled(setting)
                self.values.set_variable(setting.key, setting.value)
        for setting in (*variables.values(), *others):
            for key, value in _named_values(setting):
                self.values.set_key(key, value)
        self.effective = [*variables.values(), *map(self._filled, others)]

    def _filled(self, setting: Setting) -> Setting:
        if "$" not in setting.value:
            return setting
        return replace(
            setting, value=self.values.fill(setting.value, setting.key * (setting.layer == "file"))
        )

    @cached_property
    def _by_key(self) -> dict[str, Setting]:
        return {
            plain_key(key): setting if key == setting.key else replace(setting, key=key, value=value)
            for setting in reversed(self.effective)
            for key, value in _named_values(setting)
        }

    def get(self, *keys: str) -> Setting | None:
        """The first of these keys that is set, however it is spelled."""
        return next(filter(None, (self._by_key.get(plain_key(key)) for key in keys)), None)

    def says(self, key: str, *choices: str) -> bool:
        setting = self.get(key)
        return bool(setting and is_word(setting.value, *choices))

    def below(self, *prefixes: str) -> list[Setting]:
        plain = tuple(map(plain_key, prefixes))
        return [setting for key, setting in self._by_key.items() if key.startswith(plain)]

    @cached_property
    def switched_on(self) -> list[Setting]:
        """Without a file's sections that say `enabled: false`."""
        off = {
            key.removesuffix("d").removesuffix("enable")
            for key, setting in self._by_key.items()
            if key.endswith(("enabled", "enable")) and is_word(setting.value, "false")
        }
        sections = off - {""}
        return [
            setting
            for setting in self.effective
            if not (sections and setting.layer == "file" and _lies_in(setting.key, sections))
        ]


def _named_values(setting: Setting) -> list[tuple[str, str]]:
    """Its own key, and the options within a variable or a command, such as `-Dserver.port=80`."""
    if setting.layer == "code" or setting.is_excerpt or setting.use:
        return []
    options = (
        stored_pairs(ARGUMENT, setting.value) if setting.layer != "file" and "=" in setting.value else []
    )
    return [(key, value) for key, value in [*options, (setting.key, setting.value)] if key != ARGUMENT]


def _lies_in(key: str, sections: set[str]) -> bool:
    parts = key.split(".")
    return any(plain_key("".join(parts[:depth])) in sections for depth in range(1, len(parts)))


def effective_settings(variables: Sequence[Setting]) -> list[Setting]:
    return Settings([setting for setting in variables if setting.layer == "manifest"]).effective


class Telemetry(NamedTuple):
    """How a workload names itself in traces."""

    name: str
    namespace: str
    environment: str | None
    place: Place


def telemetry_of(settings: Iterable[Setting], disclosures: Disclosures) -> Telemetry:
    by_key = {setting.key: setting for setting in settings}
    resource, named = by_key.get("OTEL_RESOURCE_ATTRIBUTES"), by_key.get("OTEL_SERVICE_NAME")
    items = (item.partition("=") for item in (resource.value if resource else "").split(","))
    stated = {
        key.strip(): unquote(disclosures.plain(value.strip()))
        for key, _, value in items
        if key.strip() in RESOURCE_KEYS and "$" not in value
    }
    environment = stated.get("deployment.environment.name") or stated.get("deployment.environment")
    if named and named.value and "$" not in named.value:
        name, place = disclosures.plain(named.value), named.place
    else:
        name, place = stated.get("service.name", ""), resource.place if resource else Place("")
    return Telemetry(name, stated.get("service.namespace", ""), environment or None, place)
