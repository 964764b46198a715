"""The variables of `serverless.yml`, such as `${self:custom.table, 'orders'}`."""

import re
from collections.abc import Iterator
from typing import Any

from kgraph_platform.crawler.formats import folder_of, key_from
from kgraph_platform.crawler.formats.cloud.stack import is_known, is_stored
from kgraph_platform.crawler.formats.cloudformation.evaluation import Evaluation
from kgraph_platform.crawler.formats.cloudformation.loading import placed
from kgraph_platform.crawler.formats.cloudformation.resources import arn
from kgraph_platform.crawler.formats.common.cloud_references import UNKNOWN
from kgraph_platform.crawler.formats.serverless.compose import composed_parameters
from kgraph_platform.crawler.formats.serverless.lift import construct_id
from kgraph_platform.crawler.formats.serverless.naming import GRAPHQL_API
from kgraph_platform.regexes import regex

_START = regex(r"\$\{(?=\s*(?:[a-z][\w.-]*(?::(?!:)|\()|\$\{))")
_MARK = regex(r"""\$\{|[{}(),'"]""")
_SOURCE = regex(r"([a-z]\w*)(?:\.[\w-]+)?(?:\((.*)\))?(?::(.*))?", re.DOTALL)
_LITERAL = regex(r"-?[\d.]+|true|false")
# A plugin that many older services use turns these into `Fn::Sub`.
_PSEUDO_PARAMETER = regex(r"#\{([\w:.]+)\}")
_SECRETS = "/aws/reference/secretsmanager/"
_DEFAULT_STAGE = "dev"


