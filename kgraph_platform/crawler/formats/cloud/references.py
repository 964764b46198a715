"""From the fields of a block to the stored values that name other resources."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from kgraph_platform.crawler.formats.cloud.stack import Block, Stack, is_known, is_stored
from kgraph_platform.crawler.formats.cloud.table import (
    Paths,
    listed,
    services_in,
    texts_at,
    texts_in,
    values_at,
)
from kgraph_platform.crawler.formats.common.cloud_references import (
    HANDLE,
    STORED,
    UNKNOWN,
    Reference,
    marked,
    references_in,
)
from kgraph_platform.crawler.formats.common.references import variable_key
from kgraph_platform.crawler.formats.common.values import scrub
from kgraph_platform.crawler.formats.common.withheld import PLACEHOLDER
from kgraph_platform.model.cloud import ResourceName
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

_OWN_IDS = [
    *(
        "id",
        "arn",
        "url",
        "self_link",
        "output_path",
        "email",
        "member",
        "principal_id",
        "identity.principal_id",
    ),
    *("connection_name", "execution_arn", "versionless_id"),
]
_PLAIN_NAME = regex(r"/?(?P<name>[\w./:-]{1,255})", re.ASCII)
# A function's name may end with its version, and a task definition's with its revision.
_VERSIONED = ("aws/lambda", "aws/ecs-task")
_FIRST_PRIVATE = 0xE000
_TELLING = regex("[A-Za-z]{3}")


class References:
    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        # A state has no handles. It refers to a resource by the id that the cloud gave it.
        self._by_id: dict[str, dict[str, Block]] = defaultdict(dict)
        for own, block in stack.blocks.items():
            # The `member` of a grant is not the grant's own id.
            ids = texts_at(block.fields, _OWN_IDS) if block.row and not block.row.subject else ()
            for text in filter(is_known, ids):
                self._by_id[text][own] = block

    def block_named(self, text: str, service: str = "") -> tuple[str, Block] | None:
        """With its id."""
        if block := self._stack.block_at(text):
            return text[2:-1], block
        found = self._by_id.get(text, {}).items() if service or re.search(r"[:/@]|\d{4}|\.zip$", text) else ()
        fitting = [(own, block) for own, block in found if block.row and service in ("", block.row.service)]
        return fitting[0] if len(fitting) == 1 else None

    def with_handles(self, text: str, key: str = "") -> str:
        """For a setting's value."""
        found = None if HANDLE.search(text) else self.block_named(text)
        text = f"_r{found[0]}_" if found else self._stack.for_settings(text)
        own = next(filter(None, (self._partly_named(service, text) for service in services_in(key))), None)
        return f"_r{own}_" if own else text

    def _partly_named(self, service: str, name: str) -> str | None:
        """Two fields may each build one name from a variable that has no value."""
        found = self._by_partial_name.get((service, name), [])
        return found[0] if len(found) == 1 else None

    @cached_property
    def _by_partial_name(self) -> dict[tuple[str, str], list[str]]:
        found = defaultdict(list)
        for own, block in self._stack.blocks.items():
            name = self._stack.name_of(block)
            if (
                block.row
                and not (block.is_lookup or is_known(name))
                and _TELLING.search(HANDLE.sub("", name))
            ):
                found[block.row.service, name].append(own)
        return found

    def stored(self, text: str, service: str = "") -> str:
        """`service` is that of which a plain name is expected."""
        if found := self.block_named(text, service):
            return marked(found[0])
        text = self._stack.for_settings(text)
        if re.fullmatch(rf"{STORED}([:/].*)?", text) and not (service and is_stored(text)):
            return variable_for(text[: len(UNKNOWN)])
        # In an ARN, one private character stands for each value that is stored elsewhere.
        handles = {
            chr(_FIRST_PRIVATE + index): one for index, one in enumerate(re.findall(STORED, text)[:99])
        }
        spelled = text if "/" in text or ":" in text else f"https://{text}"
        for character, handle in handles.items():
            spelled = spelled.replace(handle, character)
        if named := references_in(spelled):
            return " ".join(self._mark(one, str.maketrans(handles)) for one in named)
        if re.search("[*?]", text.partition("?")[0] if "://" in text else text):
            return ""
        if service and not text.startswith("arn:") and (plain := _PLAIN_NAME.fullmatch(text)):
            name = plain["name"].partition(":")[0] if service in _VERSIONED else plain["name"]
            return self._mark(ResourceName(service, name), {})
        address = "" if re.search(r"\s", text) else scrub("host", text)
        return "" if PLACEHOLDER.search(address) else address

    def _mark(self, reference: Reference, handles: Mapping[int, str]) -> str:
        if isinstance(reference, str):
            return marked(reference)
        service, name, *home = (part.translate(handles) for part in reference)
        if own := self._partly_named(service, name):
            return marked(own)
        # `link` fills in a stored name. Where the account or the region cannot be read, any will do.
        name = name if is_known(name) else variable_for(name if is_stored(name) else UNKNOWN)
        return marked(ResourceName(service, name, *(part * is_known(part) for part in home)))

    def at(self, block: Block, paths: Paths, fields: object = None) -> Iterator[tuple[str, Place]]:
        """A path may end with ` as SERVICE`."""
        for path, _, service in (path.partition(" as ") for path in listed(paths)):
            for key, value in values_at(block.fields if fields is None else fields, path):
                # A machine's script is often in base64.
                texts = (
                    getattr(text, "source", text) for text in texts_in(value) if "kms" not in key.lower()
                )
                stored = (self.stored(text, service) for text in texts)
                yield from ((value, block.place_of(key)) for value in dict.fromkeys(stored) if value)


def variable_for(handle: str) -> str:
    return f"${{{variable_key(handle)}}}"
