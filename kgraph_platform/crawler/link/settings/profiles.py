"""What a config file's name says of it, and which profiles a workload runs with."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats.common.setting_names import names_a_profile, words
from kgraph_platform.crawler.formats.common.values import stored_pairs
from kgraph_platform.crawler.formats.common.withheld import WORD, fingerprint, fingerprint_in
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.model.environments import environment_key, environment_named
from kgraph_platform.regexes import regex

SPRING = "spring"
"""The family of Spring's, Quarkus' and Micronaut's files."""

_EXAMPLE = regex(
    r"[._-](example|sample|dist|default)(?=[._-]|$)|^(example|sample)(?=\.env)|(?<=env)\.template"
)
_TEMPLATE = regex(r"\.(template|tmpl|tpl|j2|erb|in)(?=\.|$)")
# In these, whatever follows the family's name is a profile.
_FAMILIES = {
    SPRING: regex(r"(?:application|bootstrap)(?:-(.+))?\.(?:ya?ml|properties)"),
    "appsettings": regex(r"appsettings(?:\.(.+))?\.json"),
    "env": regex(r"\.env(?:\.([^.]+).*)?"),
}
_IN_CONTAINERS = {
    "compose": ("docker", "compose", "container"),
    "k8s": ("kubernetes", "k8s", "kube", "openshift", "docker", "container"),
}
_ON_A_DESK = ("development", "local")
_OTHER_PROFILES = {
    "local",
    "ci",
    "debug",
    "e2e",
    "release",
    *_IN_CONTAINERS["compose"],
    *_IN_CONTAINERS["k8s"],
}
# These are named after no setting, so the files of their folder are one family.
_BASE_NAMES = {"", "base", "common", "default", "defaults", "index", "init"}
_CONFIG_WORDS = word_set("conf config configs configuration env environment environments settings")


class ConfigName(NamedTuple):
    family: str
    """Within one family, a profile's value of a key replaces the base file's."""
    profile: str
    is_example: bool


def config_name(setting: Setting) -> ConfigName:
    named = _config_name(setting.file_name or setting.place.file, setting.layer == "code")
    return named._replace(profile=setting.profile.lower()) if setting.profile else named


def is_profile(word: str) -> bool:
    return word in _OTHER_PROFILES or bool(environment_named(word))


@lru_cache(maxsize=16_384)
def _config_name(path: str, is_code: bool) -> ConfigName:
    *folders, written = ["", *path.lower().split("/")]
    name, examples = _EXAMPLE.subn("", written)
    name, is_example = _TEMPLATE.sub("", name), bool(examples)
    for family, pattern in _FAMILIES.items():
        if match := pattern.fullmatch(name):
            return ConfigName(family, match[1] or "", is_example)
    parts = re.findall("[a-z0-9]+", name.rpartition(".")[0] or name)
    # Source code called `docker.go` is about Docker, and no profile.
    if is_code and _CONFIG_WORDS.isdisjoint((*parts, folders[-1])):
        return ConfigName(path, "", False)
    profile = parts.pop() if parts and is_profile(parts[-1]) else ""
    if not profile and is_profile(folders[-1]) and folders[-2] in {*_CONFIG_WORDS, "resources", "profiles"}:
        profile = folders.pop()
    stem = "-".join(parts)
    return ConfigName(folders[-1] if stem in _BASE_NAMES else stem, profile, is_example)


class Profiles:
    """The profiles that are active, and the one that fills in for a base file's local addresses."""

    def __init__(self, settings: Iterable[Setting], keys: Collection[str]) -> None:
        """Takes the effective settings without any profile, and the keys of all the workload's files."""
        stated = (
            token
            for setting in settings
            if setting.layer != "code"
            for key, token in stored_pairs(setting.key, setting.value)
            if names_a_profile(key) and (setting.layer != "file" or words(key)[0] in ("spring", "quarkus"))
        )
        self._active = [fingerprint_in(word) for token in stated for word in re.findall(WORD, token)]
        self._is_quarkus = any(key.startswith("quarkus.") for key in keys)

    def rank(self, name: ConfigName) -> int | None:
        """A higher one overrides a lower. It is `None` for a profile that is not active."""
        ranks = [
            max(known)
            for either in re.split("[,|]", name.profile)
            for known in [[self._rank(term.strip(" ()"), name.family) for term in either.split("&")]]
            if min(known) >= 0
        ]
        return max(ranks, default=None)

    def _rank(self, term: str, family: str) -> int:
        if term.startswith("!"):
            return 1 if self._rank(term.lstrip("! ("), family) < 0 else -1
        if fingerprint(term) in self._active:
            return 2 + self._active.index(fingerprint(term))
        defaults = ("default", "production" * (family == "appsettings"), "prod" * self._is_quarkus)
        return 0 if not term else 1 if not self._active and term in defaults else -1

    def stand_in(
        self, offered: Collection[str], platform: str, environment: str | None, is_bare: bool
    ) -> str:
        """The profile that a deployment most likely chooses where we cannot see it, or nothing.

        `is_bare` says that the files name no address without a profile.
        """
        if any(fingerprint(profile) in self._active for profile in offered):
            return ""
        by_key = {environment_key(profile): profile for profile in sorted(offered)}
        likely: Sequence[str] = _IN_CONTAINERS.get(platform, ())
        if self._active:
            likely = [*(key for key in by_key if fingerprint(key) in self._active), *likely]
        else:
            is_local = is_bare or platform not in _IN_CONTAINERS
            likely = [*likely, environment_key(environment or "production"), *_ON_A_DESK * is_local]
        return next((by_key[key] for key in likely if key in by_key), "")
