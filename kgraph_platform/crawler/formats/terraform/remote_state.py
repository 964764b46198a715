"""Joins a module that reads a state to the one that writes it, where one of them names it only in part."""

import posixpath
from collections import defaultdict

from msgspec.structs import replace

from kgraph_platform.crawler.formats import folder_of
from kgraph_platform.crawler.formats.cloud.parts import Deployment, Part
from kgraph_platform.crawler.formats.common.cloud_references import marks_in
from kgraph_platform.crawler.formats.terraform.backends import NOT_GIVEN, STATE
from kgraph_platform.regexes import regex

_ENDING = regex(r"(?:/(?:terraform|default))?\.tfstate$|/state$")


def join_states(deployments: list[Deployment]) -> None:
    """A state also gets each name that is asked for, that nothing has, and that fits what is known of it."""
    marks = (mark for one in deployments for holder, _ in one.lookups.values() for mark in marks_in(holder))
    asked = {mark.name for mark in marks if not isinstance(mark, str) and mark.service == STATE}
    states = [(one, part) for one in deployments for part in one.parts if part.service == STATE]
    by_key: dict[tuple[str, str], list[tuple[Deployment, Part, str]]] = defaultdict(list)
    for deployment, part in (state for state in states if state[1].name.count(":") == 2):
        backend, store, key = part.name.split(":")
        # Where `terraform init` is given the key, it is usually named after the module's folder.
        key = f"/{posixpath.basename(folder_of(part.place.file))}" if key == NOT_GIVEN else key
        by_key[backend, key].append((deployment, part, store))
    for name in sorted(asked - {part.name for _, part in states}):
        backend, store, key = name.split(":") if name.count(":") == 2 else ("", "", "")
        named = by_key.get((backend, key)) or by_key[backend, f"/{posixpath.basename(_ENDING.sub('', key))}"]
        for deployment, part, own in named:
            if NOT_GIVEN in (store, own) or store == own:
                deployment.parts.append(replace(part, id=f"{part.id}{len(deployment.parts)}", name=name))
