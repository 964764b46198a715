"""The back ends of Apache httpd, HAProxy, Caddy and Varnish. `tools` picks them out by their keys."""

import re
from collections.abc import Iterator

from kgraph_platform.crawler.formats.config.syntaxes import Entries, with_lines
from kgraph_platform.regexes import regex

ROUTE, LOG = "backend route", "backend log"
"""The keys. No other syntax gives them."""

_LINE = regex(r"^(?:.*\\\n)*.*", re.MULTILINE)
_WORD = regex(r"""#(?s:.*)|"([^"]*)"|([^\s"\\]\S*)""")
_PROXY_FLAG = regex(r"[\[,](?:p|proxy)[,\]]", re.IGNORECASE)
_BACK_END = regex(r"(?!balancer:|unix:)\w+://(?:[^/$%]|\$(?=[A-Za-z]))+")
_SRV = regex(r"_([\w-]+)\._\w+\.(.+)")
_VCL = regex(r"""(?:#|//).*|/\*(?s:.*?)(?:\*/|\Z)|\b(backend)\s|\.(host|port)\s*=\s*"([^"\n]*)""")


def _statements(text: str) -> Iterator[tuple[str, list[str], int]]:
    """Each line's first word in lower case, and its other words."""
    for found, line in with_lines(_LINE, text):
        if words := [quoted or bare for quoted, bare in _WORD.findall(found[0]) if quoted or bare]:
            yield words[0].lower(), words[1:], line


def read_httpd(text: str) -> list[Entries]:
    entries = []
    for name, words, line in _statements(text):
        if name == "define" and len(words) == 2:
            entries.append((words[0], words[1], line))
            continue
        if name == "rewriterule":
            words = words[1:2] if _PROXY_FLAG.search("".join(words[2:])) else []
        elif name not in ("proxypass", "proxypassmatch", "balancermember", "sethandler", "proxyremote"):
            continue
        for word in words[:2]:
            # A template's expression is a number here.
            if found := _BACK_END.match(word.removeprefix("proxy:")) or re.match(r"\d{17}", word):
                entries.append((ROUTE, found[0], line))
    return [entries]


def read_haproxy(text: str) -> list[Entries]:
    entries, section = [], ""
    for name, words, line in _statements(text):
        if name in ("backend", "listen", "frontend", "peers", "ring", "global", "defaults", "resolvers"):
            section = name
        position = {"server": 1, "server-template": 2, "log": 0}.get(name, len(words))
        if position >= len(words) or (name != "log" and section not in ("backend", "listen")):
            continue
        address = re.sub(r"^(?:ipv[46]|tcp[46]?|udp[46]?)@", "", words[position])
        if srv := _SRV.fullmatch(address):
            address = f"lb://{srv[1]}" if srv[2].startswith("service.") else srv[2]
        if not re.match(r"/|\w+@", address) and (name != "log" or ":" in address):
            entries.append((LOG if name == "log" else ROUTE, address, line))
    return [entries]


def read_caddy(text: str) -> list[Entries]:
    entries = []
    for name, words, line in _statements(text):
        if name == "dynamic" and words[:1] in (["a"], ["srv"]):
            words = [":".join(word for word in words[1:3] if word != "{")]
        elif name not in ("reverse_proxy", "php_fastcgi", "forward_auth", "to", "proxy", "fastcgi"):
            continue
        # The others are matchers, sockets, braces, and placeholders for parts of the request.
        addresses = (word for word in words if word and not re.match(r"[/@*]|unix|.*[{}]", word))
        for address in list(addresses)[: 1 if name == "fastcgi" else None]:
            entries.append((ROUTE, re.sub(r"^:", "localhost:", re.sub(r"(:\d+)-\d+$", r"\1", address)), line))
    return [entries]


def read_vcl(text: str) -> list[Entries]:
    entries, backend = [], 0
    for found, line in with_lines(_VCL, text):
        backend += bool(found[1])
        if found[2]:
            entries.append((f"vcl backend[{backend}].{found[2]}", found[3], line))
    return [entries]
