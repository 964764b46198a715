"""A review as a comment on a pull request."""

import re
from collections.abc import Iterator

from kgraph_platform.model.text import one_line
from kgraph_platform.questions.exports import mermaid_text
from kgraph_platform.review.report import Review
from kgraph_platform.review.wording import Line, Phrase, Quoted, compared, sections, verdict

MAX_BYTES = 30_000
"""GitHub refuses a comment of more than 65,536 characters."""

# The last fits however long the names are.
_LINES_PER_SECTION = (25, 10, 3, 1, 0)
_MAX_TEXT = 160
_MAX_ARROWS = 15
_MAX_LABEL = 40
_WORDS = {"+": "**added** ", "-": "**removed** ", "~": "**changed** "}
_ARROWS = {"removed": "-.->|removed|", "added": "==>|added|", "changed": "-->|changed|"}
_COLOURS = {"removed": "#cf222e", "added": "#1a7f37"}


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def _code(text: str, most: int = _MAX_TEXT) -> str:
    """Within a code span there is no markup, link or mention."""
    text = _cut(one_line(text), most)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * (len(fence) > 1 or not text)
    return f"{fence}{padding}{text}{padding}{fence}"


def _phrase(phrase: Phrase) -> str:
    return "".join(_code(part) if isinstance(part, Quoted) else part.replace("->", "→") for part in phrase)


def _item(line: Line) -> str:
    remarks = f" ({'; '.join(map(_phrase, line.remarks))})" * bool(line.remarks)
    place = f" at {_phrase(line.place)}" * bool(line.place)
    return f"- {_WORDS.get(line.sign, '')}{_phrase(line.subject)}{remarks}{place}"


def _diagram(review: Review) -> Iterator[str]:
    rows = {"removed": review["removed"], "added": review["added"], "changed": review["changed"]}
    arrows = [(change, row["from"], row["to"]) for change, listed in rows.items() for row in listed]
    services = {
        service["name"]: service["change"] for service in review["services"] if service["change"] in _COLOURS
    }
    shown = arrows[:_MAX_ARROWS]
    names = [name for _, *ends in shown for name in ends] + list(services)[: _MAX_ARROWS - len(shown)]
    ids = {name: f"n{number}" for number, name in enumerate(dict.fromkeys(names))}
    if not ids:
        return
    yield from ("", "```mermaid", "flowchart LR")
    yield from (f'  {key}["{mermaid_text(_cut(name, _MAX_LABEL))}"]' for name, key in ids.items())
    yield from (f"  {ids[source]} {_ARROWS[change]} {ids[target]}" for change, source, target in shown)
    for change, colour in _COLOURS.items():
        if links := [str(number) for number, arrow in enumerate(shown) if arrow[0] == change]:
            yield f"  linkStyle {','.join(links)} stroke:{colour}"
        if nodes := [key for name, key in ids.items() if services.get(name) == change]:
            yield f"  classDef {change} stroke:{colour},stroke-width:3px"
            yield f"  class {','.join(nodes)} {change}"
    yield "```"
    if len(shown) < len(arrows):
        yield from ("", f"The diagram has {len(shown)} of the {len(arrows):,} dependencies.")


def _lines(review: Review, most: int) -> Iterator[str]:
    yield from ("### What this change does to the architecture", "", f"**{verdict(review)}**")
    yield from _diagram(review)
    items = {title: list(map(_item, lines)) for title, lines in sections(review).items()}
    items["Notes"] = [f"- {_code(note, 2 * _MAX_TEXT)}" for note in review["notes"]]
    for title, listed in items.items():
        if listed:
            yield from ("", f"#### {title}", "", *listed[:most])
        if listed[most:]:
            count = f"and {len(listed) - most:,} more" if most else f"{len(listed):,} in all"
            yield f"- {count}, which `kgraph diff` lists"
    yield from ("", _phrase(compared(review)))


def markdown(review: Review) -> str:
    for most in _LINES_PER_SECTION:
        if len((text := "\n".join(_lines(review, most))).encode()) <= MAX_BYTES:
            break
    return text
