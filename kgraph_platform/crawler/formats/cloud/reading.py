"""From a stack's blocks to what is stored of them, as the table says."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from kgraph_platform.crawler.formats.cloud.parts import Deployment, Link, Part, Verb
from kgraph_platform.crawler.formats.cloud.policies import allowed_links, pattern_links, verbs_by_service
from kgraph_platform.crawler.formats.cloud.programs import Programs
from kgraph_platform.crawler.formats.cloud.references import References, variable_for
from kgraph_platform.crawler.formats.cloud.stack import Block, Stack, is_known, is_stored
from kgraph_platform.crawler.formats.cloud.table import (
    Paths,
    Row,
    decoded,
    listed,
    service_named,
    text_at,
    texts_at,
    texts_in,
    values_at,
)
from kgraph_platform.crawler.formats.common.cloud_references import GENERATED, UNKNOWN, marked
from kgraph_platform.crawler.formats.common.setting_names import names_a_credential
from kgraph_platform.crawler.formats.common.values import evident, scrub
from kgraph_platform.model.cloud import home_in, resources_in
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

_NAME = regex(r"[\w./:@ -]{1,255}", re.ASCII)
_TEAM = regex(r"[\w./:@&+ -]{1,255}")
_HOST = regex(r"(?:[a-z]+://)?((?:[\w-]+\.)*[\w-]+)\.?(?:[:/].*)?", re.ASCII)
_FIELD = regex(r"\{([\w.*]+)\}")
_TAGS = ["tags", "tags_all", "labels", "user_labels"]
_OWNER_TAG = regex(r"(?i)(?:.*[:/])?(?:owner|team|squad|owned.?by|owner.?team|owning.?team)")
_MAX_VALUES = 500


def deployment_of(stack: Stack) -> Deployment:
    """Call it within a format's `parse`. No secret is in the result."""
    reader = _Reader(stack)
    parts = [reader.part(own, block, block.row) for own, block in stack.blocks.items() if block.row]
    for block in (block for block in stack.blocks.values() if block.row and block.row.is_unread):
        stack.blind_spot(block.place, "not rendered", block.label)
    lookups = {
        handle: (reader.references.stored(holder, service), str(path))
        for handle, (holder, service, path) in stack.lookups.items()
    }
    return Deployment(str(stack.path), str(stack.name), parts, lookups, stack.blind_spots, stack.includes)


