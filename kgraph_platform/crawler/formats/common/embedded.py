"""The settings of a file that another file holds, as a ConfigMap or a Compose `configs` entry does."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats import ParseError
from kgraph_platform.crawler.formats.common.values import command_entries
from kgraph_platform.crawler.formats.config import MAX_SIZE
from kgraph_platform.crawler.formats.config.choice import syntax_of
from kgraph_platform.crawler.formats.config.kinds import holds_something_else
from kgraph_platform.crawler.formats.config.reading import ConfigFile, read_config, settings_in
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

_MAY_HOLD_AN_ADDRESS = regex(r"(?i)://|\w:\d\d|host|server|addr")


def embedded_settings(name: str, text: str, start: Place) -> list[Setting]:
    """`name` is the inner file's, and `start` the place of its first line. Call it in a format's `parse`."""
    return embedded_folder([(name, text, start)])


def embedded_folder(inner: Iterable[tuple[str, str, Place]]) -> list[Setting]:
    """For files that are mounted together, where one may have the upstream block that another uses."""
    files = [(name, _read(name, text), start) for name, text, start in inner]
    upstreams = {block: servers for _, file, _ in files for block, servers in file.upstreams.items()}
    # Without any route, the blocks serve a file that is not seen here.
    has_routes = any(file.passes for _, file, _ in files)
    return [
        replace(setting, place=_shifted(setting.place, start), file_name=name)
        for name, file, start in files
        for settings in (settings_in(file, upstreams), *(() if has_routes else file.upstreams.values()))
        for setting in settings
    ]


def _shifted(place: Place, start: Place) -> Place:
    return Place(start.file, start.line and start.line + (place.line or 1) - 1)


def _read(name: str, text: str) -> ConfigFile:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if holds_something_else(name, text):
        return ConfigFile()
    if len(text) <= MAX_SIZE and (syntax := syntax_of(name, text)):
        with suppress(ParseError, RecursionError):
            return read_config(name, text, syntax, is_given=True)
    lines = (
        (line, number)
        for number, line in enumerate(text.splitlines(), 1)
        if _MAY_HOLD_AN_ADDRESS.search(line) and not line.lstrip().startswith("#")
    )
    return ConfigFile(
        [
            Setting(Place(name, entry.line), entry.name, entry.value or "", "file", is_excerpt=True)
            for entry in command_entries(lines)
        ]
    )
