"""A Dockerfile's instructions, and the modules that their commands name."""

import re
from collections.abc import Iterator

from kgraph_platform.crawler.formats.common.json_text import json_loaded
from kgraph_platform.crawler.formats.common.names import module_name
from kgraph_platform.regexes import regex

_HEREDOC = regex(r"""\s<<-?["']?([A-Za-z_]\w*)""")
_ARTIFACT = regex(
    r".*\.(jar|war|dll|csproj|fsproj)|(.*/)?(cmd|services?|apps?)/[\w.-]+(/main\.go|/\*\.go|/\.*)?"
)
_GRADLE_TASK = regex(r":?((?:[\w.-]+:)*[\w.-]+):(?:build|bootJar|assemble|installDist|jar|shadowJar)")
# The options by which each build tool is told a module.
_MODULE_OPTIONS = {
    "mvn": {"-pl", "--projects"},
    "mvnw": {"-pl", "--projects"},
    "cargo": {"--bin", "-p", "--package"},
    "pnpm": {"--filter", "-F"},
    "npm": {"--workspace", "-w"},
    "yarn": {"workspace"},
    "turbo": {"prune", "--filter", "--scope"},
    "nx": {"build"},
    "nest": {"build"},
    "uv": {"--package"},
}


def instructions(text: str) -> Iterator[tuple[str, str, int]]:
    """Each with its arguments and its first line."""
    escape = "`" if re.match(r"(?i)(#.*\n)?#\s*escape\s*=\s*`", text) else "\\"
    words: list[str] = []
    start, ends = 0, list[str]()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if ends:
            ends = ends[1:] if line == ends[0] else ends
        elif line and not line.startswith("#"):
            start = start if words else number
            words += line.removesuffix(escape).split()
            if words and not line.endswith(escape):
                yield words[0].upper(), " ".join(words[1:]), start
                words, ends = [], _HEREDOC.findall(" ".join(words))


def split(arguments: str) -> list[str]:
    """From the JSON form or the shell's. Options that come first stay."""
    options, bracket, rest = arguments.partition("[")
    if bracket and all(word.startswith("--") for word in options.split()):
        try:
            return options.split() + [str(part) for part in json_loaded(bracket + rest)]
        except (ValueError, RecursionError):
            pass
    words = re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", arguments)
    return [re.sub(r""""([^"]*)"|'([^']*)'""", r"\1\2", word) for word in words]


def bind_mounts(words: list[str]) -> Iterator[dict[str, str]]:
    """The options of each mount that lends a `RUN` files, which it may build from without a `COPY`."""
    for word in (word for word in words if word.startswith("--mount=")):
        options = dict(option.partition("=")[::2] for option in word.removeprefix("--mount=").split(","))
        if options.get("type", "bind") == "bind":
            yield options


def modules_in(words: list[str]) -> Iterator[str]:
    """The names of the modules that a command builds, copies or starts."""
    options: set[str] = set()
    words = [part for word in words for part in re.split(r"[\s=;]+", word) if 0 < len(part) < 256]
    for before, word in zip(["", *words], words, strict=False):
        options = _MODULE_OPTIONS.get(word.rpartition("/")[2], set() if word == "&&" else options)
        if task := _GRADLE_TASK.fullmatch(word):
            yield module_name(task[1])
        elif before in options or (_ARTIFACT.fullmatch(word) and "://" not in word):
            yield module_name(word.rstrip("."))
