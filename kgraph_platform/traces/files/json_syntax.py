"""Splits text into JSON documents, and repairs what encoders write although JSON forbids it."""

import json
import math
import re
from typing import Any

import msgspec

from kgraph_platform.traces.files.streams import DamagedError

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_PART_OF_A_TOKEN = re.compile(r"[\w.+\\-]*\s*")

_split = msgspec.json.Decoder(msgspec.Raw).decode_lines
# NaN, Infinity and numbers of any size become text, so that each costs only its own value.
_tolerant = json.JSONDecoder(
    parse_constant=str,
    parse_int=lambda text: int(text) if len(text) <= 20 else text,
    parse_float=lambda text: number if math.isfinite(number := float(text)) else text,
)


class CutShortError(DamagedError):
    """The text is valid JSON as far as it goes."""


def split_documents(text: bytes, first_line: int = 1) -> list[bytes]:
    """Return each document as valid JSON in valid UTF-8."""
    if not text.isascii():
        text = text.decode(errors="replace").encode()
    try:
        try:
            return [bytes(document) for document in _split(text)]
        except msgspec.DecodeError:
            return _repaired(text.decode().rstrip())
    except RecursionError:
        raise DamagedError(f"line {first_line}: the JSON is nested too deeply") from None
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        if error.msg.startswith("Unterminated") or _PART_OF_A_TOKEN.fullmatch(error.doc, error.pos):
            raise CutShortError(f"line {line}: the JSON is cut short") from None
        raise DamagedError(f"line {line}: the JSON is malformed at column {error.colno}") from None


def load(document: bytes) -> Any:
    return _tolerant.decode(document.decode())


def without_surrogates(text: str) -> str:
    """Replace the half of a character that is left where an SDK cuts a string, since UTF-8 cannot hold it."""
    return _SURROGATE.sub("\ufffd", text)


def _repaired(text: str) -> list[bytes]:
    documents, end = [], 0
    while start := _NOT_SPACE.search(text, end):
        value, end = _tolerant.raw_decode(text, start.start())
        documents.append(without_surrogates(json.dumps(value, ensure_ascii=False)).encode())
    return documents
