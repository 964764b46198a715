"""The parts of a document that hold only in some profile."""

import re
from collections import defaultdict

from kgraph_platform.crawler.formats.config.syntaxes import Entries
from kgraph_platform.regexes import regex

_SPRING = regex(r"spring\.(?:profiles|config\.activate\.on-?(?:profile|cloud-?platform))(?:\[\d+\])?", re.I)
# Quarkus' and Symfony's.
_PREFIX = regex(r"(?:%|when@)([\w,-]+)\.(.+)")
_ENVIRONMENTS = {"production", "development", "staging", "test", "prod", "dev", "testing", "local", "docker"}
_FOR_ALL = {"default", "defaults", "shared", "common", "base"}


def by_profile(entries: Entries) -> dict[str, Entries]:
    """Keys lose the prefix that names their profile. Those that hold in every profile have an empty one."""
    stated = ",".join(text for key, text, _ in entries if _SPRING.fullmatch(key))
    sections = _ENVIRONMENTS.intersection(key.partition(".")[0] for key, _, _ in entries if "." in key)
    has_sections = len(sections) > 1 or not sections.isdisjoint({"production", "development"})
    profiles: dict[str, Entries] = defaultdict(list)
    for key, text, line in entries:
        profile, (section, _, rest) = stated, key.partition(".")
        if prefixed := _PREFIX.fullmatch(key):
            profile, key = prefixed.groups()
        elif has_sections and rest and not stated and (section in sections or section in _FOR_ALL):
            profile, key = section if section in sections else "", rest
        if not _SPRING.fullmatch(key):
            profiles[profile].append((key, text, line))
    return profiles
