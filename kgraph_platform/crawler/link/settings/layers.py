"""Which of a workload's settings count: manifest over image over config file over default in code."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats.common.setting_names import (
    ARGUMENT,
    names_a_host,
    names_an_address,
    words,
)
from kgraph_platform.crawler.formats.common.values import stored_pairs
from kgraph_platform.crawler.formats.common.withheld import WORD, fingerprint
from kgraph_platform.crawler.link.settings.effective import Settings, plain_key
from kgraph_platform.crawler.link.settings.profiles import SPRING, ConfigName, Profiles, config_name
from kgraph_platform.regexes import regex

_LOCAL = regex(rf"localhost|127\.0\.0\.1|({fingerprint('localhost')}|{fingerprint('127.0.0.1')})_")
_BARE_WORD = regex(WORD)


class Delivery(IntEnum):
    """How a file reaches a workload. A higher one overrides a lower."""

    LIBRARY = 0
    BUILT_IN = 1
    SERVED_TO_ALL = 2
    SERVED = 3
    MOUNTED = 4


class Received(NamedTuple):
    setting: Setting
    delivery: Delivery
    name: ConfigName

    @classmethod
    def of(cls, setting: Setting, delivery: Delivery) -> "Received":
        return cls(setting, delivery, config_name(setting))


def layered(
    own: Sequence[Setting], received: Sequence[Received], platform: str, environment: str | None
) -> Settings:
    """`own` are the manifest's settings, and `environment` is that of the workload's variant."""
    variables = [item.setting for item in received if item.setting.layer == "image"]
    variables += [setting for setting in own if setting.layer in ("image", "manifest")]
    written = [item for item in received if item.setting.layer in ("code", "file")]
    written += [
        Received.of(setting, Delivery.MOUNTED) for setting in own if setting.layer in ("code", "file")
    ]
    if not written:
        return Settings(variables)
    written = _without_copied_examples(written)
    given = {
        plain_key(key)
        for setting in variables
        for key in (setting.key, *(key for key, _ in stored_pairs(setting.key, setting.value)))
    } - {ARGUMENT}
    base = _winners(written, {item.name: 0 for item in written if not item.name.profile})
    settings = Settings([*variables, *_not_overridden(base, given)])
    if not (offered := {item.name.profile for item in written} - {""}):
        return settings
    profiles = Profiles(settings.effective, {item.setting.key for item in written})
    ranks = {
        name: rank for name in {item.name for item in written} if (rank := profiles.rank(name)) is not None
    }
    chosen = _winners(written, ranks)
    is_bare = not any(item.setting.layer == "file" and _names_a_place(item.setting) for item in chosen)
    if stand_in := profiles.stand_in(offered, platform, environment, is_bare):
        standing_in = _winners(written, {item.name: 0 for item in written if item.name.profile == stand_in})
        chosen = _with_local_ones_replaced(chosen, standing_in)
    return Settings([*variables, *_not_overridden(chosen, given)])


def _without_copied_examples(written: Sequence[Received]) -> list[Received]:
    """An example stands for the file that is made from it, unless that one is there too."""
    real = {item.name for item in written}
    return [
        item
        for item in written
        if not (item.name.is_example and item.name._replace(is_example=False) in real)
    ]


def _slot(item: Received) -> tuple[str, str]:
    """Settings of one slot override each other. Spring replaces a list as a whole."""
    family, key = item.name.family, item.setting.key
    return family, plain_key(key.partition("[")[0] if family == SPRING else key)


def _winners(written: Iterable[Received], ranks: Mapping[ConfigName, int]) -> list[Received]:
    """Of the files with a rank, the highest settings of each slot. Equals stay, as a proxy's routes do."""
    ranked = [
        (item, _slot(item), (item.delivery, ranks[item.name])) for item in written if item.name in ranks
    ]
    best: dict[tuple[str, str], tuple[int, int]] = {}
    for _, slot, rank in ranked:
        best[slot] = max(rank, best.get(slot, rank))
    return [item for item, slot, rank in ranked if rank == best[slot] or item.setting.key == ARGUMENT]


def is_local_value(value: str) -> bool:
    return bool(_LOCAL.search(value))


def _names_a_place(setting: Setting) -> bool:
    return "://" in setting.value or bool(setting.value and names_an_address(setting.key))


def _with_local_ones_replaced(chosen: Iterable[Received], standing_in: Sequence[Received]) -> list[Received]:
    """A guess at the profile never replaces an address that would work."""
    slots = defaultdict(list)
    for item in chosen:
        slots[_slot(item)].append(item)
    offered = defaultdict(list)
    for item in standing_in:
        offered[_slot(item)].append(item)
    for slot, items in offered.items():
        if all(is_local_value(item.setting.value) for item in slots[slot] if _names_a_place(item.setting)):
            slots[slot] = items
    return [item for items in slots.values() for item in items]


def _not_overridden(written: Sequence[Received], given: set[str]) -> list[Setting]:
    """Those that no variable replaces, and of the code's those that no config file replaces."""
    in_files = [item.setting for item in written if item.setting.layer == "file"]
    above_code = given | {plain_key(setting.key) for setting in in_files if setting.value}
    return [
        # A proxy's route has no key for a variable to replace, unless it is a library's, such as YARP's.
        *(
            setting
            for setting in in_files
            if (setting.use and "." not in setting.key) or plain_key(setting.key) not in given
        ),
        *(
            setting
            for setting, _, _ in written
            if setting.layer == "code" and _counts_in_code(setting.key, setting.value, above_code)
        ),
    ]


def _counts_in_code(key: str, value: str, overridden: set[str]) -> bool:
    if _BARE_WORD.fullmatch(value) and not names_a_host(key):
        return False
    # A look-up follows its variable by itself, and a name such as `host` is too common to be that variable.
    return "$" in value or not _is_telling(key) or plain_key(key) not in overridden


@lru_cache(maxsize=4096)
def _is_telling(key: str) -> bool:
    return len(words(key)) > 1
