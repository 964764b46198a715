"""The log of a part that keeps running: one record a line on standard error, as text or JSON."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pythonjsonlogger.json import JsonFormatter

from kgraph_platform.cli.output import one_line, printable
from kgraph_platform.masking import configured_secrets, mask
from kgraph_platform.settings import Settings

_SHORTEST_SECRET = 8


class _Handler(logging.StreamHandler[Any]):
    """Masks secrets. kgraph's own messages quote none, but a library's message or a traceback may."""

    def __init__(self, secrets: set[str], *, as_json: bool) -> None:
        super().__init__()
        self._secrets = secrets
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        message = self._hidden(record.getMessage())
        trace = record.exc_info and self._hidden(logging.Formatter().formatException(record.exc_info))
        if not self._as_json:
            message, trace = one_line(message), trace and printable(trace)
        cleaned = {"msg": message, "args": None, "exc_info": None, "exc_text": trace}
        place = {"name": record.name, "levelname": record.levelname, "created": record.created}
        return super().format(logging.makeLogRecord(place | cleaned))

    def _hidden(self, text: str) -> str:
        return mask(text, self._secrets, _SHORTEST_SECRET)


@contextmanager
def logging_as(part: str, settings: Settings, *, as_json: bool) -> Iterator[None]:
    handler = _Handler(configured_secrets(settings.tables), as_json=as_json)
    handler.setFormatter(_json(part) if as_json else _text())
    root, own = logging.getLogger(), logging.getLogger("kgraph_platform")
    before = root.handlers, own.level, threading.excepthook
    root.handlers, threading.excepthook = [handler], _log_failed_thread
    own.setLevel(logging.INFO)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        root.handlers, level, threading.excepthook = before
        own.setLevel(level)
        logging.captureWarnings(False)


def _json(part: str) -> logging.Formatter:
    names = {"levelname": "level", "name": "logger", "exc_info": "exception"}
    return JsonFormatter(
        ["levelname", "name", "message"], rename_fields=names, static_fields={"part": part}, timestamp="time"
    )


def _text() -> logging.Formatter:
    layout = "%(message)s" if sys.stderr.isatty() else "%(asctime)s %(levelname)s %(message)s"
    return logging.Formatter(layout, "%Y-%m-%d %H:%M:%S")


def _log_failed_thread(failure: threading.ExceptHookArgs) -> None:
    logging.getLogger(__name__).error("A thread failed.", exc_info=failure.exc_value)