class Variables:
    """Each is worked out when it is asked for. `None` is a value that is not set."""

    def __init__(self, content: dict[str, Any], evaluation: Evaluation) -> None:
        self._content = content
        self._evaluation = evaluation
        self._files = evaluation.files
        self._values: dict[str, Any] = {}
        self._given = composed_parameters(evaluation)

    def get(self, *path: str) -> Any:
        """With all the variables within it filled in."""
        return self._filled(self._at(self._content, path))

    def stage(self) -> str:
        stage = self._at(self._content, ["provider", "stage"]) or _DEFAULT_STAGE
        return stage if isinstance(stage, str) and is_known(stage) else self._evaluation.open_value("stage")

    def _filled(self, value: Any) -> Any:
        self._files.spend()
        value = self._resolved(value)
        if isinstance(value, dict):
            return {self._key(key): self._filled(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._filled(item) for item in value]
        if isinstance(value, str) and _PSEUDO_PARAMETER.search(value):
            return {"Fn::Sub": _PSEUDO_PARAMETER.sub(r"${\1}", value)}
        return value

    def _key(self, key: str) -> str:
        return placed(self._text(key), key) if "${" in key else key

    def _at(self, value: Any, path: Any) -> Any:
        for step in path:
            value = self._resolved(value)
            if isinstance(value, dict):
                value = value.get(step)
            elif isinstance(value, list):
                value = (
                    value[int(step)] if re.fullmatch("[0-9]{1,6}", step) and int(step) < len(value) else None
                )
            else:
                value = self._evaluation.stack.within(value, step) if value and is_stored(value) else None
        return self._resolved(value)

    def _resolved(self, value: Any) -> Any:
        """A text that is one variable may stand for a list or a mapping."""
        if not (isinstance(value, str) and _START.search(value)):
            return value
        if value not in self._values:
            # One that refers to itself is not known.
            self._values[value] = UNKNOWN
            self._values[value] = self._interpolated(value)
        found = self._values[value]
        return placed(found, value) if isinstance(found, str) else found

    def _interpolated(self, text: str) -> Any:
        pieces, position = [], 0
        while start := _START.search(text, position):
            if not (choices := list(_choices(text, start.end()))) or text[choices[-1][1]] != "}":
                break
            value = self._first_set([choice for choice, _ in choices])
            end = choices[-1][1] + 1
            if (start.start(), end) == (0, len(text)):
                return value
            pieces += [text[position : start.start()], value if isinstance(value, str) else UNKNOWN]
            position = end
        self._files.spend(len(text) + sum(map(len, pieces)))
        return "".join(pieces) + text[position:]

    def _text(self, text: str) -> str:
        value = self._resolved(text)
        return value if isinstance(value, str) else UNKNOWN

    def _first_set(self, choices: list[str]) -> Any:
        for choice in choices:
            if choice == "null":
                return None
            if (value := self._choice(choice)) is not None:
                return value
        # The deployment has to give it.
        if choices[0] == "opt:stage":
            return self.stage()
        return (
            self._evaluation.open_value(choices[0])
            if choices[0].startswith(("env", "opt", "param"))
            else UNKNOWN
        )

    def _choice(self, choice: str) -> Any:
        if choice.startswith(("'", '"')):
            return self._text(choice[1:-1])
        if choice.startswith("${"):
            return self._resolved(choice)
        if _LITERAL.fullmatch(choice):
            return choice
        found = _SOURCE.fullmatch(self._text(choice))
        return self._from_source(found[1], found[2] or "", (found[3] or "").strip()) if found else UNKNOWN

    def _from_source(self, source: str, options: str, address: str) -> Any:
        stack, path = self._evaluation.stack, address.split(".") if address else []
        match source, address:
            case (("env" | "opt"), _):
                return None
            case ("sls", "stage") | ("self", "provider.stage"):
                return self.stage()
            case ("aws", "region") | ("self", "provider.region"):
                return self._at(self._content, ["provider", "region"]) or self._evaluation.open_value(
                    "AWS::Region"
                )
            case "aws", "accountId":
                return self._evaluation.open_value("AWS::AccountId")
            case "self", ("service" | "service.name"):
                return self._at(self._content, ["service", "name"]) or self._at(self._content, ["service"])
            case "ssm", _:
                name = address.partition("~")[0]
                return stack.stored(
                    name.removeprefix(_SECRETS), "aws/secretsmanager" if _SECRETS in name else "aws/ssm"
                )
            case "cf", _:
                return stack.stored(address, "aws/export")
            case "self", _ if is_known(address):
                return self._at(self._content, path)
            case "construct", _:
                return arn(construct_id(address.partition(".")[0]))
            case "appsync", ("id" | "url" | "arn"):
                return arn(GRAPHQL_API)
            case "param", _:
                return self._parameter(address)
            case "file", _ if is_known(address):
                return self._at(self._file(options.strip("'\" ")), path)
        return UNKNOWN

    def _parameter(self, name: str) -> Any:
        if name in self._given:
            return self._given[name]
        for stage in (self.stage(), "default"):
            for path in (["params", stage, name], ["stages", stage, "params", name]):
                if (value := self._at(self._content, path)) is not None:
                    return value
        return None

    def _file(self, path: str) -> Any:
        key = key_from(folder_of(self._files.key), path)
        if key and key in self._files.data:
            self._evaluation.stack.includes += [key] if key != self._files.key else []
            return self._files.load_unless_templated(key)
        # A script would have to be run, while a file that is absent is not set.
        return None if is_known(path) and path.endswith((".yml", ".yaml", ".json")) else UNKNOWN


def _choices(text: str, start: int) -> Iterator[tuple[str, int]]:
    """The alternatives of the variable whose content begins at `start`, each with where it ends."""
    depth, quote = 0, ""
    for mark in _MARK.finditer(text, start):
        if mark[0] in "'\"" and not depth:
            quote = "" if quote == mark[0] else quote or mark[0]
        elif mark[0] == "${" or (mark[0] in "({" and not quote):
            depth += 1
        elif depth:
            depth -= mark[0] == "}" or (mark[0] == ")" and not quote)
        elif mark[0] in ",}" and not quote:
            yield text[start : mark.start()].strip(), mark.start()
            if mark[0] == "}":
                return
            start = mark.end()
