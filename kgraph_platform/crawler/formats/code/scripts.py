"""The shell scripts that start a service: the variables that they set, and the addresses that they pass."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats import Document, NothingToRead
from kgraph_platform.crawler.formats.code.paths import is_foreign, is_test
from kgraph_platform.crawler.formats.common.references import MAX_LENGTH
from kgraph_platform.crawler.formats.common.setting_names import ARGUMENT
from kgraph_platform.crawler.formats.common.values import setting_claims
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.regexes import regex

MEDIA_TYPE = "text/x-start-script"

NAMES = ("*entrypoint*.sh", "run.sh", "start.sh", "startup.sh", "launch.sh", "boot.sh", "docker-entrypoint")

# A script that runs these works on a developer's machine, and not within the service.
_OUTSIDE = regex(r"^[ \t]*(sudo )?(docker|docker-compose|podman|kubectl|helm|minikube)\s", re.MULTILINE)
_HEREDOC = regex(r"<<-? ?['\"]?(\w+)")
_BEFORE_COMMAND = word_set("! do elif else env exec export if readonly then until while")
_SHOWS = {"echo", "printf", "log", "sed", "grep", "[", "[[", "test"}
_SETS = regex(r"(?:-D|--)?([A-Za-z_][\w.-]*)=(.*)", re.DOTALL)
_DEFAULTS = regex(r"\$\{(\w+):?=.*\}")
_WAITS = regex(r"(?:.*/)?(nc|ncat|netcat|wait-?for[\w.-]*)")
_ADDRESS = regex(r"[\w+]+://.*|[\w.${}-]+:(\d{2,5}|\$.*)")
_DEVICE = regex(r"/dev/tcp/([^/]+)/(.+)")


def parse(document: Document) -> list[Setting]:
    text = document.text()
    if is_foreign(document.key) or is_test(document.key) or _OUTSIDE.search(text):
        raise NothingToRead("not a script that runs within a service")
    entries = ((key, value, line) for command, line in _commands(text) for key, value in _values(command))
    return setting_claims(document.key, entries, "code")


def _commands(text: str) -> Iterator[tuple[list[str], int]]:
    """The words of each simple command, with its first line."""
    pending: list[str] = []
    heredoc = None
    for number, line in enumerate(text.split("\n"), 1):
        if heredoc:
            heredoc = None if line.strip() == heredoc else heredoc
            continue
        pending.append(line.removesuffix("\\"))
        if line.endswith("\\"):
            continue
        whole, first, pending = " ".join(pending), number - len(pending) + 1, []
        if whole.lstrip().startswith("#") or len(whole) > MAX_LENGTH:
            continue
        heredoc = found[1] if (found := _HEREDOC.search(whole)) else None
        yield from ((command, first) for command in _split(whole))


def _split(line: str) -> list[list[str]]:
    lexer = shlex.shlex(re.sub(r"`(nc [^`]*)`", r"\1", line), posix=True, punctuation_chars=";&|()<>")
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if not word.strip(";&|()<>") or word == "--":
                commands.append([])
            elif commands[-1] or word not in _BEFORE_COMMAND:
                commands[-1].append(word)
    except ValueError:
        # A quote that goes on over several lines holds a text, and no command.
        return []
    return [command for command in commands if command and command[0] not in _SHOWS]


def _values(command: list[str]) -> Iterator[tuple[str, str]]:
    waits = _WAITS.fullmatch(command[0])
    for before, word in pairwise(["", *command]):
        if "$(" in word or "`" in word:
            continue
        if stated := _SETS.fullmatch(word):
            yield stated[1], stated[2]
        elif stated := _DEFAULTS.fullmatch(word):
            yield stated[1], word
        elif device := _DEVICE.fullmatch(word):
            yield "host", f"{device[1]}:{device[2]}"
        elif before in ("-h", "--host"):
            yield "host", word
        elif _ADDRESS.fullmatch(word):
            yield "host" if waits else before[2:] if before.startswith("--") else ARGUMENT, word
    if waits and "-l" not in command:
        plain = [word for word in command[1:] if not word.startswith("-")]
        for host, port in pairwise(plain):
            if ":" not in host.replace(":-", "") and not host.isdecimal() and re.match(r"\d{2}|\$", port):
                yield "host", f"{host}:{port}"
