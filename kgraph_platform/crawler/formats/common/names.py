"""Names of modules, folders and images, as they are compared."""

import re
from collections.abc import Iterable

from kgraph_platform.crawler.formats.common.setting_names import names_a_credential
from kgraph_platform.crawler.formats.common.withheld import fingerprint
from kgraph_platform.regexes import regex

_IMAGE = regex(r"[a-z0-9][\w./-]{0,200}")


def squashed(name: str) -> str:
    """The same for `Basket.API` and `basket-api`."""
    return re.sub("[^a-z0-9]", "", name.lower())


def name_digest(name: str) -> str:
    """For a word that may be a module's name, but may as well be a secret."""
    return fingerprint(squashed(name))


def module_name(path: str) -> str:
    """`orders` for `target/orders-1.0-SNAPSHOT.jar`, `orders.dll`, `./cmd/orders/main.go` or `:orders`."""
    path = re.sub(r"/(main\.go|\*\.go|\.\.\.|\.)?$", "", path.replace("\\", "/"))
    name = re.sub(r"\.(jar|war|dll|exe|csproj|fsproj)$", "", re.split("[/:]", path)[-1])
    return re.split(r"-v?\d+\.\d|-?[*$]", name)[0]


def argument_digests(name: str, value: str) -> list[str]:
    """For each part of a build argument's value that may name a module."""
    if names_a_credential(name) or "://" in value:
        return []
    return [name_digest(word) for word in dict.fromkeys(map(module_name, value.split("/")[:8])) if word]


def image_names(references: Iterable[str]) -> list[str]:
    """Without tags. A registry or publisher that is a variable is left out."""
    known = (re.sub(r"^.*\$[^/]*/", "", reference.strip()[:512]) for reference in references)
    untagged = (re.sub(r"^[^/]*:\d+/", "", reference).partition(":")[0] for reference in known)
    return [name for name in dict.fromkeys(untagged) if _IMAGE.fullmatch(name)]
