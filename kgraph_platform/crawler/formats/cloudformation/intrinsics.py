"""CloudFormation's functions and conditions."""

import json
import re
from collections.abc import Callable
from typing import Any, Protocol

from kgraph_platform.crawler.formats.cloud.stack import is_known
from kgraph_platform.crawler.formats.cloud.table import texts_in
from kgraph_platform.crawler.formats.cloudformation.evaluation import OPEN, Evaluation
from kgraph_platform.crawler.formats.cloudformation.loading import call_in
from kgraph_platform.crawler.formats.common.cloud_references import HANDLE, UNKNOWN
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_list, as_text, at
from kgraph_platform.regexes import regex

_VARIABLE = regex(r"\$\{([^${}]*)\}")
_DYNAMIC = regex(r"\{\{resolve:(ssm|ssm-secure|secretsmanager):([^{}]*)\}\}")
_SECRET = regex(r"(arn:(?:[^:]*:){5}[^:]*|[^:]*)(?::[^:]*(?::([^:]*).*)?)?", re.DOTALL)
_INVOCATION = regex(r"arn:[^:]*:apigateway:[^:]*:lambda:path/[^/]*/functions/(.+)/invocations")
_FIELDS_BEFORE_A_NAME = 5


class Scope(Protocol):
    conditions: dict[str, Any]
    mappings: dict[str, Any]

    def reference(self, name: str) -> Any: ...

    def attribute(self, name: str, attribute: str) -> Any: ...


class _Pieces(list[str]):
    """Of a text with a handle, which may itself stand for several pieces."""

    separator = ""


