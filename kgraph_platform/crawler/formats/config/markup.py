"""XML as keys and values. `<add key="a" value="b"/>` and its like give the key `a`."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from xml.parsers import expat

from kgraph_platform.crawler.formats import LimitError, ParseError
from kgraph_platform.crawler.formats.common.references import MAX_LENGTH, reference_to
from kgraph_platform.crawler.formats.config.syntaxes import Entries
from kgraph_platform.regexes import regex

_PAIRS = {"add", "bean", "entry", "param", "parameter", "prop", "property", "setting", "variable"}
_VARIABLES = {"property", "variable"}
_VALUES = {"value", "connectionString"}
_NOT_SETTINGS = regex(r"xmlns.*|xsi:.*|xdt:.*|name|key|id|class|type|namespace")
_VARIABLE = regex(r"\$\{(?:var:)?([\w.-]+)(?::-[^{}]*)?\}")
_LOOKUP = regex(r"\$\{(?:sys|spring|environment|configsetting):(?:variable=|item=)?")


@dataclass
class _Element:
    key: str
    profile: str
    line: int
    variable: str = ""
    texts: list[str] = field(default_factory=list)
    children: Counter[str] = field(default_factory=Counter)


class _Reader:
    def __init__(self, first_line: int, has_variables: bool) -> None:
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = lambda text: self._open[-1].texts.append(text)
        self.parser.EntityDeclHandler = self._refuse_entity
        self.profiles: dict[str, Entries] = defaultdict(list)
        self._first_line = first_line
        self._has_variables = has_variables
        self._open: list[_Element] = []
        self._variables: dict[str, str] = {}

    def _refuse_entity(self, *declaration: object) -> None:
        raise ParseError(f"line {self.parser.CurrentLineNumber}: entities are not read")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        line, tag = self.parser.CurrentLineNumber + self._first_line - 1, tag.rpartition(":")[2]
        name = attributes.get("name") or attributes.get("key") or attributes.get("id") or ""
        is_pair = bool(name) and tag.lower() in _PAIRS
        element = _Element("", "", line)
        if self._open:
            outer, step = self._open[-1], name if is_pair else tag
            element.key, element.profile = outer.key, outer.profile
            if self._has_variables and tag.lower() in _VARIABLES and outer.key.lower() in ("", "properties"):
                element.variable = name
            if tag not in ("value", "springProfile", "beans", "appSettings"):
                count = outer.children[step]
                outer.children[step] += 1
                element.key = f"{outer.key}.{step}{f'[{count}]' if count else ''}".lstrip(".")
        if len(element.key) > MAX_LENGTH:
            raise LimitError(f"line {line}: nested too deeply")
        if tag == "springProperty":
            source = attributes.get("source", "")
            self._variables[name] = reference_to(source, attributes.get("defaultValue"))
        element.profile = name if tag == "springProfile" else attributes.get("profile", element.profile)
        self._open.append(element)
        for attribute, text in attributes.items():
            if not _NOT_SETTINGS.fullmatch(attribute):
                self._add(element, "" if attribute in _VALUES else attribute.rpartition(":")[2], text)

    def _end(self, tag: str) -> None:
        element = self._open.pop()
        if text := "".join(element.texts).strip():
            self._add(element, "", text)

    def _add(self, element: _Element, attribute: str, text: str) -> None:
        """A logging library's properties are variables within its file."""
        text = _LOOKUP.sub("${", text[: MAX_LENGTH + 1])
        text = _VARIABLE.sub(lambda use: self._variables.get(use[1], use[0]), text)[: MAX_LENGTH + 1]
        if not element.variable:
            key = f"{element.key}.{attribute}".strip(".")
            self.profiles[element.profile].append((key, text, element.line))
        elif not attribute:
            self._variables[element.variable] = text


def read_xml(text: str) -> list[Entries]:
    """Each Spring profile's part is a document of its own."""
    body = text.lstrip()
    first_line = text.count("\n", 0, len(text) - len(body)) + 1
    reader = _Reader(first_line, has_variables=bool(re.search(r"(?i)<(?:appenders?|targets)\b", body)))
    try:
        reader.parser.Parse(body, True)
    except expat.ExpatError as error:
        raise ParseError(f"line {error.lineno + first_line - 1}: not valid XML") from None
    return [[("spring.profiles", profile, 0), *entries] for profile, entries in reader.profiles.items()]
