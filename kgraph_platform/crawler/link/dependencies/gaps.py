"""What cannot be read of a workload: its code and config, or an address that it is given."""

import re
from collections.abc import Collection, Iterator

from kgraph_platform.crawler.claims import BlindSpot, Setting
from kgraph_platform.crawler.formats.common.references import UNKNOWN, UNSET, references
from kgraph_platform.crawler.formats.common.setting_names import ARGUMENT, names_an_address, words
from kgraph_platform.crawler.formats.common.withheld import WORD
from kgraph_platform.crawler.link.dependencies.keys import (
    direction_of,
    is_telemetry,
    names_a_backing_service,
    names_a_page,
)
from kgraph_platform.crawler.link.images import is_stock
from kgraph_platform.crawler.link.settings.contents import Contents
from kgraph_platform.crawler.link.settings.effective import is_word
from kgraph_platform.regexes import regex

_HOST_ENDINGS = {"addr", "host", "server"}
_RESOURCE_ENDINGS = {"bucket", "bus", "function", "queue", "stream", "table", "topic"}
_VAGUE_ENDINGS = {"hostname", "service"}
_NO_HOSTS = ("localhost", "127.0.0.1", "0.0.0.0", "true", "false", "none", "null", "auto")
_UNKNOWN_IN_HOST = regex(r"(?:[\w+:]+://)?[\w.-]*\$")
_FIELD = regex("[a-z][A-Za-z_]*")


def _is_unknown_address(setting: Setting) -> bool:
    """A value that begins with an unknown variable, or has one for its host."""
    key, host = setting.key, setting.value.rpartition("://")[2]
    may_be_data = setting.is_excerpt and setting.value != UNKNOWN
    if not host.startswith("$") or may_be_data or key == ARGUMENT:
        return False
    is_unknown = host.startswith((UNKNOWN, UNSET)) or any(references(host))
    return is_unknown and names_an_address(key) and _is_for_calls(key)


def _is_partly_unknown(setting: Setting) -> bool:
    """A template may build a host or a resource's name from a value that is not known."""
    if _UNKNOWN_IN_HOST.match(setting.value) and names_an_address(setting.key):
        return _is_for_calls(setting.key)
    parts = [word for word in words(setting.key) if word not in ("name", "arn")]
    return "$" in setting.value and bool(parts) and parts[-1] in _RESOURCE_ENDINGS


def _names_a_host(setting: Setting) -> bool:
    """A lone word is not disclosed unless some source defines it, since it may be a misplaced secret."""
    key = setting.key
    is_lone = (
        setting.layer == "manifest"
        and re.fullmatch(WORD, setting.value)
        and not is_word(setting.value, *_NO_HOSTS)
    )
    ending = words(key)[-1]
    is_host = ending in _HOST_ENDINGS or (ending in _VAGUE_ENDINGS and names_a_backing_service(key))
    return bool(is_lone and is_host) and _is_for_calls(key)


def _is_for_calls(key: str) -> bool:
    return direction_of(key) == "out" and not (names_a_page(key) or is_telemetry(key, "", None))


def has_unknown_address(contents: Contents) -> bool:
    return any(
        setting.layer != "code" and _is_unknown_address(setting) for setting in contents.settings.switched_on
    )


def blind_spots(contents: Contents, understood: Collection[str]) -> Iterator[BlindSpot]:
    """`understood` are the keys of the settings in which an address was found."""
    running, workload = contents.running, contents.running.workload
    # Only a cloud runs code without an image.
    if (running.image or (workload.may_be_built_elsewhere and workload.scope.platform == "cloud")) and not (
        running.folder or workload.beside or is_stock(running.image) or contents.serves
    ):
        yield BlindSpot(workload.place, "no source", workload=workload.key)
    elif contents.lacks_config:
        place = next((place for kind, place in contents.uses.items() if kind.serves_config), workload.place)
        yield BlindSpot(place, "no config", workload=workload.key)
    # Code looks up many variables that are optional, so those count only where no manifest could set them.
    is_deployed = workload.key.variant.platform != "code"
    for setting in contents.settings.switched_on:
        # A plain word is the key of a struct's field, which may lie in any section of a config file.
        is_optional = setting.layer == "code" and (is_deployed or _FIELD.fullmatch(setting.key))
        is_in_the_cloud = workload.scope.platform == "cloud" and setting.layer == "manifest"
        if is_in_the_cloud and setting.key in understood:
            continue
        if not is_optional and (
            (is_in_the_cloud and _is_partly_unknown(setting)) or _is_unknown_address(setting)
        ):
            is_secret = UNKNOWN in setting.value and workload.key.variant.platform == "k8s"
            yield BlindSpot(setting.place, "secret" if is_secret else "unset", setting.key, workload.key)
        elif _names_a_host(setting) and setting.key not in understood and not contents.only_migrates:
            yield BlindSpot(setting.place, "unknown host", setting.key, workload.key)