class Intrinsics:
    def __init__(self, evaluation: Evaluation, scope: Scope) -> None:
        self._evaluation = evaluation
        self._stack = evaluation.stack
        self._spend = evaluation.files.spend
        self._scope = scope
        self._truths: dict[str, bool | None] = {}
        self._functions: dict[str, Callable[[Any], Any]] = {
            "Ref": lambda name: scope.reference(self.plain(name)),
            "Fn::Base64": self.value,
            "Fn::FindInMap": self._find_in_map,
            "Fn::GetAtt": self._get_attribute,
            "Fn::If": self._either,
            "Fn::ImportValue": lambda name: self._stack.stored(self.plain(name), "aws/export"),
            "Fn::Join": self._join,
            "Fn::Select": self._select,
            "Fn::Split": self._split,
            "Fn::Sub": self._substitute,
            "Fn::ToJsonString": lambda value: json.dumps(self.value(value)),
        }

    def value(self, stated: Any) -> Any:
        if call := call_in(stated):
            function = self._functions.get(call[0])
            value = function(call[1]) if function else UNKNOWN
            # What a reference gives is shared, but each use of it is read.
            self._spend(sum(len(text) + 16 for text in texts_in(value)))
            if not isinstance(value, str):
                return value
            # An API wraps a function's ARN so, and one that is imported would not be seen within that.
            invoked = _INVOCATION.fullmatch(value)
            return self._with_dynamic_references(invoked[1] if invoked else value)
        self._spend(len(stated) if isinstance(stated, str) else 0)
        if isinstance(stated, dict):
            return {key: self.value(item) for key, item in stated.items()}
        if isinstance(stated, list):
            return [self.value(item) for item in stated]
        return self._with_dynamic_references(stated) if isinstance(stated, str) else stated

    def text(self, stated: Any) -> str:
        value = self.value(stated)
        return value if isinstance(value, str) else "" if value is None else UNKNOWN

    def plain(self, stated: Any) -> str:
        return self._stack.plain(self.text(stated))

    def holds(self, condition: str) -> bool | None:
        """`None` where it depends on what is not known."""
        if condition not in self._truths:
            self._truths[condition] = None
            self._truths[condition] = self._truth(self._scope.conditions.get(condition))
        return self._truths[condition]

    def _truth(self, stated: Any) -> bool | None:
        name, arguments = next(iter(as_dict(stated).items()), ("", None))
        if name in ("Condition", "Fn::Condition"):
            return self.holds(as_text(arguments))
        if name == "Fn::Equals":
            return _are_equal(*map(self.plain, _padded(arguments, 2)))
        if name not in ("Fn::And", "Fn::Or", "Fn::Not"):
            return {"true": True, "false": False}.get(self.plain(stated).lower())
        truths = [self._truth(argument) for argument in as_list(arguments)]
        if (decisive := name != "Fn::And") in truths:
            return decisive and name != "Fn::Not"
        return None if None in truths else name != "Fn::Or"

    def _either(self, arguments: Any) -> Any:
        condition, one, other = _padded(arguments, 3)
        if (truth := self.holds(as_text(condition))) is not None:
            return self.value(one if truth else other)
        values = [self.value(one), self.value(other)]
        if values[0] == values[1]:
            return values[0]
        # An unknown text shows where it is used, but a whole section would go missing unseen.
        inner = (text for value in values if not isinstance(value, str) for text in texts_in(value))
        if any("://" in text or not is_known(OPEN.sub("", text).replace(UNKNOWN, "")) for text in inner):
            self._evaluation.blind_spot(condition, "unset", f"the condition {as_text(condition)}")
        return UNKNOWN

    def _get_attribute(self, arguments: Any) -> Any:
        name, _, attribute = ".".join(map(self.plain, as_list(arguments))).partition(".")
        return self._scope.attribute(name, attribute)

    def _find_in_map(self, arguments: Any) -> Any:
        *steps, options = _padded(arguments, 4)
        name, first, second = map(self.plain, steps)
        if not is_known(name + second):
            return UNKNOWN
        table = as_dict(self._scope.mappings.get(name))
        if not is_known(first):
            values = [at(row, second) for row in table.values()]
            return values[0] if values and all(value == values[0] for value in values) else UNKNOWN
        if (value := at(table, first, second)) is not None:
            return value
        return self.value(options["DefaultValue"]) if "DefaultValue" in as_dict(options) else UNKNOWN

    def _join(self, arguments: Any) -> str:
        stated, listed = _padded(arguments, 2)
        separator, items = self.text(stated), list(texts_in(self.value(listed)))
        self._spend(len(separator) * len(items))
        return separator.join(items)

    def _split(self, arguments: Any) -> list[str]:
        stated, whole = _padded(arguments, 2)
        separator, text = self.plain(stated), self.text(whole)
        if not separator or not is_known(separator) or separator in "_rms0123456789abcdef":
            text = self._stack.plain(text)
            return (
                text.split(separator) if separator and is_known(text + separator) else pieces_of(UNKNOWN, ",")
            )
        return pieces_of(text, separator)

    def _select(self, arguments: Any) -> Any:
        stated, listed = _padded(arguments, 2)
        number, items = self.plain(stated), self.value(listed)
        if not (re.fullmatch("[0-9]{1,6}", number) and isinstance(items, list)):
            return items if isinstance(items, str) and HANDLE.fullmatch(items) else UNKNOWN
        index = int(number)
        if not isinstance(items, _Pieces) or (index < len(items) and is_known("".join(items[: index + 1]))):
            return items[index] if index < len(items) else UNKNOWN
        # A piece of an ARN or a URL still stands for its resource, unless it is the region or the account.
        handles = HANDLE.findall("".join(items[: index + 1]))
        is_detail = items.separator == ":" and 0 < index < _FIELDS_BEFORE_A_NAME
        return UNKNOWN if is_detail or len(handles) != 1 or OPEN.match(handles[0]) else handles[0]

    def _substitute(self, arguments: Any) -> str:
        template, variables = _padded(arguments, 2)

        def filled(found: re.Match[str]) -> str:
            name = found[1].strip()
            if name.startswith("!"):
                return f"${{{name[1:]}}}"
            if name in as_dict(variables):
                return self.text(variables[name])
            return self.text({"Fn::GetAtt" if "." in name else "Ref": name})

        return _VARIABLE.sub(filled, template if isinstance(template, str) else self.text(template))

    def _with_dynamic_references(self, text: str) -> str:
        def stored(found: re.Match[str]) -> str:
            if found[1] != "secretsmanager":
                return self._stack.stored(re.sub(r":\d*$", "", found[2]), "aws/ssm")
            secret = _SECRET.fullmatch(found[2])
            return self._stack.stored(secret[1], "aws/secretsmanager", secret[2] or "") if secret else UNKNOWN

        return _DYNAMIC.sub(stored, text) if "{{resolve:" in text else text


def pieces_of(text: str, separator: str) -> list[str]:
    if is_known(text):
        return text.split(separator)
    pieces = _Pieces(text.split(separator))
    pieces.separator = separator
    return pieces


def _padded(arguments: Any, count: int) -> list[Any]:
    return [*as_list(arguments), *[None] * count][:count]


def _are_equal(one: str, other: str) -> bool | None:
    if is_known(one + other):
        return one == other or (one.lower() == other.lower() and one.lower() in ("true", "false"))
    if one == other and UNKNOWN not in one:
        return True
    # What names a resource is never empty.
    is_filled = bool(OPEN.sub("", one + other).replace(UNKNOWN, ""))
    return False if is_filled and not (one and other) else None
