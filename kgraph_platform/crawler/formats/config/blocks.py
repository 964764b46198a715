"""Syntaxes of nested blocks, read leniently: HOCON, Logstash's, Fluentd's and Fluent Bit's."""

import re

from kgraph_platform.crawler.formats import LimitError
from kgraph_platform.crawler.formats.common.references import MAX_LENGTH, reference_to
from kgraph_platform.crawler.formats.config.syntaxes import Entries, unquoted, with_lines
from kgraph_platform.regexes import regex

_MAX_DEPTH = 64
_HOCON = regex(
    r'(?:#|//).*|(?P<sign>[{}\[\],;\n]|\+?=|:)|"""(?s:.*?)(?:"""|\Z)|"(?P<quoted>(?:[^"\\\n]|\\.)*)"?'
    r'|(?P<word>(?:[^\s{}\[\],;=:"#/]|://|/(?!/))+)'
)
_LOGSTASH = regex(r"""#.*|(?P<sign>[{}\[\]]|=>)|(?P<word>"(?:[^"\\]|\\.)*"?|'[^']*'?|[^\s{}\[\],="'#]+)""")
_FLUENT = regex(
    r"^[ \t]*(?:(?P<closing></)|<(?P<tag>\w+)|\[(?P<section>\w+)\]|(?P<key>\w+)[ \t]+(?P<value>.*))",
    re.MULTILINE,
)


def _open(blocks: list[str], key: str, line: int) -> None:
    if len(blocks) > _MAX_DEPTH or len(key) > MAX_LENGTH:
        raise LimitError(f"line {line}: nested too deeply")
    blocks.append(key)


def read_hocon(text: str) -> list[Entries]:
    entries: Entries = []
    blocks, key, words = [""], "", list[str]()
    lengths: dict[str, int] = {}
    for token, line in with_lines(_HOCON, text + "\n"):
        sign, outer = token["sign"], blocks[-1]
        is_item = outer in lengths
        if not sign or (sign in ":=" and (key or is_item)):
            words.append(sign or token["quoted"] or token["word"] or "")
            continue
        value, words = "".join(words), []
        if is_item and (value or sign in "{["):
            key = f"{outer}[{lengths[outer]}]"
            lengths[outer] += 1
        elif not key and sign in ("=", "+=", ":", "{"):
            key, value = f"{outer}.{value}".strip("."), ""
        if sign in "{[":
            _open(blocks, key, line)
            if sign == "[" and key:
                lengths[key] = 0
            else:
                lengths.pop(key, None)
        elif sign not in ",;\n}]":
            continue
        elif key and value:
            entries.append((key, value, line))
        if sign in "}]" and len(blocks) > 1:
            blocks.pop()
        key = ""
    return [entries]


def with_overrides(entries: Entries) -> Entries:
    """In HOCON, `${?NAME}` leaves the key's earlier value if the variable is not set."""
    merged: dict[str, tuple[str, str, int]] = {}
    for key, text, line in entries:
        if (optional := re.fullmatch(r"\$\{\?([\w.-]+)\}", text)) and key in merged:
            _, default, line = merged[key]
            text = reference_to(optional[1], default[:MAX_LENGTH])
        merged[key] = key, text.replace("${?", "${"), line
    return list(merged.values())


def read_logstash(text: str) -> list[Entries]:
    """Keys are as `logstash output[0].kafka[7].topic`, without the conditions around a plug-in."""
    entries: Entries = []
    blocks, key, word, is_list, is_condition = [""], "", "", False, False
    for token, line in with_lines(_LOGSTASH, text):
        sign = token["sign"]
        if token["word"] and key:
            entries.append((f"logstash {blocks[-1]}.{key}", token["word"].strip("\"'"), line))
            key = key if is_list else ""
        elif token["word"]:
            word = token["word"]
            is_condition |= word in ("if", "else")
        elif sign == "=>":
            key, is_list = word, False
        elif sign == "[":
            is_list = True
        elif sign:
            if sign == "{":
                inner = f"{blocks[-1]}.{word}[{token.start()}]".lstrip(".")
                _open(blocks, blocks[-1] if is_condition else inner, line)
                is_condition = False
            elif sign == "}" and len(blocks) > 1:
                blocks.pop()
            key = ""
    return [entries]


def read_fluent(text: str) -> list[Entries]:
    """Keys are as `fluent match[7].host` or `fluent output[7].host`."""
    entries: Entries = []
    blocks = [""]
    for found, line in with_lines(_FLUENT, text):
        if found["key"]:
            entries.append((f"fluent {blocks[-1]}.{found['key']}", unquoted(found["value"]), line))
        elif found["section"]:
            blocks = ["", f"{found['section']}[{line}]"]
        elif found["tag"]:
            _open(blocks, f"{blocks[-1]}.{found['tag']}[{line}]".lstrip("."), line)
        elif len(blocks) > 1:
            blocks.pop()
    return [entries]
