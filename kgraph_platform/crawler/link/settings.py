"""A workload's settings as its program would see them, and what they say of its name in traces."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats.common.references import interpolate, variable_key
from kgraph_platform.crawler.formats.common.setting_names import ARGUMENT
from kgraph_platform.crawler.formats.common.values import RESOURCE_KEYS
from kgraph_platform.crawler.formats.common.withheld import Disclosures
from kgraph_platform.model.provenance import Place


def effective_settings(own: Sequence[Setting], from_files: Sequence[Setting] = ()) -> list[Setting]:
    """A manifest's value of a key wins over a config file's, and each may refer to the keys before it."""
    overridden = {_plain_key(setting.key) for setting in own} if from_files else ()
    layers = [*own, *(setting for setting in from_files if _plain_key(setting.key) not in overridden)]
    # Config files are read whole, so one of their keys may also refer to a later one.
    values = {variable_key(setting.key): setting.value for setting in from_files}
    effective: dict[object, Setting] = {}
    for position, setting in enumerate(layers):
        if "$" in setting.value:
            setting = replace(setting, value=interpolate(setting.value, values, is_complete=False))
        if setting.key == ARGUMENT or setting.is_excerpt:
            effective[position] = setting
        else:
            values[variable_key(setting.key)] = setting.value
            # No order is known among config files, so one does not override another.
            effective[setting.key, position >= len(own) and setting.place.file] = setting
    return list(effective.values())


def _plain_key(key: str) -> str:
    """The variable `DB_URL` overrides a file's `db.url`."""
    return re.sub("[^a-z0-9]", "", key.lower())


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
