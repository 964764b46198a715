"""Template syntax, which is set aside while a file is parsed and then becomes references to variables."""

import re
from zlib import crc32

from kgraph_platform.crawler.formats.common.references import reference_to
from kgraph_platform.regexes import regex

_ACTION = regex(
    r"<%(?P<erb>=?)(?:(?!<%|%>).){0,2000}%>|\{%[-+]?\s(?:(?!\{%|%\}).){0,2000}%\}|\{\{[^{}\n]{1,500}\}\}"
    r"|#\{(?P<ruby>ENV[^{}\n]{1,500})\}"
    r"|\{(?:\$|env\.)(?P<caddy>\w+)(?::(?P<default>[^{}\n]{0,500}))?\}"
    r"|(?P<kept>\$\{(?:[^{}\n]|\{[^{}\n]{0,500}\}){1,500}\})"
    r"|(?<![\w:/@])@(?P<maven>[A-Za-z][\w.-]{0,99})@(?!\w)"
    r"|%env\((?:[\w-]{0,99}:){0,5}(?P<symfony>\w+)\)%|%\((?:ENV_)?(?P<python>\w+)\)s",
    re.DOTALL,
)
_CONTROL = regex(r"\{\{-? *(?:(?:if|else|end|range|with|define)\b|/\*|[#/^]|\$\w+ *:=)")
_ASSIGNMENT = regex(r"\{\{-? *(\$\w+) *:=(.*)\}\}")
_ASSIGNED = regex(r"[-\s]*(\$\w+)[-\s]*(?:\|.*)?")
_MAX_INDENT = 80
_QUOTED = r"""["']([^"']*)["']"""
_VARIABLE = regex(
    r"""(?i)(?:env(?:\.fetch|iron|iron\.get|\.get)?[ (\[]|["']env["'],) ?["'](\w+)["']|\benv\.(\w+)"""
)
_NAME = regex(r"[A-Za-z_][\w.]*")
_DEFAULT = regex(rf"(?:\|\||\bor\b|\bdefault\b\(?|[{{,]|^) *(?:{_QUOTED}|(\d+))")


def _reference(expression: str) -> str:
    """From an expression of ERB, Jinja or Go, such as `ENV.fetch("HOST") { "db" }`."""
    if not (variable := _VARIABLE.search(expression) or _NAME.search(expression)):
        return ""
    before, after = expression[: variable.start()], expression[variable.end() :]
    default = _DEFAULT.search(after) or _DEFAULT.search(before)
    # Ruby may build the default from further variables.
    text = default and re.sub(r"#\{[^{}]*\}?", reference_to("expression"), default[1] or default[2] or "")
    return reference_to(variable[variable.lastindex or 0], text)


class Template:
    """`text` has a number for each expression, since every syntax takes one, in quotes or not."""

    def __init__(self, text: str) -> None:
        self._references: list[str] = []
        self._assigned: dict[str, str] = {}
        # A text does not hold its own checksum.
        self._mark = f"9{crc32(text.encode(errors='replace')):010}"
        self._marks = re.compile(rf"{self._mark}(\d{{6}})")
        self.text = _ACTION.sub(self._set_aside, text)

    def _set_aside(self, action: re.Match[str]) -> str:
        breaks = "\n" * action[0].count("\n")
        if assignment := _ASSIGNMENT.fullmatch(action[0]):
            self._assigned[assignment[1]] = self._reference(assignment[2])
        if action["erb"] == "" or action[0].startswith("{%") or _CONTROL.match(action[0]):
            return breaks
        # On a line of its own, an expression writes whole statements, which are not known.
        before = action.string[max(0, action.start() - _MAX_INDENT) : action.start()].rstrip(" \t")
        if (
            not action["kept"]
            and before[-1:] in "\n"
            and action.string[action.end() : action.end() + 1] in "\n"
        ):
            return breaks
        if name := action["maven"] or action["symfony"] or action["python"] or action["caddy"]:
            self._references.append(reference_to(name, action["default"]))
        else:
            self._references.append(action["kept"] or self._reference(action["ruby"] or action[0][2:-2]))
        return f"{self._mark}{len(self._references) - 1:06}{breaks}"

    def _reference(self, expression: str) -> str:
        """Go's `$name` stands for what was assigned to it."""
        used = _ASSIGNED.fullmatch(expression)
        return (used and self._assigned.get(used[1])) or _reference(expression)

    def restored(self, text: str) -> str:
        if self._mark not in text:
            return text
        return self._marks.sub(lambda mark: "".join(self._references[int(mark[1]) : int(mark[1]) + 1]), text)
