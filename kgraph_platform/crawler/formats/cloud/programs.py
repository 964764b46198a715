"""What a block runs: its image or code, and its settings."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats import folder_of, key_from
from kgraph_platform.crawler.formats.cloud.parts import Program
from kgraph_platform.crawler.formats.cloud.references import References
from kgraph_platform.crawler.formats.cloud.stack import Block, Stack, is_known, is_stored
from kgraph_platform.crawler.formats.cloud.table import (
    Paths,
    Row,
    decoded,
    folded,
    listed,
    text_at,
    texts_at,
    texts_in,
    values_at,
)
from kgraph_platform.crawler.formats.common.cloud_references import HANDLE, RESOURCE, UNKNOWN
from kgraph_platform.crawler.formats.common.values import command_digest, command_entries, evident, scrub
from kgraph_platform.regexes import regex

# These run beside an application, so the task is not named after their images.
_AGENT = regex(r"agent|collector|envoy|nginx|fluent|xray|proxy|datadog|otel|busybox|log.?router")
_IMAGE = regex(r"[\w./-]+", re.ASCII)
_KEY_OF_A_SECRET = regex(rf"({HANDLE.pattern}|arn:(?:[^:]*:){{5}}[^:]+):([^:]*)(?::.*)?")
_GIVES_A_VALUE = regex("value|secret|securevalue")
_MAX_HOPS = 4
_HANDLER = regex(r"[\w./:-]{1,200}", re.ASCII)


class _Secret(str):
    """Only evident addresses are stored of it."""


class Programs:
    def __init__(self, stack: Stack, references: References) -> None:
        self._stack = stack
        self._references = references

    def of(self, block: Block, row: Row) -> Program | None:
        """The containers of a task are one program, since a sidecar is part of the workload beside it."""
        if not (row.containers or row.image or row.variables or row.code):
            return None
        found = (value for path in listed(row.containers) for _, value in values_at(block.fields, path))
        containers = [item for value in found for _, item in values_at(decoded(value), "")]
        if any(isinstance(container, str) for container in containers):
            self._stack.blind_spot(block.place, "unset", f"the containers of {block.label}")
        containers = containers if row.containers else [block.fields]
        if not containers:
            return None
        main = min(containers, key=lambda container: self._rank(container, row))
        handler, folder = self._stack.plain(text_at(block.fields, row.handler)), self._folder(block)
        ordered = [*(container for container in containers if container is not main), main]
        return Program(
            image_in(self._stack, text_at(main, row.image)),
            command_digest([handler, *texts_at(main, row.command)]),
            folder,
            _modules(handler) if folder else [],
            [setting for container in ordered for setting in self._settings(block, row, container)],
        )

    def _rank(self, container: Any, row: Row) -> tuple[bool, bool]:
        image = image_in(self._stack, text_at(container, row.image)).rpartition("/")[2]
        return text_at(container, "essential") == "false", bool(_AGENT.search(image))

    def _folder(self, block: Block, depth: int = 0) -> str:
        """Its code may be an object in a bucket, which holds an archive of a folder."""
        texts = texts_at(block.fields, block.row.code) if block.row and depth < _MAX_HOPS else []
        for text in texts:
            if found := self._references.block_named(text):
                folder = self._folder(found[1], depth + 1)
            else:
                path = self._stack.plain(text)
                folder = (is_known(path) and not path.endswith(".zip") and key_from(block.folder, path)) or ""
                folder = folder_of(folder) if posixpath.splitext(folder)[1] else folder
            if folder:
                return folder
        # An archive that is made by hand is usually named after its folder.
        archives = (text.removesuffix(".zip") for text in texts if text.endswith(".zip") and is_known(text))
        return next(filter(None, (key_from(block.folder, path) for path in archives)), "")

    def _settings(self, block: Block, row: Row, container: Any) -> Iterator[Setting]:
        for name, value in self._pairs(block, container, row.variables):
            setting = self._setting(block, name, self._text(value))
            yield replace(setting, value=evident(setting.value)) if isinstance(value, _Secret) else setting
        for name, value in self._pairs(block, container, row.secrets):
            yield self._setting(block, name, self._secret(self._text(value)))
        parts = ((self._stack.for_settings(part), 0) for part in texts_at(container, row.command))
        yield from (Setting(block.place, entry.name, entry.value or "") for entry in command_entries(parts))

    def _setting(self, block: Block, name: str, text: str) -> Setting:
        key = self._stack.plain(name)
        return Setting(block.place_of(name), str(key), scrub(key, self._references.with_handles(text, key)))

    def _pairs(self, block: Block, container: Any, paths: Paths) -> Iterator[tuple[str, Any]]:
        """From a mapping, or from a list of names with their values."""
        for item in (item for path in listed(paths) for _, item in values_at(container, path)):
            if not isinstance(item, Mapping) or UNKNOWN in item:
                self._stack.blind_spot(block.place, "unset", f"the variables of {block.label}")
            if not isinstance(item, Mapping):
                continue
            fields = {folded(key): value for key, value in item.items() if not key.isupper()}
            name = fields.pop("name", None) or fields.pop("key", None)
            given = {key: value for key, value in fields.items() if _GIVES_A_VALUE.match(key)}
            if not (given and isinstance(name, str)):
                yield from (pair for pair in item.items() if pair[0] != UNKNOWN)
                continue
            key, value = next(
                ((key, value) for key, value in given.items() if value not in (None, "", [])), ("", "")
            )
            yield name, self._own_secret(block, value) if key.startswith("secret") else value

    def _own_secret(self, block: Block, name: Any) -> Any:
        """A container app lists its secrets, and its variables name them."""
        for path in listed(block.row.own_secrets) if block.row else ():
            for _, secret in values_at(block.fields, path):
                if text_at(secret, "name") == name:
                    return _Secret(text_at(secret, "value")) or {
                        "holder": texts_at(secret, "key_vault_secret_id")
                    }
        return {"holder": name}

    def _text(self, value: Any) -> str:
        """A mapping refers to a secret, and so does a reference to a key vault."""
        texts = list(texts_in(value))
        if isinstance(value, Mapping) or (
            isinstance(value, list) and any(isinstance(one, Mapping) for one in value)
        ):
            holders = texts
        elif texts and texts[0].startswith("@Microsoft.KeyVault("):
            holders = re.split("[=;()]", texts[0])
        else:
            return ",".join(texts)
        found = (self._references.block_named(holder.removesuffix("/")) for holder in holders)
        return next((self._stack.stored(f"_r{own}_") for own, _ in filter(None, found)), UNKNOWN)

    def _secret(self, holder: str) -> str:
        """ECS writes a key of the secret after its ARN."""
        if keyed := _KEY_OF_A_SECRET.fullmatch(holder):
            return self._stack.stored(keyed[1], path=keyed[2])
        return holder if is_stored(holder) else self._stack.stored(holder, "aws/ssm")


def image_in(stack: Stack, text: str) -> str:
    """Without its tag, and without the registry or project where those are not known."""

    def repository(handle: re.Match[str]) -> str:
        block = stack.block_at(handle[0])
        return stack.name_of(block) if block else UNKNOWN

    named = re.sub(RESOURCE, repository, stack.plain(text)).partition("@")[0]
    parts = re.sub(r"(:[^/]*)?$", "", named).split("/")
    unknown = max((index for index, part in enumerate(parts) if not is_known(part)), default=-1)
    image = "/".join(parts[unknown + 1 :])
    return image if _IMAGE.fullmatch(image) else ""


def _modules(handler: str) -> list[str]:
    """From `src/orders.create`, `shop.Orders`, `shop.Orders::create` or `Dll::Shop.Orders::Create`."""
    if not (_HANDLER.fullmatch(handler) and is_known(handler)):
        return []
    path = handler.removeprefix("./").replace(".", "/")
    if "::" in path:
        return [path.split("::")[-2].rpartition("/")[2]]
    return [module for module in (path.rpartition("/")[0], path) if module]