class _Reader:
    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.references = References(stack)
        self._programs = Programs(stack, self.references)
        self._labels = Counter(
            (block.row.service, block.label) for block in stack.blocks.values() if block.row
        )

    def part(self, own: str, block: Block, row: Row) -> Part:
        name, service = self._stack.name_of(block), service_named(row.service)
        if named := next(resources_in(name), None):
            name = named.name
        is_named = is_known(name) and bool(_NAME.fullmatch(name))
        account, region = home_in(text_at(block.fields, "arn"))
        account = self._word(block, row.account) or account or block.account
        region = self._word(block, row.region) or region or block.region
        is_unique = self._labels[row.service, block.label] == 1
        return Part(
            block.place,
            own,
            row.service,
            str(name.lstrip("/") if is_named else block.label if is_unique else block.address),
            str(block.label),
            str(account) if is_known(account) and not service.is_global else "",
            str(region) if is_known(region) and service.is_regional and not service.is_global else "",
            self._word(block, row.cluster),
            is_named,
            str(block.address) if service.kind else "",
            "" if is_named else self._stem(block, row, name),
            block.is_lookup,
            list(dict.fromkeys(self._hosts(block, row.hosts))),
            list(self._owners(block)) if service.kind else [],
            list(self._links(marked(own), block, row)),
            self._programs.of(block, row),
            dict(self._values(block, row, name)),
        )

    def _word(self, block: Block, paths: Paths) -> str:
        return self._name_in(text_at(block.fields, paths))

    def _name_in(self, text: str, shape: re.Pattern[str] = _NAME) -> str:
        """A field may give a name by the id or the ARN of what has it."""
        found, named = self.references.block_named(text), next(resources_in(text), None)
        word = self._stack.name_of(found[1]) if found else named.name if named else self._stack.plain(text)
        return str(word) if is_known(word) and shape.fullmatch(word) else ""

    def _stem(self, block: Block, row: Row, name: str) -> str:
        start, is_random, _ = name.partition(GENERATED)
        stem = start if is_random else self._stack.plain(text_at(block.fields, row.prefix))
        if not texts_at(block.fields, row.name):
            stem = stem or block.stem
        return stem.rstrip("-_").lower() if is_known(stem) and _NAME.fullmatch(stem) else ""

    def _hosts(self, block: Block, templates: Paths) -> Iterator[str]:
        """Each is a path, or a text with paths in braces."""
        for template in listed(templates):
            stored = [
                text for path in _FIELD.findall(template) if is_stored(text := text_at(block.fields, path))
            ]
            if "{" not in template:
                texts = [item for text in texts_at(block.fields, template) for item in text.split(",")]
            elif all(words := [self._word(block, path) for path in _FIELD.findall(template)]):
                texts = [_FIELD.sub("{}", template).format(*words)]
            else:
                # A namespace is often another stack's, and `link` puts its name in.
                own = "" if len(stored) != 1 or len(words) != 2 or stored == [UNKNOWN] else words[0]
                yield from [f"{own.lower()}.{variable_for(stored[0])}"] if own else ()
                continue
            found = (_HOST.fullmatch(self._stack.plain(text)) for text in texts)
            yield from (host[1].lower() for host in found if host and is_known(host[1]))

    def _owners(self, block: Block) -> Iterator[tuple[str, Place]]:
        found: dict[str, Place] = {}
        for tags in (tags for path in _TAGS for _, tags in values_at(block.fields, path)):
            pairs = tags.items() if isinstance(tags, Mapping) else ()
            for key, value in [(text_at(tags, "Key"), text_at(tags, "Value")), *pairs]:
                is_owner = _OWNER_TAG.fullmatch(key) and isinstance(value, str)
                if is_owner and (team := self._name_in(value, _TEAM)):
                    found.setdefault(team, block.place_of(key))
        yield from found.items()

    def _links(self, own: str, block: Block, row: Row) -> Iterator[Link]:
        at = self.references.at
        subjects = [subject for subject, _ in at(block, row.subject)] if row.subject else [own]
        # A data source may be asked for by another resource's id, or by a stored name.
        if block.is_lookup and row.service and not is_known(self._stack.name_of(block)):
            names = [f"{path} as {row.service}" for path in listed(row.name)]
            yield from (Link(place, own, "stands_for", target) for target, place in at(block, names))
        for subject in subjects:
            for verb in get_args(Verb):
                if not (verb == "stands_for" and row.pattern):
                    targets = at(block, getattr(row, verb))
                    yield from (Link(place, subject, verb, target, row.weak) for target, place in targets)
            yield from (Link(place, front, "stands_for", subject) for front, place in at(block, row.behind))
            yield from allowed_links(block, row.policy, subject, self.references)
            for verb in verbs_by_service(texts_at(block.fields, row.actions)).values():
                yield from (
                    Link(place, subject, verb, target, True) for target, place in at(block, row.allows)
                )
        for path in listed(row.pattern):
            bus, place = next(at(block, row.stands_for), ("", block.place))
            # A bus that cannot be read is not the default one.
            if bus or not texts_at(
                block.fields, [path.partition(" as ")[0] for path in listed(row.stands_for)]
            ):
                yield from pattern_links(block, path, Link(place, own, "stands_for", bus), self.references)

    def _values(self, block: Block, row: Row, name: str) -> Iterator[tuple[str, str]]:
        is_secure = block.is_sensitive or (
            row.secure if isinstance(row.secure, bool) else block.fits(row.secure)
        )
        for held in (value for path in listed(row.value) for _, value in values_at(block.fields, path)):
            for (path, text), _ in zip(_leaves(held), range(_MAX_VALUES), strict=False):
                key = next((step for step in reversed(path) if not step.isdigit()), name.rpartition("/")[2])
                # The name of a secret says nothing of its value, so a word in it may be the secret itself.
                key = "secret" if is_secure and not path else key
                stored = scrub(key, self.references.with_handles(text))
                if is_secure or any(map(names_a_credential, path)):
                    stored = evident(stored)
                yield ".".join(path), stored


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    value = decoded(value)
    if isinstance(value, Mapping | list):
        for step, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, (*path, str(step)))
    else:
        yield from ((path, text) for text in texts_in(value))
