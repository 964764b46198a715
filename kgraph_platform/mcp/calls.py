"""One call of a tool, from its arguments to a bounded answer or a failure."""

import logging
from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, NotRequired, TypedDict

from pydantic import ValidationError

from kgraph_platform.durations import format_moment
from kgraph_platform.engines.reading import store_or_empty
from kgraph_platform.errors import KgraphError
from kgraph_platform.mcp.arguments import LATEST_MS, Arguments, Filters, Page
from kgraph_platform.mcp.bounds import Cut, Excerpt, exceeds, excerpt, fits, shortened
from kgraph_platform.mcp.tools import Result, Tool
from kgraph_platform.model.text import printable
from kgraph_platform.model.wording import some
from kgraph_platform.questions import caveats
from kgraph_platform.questions.answers import Questions
from kgraph_platform.questions.view import AmbiguousNameError, UnknownNameError
from kgraph_platform.settings import Settings

logger = logging.getLogger(__name__)

_MAX_NOTES = 20
_MAX_NOTE_BYTES = 700
_MAX_NAME_BYTES = 250
_MAX_CHOICES = 50


class Answer(TypedDict, Generic[Result]):
    """`result` is what the command's --json prints, and `notes` say how far to trust it.
    `part` takes its place when a part was asked for. `times` spells out the answer's Unix milliseconds.
    """

    notes: list[str]
    cut: list[Cut]
    result: NotRequired[Result]
    part: NotRequired[list[Any] | dict[str, Any] | str]
    times: NotRequired[dict[str, str]]


class Failure(TypedDict):
    error: str
    notes: list[str]
    suggestions: NotRequired[list[str]]
    choices: NotRequired[list[str]]


class Outcome(NamedTuple):
    body: Answer[Any] | Failure
    is_error: bool = False


def argument_models(tool: type[Tool[Any]]) -> list[type[Arguments]]:
    return [tool, Filters, Page] if tool.takes_filters else [tool, Page]


def call(tool_type: type[Tool[Any]], given: dict[str, Any]) -> Outcome:
    """Each call reads the settings and opens the store anew, as a command does, so calls share nothing."""
    notes: list[str] = []
    try:
        tool, filters, page = _parsed(tool_type, given)
        settings = Settings.load()
        store, notes = store_or_empty(settings)
        with store:
            graph = Questions(store, settings, filters.filter, filters.at_unix_ms)
            notes += caveats.of_environment(graph) + caveats.of_staleness(graph)
            result = tool.ask(graph)
            return Outcome(_bounded(tool, graph, result, notes + tool.notes(graph, result), page))
    except (KgraphError, OSError) as error:
        return Outcome(_failure(error, notes), is_error=True)
    except Exception:
        # Only kgraph's own messages are sure to quote no secret. The log masks them.
        logger.exception("The tool %s failed.", tool_type.command)
        unexpected = KgraphError("kgraph failed unexpectedly. The server's standard error has the cause.")
        return Outcome(_failure(unexpected, notes), is_error=True)


def _parsed(tool: type[Tool[Any]], given: dict[str, Any]) -> tuple[Tool[Any], Filters, Page]:
    known = [name for model in argument_models(tool) for name in model.model_fields]
    if unknown := [name for name in given if name not in known]:
        raise KgraphError(f"{tool.command} takes {', '.join(known)}. It has no {', '.join(unknown)}.")

    def share_of(model: type[Arguments]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if name in model.model_fields}

    try:
        return tool(**share_of(tool)), Filters(**share_of(Filters)), Page(**share_of(Page))
    except ValidationError as error:
        faults = (
            f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}." for fault in error.errors()
        )
        raise KgraphError(" ".join(faults)) from None


def _bounded(tool: Tool[Any], graph: Questions, result: Any, notes: list[str], page: Page) -> Answer[Any]:
    if not (page.part or page.offset or exceeds(result, page.limit)):
        whole = _answer(Excerpt(result, []), notes, page)
        if fits(whole):
            return whole
    notes = [*notes, *tool.overview(result)]
    found = excerpt(
        tool.ranked(graph, result),
        page.part,
        page.offset,
        page.limit,
        lambda attempt: fits(_answer(attempt, notes, page)),
    )
    return _answer(found, notes, page)


def _answer(found: Excerpt, notes: list[str], page: Page) -> Answer[Any]:
    # The notes come first, so that a client which shows only the start of an answer shows them.
    answer = Answer[Any](notes=_brief([*_cut_note(found.cuts), *notes]), cut=found.cuts)
    if page.part:
        answer["part"] = found.value
    else:
        answer["result"] = found.value
    if times := {str(unix_ms): format_moment(unix_ms) for unix_ms in _moments(found.value)}:
        answer["times"] = times
    return answer


def _cut_note(cuts: list[Cut]) -> list[str]:
    if not cuts:
        return []
    largest = sorted(cuts, key=lambda cut: (cut["part"].count("/"), -cut["total"]))
    shares = [f"{cut['shown']:,} of {cut['total']:,} in result{cut['part']}" for cut in largest]
    note = f"This answer is not whole. It shows {some(shares, 4)}, with what matters most first."
    if any(cut["next"] for cut in cuts):
        note += " Narrow the question, or repeat the call with the arguments in `cut[].next` added."
    return [note]


def _moments(value: object) -> Iterator[int]:
    if isinstance(value, list):
        for item in value:
            yield from _moments(item)
    elif isinstance(value, dict):
        for key, inner in value.items():
            is_moment = key.endswith("_unix_ms") and isinstance(inner, int) and 0 < inner <= LATEST_MS
            yield from [inner] if is_moment else _moments(inner)


def _brief(notes: list[str]) -> list[str]:
    kept = [shortened(printable(note), _MAX_NOTE_BYTES) for note in notes[:_MAX_NOTES]]
    if len(notes) > _MAX_NOTES:
        kept.append(f"The command prints {len(notes) - _MAX_NOTES:,} more notes.")
    return kept


def _failure(error: Exception, notes: list[str]) -> Failure:
    body = Failure(error=shortened(printable(str(error)), 2 * _MAX_NOTE_BYTES), notes=_brief(notes))
    if isinstance(error, UnknownNameError):
        body["suggestions"] = _some_names(error.suggestions)
    elif isinstance(error, AmbiguousNameError):
        body["choices"] = _some_names(error.choices)
        if len(error.choices) > _MAX_CHOICES:
            body["notes"].append(
                f"These are {_MAX_CHOICES} of {len(error.choices):,} choices. The others are qualified alike."
            )
    return body


def _some_names(names: list[str]) -> list[str]:
    return [shortened(name, _MAX_NAME_BYTES) for name in names[:_MAX_CHOICES]]
